"""Files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from captioner.core.errors import OutputError
from captioner.core.job import Place, place_name


def is_stream(path: Place) -> bool:
    """A device, a named pipe or an open descriptor. These are written to, and never replaced."""
    if not isinstance(path, Path) or path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def check_writable(path: Path, *, replace: bool) -> None:
    """Fail now as writing would fail later."""
    with _named_errors(path):
        if is_stream(path):
            return
        if path.is_dir():
            raise OutputError(f"Cannot write {path}: it is a folder.")
        _check_replaceable(path, replace)
        real = _real(path)
        if not real.parent.is_dir():
            raise OutputError(f"Cannot write {path}: the folder {real.parent} does not exist.")
        _create_beside(real, path.suffix).unlink()


def make_folder(path: Path) -> None:
    with _named_errors(path):
        if path.exists() and not path.is_dir():
            raise OutputError(f"Cannot write into {path}: it is not a folder.")
        path.mkdir(parents=True, exist_ok=True)


def write(place: Place, content: bytes, *, replace: bool = True) -> None:
    with _named_errors(place):
        if not isinstance(place, Path):
            # An unbuffered pipe may take less than it is given.
            rest = memoryview(content)
            while rest:
                rest = rest[place.write(rest) :]
            place.flush()
        elif is_stream(place):
            with place.open("ab") as stream:
                stream.write(content)
        else:
            with staged(place, replace=replace) as draft:
                draft.write_bytes(content)


@contextmanager
def staged(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """A hidden draft with the same extension, which takes the file's place if the block succeeds.

    A symbolic link is followed, and a replaced file keeps its mode and, where allowed, its owner.
    """
    with _named_errors(path):
        real = _real(path)
        draft = _create_beside(real, path.suffix)
        try:
            if real.exists():
                _copy_access(real, draft)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())  # Some file systems report a full disk only here.
            _check_replaceable(path, replace)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _real(path: Path) -> Path:
    with suppress(FileNotFoundError):
        path.stat()  # Names a loop of links, which realpath passes over.
    return Path(os.path.realpath(path))


def _check_replaceable(path: Path, replace: bool) -> None:
    if not path.exists():
        return
    if not replace:
        raise OutputError(
            f"{path} already exists, and may hold corrections. Add --overwrite to replace it, "
            "or name another file with -o."
        )
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")


def _create_beside(path: Path, suffix: str) -> Path:
    # Not tempfile, whose files are private: a new output gets the mode that the umask allows.
    draft = path.with_name(f".captioner-{os.urandom(6).hex()}{suffix[:16]}")
    draft.touch(exist_ok=False)
    return draft


def _copy_access(original: Path, draft: Path) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        for owner in (status.st_uid, -1):
            with suppress(OSError):
                os.chown(draft, owner, status.st_gid)
                break
    with suppress(OSError):  # Some shares and memory cards have no modes.
        draft.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _named_errors(place: Place) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has left, which is no failure to report.
    except OSError as error:
        raise OutputError(f"Cannot write {place_name(place)}: {error.strerror or error}.") from error
