"""Decides whether Chromium, Firefox and Safari all play a file exactly, and if not, what a copy can keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import av
from av.container import InputContainer
from av.stream import Stream

from captioner.core.errors import InputError
from captioner.core.progress import Progress, Step
from captioner.core.types import MediaInfo
from captioner.media import clock
from captioner.media.containers import codec_name, is_cover
from captioner.media.hdr import is_hdr
from captioner.media.probe import declared_duration, first_frame, picture
from captioner.media.source import MediaFile, demuxer_name, open_container
from captioner.media.tracks import rank_tracks
from captioner.media.truncation import declared_size

Treatment = Literal["copy", "encode"] | None
"""What becomes of a stream in a playable copy. None if there is no such stream."""

MOST_COPIED_BYTES = 4 << 30

# For each container: its media type, and the codecs of picture and sound that every browser takes in it.
_CONTAINERS = {
    "mov": ("video/mp4", ("h264",), ("aac", "mp3")),
    "matroska": ("video/webm", ("vp8", "vp9"), ("opus", "vorbis")),
    "ogg": ("audio/ogg", (), ("opus", "vorbis")),
    "wav": ("audio/wav", (), ("pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le")),
}
_COPIED_SOUND = ("aac", "mp3", "flac")
# With no index, browsers miss by a frame even at a constant bit rate, and Firefox can land at a FLAC's end.
_UNINDEXED = ("aac", "mp3", "flac")
_H264_PROFILES = ("Constrained Baseline", "Baseline", "Main", "High")
_AAC_PROFILES = ("LC", "HE-AAC", "HE-AACv2")
# Firefox misplaces an MP4 track that starts late, even by a little. WebM starts late by an encoder's lead-in.
_LATEST_START_S, _LATEST_WEBM_START_S = 0.002, 0.03
_LONGEST_LEAD_IN_S = 0.15  # An encoder's, which an edit list trims. Anything longer is a real edit.
_MOST_FRAMES_TO_SEEK = 900  # A seek decodes every frame since the last keyframe.
_MOST_PIXELS = 4096 * 2304
_PACKETS_PER_REPORT = 2000


@dataclass(frozen=True, slots=True)
class Plan:
    fault: str
    """Why the file itself will not do, as a clause. Empty if it will."""
    sound: Treatment
    picture: Treatment
    tracks: tuple[int, ...]
    media_type: str
    """Of the file itself."""


@dataclass(slots=True)
class _Survey:
    """What one stream's packets show."""

    runs: list[clock.Run] = field(default_factory=list)
    count: int = 0
    size: int = 0
    trimmed_s: float = 0.0
    since_keyframe: int = 0
    is_sound: bool = False
    length_bytes: int = 0
    """Of H.264 in which each unit starts with its length."""
    is_regular: bool = True
    """Every packet is whole, has a time, and can soon be reached from a keyframe."""

    def add(self, packet: clock.Packet) -> None:
        span = clock.packet_span(packet)
        self.since_keyframe = 0 if packet.is_keyframe or self.is_sound else self.since_keyframe + 1
        self.count += 1
        self.size += packet.size
        is_whole = not packet.is_corrupt and (not self.length_bytes or _adds_up(packet, self.length_bytes))
        if span is None or not is_whole or self.since_keyframe >= min(self.count, _MOST_FRAMES_TO_SEEK):
            self.is_regular = False
        elif not self.is_sound and self.runs and span[0] < self.runs[0].start:
            self.is_regular = False  # It was cut from a longer stream, and this frame needs an earlier one.
        elif packet.is_discard:
            self.trimmed_s += span[1]
        else:
            clock.extend_runs(self.runs, *span)


