"""Short notes that last between runs, such as a refused download or a GPU's verdict, kept with the models."""

import hashlib
import math
import time
from contextlib import suppress
from pathlib import Path

from captioner.models import store


def recall(key: str, *, within_s: float = math.inf) -> str | None:
    """What `remember` last stored under this key, unless that was longer ago."""
    with suppress(OSError):
        if time.time() - _path(key).stat().st_mtime <= within_s:
            return _path(key).read_text(encoding="utf-8")
    return None


def remember(key: str, text: str | None) -> None:
    """None forgets the note."""
    with suppress(OSError):  # A read-only store still serves its models.
        if text is None:
            _path(key).unlink()
        else:
            _path(key).parent.mkdir(parents=True, exist_ok=True)
            _path(key).write_text(text, encoding="utf-8")


def key_for(kind: str, identity: object) -> str:
    return f"{kind}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]}"


def _path(key: str) -> Path:
    return store.root() / ".notes" / key
