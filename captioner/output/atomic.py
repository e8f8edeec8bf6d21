"""Files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from captioner.core.errors import OutputError
from captioner.core.files import is_stream
from captioner.core.job import Place, place_name
from captioner.core.scratch import temporary_name


def check_writable(path: Path, *, replace: bool) -> None:
    """Fail now as writing would fail later."""
    with named_errors(path):
        if is_stream(path):
            return
        if path.is_dir():
            raise OutputError(f"Cannot write {path}: it is a folder.")
        check_replaceable(path, replace)
        real = _real(path)
        if not real.parent.is_dir():
            raise OutputError(f"Cannot write {path}: the folder {real.parent} does not exist.")
        with temporary_name(real.parent):  # Making its lock file shows that the folder can be written to.
            pass


def make_folder(path: Path) -> None:
    with named_errors(path):
        if path.exists() and not path.is_dir():
            raise OutputError(f"Cannot write into {path}: it is not a folder.")
        path.mkdir(parents=True, exist_ok=True)


def write(place: Place, content: bytes, *, replace: bool = True) -> None:
    with named_errors(place):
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
            with staged(place, replace=replace) as temporary:
                temporary.write_bytes(content)


@contextmanager
def staged(path: Path, *, replace: bool = True) -> Iterator[Path]:
    """A hidden temporary file with the same extension, which takes the file's place if the block succeeds.

    A symbolic link is followed, and a replaced file keeps its mode and, where allowed, its owner.
    """
    with named_errors(path):
        real = _real(path)
        with temporary_name(real.parent, path.suffix[:16]) as temporary:
            temporary.touch(exist_ok=False)  # With the mode that the umask allows, as a new file has.
            if real.exists():
                copy_access(real, temporary)
            yield temporary
            flush(temporary)
            check_replaceable(path, replace)
            temporary.replace(real)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # Some file systems report a full disk only here.


def _real(path: Path) -> Path:
    with suppress(FileNotFoundError):
        path.stat()  # Names a loop of links, which realpath passes over.
    return Path(os.path.realpath(path))


def check_replaceable(path: Path, replace: bool) -> None:
    if not path.exists():
        return
    if not replace:
        raise OutputError(
            f"{path} already exists, and may hold corrections. Add --overwrite to replace it, "
            "or name another file with -o."
        )
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")


def copy_access(original: Path, temporary: Path) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        for owner in (status.st_uid, -1):
            with suppress(OSError):
                os.chown(temporary, owner, status.st_gid)
                break
    with suppress(OSError):  # Some shares and memory cards have no modes.
        temporary.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def named_errors(place: Place) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has left, which is no failure to report.
    except OSError as error:
        raise OutputError(f"Cannot write {place_name(place)}: {error.strerror or error}.") from error
