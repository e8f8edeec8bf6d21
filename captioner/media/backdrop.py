"""What a recording with no picture is burnt over: its cover art, or a picture or video that is named."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.types import MediaInfo
from captioner.media.probe import describe, picture, quarter_turns
from captioner.media.source import MediaFile, input_arguments, local_file, open_container, temporary_space

log = get_logger(__name__)

_PLAIN_SIZE, _NAMED_SIZE = (1280, 720), (1920, 1080)
_UPRIGHT = 1.2  # A picture that is this much taller than wide gets an upright frame.
_LONGEST_SIDE = 1920
_BRIGHTNESS = 0.5  # Covers have lettering of their own, which the words must stand out from.
_STILL = "backdrop.ppm"


@dataclass(frozen=True, slots=True)
class Backdrop:
    """Black, unless it has a still or a video."""

    frame: MediaInfo
    still: av.VideoFrame | None = None
    video: tuple[list[str], int] | None = None
    """ffmpeg's arguments to open it, and its stream."""

    def stage(self, folder: Path, rate: Fraction, end: float) -> tuple[list[str], list[str]]:
        """ffmpeg's arguments for its second input, and the filters that make that `end` seconds long."""
        size, trim = f"{self.frame.width}:{self.frame.height}", f"trim=end={end:.3f}"
        if self.video:
            source, index = self.video
            filters = ["setpts=PTS-STARTPTS", "yadif=deint=interlaced", f"fps={rate}", trim, f"scale={size}"]
            return ["-stream_loop", "-1", *source, "-map", f"1:{index}"], [*filters, "setsar=1"]
        if self.still is None:
            log.info("There is no picture, so the captions are drawn on black. --background names one.")
            canvas = f"color=black:s={size.replace(':', 'x')}:r={rate}:d={end:.3f}"
            return ["-f", "lavfi", "-i", canvas, "-map", "1:0"], []
        with temporary_space():
            (folder / _STILL).write_bytes(_as_ppm(self.still))
        # The whole picture stands on a blurred copy that fills the frame. That is drawn once, and repeated.
        fit = f"scale={size}:force_original_aspect_ratio"
        filters = [
            f"colorchannelmixer=rr={_BRIGHTNESS}:gg={_BRIGHTNESS}:bb={_BRIGHTNESS}",
            f"split[a][b];[a]scale=64:36,gblur=sigma=4,scale={size}[back];[b]{fit}=decrease[front];"
            "[back][front]overlay=(W-w)/2:(H-h)/2",
            *("setsar=1", "format=yuv420p", "loop=loop=-1:size=1", trim),
        ]
        return ["-f", "ppm_pipe", "-framerate", str(rate), "-i", _STILL, "-map", "1:0"], filters


@contextmanager
def open_backdrop(recording: MediaFile, named: Path | None) -> Iterator[Backdrop | None]:
    """None for a recording that has a picture of its own."""
    with open_container(recording) as media:
        has_picture = bool(describe(recording, media).width)
        cover = None if has_picture or named else _first_frame(media)
    if named is None:
        yield None if has_picture else Backdrop(MediaInfo(0, *_PLAIN_SIZE), cover)
    elif has_picture:
        raise InputError(f"--background is for sound with no picture, and {recording.name} has its own.")
    else:
        with local_file(named) as file:
            yield _named(file)


def _named(file: MediaFile) -> Backdrop:
    try:
        with open_container(file) as media:
            info, stream = describe(file, media), picture(media)
            is_moving = stream is not None and len(list(islice(filter(bytes, media.demux(stream)), 2))) > 1
            video = input_arguments(file, media), stream.index if stream else 0
        with open_container(file) as media:
            still = _first_frame(media)
    except (InputError, av.FFmpegError):
        still = None
    if still is None:
        raise InputError(f"{file.name} is not a picture or a video, or it is damaged.")
    if is_moving and info.width and info.height:
        width, height = info.width + info.width % 2, info.height + info.height % 2
        return Backdrop(MediaInfo(0, width, height, info.fps), video=video)
    width, height = (still.height, still.width) if quarter_turns(still) % 2 else (still.width, still.height)
    width, height = _NAMED_SIZE[::-1] if height > _UPRIGHT * width else _NAMED_SIZE
    return Backdrop(MediaInfo(0, width, height), still)


def _first_frame(media: InputContainer) -> av.VideoFrame | None:
    """Of the picture, or else of the front cover, or else of any cover."""
    streams = [stream for stream in media.streams.video if stream.codec_context is not None]
    front = max(streams, key=lambda stream: "front" in stream.metadata.get("comment", ""), default=None)
    if stream := picture(media) or front:
        with suppress(av.FFmpegError):
            return next(media.decode(stream), None)
    return None


def _as_ppm(still: av.VideoFrame) -> bytes:
    """Upright, and no larger than is needed. Any ffmpeg reads this format."""
    scale = min(_LONGEST_SIDE / max(still.width, still.height), 1)
    width, height = (max(round(side * scale), 1) for side in (still.width, still.height))
    pixels = np.rot90(still.reformat(width, height, "rgb24").to_ndarray(), quarter_turns(still))
    return b"P6 %d %d 255\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes()
