"""Keeps a document on disk: how it began, and every step since.

A line is a checksum and one record. The journal needs no other file, so it outlives any change to the one
that was opened.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from captioner.core.captions import Transcript
from captioner.core.context import get_logger
from captioner.core.errors import MALFORMED, OutputError
from captioner.editing import records
from captioner.editing.document import Change, Document, Entry, Rules, Step
from captioner.output import atomic

_log = get_logger(__name__)

VERSION = 1
_MOST_HISTORY_BYTES = 20_000_000


class JournalError(OutputError):
    """A step cannot be put on disk, so it has not been made."""


@dataclass(frozen=True, slots=True)
class Opened:
    """How the file was when it was read, so that it can be saved alike."""

    stamp: str
    format: str
    """To save in."""
    can_replace: bool
    """False if saving would turn it into another kind of file."""
    start_timecode: str | None = None
    """What its times counted from."""
    fps: Fraction | None = None
    """The rate of its frame numbers, if the file itself states one."""
    has_crlf: bool = False
    has_bom: bool = False
    options: str = ""
    """A digest of the options that affected its words. Empty if none did."""
    recording: str = ""
    """The stamp of the recording that the document's media facts describe."""


@dataclass(frozen=True, slots=True)
class _Start:
    opened: Opened
    frame: Transcript
    entries: tuple[Entry, ...]
    rules: Rules
    checked: tuple[str, ...] = ()


class Journal:
    """Every change to the document goes through here, and is on disk before it is made."""

    def __init__(self, path: Path, document: Document, opened: Opened, size: int) -> None:
        self.path, self.document, self.opened, self._size = path, document, opened, size
        self._start_size = size
        self.replaced_with = ""
        """The stamp of the last save that took the opened file's place."""
        self.copies: dict[str, str] = {}
        """By path, the stamps of the saves that could not, and likewise of the exports."""
        self.exports: dict[str, str] = {}
        self.saved_version = 0
        self.saved_path: str | None = None
        self.asked = document.rules
        """The rules that the command line last named."""

    @classmethod
    def create(cls, path: Path, document: Document, opened: Opened) -> "Journal":
        entries, checked = tuple(document.entries), tuple(document.checked)
        line = _line("start", VERSION, _Start(opened, document.frame, entries, document.rules, checked))
        atomic.write(path, line)
        with suppress(OSError):  # Windows cannot open a folder, and needs no such step.
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return cls(path, document, opened, len(line))

    @classmethod
    def replay(cls, path: Path) -> "Journal | None":
        """None if there is none, or none that can be read. What cannot be read is kept under another name."""
        if not path.exists():
            return None
        journal = None
        with atomic.named_errors(path):
            try:
                for size, (kind, *values) in _read(path):
                    if journal is not None:
                        journal._follow(kind, *_parse(kind, values))
                        journal._size = size
                    elif (kind, values[0]) == ("start", VERSION):
                        start = records.load(_Start, values[1])
                        document = Document(start.frame, start.entries, start.rules)
                        document.checked = set(start.checked)
                        journal = cls(path, document, start.opened, size)
                    else:
                        raise ValueError(kind)
            except MALFORMED:
                kept = shutil.copyfile(path, path.with_name(f"damaged-{path.stat().st_mtime_ns}"))
                _log.warning("Some earlier edits cannot be read. Their journal is kept as %s.", kept)
        return journal

    @property
    def is_unsaved(self) -> bool:
        return self.document.version != self.saved_version

    def record(self, kind: str, *values: Any) -> Change | None:
        line = _line(kind, *values)
        try:
            with self.path.open("rb+") as file:
                file.truncate(self._size)  # A kill or a full disk may have left a part of a line.
                file.seek(self._size)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise JournalError(
                f"The edit was not made, since {self.path} cannot be written: {error.strerror}."
            ) from error
        self._size += len(line)
        return self._follow(kind, *values)

    def note(self, kind: str, *values: Any) -> None:
        """Records what has happened already, such as a save. Without it a later start only keeps more."""
        try:
            self.record(kind, *values)
        except JournalError:
            self._follow(kind, *values)

    def shortened(self) -> "Journal":
        """Without its history, if that has grown slow to replay and all of it is saved."""
        if self.is_unsaved or self._size < self._start_size + _MOST_HISTORY_BYTES:
            return self
        document = Document(self.document.frame, tuple(self.document.entries), self.document.rules)
        document.checked = self.document.checked
        opened = replace(self.opened, stamp=self.replaced_with or self.opened.stamp)
        journal = Journal.create(self.path, document, opened)
        journal.note("asked", self.asked)
        return journal

    def _follow(self, kind: str, *values: Any) -> Change | None:
        match kind, values:
            case "do", [step]:
                return self.document.do(step)
            case "undo", []:
                return self.document.undo()
            case "redo", []:
                return self.document.redo()
            case "exported", [path, stamp]:
                self.exports[path] = stamp
            case "asked", [rules]:
                self.asked = rules
            case "saved", [path, stamp, version, is_in_place]:
                self.saved_path, self.saved_version = path, version
                if is_in_place:
                    self.replaced_with = stamp
                else:
                    self.copies[path] = stamp
            case _:
                raise ValueError(kind)
        return None


def _parse(kind: str, values: list[Any]) -> list[Any]:
    record = {"do": Step, "asked": Rules}.get(kind)
    return [records.load(record, values[0])] if record else values


def _line(*record: object) -> bytes:
    body = records.dump(record)
    return b"%08x %s\n" % (zlib.crc32(body), body)


def _read(path: Path) -> Iterator[tuple[int, list[Any]]]:
    """Each record, and where it ends. A last line that is cut short was never acknowledged."""
    size = 0
    with path.open("rb") as file:
        for line in file:
            if size and not line.endswith(b"\n"):
                return
            if int(line[:8], 16) != zlib.crc32(line[9:-1]):
                raise ValueError("checksum")
            size += len(line)
            yield size, json.loads(line[9:])


def ends_saved(path: Path) -> bool:
    """Whether no step follows the last save. It is quicker than a replay, and errs towards False."""
    with path.open("rb") as file:
        kinds = [line[11:24].partition(b'"')[0] for line in file]
    return [kind for kind in kinds if kind not in (b"exported", b"asked")][-1:] in ([b"start"], [b"saved"])
