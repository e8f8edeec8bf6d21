"""Reads tags, also those that older programs wrote in Latin-1, where FFmpeg expects UTF-8."""

from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

# PyAV 19 always keeps undecodable bytes as surrogates, and has dropped this argument. PyAV 18 would raise.
KEEP_TAG_BYTES: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


def repair_tags(tags: dict[str, str]) -> None:
    """Leave no surrogate in `tags`, since one can be neither printed nor saved."""
    repaired = {_readable(key): _readable(value) for key, value in tags.items()}
    tags.clear()
    tags.update(repaired)


def tags_of(owner: InputContainer | Stream) -> dict[str, str]:
    """With their keys in lower case, since Matroska's may be in capitals."""
    return {key.lower(): value for key, value in owner.metadata.items()}


def title_and_artist(container: InputContainer) -> tuple[str, str]:
    # Ogg keeps a song's tags on its stream. Elsewhere, a stream's title only names the track.
    streams = container.streams.audio[:1] if container.format.name == "ogg" else ()
    groups = [*map(tags_of, streams), tags_of(container)]
    tags = {key: " ".join(value.split()) for group in groups for key, value in group.items()}
    return tags.get("title", ""), tags.get("artist") or tags.get("album_artist", "")


def _readable(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # What Windows programs mean by Latin-1.
