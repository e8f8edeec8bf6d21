"""Tells a recording from a file of words, whether it comes by name or down a pipe."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from captioner.core.errors import InputError
from captioner.core.files import file_or_stream
from captioner.core.job import Place
from captioner.formats.reading import SUFFIXES, timed_format
from captioner.formats.signatures import decode_start
from captioner.text.languages import find_language

_HEAD_BYTES = 4096


def is_named_as_words(path: Path) -> bool:
    """A word file or subtitles, which need no model."""
    return path.suffix.lower() in SUFFIXES


def stem_without_language(path: Path) -> str:
    """film, for subtitles named film.en.srt. Dr.No.srt and a.french.srt keep theirs."""
    stem, _, label = path.stem.rpartition(".")
    is_code = label[:2].islower() and len(label.partition("-")[0]) < 4
    return stem if stem and is_code and is_named_as_words(path) and find_language(label) else path.stem


@contextmanager
def opened(source: Place) -> Iterator[tuple[Place, bool]]:
    """The source as a regular file or an unread stream, and whether it holds words rather than sound."""
    with ExitStack() as stack:
        source = file_or_stream(source, stack)
        if isinstance(source, Path):
            with source.open("rb") as file:
                head = file.read(_HEAD_BYTES)
            if not head and not is_named_as_words(source):
                raise InputError(f"{source} is empty.")
            yield source, is_named_as_words(source) or _opens_as_words(head)
            return
        head = source.read(_HEAD_BYTES)
        if not head:
            raise InputError("The piped input is empty.")
        yield cast(BinaryIO, io.BufferedReader(_Rejoined(head, source))), _opens_as_words(head)


def _opens_as_words(head: bytes) -> bool:
    text = decode_start(head)  # Media soon has a zero byte.
    return timed_format("\n".join(text.partition("\0")[0].splitlines())) is not None


class _Rejoined(io.RawIOBase):
    """A pipe, with the bytes that were read from it put back in front."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        chunk = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
