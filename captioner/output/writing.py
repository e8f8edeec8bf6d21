"""Writes a job's outputs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from captioner import registry
from captioner.core.captions import Captions
from captioner.core.context import get_logger
from captioner.core.errors import CaptionerError, JobCancelledError
from captioner.core.files import is_stream
from captioner.core.job import Output
from captioner.core.progress import Progress
from captioner.formats import traits
from captioner.output import atomic, links, replacing
from captioner.output.checks import format_of, is_video

_log = get_logger(__name__)


def render(captions: Captions, format: str) -> str | bytes:
    """The content of a file in that format, which is named by its extension: "srt", "vtt", "ass"..."""
    # Only the word file keeps what was said. No other writer sees a masked word.
    content: str | bytes = registry.load("writers", format)(
        captions if format == "json" else captions.as_shown()
    )
    return content


def render_bytes(captions: Captions, format: str) -> bytes:
    content = render(captions, format)
    return content.encode("utf-8") if isinstance(content, str) else content


def try_writers(captions: Captions, outputs: Sequence[Output]) -> None:
    """Let each writer object to the options, such as a frame rate that it needs and lacks."""
    for output in outputs:
        if not is_video(output):
            render(captions, format_of(output))


def write_outputs(
    outputs: Sequence[tuple[Output, Captions]],
    media: Path | None,
    progress: Progress,
    *,
    is_styled: bool,
    link: Callable[[Captions, Output, Path], Captions] = links.linked,
) -> None:
    """One output's failure does not cost the others."""
    failures: list[CaptionerError] = []
    for output, captions in sorted(outputs, key=lambda pair: _write_order(pair[0])):
        try:
            if is_video(output) and media is not None:
                from captioner.output.video import write_video

                write_video(media, captions, output, progress, is_styled=is_styled)
            else:
                captions = captions if media is None else link(captions, output, media)
                _write(output, render_bytes(captions, format_of(output)))
        except JobCancelledError:
            raise
        except CaptionerError as error:
            failures.append(error)
    for failure in failures[1:]:
        _log.warning("%s", failure)
    if failures:
        raise failures[0]


def _write(output: Output, content: bytes) -> None:
    if is_stream(output.place):
        atomic.write(output.place, content)
    else:
        with replacing.staged(output, format_of(output)) as temporary:
            temporary.write_bytes(content)


def _write_order(output: Output) -> tuple[bool, bool, bool, bool]:
    """The word file can remake the rest, so it is first. Pipes, whose readers may leave, are last.

    A video takes long, and so may a page's playable copy.
    """
    format = format_of(output)
    return is_stream(output.place), is_video(output), format in traits.NEEDS_MEDIA, format != "json"
