"""Recordings that browsers get wrong, and some that they do not, with what a viewer should see and hear."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.media.browsing import FPS
from tests.media.measures import turn
from tests.speech import ffmpeg

AS_IS = "as it is"
BOTH = "-i v.mp4 -i s.wav"
TWO_TRACKS = f"{BOTH} -i other.wav -map 0 -map 1 -map 2 -c:v copy"
LATE_SOUND = "-i v.mp4 -itsoffset 2 -i s.wav -c:v copy"
LATE_PICTURE = "-itsoffset 2 -i v.mp4 -i s.wav"
HOLE = "asetpts='PTS+gte(T,4.5)*2/TB'"
HDR = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
# After a seek, frames that borrow bits from earlier ones are silent, and would pass for a late start.
MP3 = "-reservoir 0 o.mp3"
HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=0"


@dataclass(frozen=True)
class Case:
    recipe: str
    """ffmpeg's arguments, which end in the file's name. Semicolons part several commands."""
    treatment: str
    """What becomes of the picture, and of the sound."""
    moments: tuple = ((7, 7, 7), (3, 3, 3))
    """Each a time on the player's clock, and the second that the picture shows, and that the tone names."""
    size: tuple = (144, 80)
    options: dict = field(default_factory=dict)
    then: Callable = lambda path: None

    def make(self, folder):
        for command in self.recipe.split(";"):
            ffmpeg(*shlex.split(command), cwd=folder)
        self.then(path := folder / self.recipe.split()[-1])
        return path

    def frames(self):
        return [None if second is None else second * FPS for _, second, _ in self.moments]


def _sound(recipe, treatment, *seconds):
    moments = tuple((second, None, second % 24) for second in seconds or (7, 3))
    return Case(recipe, treatment, moments, (0, 0))


def _twice(path):
    path.write_bytes(path.read_bytes() * 2)


def _cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def _damage(path):
    data = bytearray(path.read_bytes())
    start, size = len(data) * 2 // 5, len(data) // 25
    data[start : start + size] = b"\xa5" * size
    path.write_bytes(data)


