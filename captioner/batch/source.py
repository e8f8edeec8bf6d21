"""A batch's source file, and the fingerprint that shows whether its content has changed."""

import os
import stat
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from captioner.core.digests import file_digest, read_samples, short_digest
from captioner.formats.sources import is_named_as_words
from captioner.media.contents import Contents, read_contents

_SAMPLES, _SAMPLE_BYTES = 8, 8 << 10
_SMALL_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Fingerprint:
    size: int
    modified_ns: int
    changed_ns: int
    """When the file got its present name or content. Unlike modified_ns, a copy cannot preserve it."""
    sample: str
    """A digest of evenly spread pieces."""
    digest: str | None = None
    """A digest of the whole. None for a large recording that no job has had to read."""


class Source:
    """Reads the file only when its size and times leave a doubt, and then only once."""

    def __init__(self, path: Path, real_folder: str) -> None:
        self.path, self.real_folder = path, real_folder
        self.name = comparable(path.name)
        self.stem = path.stem
        self.holds_words = is_named_as_words(path)
        self.status: os.stat_result | None = None
        """None unless it is a regular file. A pipe must not be read before its job."""
        with suppress(OSError):
            status = path.stat()
            self.status = status if stat.S_ISREG(status.st_mode) else None

    @cached_property
    def fingerprint(self) -> Fingerprint | None:
        """None if the file cannot be read."""
        if (status := self.status) is None:
            return None
        try:
            with self.path.open("rb") as file:
                sample = short_digest(read_samples(file, status.st_size, _SAMPLES, _SAMPLE_BYTES))
        except OSError:
            return None
        digest = self.digest if self.holds_words or status.st_size <= _SMALL_BYTES else None
        return Fingerprint(status.st_size, status.st_mtime_ns, status.st_ctime_ns, sample, digest)

    @cached_property
    def digest(self) -> str | None:
        return None if self.status is None else file_digest(self.path)

    @cached_property
    def contents(self) -> Contents:
        return Contents() if self.status is None or self.holds_words else read_contents(self.path)

    def is_untouched(self, known: Fingerprint) -> bool:
        status = self.status
        return status is not None and (known.size, known.modified_ns, known.changed_ns) == (
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )

    def has_content(self, known: Fingerprint | None) -> bool:
        """Whether this may be the same content at another place. Equal times prove nothing there."""
        now = self.fingerprint
        if known is None or now is None or (now.size, now.sample) != (known.size, known.sample):
            return False
        return known.digest is None or known.digest == self.digest

    def renewed(self, known: Fingerprint | None) -> Fingerprint | None:
        """The fingerprint with the file's present times, or None if the content has changed."""
        if known is None:
            return self.fingerprint
        if self.is_untouched(known) or (now := self.fingerprint) is None:
            return known
        # A new owner, mode or link is no reason to read a whole library.
        same_time = known.modified_ns == now.modified_ns and now.digest is None
        if not self.has_content(replace(known, digest=None) if same_time else known):
            return None
        return replace(now, digest=now.digest or known.digest)


def comparable(name: str) -> str:
    """macOS may return a name with its accents decomposed."""
    return unicodedata.normalize("NFC", name)
