"""Edited videos to find cuts in, made from the clips in DATA/video-clips."""

import random
import subprocess
from collections.abc import Sequence
from pathlib import Path

from captioner.media.probe import probe

ENCODINGS = {
    "x264.mp4": "-c:v libx264 -preset veryfast",
    "x264-ultrafast.mp4": "-c:v libx264 -preset ultrafast",
    "x264-streaming.ts": "-c:v libx264 -preset veryfast -g 48 -sc_threshold 0",
    "x264-camera.mov": "-c:v libx264 -preset superfast -g 24 -sc_threshold 0 -bf 0"
    " -b:v 700k -maxrate 700k -bufsize 700k",
    "x265.mkv": "-c:v libx265 -preset superfast -x265-params log-level=error:pools=none",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 120 -crf 32 -b:v 0",
    "av1.mkv": "-c:v libsvtav1 -preset 12",
    "prores.mov": "-c:v prores -profile:v 0",
}
_CLIPS = {"en_sintel_trailer.mp4": 52, "en_wai_keyboard.mp4": 16, "en_friday.mp4": 6}  # With their seconds.
_RAW = "-an", "-c:v", "ffvhuff"
_CAMERAS = [
    "null",
    "crop=iw*0.8:ih*0.8:iw*(0.1+0.03*sin(2.1*t)+0.01*sin(7*t)):ih*(0.1+0.04*sin(1.3*t)+0.01*sin(9*t))",
    "crop=iw*0.6:ih*0.6:iw*0.06*t:ih*0.2",
]


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def make_edit(data: Path, path: Path, seed: int, seconds: int, others: Sequence[Path] = ()) -> Path:
    """Random pieces of the clips, with their own cuts and fades, under a still, shaking or panning camera."""
    chance, inputs, chains, length = random.Random(seed), [], [], 0.0
    clips = {clip: probe(clip).duration_ms // 1000 for clip in others}
    clips = clips or {data / "video-clips" / name: whole for name, whole in _CLIPS.items()}
    while length < seconds:
        (clip,) = chance.choices(list(clips), None if others else [3, 2, 1])
        piece = chance.uniform(1.5, min(clips[clip], 6))
        start = chance.uniform(0, clips[clip] - piece)
        inputs += ["-ss", start, "-t", piece, "-i", clip]
        number, length = len(chains), length + piece
        chains.append(f"[{number}:v]fps=24,{chance.choice(_CAMERAS)},scale=480:270,setsar=1[v{number}]")
    joined = "".join(f"[v{number}]" for number in range(len(chains))) + f"concat={len(chains)}"
    ffmpeg(*inputs, "-filter_complex", ";".join([*chains, joined]), "-r", 24, *_RAW, path)
    return path


def make_take(data: Path, path: Path) -> Path:
    """Two seconds of one picture under a hand-held camera, which end where they began, so that they loop."""
    shake = "crop=iw*0.9:ih*0.9:iw*(0.05+0.02*sin(PI*t)+0.005*sin(3*PI*t)):ih*(0.05+0.02*cos(PI*t))"
    still = f"trim=end_frame=1,loop=-1:1,setpts=N/30/TB,{shake},scale=1280:720"
    ffmpeg(
        "-ss",
        8,
        "-i",
        data / "video-clips" / "en_wai_keyboard.mp4",
        "-vf",
        still,
        "-t",
        2,
        "-r",
        30,
        *_RAW,
        path,
    )
    return path


def encode(source: Path, path: Path, options: str, width: int = 480, noise: int = 4) -> Path:
    """With a sensor's noise, which keeps an enlarged picture from being cheaper than a real one."""
    picture = f"scale={width}:{width * 9 // 16}:flags=fast_bilinear,noise=c0s={noise}:c0f=t"
    ffmpeg("-i", source, "-vf", picture, *options.split(), path)
    return path
