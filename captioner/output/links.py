"""The path by which an output, such as the review page, finds its recording."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from captioner.core.captions import Captions
from captioner.core.context import get_logger
from captioner.core.files import is_stream
from captioner.core.job import Output
from captioner.core.scratch import is_temporary

_log = get_logger(__name__)


def linked(captions: Captions, output: Output, media: Path) -> Captions:
    if is_stream(media) or is_temporary(media):  # The copy of a pipe goes with the job.
        return captions
    return replace(captions, media_path=relative_link(media, _folder_of(output)))


def _folder_of(output: Output) -> Path:
    return Path() if is_stream(output.place) else output.path.parent


def relative_link(media: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(media, folder))
    except ValueError:  # Windows has no relative path between drives.
        return media.absolute()


def tell_of_folders(captions: Captions, media: Path) -> None:
    """Say so if the link names folders outside the page's own, since whoever gets the page can read them."""
    if (link := captions.media_path) is None or captions.playable_path is not None:
        return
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
