"""The path by which an output, such as the review page, finds its recording."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.captions import Captions
from captioner.core.context import get_logger
from captioner.core.files import is_stream
from captioner.core.job import Output
from captioner.core.progress import Progress
from captioner.core.scratch import is_temporary
from captioner.formats import traits
from captioner.output.checks import format_of

if TYPE_CHECKING:
    from captioner.core.protocols import SpeechDetector

_log = get_logger(__name__)


def linked(
    captions: Captions,
    output: Output,
    media: Path | None,
    load_detector: Callable[[], "SpeechDetector | None"],
    progress: Progress,
) -> Captions:
    """With the way to the recording. A page also gets a playable copy, if it needs one."""
    if media is None:
        return captions
    folder = Path() if is_stream(output.place) else output.path.parent
    if not (is_stream(media) or is_temporary(media)):  # The copy of a pipe goes with the job.
        captions = replace(captions, media_path=relative_link(media, folder))
    if format_of(output) not in traits.NEEDS_MEDIA:
        return captions
    from captioner.output.playable import with_playable

    captions = with_playable(captions, output, media, load_detector, progress)
    if captions.media_path is not None and captions.playable_path is None:
        tell_of_folders(media, folder)
    return captions


def relative_link(media: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(media, folder))
    except ValueError:  # Windows has no relative path between drives.
        return media.absolute()


def tell_of_folders(media: Path, folder: Path) -> None:
    """Say so if the link names folders outside the page's own, since whoever gets the page can read them."""
    link = relative_link(media, folder)
    depth = sum(part != ".." for part in link.parent.parts)
    named = list(Path(os.path.abspath(media)).parents)[:depth]  # noqa: PTH100 (links are not followed)
    names_home = False
    with suppress(RuntimeError):
        names_home = Path.home() in named
    if not named or not (names_home or link.is_absolute() or link.parts[0] == ".."):
        return
    is_local = not names_home and Path.cwd() in named[-1].parents
    _log.log(
        logging.INFO if is_local else logging.WARNING,
        "The review page shows the path %s to its readers. Write it beside the recording to avoid that.",
        link.parent,
    )
