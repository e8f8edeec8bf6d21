"""Puts a playable copy beside a review page whose recording browsers would not play exactly."""

import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from captioner.core.captions import Captions
from captioner.core.context import get_logger
from captioner.core.digests import short_digest
from captioner.core.errors import InputError, OutputError
from captioner.core.files import is_stream, shortened_name
from captioner.core.job import Output
from captioner.core.playable_mark import Mark, add_mark, copy_name, read_mark
from captioner.core.progress import Progress
from captioner.core.protocols import SpeechDetector
from captioner.core.types import MediaInfo
from captioner.media.playable.copying import Copier, copy_key
from captioner.media.playable.plan import plan_copy
from captioner.media.playable.versions import cached_copy
from captioner.media.probe import probe
from captioner.media.source import MediaFile, local_file
from captioner.output import atomic, written

_log = get_logger(__name__)

_LONGEST_STEM_BYTES = 230


def with_playable(
    captions: Captions,
    page: Output,
    recording: Path,
    load_detector: Callable[[], SpeechDetector],
    progress: Progress,
    may_copy: bool,
) -> Captions:
    """`captions.media_path` is the page's link to the recording, or None if that was piped."""
    link, media = captions.media_path, captions.transcript.media
    try:
        with local_file(recording) as file:
            if is_stream(page.place) or not may_copy:
                fault = plan_copy(file, media, progress).fault if link else ""
                why = ", and a page that goes to a pipe has no place for a copy" * may_copy
                return _warned(captions, fault + why) if fault else captions
            path, mark = _place_for(page.path, file, link, media)
            if read_mark(path) != mark:
                plan = plan_copy(file, media, progress)
                if link and not plan.fault:
                    return captions
                _write(Copier(file, media, plan, load_detector, progress), path, mark)
                reason = f"{link.name}: {plan.fault}" if link else "The recording was piped"
                _log.info("%s, so the page plays %s. Keep the two together.", reason, path)
    except (InputError, OutputError) as error:
        return _warned(captions, "no playable copy could be made", f" {error}")
    return replace(captions, playable_path=Path(path.name))


def _warned(captions: Captions, cause: str, detail: str = "") -> Captions:
    """The detail may name folders, so it stays out of the page."""
    warning = f"The recording may not play on this page, or not in time with the captions: {cause}."
    _log.warning("%s%s", warning.replace("this page", "the review page"), detail)
    return replace(captions, playback_warning=warning)


def _place_for(page: Path, file: MediaFile, link: Path | None, media: MediaInfo) -> tuple[Path, Mark]:
    """The first name that is free, or that holds a copy of this recording. Its pages share that copy."""
    if link is None:
        origin, state = f"pipe {page.name}", f"{written.fingerprint(file.path)} {media.audio_tracks}"
    else:
        origin, state = f"{link.as_posix()} {media.audio_tracks}", copy_key(file, media)
    mark = Mark(short_digest(os.fsencode(origin)), short_digest(state.encode()))
    stem = shortened_name(link.name if link else page.stem, _LONGEST_STEM_BYTES)
    has_picture = bool(probe(file).width)
    names = (page.parent / copy_name(stem, n, has_picture=has_picture) for n in count(1))
    return next(path for path in names if _is_ours(path, mark) or not os.path.lexists(path)), mark


def _is_ours(path: Path, mark: Mark) -> bool:
    found = read_mark(path)
    return found is not None and found.recording == mark.recording and not path.is_symlink()


def _write(copier: Copier, path: Path, mark: Mark) -> None:
    with atomic.staged(path, replace=_is_ours(path, mark)) as temporary:
        with suppress(OSError):  # Nobody may read it who may not read the recording.
            allowed = stat.S_IMODE(copier.file.path.stat().st_mode) | 0o600
            temporary.chmod(stat.S_IMODE(temporary.stat().st_mode) & allowed)
        # A page that is exported from the editor need not wait for the same work again.
        if copier.media.width and (made := cached_copy(copier.file, copier.media)):
            shutil.copyfile(made, temporary)
        else:
            copier.write(temporary)
        add_mark(temporary, mark)
