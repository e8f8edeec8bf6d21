"""Decides what becomes of a file that already has an output's name, so that nothing is lost."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from captioner.core.context import get_logger
from captioner.core.errors import OutputError
from captioner.core.files import shortened_name
from captioner.core.job import BURN, MUX, Output
from captioner.formats.signatures import CAPTION_FORMATS, decode_start, holds_format
from captioner.output import atomic, written

_log = get_logger(__name__)

_HEAD_BYTES = 1 << 18  # A word file's words come after its shot changes, of which a film has thousands.
_LONGEST_NAME_BYTES = 255
_EXPECTED = {
    **dict.fromkeys(CAPTION_FORMATS, "a subtitle file"),
    **dict.fromkeys((MUX, BURN), "an unchanged copy that captioner made of this recording"),
    "json": "a word file",
    "html": "a review page",
    "stl": "an EBU-STL file",
}


def check(output: Output, format: str, origin: str = "") -> bool:
    """Raise if the file at the output's name may not be replaced. True if it must then be kept.

    `origin` is the fingerprint of the recording that a video is made from.
    """
    path = output.path
    with atomic.named_errors(path):
        if output.overwrite or not path.is_file():
            return False
        atomic.check_replaceable(path, output.replace)
        last = written.last_stamp(path)
        if not path.stat().st_size or (last is not None and last == written.stamp(path, origin)):
            return False
        if format not in (MUX, BURN) and _is_same_kind(path, format, was_written=last is not None):
            return True
    expected = _EXPECTED.get(format, "a file that captioner remembers writing")
    raise OutputError(
        f"{path} already exists, and is not {expected}. Name another file, or add --overwrite to replace it."
    )


@contextmanager
def staged(output: Output, format: str, origin: str = "") -> Iterator[Path]:
    """A temporary file that takes the output's name if the block succeeds, and is recorded as ours."""
    path, kept = output.path, None
    try:
        with atomic.staged(path) as temporary:
            yield temporary
            atomic.flush(temporary)  # This can take long, so it comes before the last look at the old file.
            stamp = written.stamp(temporary, origin)
            if check(output, format, origin) and path.read_bytes() != temporary.read_bytes():
                kept = keep_copy(path.resolve() if path.is_symlink() else path)
    except OutputError:
        if kept is not None:  # The old file still has its own name.
            with suppress(OSError):
                kept.unlink()
        raise
    written.remember(path, stamp)
    if kept is not None:
        _log.warning("%s may have held corrections, so the old file is kept as %s.", path, kept)


def _is_same_kind(path: Path, format: str, *, was_written: bool) -> bool:
    with path.open("rb") as file:
        text = decode_start(file.read(_HEAD_BYTES))
    if "\0" in text.rstrip("\0") and format != "stl":
        return False
    if format in CAPTION_FORMATS and path.suffix.lower() == f".{format}":
        return True  # However badly a correction has broken it.
    holds = holds_format(text, format)
    return was_written if holds is None else holds


def keep_copy(path: Path) -> Path:
    """Give the file a second name that is not in use. Media servers and batches pass over .bak files."""
    number = 1
    while True:
        ending = f".{number}.bak" if number > 1 else ".bak"
        name = shortened_name(path.name, _LONGEST_NAME_BYTES - len(ending))
        with suppress(FileExistsError):
            _duplicate(path, kept := path.with_name(name + ending))
            return kept
        number += 1


def _duplicate(path: Path, copy: Path) -> None:
    """Never replaces `copy`, even if another process makes it at the same moment."""
    copy.touch(mode=0o600, exist_ok=False)
    try:
        shutil.copyfile(path, copy)
        atomic.flush(copy)
    except BaseException:
        copy.unlink()
        raise
    atomic.copy_access(path, copy)
    with suppress(OSError):
        shutil.copystat(path, copy)
