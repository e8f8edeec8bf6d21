"""Keeps a long job's finished windows on disk, so that an interrupted run can go on from them."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path

from captioner.core.types import Finding, Word
from captioner.pipeline.window import Heard

log = logging.getLogger(__name__)


class Checkpoint:
    """A line that names the job, then a line for each window in order. With no path, it keeps nothing."""

    def __init__(self, path: Path | None, *job: bytes) -> None:
        self._path = path
        self.done: list[Heard] = []
        if path is None:
            return
        header = hashlib.sha256(b"".join([version("captioner").encode(), *job])).hexdigest().encode() + b"\n"
        size = 0
        # A missing file, or a last line that a kill cut short, only means less to resume from.
        with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
            if file.readline() == header:
                size = file.tell()
                while (line := file.readline()).endswith(b"\n"):
                    words, findings = json.loads(line)
                    self.done.append(Heard([Word(*w) for w in words], [Finding(*f) for f in findings]))
                    size = file.tell()
        self._size = size
        self._unwritten = b"" if size else header

    def add(self, heard: Heard) -> None:
        if self._path is None:
            return
        record = [[astuple(word) for word in heard.words], [astuple(item) for item in heard.findings]]
        data = self._unwritten + json.dumps(record).encode() + b"\n"
        try:
            with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.truncate(self._size)
                file.write(data)
        except OSError as error:
            log.warning("This run cannot be resumed: %s: %s.", self._path, error.strerror)
            self._path = None
        self._size += len(data)
        self._unwritten = b""
