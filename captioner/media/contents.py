"""Which sound and subtitle tracks a file holds, by its tags."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.errors import CaptionerError
from captioner.text.languages import UNDETERMINED, find_language

if TYPE_CHECKING:
    from av.stream import Stream

_PARTIAL_TITLE = re.compile(r"(?<!non[- ])(?<!not )\bforced\b|\bsigns\b|[ck]omm?ent[aá]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Contents:
    is_soundless_video: bool = False
    audio: tuple[str, ...] = ()
    """The language of each audio track."""
    main_audio: int = 1
    """The track that is tried first, counted from 1."""
    subtitles: tuple[str, ...] = ()
    """The language of each subtitle track that is tagged with one and covers all the dialogue."""

    def spoken_language(self, track: int | None) -> str | None:
        tag = dict(enumerate(self.audio, 1)).get(track or self.main_audio)
        return None if tag == UNDETERMINED else tag


def read_contents(path: Path) -> Contents:
    """A file that cannot be opened holds nothing. The job that reads it names the cause."""
    # Imported here, so that saved Contents can be used without loading FFmpeg.
    from captioner.media.probe import picture
    from captioner.media.source import local_file, open_container
    from captioner.media.tracks import rank_tracks

    try:
        with local_file(path) as file, open_container(file) as container:
            streams = container.streams
            if not streams.audio:
                return Contents(is_soundless_video=picture(container) is not None)
            subtitles = (_language(stream) for stream in streams.subtitles if not _is_partial(stream))
            return Contents(
                audio=tuple(map(_language, streams.audio)),
                main_audio=rank_tracks(container, file.name, None, None)[0][0].number,
                subtitles=tuple(dict.fromkeys(tag for tag in subtitles if tag != UNDETERMINED)),
            )
    except (CaptionerError, OSError):
        return Contents()


def _tags(stream: Stream) -> dict[str, str]:
    return {key.lower(): value for key, value in stream.metadata.items()}


def _language(stream: Stream) -> str:
    return find_language(_tags(stream).get("language", "")) or UNDETERMINED


def _is_partial(stream: Stream) -> bool:
    from av.stream import Disposition

    title = " ".join(_tags(stream).get(key, "") for key in ("title", "name", "handler_name"))
    return bool(
        stream.disposition & (Disposition.forced | Disposition.comment) or _PARTIAL_TITLE.search(title)
    )
