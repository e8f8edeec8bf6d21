"""Remembers what captioner wrote under each name, so that its untouched output can be told from other files.

The record is in the user's state folder, and holds only digests. It is spread over 256 files that are only
appended to, so processes need no lock. An entry that is lost or damaged makes a file count as the user's.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path

from captioner.core.digests import path_digest, read_samples, short_digest

_log = logging.getLogger(__name__)

_READ_WHOLE_BYTES = 16 << 20
_SAMPLES, _SAMPLE_BYTES = 64, 64 << 10
_MOST_BYTES = 32 << 10  # Two generations of 256 such files: 17 MB, and the last 100,000 outputs or more.


def fingerprint(path: Path) -> str:
    """A digest of a file's content. Of a large file, it covers the size and evenly spread samples."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= _READ_WHOLE_BYTES:
            return short_digest(file.read())
        return short_digest(b"%d" % size + read_samples(file, size, _SAMPLES, _SAMPLE_BYTES))


def stamp(path: Path, origin: str) -> str:
    """Changes when the file is edited, or its origin is another. Renaming the file does not change it."""
    status = path.stat()
    changed = status.st_mtime_ns if status.st_size > _READ_WHOLE_BYTES else 0  # Samples can miss an edit.
    return short_digest(f"{fingerprint(path)} {changed} {origin}".encode())


def last_stamp(path: Path) -> str | None:
    """The stamp of what captioner last wrote under this name."""
    key, record = _entry_for(path)
    for generation in (record, record.with_suffix(".old")):
        with suppress(OSError):
            _, found, rest = generation.read_text("ascii", "replace").rpartition(f"{key} ")
            if found:
                return rest.partition("\n")[0]
    return None


def remember(path: Path, stamp: str) -> None:
    key, record = _entry_for(path)
    try:
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with record.open("ab", buffering=0) as file:
            file.write(f"{key} {stamp}\n".encode())
            is_full = file.tell() > _MOST_BYTES
        if is_full:
            record.replace(record.with_suffix(".old"))
    except OSError as error:
        _log.debug("Cannot record that %s was written: %s", path, error)


def _entry_for(path: Path) -> tuple[str, Path]:
    key = path_digest(path)
    return key, state_folder() / "written" / key[:2]


def state_folder() -> Path:
    if folder := os.environ.get("CAPTIONER_STATE"):
        return Path(folder)
    import platformdirs

    return platformdirs.user_state_path("captioner", appauthor=False)
