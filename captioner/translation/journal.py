"""Keeps each translation on disk as it arrives, so that an interrupted job does not pay for it twice."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from captioner.core.context import get_logger
from captioner.core.digests import short_digest
from captioner.core.errors import MALFORMED
from captioner.translation.sentences import Sentence

log = get_logger(__name__)


class Journal:
    """A line for each sentence: a digest of the question, and the answer. With no path, it keeps nothing."""

    def __init__(self, path: Path | None, settings: object, sentences: Sequence[Sentence]) -> None:
        self._path = path
        sources = ["", *(sentence.source for sentence in sentences), ""]
        self._keys = [
            short_digest(ascii((settings, sources[at : at + 3])).encode()) for at in range(len(sentences))
        ]
        self._texts: dict[str, str] = {}
        with suppress(OSError):
            for line in path.read_bytes().splitlines() if path else ():
                with suppress(*MALFORMED):  # A kill may have cut it short.
                    key, text = json.loads(line)
                    self._texts[key] = text.strip()

    def find(self, number: int) -> str:
        return self._texts.get(self._keys[number], "")

    def add(self, number: int, text: str) -> None:
        if self._path is None:
            return
        try:
            with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(b"\n" + json.dumps([self._keys[number], text]).encode())
        except OSError as error:
            log.warning("This translation cannot be resumed: %s: %s.", self._path, error.strerror)
            self._path = None