CASES = {
    "MP4": Case(f"{BOTH} -c:v copy o.mp4", AS_IS),
    "MOV": Case(f"{BOTH} -c:v copy -c:a aac o.mov", AS_IS),
    "WebM": Case(f"{BOTH} -deadline realtime -cpu-used 8 o.webm", AS_IS),
    "5.1 AAC": Case(f"{BOTH} -c:v copy -ac 6 o.mp4", AS_IS),
    "turned MP4": Case(f"{BOTH} -vf transpose=2 o.mp4", AS_IS, then=turn),
    "anamorphic MP4": Case(f"{BOTH} -vf scale=72:80,setsar=2 o.mp4", AS_IS),
    "no sound": Case("-i v.mp4 -c copy o.mp4", AS_IS, ((7, 7, None), (3, 3, None))),
    "late picture": Case(f"{LATE_PICTURE} -c:v copy o.mp4", "copy copy", ((7, 5, 7), (3, 1, 3))),
    "WAV": _sound("-i s.wav -c:a pcm_s24le o.wav", AS_IS),
    "FLAC": _sound("-i varied.wav -ar 16000 o.flac", "none copy", 70, 100),
    "M4A": _sound("-i s.wav o.m4a", AS_IS),
    "Opus": _sound("-i s.wav o.opus", AS_IS),
    "Vorbis": _sound("-i s.wav o.ogg", AS_IS),
    "variable MP3": _sound(f"-i varied.wav -q:a 4 -compression_level 9 {MP3}", "none copy", 70, 100),
    "constant MP3": _sound(f"-i s.wav -ar 44100 {MP3}", "none copy"),
    "MP3 with no header": _sound(f"-i s.wav -q:a 4 -write_xing 0 {MP3}", "none copy"),
    "16 kHz MP3": _sound(f"-i s.wav -ar 16000 {MP3}", "none copy"),
    "raw AAC": _sound("-i s.wav o.aac", "none copy"),
    "cover art": _sound(
        f"-i v.mp4 -frames:v 1 c.png; -i s.wav -i c.png -map 0 -map 1 -c:v copy {MP3}", "none copy"
    ),
    "AIFF": _sound("-i s.wav o.aiff", "none encode"),
    "RF64": _sound("-i s.wav -rf64 always o.wav", "none encode"),
    "four channels": _sound("-i s.wav -af 'pan=4.0|c3=c0' o.wav", "none encode"),
    "damaged MP3": Case(f"-i s.wav {MP3}", "none encode", ((7, None, 7),), (0, 0), then=_damage),
    "Matroska": Case(f"{BOTH} -c:v copy -c:a aac o.mkv", "copy copy"),
    "second track": Case(
        f"{TWO_TRACKS} o.mp4", "copy copy", ((7, 7, 19), (3, 3, 15)), options={"audio_track": 2}
    ),
    "track by language": Case(
        f"{TWO_TRACKS} -c:a aac -metadata:s:a:0 language=eng -metadata:s:a:1 language=ger o.mkv",
        "copy copy",
        ((7, 7, 19), (3, 3, 15)),
        options={"language": "de"},
    ),
    "starts at 10 s": Case(f"{BOTH} -c:v copy -output_ts_offset 10 o.mp4", "copy copy"),
    "WebM from 10 s": Case(
        f"{BOTH} -deadline realtime -cpu-used 8 -output_ts_offset 10 o.webm", "encode encode"
    ),
    "late sound": Case(f"{LATE_SOUND} o.mp4", "copy encode", ((7, 7, 5), (3, 3, 1))),
    "late picture in Matroska": Case(
        f"{LATE_PICTURE} -c:v copy -c:a aac o.mkv", "copy copy", ((7, 5, 7), (3, 1, 3))
    ),
    "short picture": Case("-t 5 -i v.mp4 -i s.wav -c:v mpeg4 -q:v 2 o.mp4", "encode copy", ((9, 4.96, 9),)),
    "edit list": Case(
        f"{BOTH} -c:v copy whole.mp4; -ss 3 -i whole.mp4 -c copy o.mp4",
        "encode encode",
        ((7, 10, 10), (1, 4, 4)),
    ),
    "hole in the sound": Case(f'{BOTH} -c:v copy -af "{HOLE}" o.mp4', "copy encode", ((8, 8, 6), (3, 3, 3))),
    "fragmented": Case(f"{BOTH} -c:v copy -movflags frag_keyframe+empty_moov o.mp4", "copy encode"),
    "live WebM": Case(f"{BOTH} -deadline realtime -cpu-used 8 -live 1 o.webm", "encode encode"),
    "MPEG-TS": Case(f"{BOTH} -c:v copy -c:a aac o.ts", "copy copy"),
    "MPEG-TS that wraps": Case(f"{BOTH} -c:v copy -c:a aac -output_ts_offset 95438 o.ts", "copy copy"),
    "joined MPEG-TS": Case(
        f"{BOTH} -c:v copy -c:a aac o.ts", "encode encode", ((19, 7, 7), (3, 3, 3)), then=_twice
    ),
    "joined Matroska": Case(
        f"{BOTH} -c:v copy -c:a flac -live 1 o.mkv", "encode encode", ((19, 7, 7), (3, 3, 3)), then=_twice
    ),
    "slides": Case(f"{BOTH} -vf framestep=25 {HEVC} o.mp4", "encode copy"),
    "gap in MPEG-TS": Case(
        f'{BOTH} -vf "{HOLE[1:]}" -af "{HOLE}" -fps_mode passthrough -c:v libx264 -c:a aac o.ts',
        "encode encode",
        ((9, 7, 7), (3, 3, 3)),
    ),
    "cut MPEG-TS": Case(f"{BOTH} -c:v mpeg2video -q:v 2 o.ts", "encode encode", then=_cut),
    "damaged MP4": Case(f"{BOTH} -c:v copy o.mp4", "encode encode", ((9, 9, 9), (3, 3, 3)), then=_damage),
    "damaged picture": Case("-i v.mp4 -c copy o.mp4", "encode none", ((11, 11, None),), then=_damage),
    "AC-3": Case(f"{BOTH} -c:v copy -c:a ac3 -ac 6 o.mkv", "copy encode"),
    "DTS": Case(f"{BOTH} -c:v copy -c:a dca -strict -2 o.mkv", "copy encode"),
    "ProRes": Case(f"{BOTH} -c:v prores -c:a pcm_s24le o.mov", "encode encode"),
    "MPEG-2": Case(f"{BOTH} -c:v mpeg2video -q:v 2 -bf 2 -c:a ac3 o.vob", "encode encode"),
    "MXF": Case(f"{BOTH} -c:v mpeg2video -q:v 2 -bf 2 o.mxf", "encode encode"),
    "AVI": Case(f"{BOTH} -c:v libx264 -c:a pcm_s16le o.avi", "encode encode"),
    "MPEG-4 in AVI": Case(f"{BOTH} -c:v mpeg4 -q:v 2 -bf 2 -c:a pcm_s16le o.avi", "encode encode"),
    "HEVC": Case(f"{BOTH} {HEVC} o.mp4", "encode copy"),
    "10-bit": Case(f"{BOTH} -pix_fmt yuv420p10le o.mp4", "encode copy"),
    "HDR": Case(f"{BOTH} {HEVC} -pix_fmt yuv420p10le {HDR} o.mp4", "encode copy"),
    "interlaced": Case(f"{BOTH} -flags +ildct+ilme -vf setfield=tff o.mp4", "encode copy"),
    "anamorphic MPEG-2": Case(
        f"{BOTH} -vf scale=72:80,setsar=2 -c:v mpeg2video -q:v 2 -c:a aac o.mkv", "encode copy"
    ),
    "anamorphic Matroska": Case(
        "-i v.mp4 -vf scale=72:80,setsar=1 n.mp4; -i n.mp4 -i s.wav -c:v copy -aspect 1.8 -c:a aac o.mkv",
        "encode copy",
    ),
    "turned HEVC": Case(f"{BOTH} -vf transpose=2 {HEVC} o.mov", "encode copy", then=turn),
    "turned, with PCM": Case(f"{BOTH} -vf transpose=2 -c:a pcm_s16le o.mov", "copy encode", then=turn),
    "odd size": Case(f"{BOTH} -vf scale=143:79,setsar=1 -pix_fmt yuv444p o.mp4", "encode copy"),
    "large": Case(f"-t 4 {BOTH} -t 4 -s 1440x800 -c:v mpeg4 o.mp4", "encode copy", ((3, 3, 3),), (640, 356)),
}
