"""Temporary names, which a later run clears up if their owner was killed.

Each name has a lock file beside it. The system releases the lock when the process ends, however it ends.
filelock is not used, since importing it would slow every text job.
"""

import os
import re
import shutil
import socket
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_PREFIX = ".captioner-"
_NAME = re.compile(rf"({re.escape(_PREFIX)}([0-9a-f]{{8}})-[0-9a-f]{{12}})(\..*)?")
_HOST = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
_OTHER_HOST_WAIT_S = 24 * 3600
_REST_PER_SEARCH = 100  # Searching a folder takes at most 1% of a run, however many outputs go there.
_MOST_FOLDERS = 1000

_next_search: dict[Path, float] = {}


@contextmanager
def temporary_name(folder: Path, suffix: str = "") -> Iterator[Path]:
    """An unused hidden name in the folder. The file or folder that has it at the end is removed."""
    clear_leftovers(folder)
    lock, held = _new_lock(folder)
    path = lock.with_name(f"{lock.stem}.part{suffix}")
    try:
        yield path
    finally:
        with suppress(OSError):  # The lock file then stays, so that a later run tries again.
            with held:
                _remove(path)
            lock.unlink()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder in the system's temporary space."""
    with temporary_name(Path(tempfile.gettempdir())) as folder:
        folder.mkdir(mode=0o700)
        yield folder


def is_temporary(path: Path) -> bool:
    return any(_NAME.fullmatch(part) for part in path.parts)


def clear_leftovers(folder: Path | None = None) -> None:
    """Remove what dead runs left in a folder, which by default is the system's temporary space."""
    with suppress(OSError):
        folder, started = (folder or Path(tempfile.gettempdir())).absolute(), time.perf_counter()
        if started < _next_search.get(folder, 0):
            return
        runs = defaultdict(list)
        for name in os.listdir(folder):  # noqa: PTH208 (a Path for each entry is much slower)
            if match := _NAME.fullmatch(name):
                runs[match[1], match[2]].append(folder / name)
        if len(_next_search) > _MOST_FOLDERS:
            _next_search.clear()
        _next_search[folder] = started + (time.perf_counter() - started) * _REST_PER_SEARCH
        for (stem, host), paths in runs.items():
            with suppress(OSError):
                # Some shared folders do not pass locks between machines, so age must agree.
                if host == _HOST or _age_s(paths) > _OTHER_HOST_WAIT_S:
                    _remove_unless_locked(folder / f"{stem}.lock", paths)


def _new_lock(folder: Path) -> tuple[Path, BinaryIO]:
    while True:
        lock = folder / f"{_PREFIX}{_HOST}-{os.urandom(6).hex()}.lock"
        held = lock.open("xb")
        try:
            is_ours = _try_lock(held)
        except OSError:  # This file system has no locks, so no other run can take this one either.
            is_ours = True
        if is_ours and lock.exists():  # Another run may have cleared it up just before it was locked.
            return lock, held
        held.close()


def _remove_unless_locked(lock: Path, paths: Iterable[Path]) -> None:
    with lock.open("r+b") as held:
        if not _try_lock(held):
            return
        for path in paths:
            if path != lock:
                _remove(path)
        if sys.platform != "win32":
            lock.unlink()  # While it is locked, so that a run that has only just made it will notice.
    lock.unlink(missing_ok=True)  # Windows removes no file that is open.


def _try_lock(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def _age_s(paths: Iterable[Path]) -> float:
    return time.time() - max(path.lstat().st_mtime for path in paths)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