def plan_copy(file: MediaFile, media: MediaInfo, progress: Progress, *, distrust: bool = False) -> Plan:
    """`media` says which tracks were captioned, and what decoding them showed."""
    with open_container(file) as container:
        video, tracks = picture(container), media.audio_tracks
        if not tracks and container.streams.audio:
            tracks = (rank_tracks(container, file.name, None, None)[0][0].number,)
        video = video if video is not None and video.codec_context.width else None
        if video is None and not tracks:
            raise InputError(f"{file.name} has neither picture nor sound that can be decoded.")
        listed = container.streams.audio
        sound = listed[tracks[0] - 1] if len(tracks) == 1 and tracks[0] <= len(listed) else None
        kind = demuxer_name(container)
        media_type, picture_codecs, sound_codecs = _CONTAINERS.get(kind, ("", (), ()))
        sound_fault = _sound_fault(sound, media) if tracks else ""
        picture_fault = _picture_fault(file, container, video) if video else ""
        if distrust:
            sound_fault = picture_fault = "a browser could not play it"
        usable = [
            each for each, fault in [(video, picture_fault), (sound, sound_fault)] if each and not fault
        ]
        surveys = _survey(file, container, usable, progress)
        if sound and not sound_fault:
            sound_fault = _timing_fault(container, surveys[sound.index], media)
        if video and not picture_fault:
            picture_fault = _timing_fault(container, surveys[video.index], media)
        fault = picture_fault or sound_fault
        if kind in _UNINDEXED:
            fault = fault or f"browsers guess where to seek in {kind.upper()} files"
        for stream, codecs in [(video, picture_codecs), (sound, sound_codecs)]:
            if stream and codec_name(stream) not in codecs:
                fault = fault or _unplayed(f"{codec_name(stream).upper()} in this container")
        fault = fault or _container_fault(file, container, kind, surveys)

        def treatment(stream: Stream | None, own_fault: str, codecs: Sequence[str]) -> Treatment:
            is_fit = stream is not None and not own_fault and codec_name(stream) in codecs
            return (
                "copy" if stream and is_fit and surveys[stream.index].size <= MOST_COPIED_BYTES else "encode"
            )

        return Plan(
            fault,
            treatment(sound, sound_fault, _COPIED_SOUND) if tracks else None,
            treatment(video, picture_fault, ["h264"]) if video else None,
            tracks,
            media_type if video else media_type.replace("video", "audio"),
        )


def _unplayed(what: str) -> str:
    return f"not every browser plays {what}"


def _sound_fault(sound: av.AudioStream | None, media: MediaInfo) -> str:
    if sound is None:
        return "browsers would not mix its audio tracks"
    codec, context = codec_name(sound), sound.codec_context
    if codec not in _COPIED_SOUND and not any(codec in codecs for _, _, codecs in _CONTAINERS.values()):
        return _unplayed(f"{codec.upper()} sound")
    if codec == "aac" and context.profile not in _AAC_PROFILES:
        return _unplayed("this kind of AAC")
    # A downmix drops some of a field recorder's microphones.
    if context.channels > 2 and (codec, context.channels) != ("aac", 6):
        return _unplayed(f"all of {context.channels} channels")
    if media.is_sound_broken:
        return "its sound has damage, gaps or joins"
    return ""


def _picture_fault(file: MediaFile, container: InputContainer, video: av.VideoStream) -> str:
    codec, context = codec_name(video), video.codec_context
    if not any(codec in codecs for _, codecs, _ in _CONTAINERS.values()):
        return _unplayed(f"{codec.upper()} video")
    if (
        context.pix_fmt not in ("yuv420p", "yuvj420p")
        or (codec == "h264" and context.profile not in _H264_PROFILES)
        or context.width * context.height > _MOST_PIXELS
        or is_hdr(container)
    ):
        return _unplayed(f"this kind of {codec.upper()}")
    if container.format.name == "avi":
        return "AVI gives its pictures no times"
    if not container.format.name.startswith("mov") and (video.sample_aspect_ratio or 1) != (
        context.sample_aspect_ratio or 1
    ):
        return "its container alone gives the picture's shape"
    frame = first_frame(file)
    if frame is None or frame.is_corrupt:
        return "its picture is damaged"
    return _unplayed("interlaced video") if frame.interlaced_frame else ""


