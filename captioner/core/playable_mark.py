"""Tells the playable copy beside a review page from a user's recording, wherever the two are moved.

A copy ends in an MP4 box that players skip. Saving the file again with any other program drops or moves it.
"""

import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NAME = re.compile(r"\.playable(-\d+)?\.(mp4|m4a)$", re.IGNORECASE)
_TEXT = b"captioner playable copy "
_DIGEST_BYTES = 32
_BOX_BYTES = 8 + len(_TEXT) + 2 * _DIGEST_BYTES
_HEAD = struct.pack(">I4s", _BOX_BYTES, b"free") + _TEXT


class Mark(NamedTuple):
    """Two digests of 32 letters."""

    recording: str
    """Which file and tracks it is a copy of."""
    state: str
    """What that file was like then."""


def copy_name(stem: str, number: int, *, has_picture: bool) -> str:
    return f"{stem}.playable{f'-{number}' * (number > 1)}.{'mp4' if has_picture else 'm4a'}"


def add_mark(path: Path, mark: Mark) -> None:
    with path.open("ab") as file:
        file.write(_HEAD + "".join(mark).encode("ascii"))


def read_mark(path: Path) -> Mark | None:
    """None for any file but a playable copy under the name that it was given."""
    with suppress(OSError):
        if _NAME.search(path.name) and path.is_file():
            with path.open("rb") as file:
                file.seek(-_BOX_BYTES, os.SEEK_END)
                head, digests = file.read(len(_HEAD)), file.read().decode("ascii", "replace")
            if head == _HEAD:
                return Mark(digests[:_DIGEST_BYTES], digests[_DIGEST_BYTES:])
    return None
