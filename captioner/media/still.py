"""Draws captions on one frame, as burning would."""

from contextlib import ExitStack
from pathlib import Path

from captioner.core.errors import InputError
from captioner.core.timecode import format_clock
from captioner.core.types import MediaInfo
from captioner.media.fonts import ASS_FILTER, Fonts, stage_captions
from captioner.media.probe import picture
from captioner.media.program import find_ffmpeg, run_ffmpeg
from captioner.media.source import (
    Source,
    input_arguments,
    local_file,
    open_container,
    working_folder,
)

ENCODERS = {".png": "png", ".jpg": "mjpeg", ".jpeg": "mjpeg"}
_BACKDROP = "0x5B7089"
"""Both white letters and a black outline show on it."""


def draw_still(
    ass: str, fonts: Fonts, moment_ms: int, frame: MediaInfo, encoder: str, video: tuple[Source, int] | None
) -> bytes:
    """A picture file of the captions at that moment: on a video's frame at a time of its own, or on grey."""
    program, size = find_ffmpeg(encoder), f"{frame.width}x{frame.height}"
    with ExitStack() as stack:
        folder = stack.enter_context(working_folder())
        stage_captions(program, ass, fonts, folder)
        source = ["-f", "lavfi", "-i", f"color={_BACKDROP}:s={size},format=rgb24"]
        if video:
            file = stack.enter_context(local_file(video[0]))
            with open_container(file) as media:
                stream, seek = picture(media), ["-ss", f"{video[1] / 1000}"] * bool(video[1])
                source = [
                    *seek,
                    *input_arguments(file, media),
                    "-map",
                    f"0:{stream.index if stream else 'v'}",
                ]
        filters = f"yadif=deint=interlaced,scale={size},setsar=1,format=rgb24,settb=1/1000,setpts={moment_ms}"
        output = f"-frames:v 1 -map_metadata -1 -c:v {encoder} -q:v 2 -f image2 still".split()
        run_ffmpeg(
            program, ["-v", "error", *source, "-vf", f"{filters},{ASS_FILTER},setpts=0", *output], folder
        )
        if not (still := Path(folder, "still")).is_file():
            time = format_clock(video[1] if video else 0)
            raise InputError(f"The video has no picture at {time}. Choose a time with --at.")
        return still.read_bytes()