def _survey(
    file: MediaFile, container: InputContainer, streams: Sequence[Stream], progress: Progress
) -> dict[int, _Survey]:
    surveys = {
        stream.index: _Survey(is_sound=stream.type == "audio", length_bytes=_length_bytes(stream))
        for stream in streams
    }
    label, size = f"Examining {file.name}", file.path.stat().st_size
    for number, packet in enumerate(clock.packets_and_failures(container, streams), 1):
        if packet is None:
            for survey in surveys.values():
                survey.is_regular = False
            continue
        surveys[packet.stream_index].add(packet)
        if number % _PACKETS_PER_REPORT == 0:
            progress(Step(label, min(max(packet.pos or 0, 0), size - 1), size, "bytes", "copy"))
    if sum(survey.count for survey in surveys.values()) >= _PACKETS_PER_REPORT:
        progress(Step(label, size, size, "bytes", "copy"))
    return surveys


def _latest_start_s(container: InputContainer) -> float:
    is_webm = all(codec_name(stream) in ("opus", "vorbis") for stream in container.streams.audio)
    return _LATEST_WEBM_START_S if is_webm and container.streams.audio else _LATEST_START_S


def _length_bytes(stream: Stream) -> int:
    header = (stream.codec_context and stream.codec_context.extradata) or b""
    return (header[4] & 3) + 1 if codec_name(stream) == "h264" and len(header) > 4 and header[0] == 1 else 0


def _adds_up(packet: clock.Packet, length_bytes: int) -> bool:
    """Whether its units fill it exactly. Damage nearly always breaks that, and a browser then stops."""
    data, place = memoryview(packet), 0
    while place < len(data) and (length := int.from_bytes(data[place : place + length_bytes])):
        place += length_bytes + length
    return place == len(data)


def _timing_fault(container: InputContainer, survey: _Survey, media: MediaInfo) -> str:
    """What would be wrong with the stream even in another container."""
    name = "sound" if survey.is_sound else "picture"
    if not survey.is_regular or not survey.runs:
        return f"its {name} is damaged, or has too few keyframes"
    if survey.trimmed_s > (_LONGEST_LEAD_IN_S if survey.is_sound else 0):
        return "browsers differ over its edit list"
    # Still pictures are far apart and stored out of order, so only the sound can show that time has jumped.
    starts = [run.start for run in survey.runs]
    if len(starts) > 1 and (survey.is_sound or media.is_sound_broken or clock.is_broadcast(container)):
        return f"its {name} has gaps or joins"
    if survey.is_sound and starts[0] - clock.origin(container) > _latest_start_s(container):
        return "its sound starts after its picture"
    return ""


def _container_fault(
    file: MediaFile, container: InputContainer, kind: str, surveys: dict[int, _Survey]
) -> str:
    """What copying the streams into an MP4 puts right."""
    with file.path.open("rb") as stream:
        head = stream.read(64)
    streams = container.streams
    if (kind == "matroska" and b"webm" not in head) or (kind == "wav" and not head.startswith(b"RIFF")):
        return _unplayed("this container")
    if len(streams.audio) > 1:
        return "a browser may play another of its audio tracks"
    if sum(not is_cover(video) for video in streams.video) > 1:
        return "a browser may show another of its pictures"
    starts = [each.runs[0].start for each in surveys.values()] if kind == "mov" else [clock.origin(container)]
    if max(starts) > _latest_start_s(container):
        return "its timestamps do not start at zero"
    if kind == "mov" and any(streams[index].frames != each.count for index, each in surveys.items()):
        return "it has no seek index, or browsers differ over its edit list"
    if not declared_duration(container) or (kind in ("matroska", "wav") and declared_size(file.path) is None):
        return "it has no seek index"
    return ""
