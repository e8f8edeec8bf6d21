"""Keeps playable copies in a private folder, and removes those that have gone longest unused."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from captioner.core.errors import OutputError
from captioner.core.scratch import temporary_name

MOST_BYTES = 10 << 30
MOST_DAYS = 30

_NAME = re.compile(r"[0-9a-f]{32}\.(mp4|m4a)")


def find(name: str) -> Path | None:
    """Finding a copy counts as using it."""
    path = _folder() / name
    with suppress(OSError):
        # The access time is set, since a server may name a file's version by its time of change.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        return path
    return None


def store(name: str, write: Callable[[Path], None]) -> Path:
    """The copy appears whole or not at all."""
    folder = _folder()
    with _explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        prune()
        with temporary_name(folder) as temporary:
            temporary.touch(mode=0o600)
            write(temporary)
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(folder / name)
    find(name)
    prune()
    return folder / name


def prune() -> None:
    """The copy that was used last stays, however large it is."""
    with suppress(OSError):
        copies = [(path.stat(), path) for path in _folder().iterdir() if _NAME.fullmatch(path.name)]
        size = 0
        for status, path in sorted(copies, key=lambda copy: -copy[0].st_atime_ns):
            is_over = size > 0 and size + status.st_size > MOST_BYTES
            size += status.st_size
            if is_over or time.time() - status.st_atime > MOST_DAYS * 24 * 3600:
                with suppress(OSError):  # Windows removes no file that is being played.
                    path.unlink()


def _folder() -> Path:
    root = os.environ.get("CAPTIONER_CACHE") or platformdirs.user_cache_path("captioner", appauthor=False)
    return Path(root) / "playable"


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write a playable copy in {folder}: {error.strerror or error}. "
            "Free some space, or set CAPTIONER_CACHE to a folder that has room."
        ) from error
