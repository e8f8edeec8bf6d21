"""The private folder in which a file's unsaved edits are kept. One editor at a time holds it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from captioner.core.digests import path_digest
from captioner.core.errors import CaptionerError, InputError
from captioner.core.files import check_readable, is_stream
from captioner.editing.journal import ends_saved
from captioner.formats.sources import is_named_as_words
from captioner.output import atomic, written

_USUAL_SUFFIXES = (".json", ".srt", ".vtt", ".ass")
_KEPT_DAYS = 30


class AlreadyOpenError(CaptionerError):
    """Another process is editing the file."""


@dataclass(frozen=True, slots=True)
class Workspace:
    recording: Path
    file: Path
    """The words or subtitles. It does not exist yet if the recording has still to be captioned."""

    @classmethod
    def find(cls, recording: Path, named: Path | None) -> "Workspace":
        """Without a name: the file of the recording's name that was edited last, or else the fullest."""
        is_known = named is not None and cls(recording, named.absolute()).holds_edits
        for path in (recording,) if named is None or is_known else (recording, named):
            if is_stream(path):
                raise InputError(f"{path} is a pipe or a device, and the editor needs a file.")
            check_readable(path)
        if is_named_as_words(recording):
            raise InputError(
                f"{recording} holds words. Name the recording first: captioner edit VIDEO {recording}"
            )
        recording = recording.absolute()
        if named is not None:
            return cls(recording, named.absolute())
        usual = [cls(recording, recording.with_suffix(suffix)) for suffix in _USUAL_SUFFIXES]
        present = [each for each in usual if each.source.is_file() or each.holds_edits]
        return max(present, key=lambda each: _changed_at(each.journal), default=usual[0])

    @property
    def folder(self) -> Path:
        return _root() / path_digest(self.file)

    @property
    def journal(self) -> Path:
        return self.folder / "journal"

    @property
    def holds_edits(self) -> bool:
        """Whether there may be unsaved ones. They can be opened even if their file has been deleted."""
        with suppress(OSError):
            return not ends_saved(self.journal)
        return False

    @property
    def address(self) -> Path:
        """Where the editor that holds the folder can be reached."""
        return self.folder / "address"

    @property
    def source(self) -> Path:
        """The file, or what stands in for a word file that could not be written beside its recording."""
        return (
            self.file if self.file.exists() else self.folder / f"{written.fingerprint(self.recording)}.json"
        )

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system lets go of the lock when its process dies, however that happens."""
        lock = FileLock(self.folder / "lock", timeout=0)
        with atomic.named_errors(self.folder):
            _root().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise AlreadyOpenError(f"{self.file} is already open in another captioner edit.") from None
        try:
            self.address.unlink(missing_ok=True)  # Of an editor that was killed.
            _remove_old_folders(self.journal)
            yield
        finally:
            self.address.unlink(missing_ok=True)
            lock.release()


def _root() -> Path:
    return written.state_folder() / "edits"


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def _remove_old_folders(own: Path) -> None:
    """Only those that hold nothing but the history of edits that were saved."""
    for journal in _root().glob("*/journal"):
        if journal != own and time.time() - _changed_at(journal) > _KEPT_DAYS * 86_400:
            with suppress(OSError), FileLock(journal.with_name("lock"), timeout=0):
                if ends_saved(journal) and not any(journal.parent.glob("damaged-*")):
                    shutil.rmtree(journal.parent, ignore_errors=True)
