"""The hidden file in each output folder that records what the outputs there were made from.

It has a JSON line for each source. A change is appended and the last line wins, so a kill can cost only the
line that was being written. The file travels with the subtitles, so it names no folder.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from captioner.batch.inputs import folded
from captioner.batch.source import Fingerprint
from captioner.core.digests import short_digest
from captioner.core.errors import MALFORMED, OutputError
from captioner.media.contents import Contents
from captioner.output import atomic, locks

NAME = ".captioner.manifest"
_LOCK_NAME = ".captioner.lock"
_VERSION = 1
_LINES_PER_ENTRY = 3


@dataclass(frozen=True, slots=True)
class OutputRecord:
    """One output."""

    source: Fingerprint | None
    digest: str | None = None
    """Of the output as it was written. None for one that was found there."""


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    """The source's file name."""
    holds_words: bool
    folder: tuple[str, ...]
    """The source's folder, as folder_digests gives it."""
    stem: str
    """The name of its outputs, without language or extension."""
    seen: Fingerprint | None = None
    """The source when a batch last looked. An output that has appeared since was made from this."""
    outputs: Mapping[str, OutputRecord] = field(default_factory=dict)
    contents: Contents | None = None
    reserved: bool = False
    """A batch is about to write its outputs, so no other source may take the stem."""
    heard: Mapping[str, str] = field(default_factory=dict)
    """For a language that was given and proved wrong, the one that is spoken."""

    @property
    def key(self) -> tuple[str, bool]:
        """A recording may share its stem with its own word file."""
        return folded(self.stem), self.holds_words

    def is_in(self, folder: Sequence[str]) -> bool:
        return any(digest in self.folder for digest in folder)


def folder_digests(source_folder: str, output_folder: str) -> tuple[str, ...]:
    """Of the absolute and the relative path. One holds if the outputs move, alone or with the source."""
    paths = [source_folder]
    with suppress(ValueError):  # Windows has no relative path between drives.
        paths.append(os.path.relpath(source_folder, output_folder).replace(os.sep, "/"))
    return tuple(short_digest(os.fsencode(path))[:16] for path in paths)


class Manifest:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        self.entries: dict[tuple[str, bool], Entry] = {}
        self._data = self._read()
        # What follows the last line break was cut short by a kill, or is being written.
        self._lines = self._data.split(b"\n")[:-1]
        self.is_damaged = bool(self._data) and not self._lines
        for line in self._lines:
            try:
                entry = self._parse(json.loads(line))
                self.entries[entry.key] = entry
            except MALFORMED:
                self.is_damaged = True

    def is_current(self) -> bool:
        return self._read() == self._data

    def update(self, entries: Sequence[Entry]) -> None:
        """Needs the lock, and a manifest that is current."""
        merged = self.entries | {entry.key: entry for entry in entries}
        if is_link := self.path.is_symlink():  # What it leads to is not ours to change.
            self.path.unlink()
        if is_link or self.is_damaged or len(self._lines) > _LINES_PER_ENTRY * len(merged):
            with suppress(OutputError):  # Windows replaces no file that another batch is reading.
                return atomic.write(self.path, b"".join(map(_line, merged.values())))
        return append(self.path.parent, entries)

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes() if os.path.isfile(self.path) else b""  # noqa: PTH113 (never raises)
        except OSError as error:
            raise OutputError(f"Cannot read {self.path}: {error.strerror}.") from error

    def _parse(self, row: dict[str, Any]) -> Entry:
        if row["version"] > _VERSION:
            raise OutputError(
                f"A newer captioner wrote {self.path}. Upgrade, or name another folder with -o."
            )
        contents = row["contents"] and Contents(
            bool(row["contents"]["is_soundless_video"]),
            tuple(map(str, row["contents"]["audio"])),
            int(row["contents"]["main_audio"]),
            tuple(map(str, row["contents"]["subtitles"])),
        )
        outputs = {
            _file_name(name): OutputRecord(_fingerprint(made["source"]), made["digest"])
            for name, made in row["outputs"].items()
        }
        return Entry(
            _file_name(row["name"]),
            bool(row["holds_words"]),
            tuple(map(str, row["folder"])),
            _file_name(row["stem"]),
            _fingerprint(row["seen"]),
            outputs,
            contents,
            bool(row["reserved"]),
            {given: _file_name(spoken) for given, spoken in row.get("heard", {}).items()},
        )


def locked(folder: Path) -> AbstractContextManager[None]:
    """Keeps other batches out."""
    return locks.locked(folder / _LOCK_NAME)


def append(folder: Path, entries: Sequence[Entry]) -> None:
    """Needs the lock."""
    with (folder / NAME).open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read(1) not in (b"", b"\n"):  # A kill cut the last line short.
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        file.write(b"".join(map(_line, entries)))


def _line(entry: Entry) -> bytes:
    return json.dumps({"version": _VERSION, **asdict(entry)}, separators=(",", ":")).encode() + b"\n"


def _fingerprint(row: dict[str, Any] | None) -> Fingerprint | None:
    return None if row is None else Fingerprint(**row)


def _file_name(name: str) -> str:
    """A manifest may have come from anywhere, so it must not lead out of its folder."""
    if not name or "\0" in name or os.path.basename(name) != name:  # noqa: PTH119
        raise ValueError(name)
    return name
