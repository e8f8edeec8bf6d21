"""Short digests that show whether a file has changed. Saved records hold them, so they must not change."""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def path_digest(path: Path) -> str:
    """The same for every spelling of a file's name, and for links to it."""
    return short_digest(os.fsencode(os.path.normcase(os.path.realpath(path))))


def file_digest(path: Path) -> str | None:
    """None if the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return None


def read_samples(file: BinaryIO, size: int, count: int, sample_bytes: int) -> bytes:
    """Evenly spread pieces of a file of that size, or all of it if they would overlap."""
    if size <= count * sample_bytes:
        return file.read()
    samples = []
    for number in range(count):
        file.seek((size - sample_bytes) * number // (count - 1))
        samples.append(file.read(sample_bytes))
    return b"".join(samples)
