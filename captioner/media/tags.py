"""Reads tags that older programs wrote in Latin-1, where FFmpeg expects UTF-8."""

from typing import Any

import av

# PyAV 19 always keeps undecodable bytes as surrogates, and has dropped this argument. PyAV 18 would raise.
KEEP_TAG_BYTES: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


def repair_tags(tags: dict[str, str]) -> None:
    """Leave no surrogate in `tags`, since one can be neither printed nor saved."""
    repaired = {_readable(key): _readable(value) for key, value in tags.items()}
    tags.clear()
    tags.update(repaired)


def _readable(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # What Windows programs mean by Latin-1.
