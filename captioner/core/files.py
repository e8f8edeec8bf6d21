"""Tells files from pipes and devices, and one file from another, and keeps names within limits."""

import os
import stat
from contextlib import ExitStack, suppress
from pathlib import Path

from captioner.core.errors import InputError
from captioner.core.job import Place


def is_stream(path: Place) -> bool:
    """A device, a named pipe or an open descriptor. These are written to, and never replaced."""
    if not isinstance(path, Path) or path.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def identity(place: Place) -> object:
    """Equal for two names of one file, whether by links or by letter case."""
    with suppress(OSError, AttributeError):
        status = place.stat() if isinstance(place, Path) else os.fstat(place.fileno())
        if status.st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(place)) if isinstance(place, Path) else place


def check_readable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise InputError(f"{path} is a folder, not a file.")
        if stat.S_ISREG(mode):  # Opening a named pipe twice would end its writer.
            path.open("rb").close()
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error


def file_or_stream(source: Place, stack: ExitStack) -> Place:
    """A regular file by its path. A named pipe is opened, for as long as the stack lasts."""
    if not isinstance(source, Path):
        return source
    check_readable(source)
    if source.is_char_device() or source.is_block_device():
        raise InputError(f"{source} is a device, not a file.")
    return source if source.is_file() else stack.enter_context(source.open("rb"))


def shortened_name(name: str, most_bytes: int) -> str:
    """Cut between characters, since file systems limit a name's bytes."""
    while len(os.fsencode(name)) > most_bytes:
        name = name[:-1]
    return name
