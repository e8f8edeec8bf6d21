"""Streams a multipart request's one file to disk, and keeps its other fields.

Starlette's own parser would spool the file without a name, so it would have to be copied.
"""

import asyncio
import logging
import wave
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from captioner.core.types import SAMPLE_RATE
from captioner.formats.paths import without_folders
from captioner.media.source import temporary_space
from captioner.web.service.errors import Refusal

STALL_S = 30.0
_LEAST_PROGRESS = 300_000  # Bytes in that time, so that a trickle cannot keep its place either.
_MOST_FIELDS = 200
_MOST_FIELD_BYTES = 8 << 20  # In all. Speakers' samples come as fields.
_FRAMING_BYTES = 1 << 16
_LARGEST_WAV = (1 << 32) - 64

logging.getLogger("python_multipart").addHandler(logging.NullHandler())  # It also raises what it logs.


@dataclass(frozen=True, slots=True)
class Upload:
    path: Path
    """Alone in its folder and without an extension, so FFmpeg has no other file to find by its name."""
    name: str
    """What the client calls it. It is for messages only."""
    fields: ImmutableMultiDict[str, str]
    """A list's name has lost its []."""


def check_headers(request: Request, most_bytes: int) -> None:
    """Refuse what can be refused before any of the body is read."""
    _boundary(request)
    if int(request.headers.get("content-length", 0)) > most_bytes + _FRAMING_BYTES:
        raise _too_large(most_bytes)


async def receive(request: Request, folder: Path, field: str, most_bytes: int, *, is_raw: bool) -> Upload:
    """`is_raw` sound is 16 kHz mono s16le, which gets a WAV header."""
    path, most_bytes = folder / "upload", min(most_bytes, _LARGEST_WAV) if is_raw else most_bytes
    with temporary_space(), ExitStack() as stack:
        file = stack.enter_context(path.open("wb"))
        write: Callable[[bytes], object] = file.write
        if is_raw:
            wav = stack.enter_context(wave.Wave_write(file))
            wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            write = wav.writeframesraw
        form = _Form(field, write, most_bytes)
        try:
            parser = form.parser(_boundary(request))
            async for chunk in _body(request, most_bytes):
                parser.write(chunk)
        except FormParserError:
            raise Refusal(400, "The multipart body is malformed.") from None
    if not form.has_ended:
        raise Refusal(400, "The multipart body ends too soon.")
    if form.file_name is None:
        raise Refusal(400, f"Send the recording itself, as a file in the field '{field}'.", field)
    if not form.file_bytes:
        raise Refusal(400, "The file is empty.", field)
    fields = ImmutableMultiDict([(name, value.decode(errors="replace")) for name, value in form.fields])
    return Upload(path, without_folders(form.file_name)[-200:] or "The file", fields)


def _boundary(request: Request) -> bytes:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise Refusal(400, "The body must be multipart/form-data, with the recording as a file.")
    return parameters[b"boundary"]


def _too_large(most_bytes: int) -> Refusal:
    return Refusal(413, f"The upload is over this server's limit of {most_bytes / 1e6:,g} MB (--max-upload).")


async def _body(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    chunks, now = request.stream(), asyncio.get_running_loop().time
    received = due = 0
    while True:
        if received >= due:
            due, deadline = received + _LEAST_PROGRESS, now() + STALL_S
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Refusal(408, "The upload has stalled.") from None
        if chunk is None:
            return
        if (received := received + len(chunk)) > most_bytes + _FRAMING_BYTES:
            raise _too_large(most_bytes)
        yield chunk


class _Form:
    """The parser's callbacks."""

    def __init__(self, field: str, write: Callable[[bytes], object], most_bytes: int) -> None:
        self._field, self._write, self._most_bytes = field, write, most_bytes
        self.fields: list[tuple[str, bytearray]] = []
        self.file_name: str | None = None
        self.file_bytes = self._field_bytes = 0
        self.has_ended = self._is_in_file = False
        self._header, self._value, self._disposition = bytearray(), bytearray(), b""

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._start_part,
                "on_part_data": lambda data, start, end: self._add(data[start:end]),
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header.clear()
        self._value.clear()

    def _start_part(self) -> None:
        parameters, self._disposition = parse_options_header(self._disposition)[1], b""
        name = parameters.get(b"name", b"").decode(errors="replace")
        self._is_in_file = name == self._field
        if not self._is_in_file:
            if len(self.fields) == _MOST_FIELDS:
                raise Refusal(400, f"The form has over {_MOST_FIELDS} fields.")
            self.fields.append((name.removesuffix("[]"), bytearray()))
        elif self.file_name is None:
            self.file_name = parameters.get(b"filename", b"").decode(errors="replace")
        else:
            raise Refusal(400, "Send one file in each request.", name)

    def _add(self, data: bytes) -> None:
        if self._is_in_file:
            self.file_bytes += len(data)
            if self.file_bytes > self._most_bytes:
                raise _too_large(self._most_bytes)
            self._write(data)
            return
        self._field_bytes += len(data)
        if self._field_bytes > _MOST_FIELD_BYTES:
            limit = f"Other fields may hold {_MOST_FIELD_BYTES >> 20} MB in all."
            raise Refusal(413, f"The recording goes in the field '{self._field}'. {limit}")
        self.fields[-1][1].extend(data)

    def _end(self) -> None:
        self.has_ended = True
