"""Ranks a file's audio tracks by what their tags say."""

import re
from dataclasses import dataclass
from itertools import groupby

from av import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from captioner.core.errors import InputError, OptionError
from captioner.media.tags import tags_of
from captioner.text.languages import base_language, find_language

_ASIDE_FLAGS = Disposition.comment | Disposition.visual_impaired | Disposition.descriptions
_ASIDE_TITLE = re.compile(
    r"[ck]omm?ent[aá]|commento|комментар|descri[pcçzt]|hörfilm|visually impaired|(?-i:\b(AD|DVS)\b)"
    r"|コメンタリ|解説|评论|評論|口述影像|코멘터리|화면 ?해설",
    re.IGNORECASE,
)
_ASIDE_LANGUAGES = ("qad", "nar")  # Broadcasters' tags for audio description.
_SURROUND_CODECS = ("ac3", "eac3", "dca", "truehd")


@dataclass(frozen=True, slots=True)
class Track:
    number: int
    """Counted from 1 among the audio tracks."""
    description: str
    is_aside: bool
    """Commentary or audio description."""
    is_default: bool
    matches_language: bool | None
    """None if either language is unknown."""
    language: str
    title: str
    channels: int
    may_hold_microphones: bool
    """False for ambisonics, and for surround sound in a codec that only finished programmes use."""


def rank_tracks(
    container: InputContainer, name: str, number: int | None, language: str | None
) -> list[list[Track]]:
    """Groups of tracks to try, best first. Content decides within a group."""
    streams = container.streams.audio
    if not streams:
        raise InputError(f"{name} has no audio track.")
    if len(streams) == 1:
        language = None
    tracks = [_describe(index + 1, stream, language) for index, stream in enumerate(streams)]
    if number is not None:
        if not 1 <= number <= len(tracks):
            listing = ", ".join(track.description for track in tracks)
            raise OptionError(f"{name} has no audio track {number}. It has: {listing}.")
        tracks = [tracks[number - 1]]
    readable = [track for track in tracks if streams[track.number - 1].codec_context is not None]
    if not readable:
        raise InputError(f"{name} has audio in a codec that cannot be decoded.")

    def group(track: Track) -> tuple[bool, bool]:
        return track.is_aside, track.matches_language is False

    readable.sort(key=lambda track: (group(track), not track.matches_language, not track.is_default))
    return [list(members) for _, members in groupby(readable, group)]


def fellows(chosen: Track, groups: list[list[Track]]) -> list[Track]:
    """The tracks that may be other people's microphones: no tag sets them apart, and none is surround."""
    group = next(group for group in groups if chosen in group)
    return [
        track
        for track in sorted(group, key=lambda track: track.number)
        if track != chosen
        and max(track.channels, chosen.channels) <= 2
        and _matches(track.language, find_language(chosen.language) or "und") is not False
    ]


def _describe(number: int, stream: AudioStream, language: str | None) -> Track:
    tags = tags_of(stream)
    code = tags.get("language", "und").lower()
    title = "".join(filter(str.isprintable, tags.get("title") or tags.get("name") or ""))[:60]
    details = [code] if code != "und" and code.isprintable() else []
    if title:
        details.append(f'"{title}"')
    channels = stream.codec_context.channels if stream.codec_context else 0
    return Track(
        number,
        f"{number} ({', '.join(details)})" if details else str(number),
        is_aside=bool(stream.disposition & _ASIDE_FLAGS)
        or code in _ASIDE_LANGUAGES
        or bool(_ASIDE_TITLE.search(f"{title} {tags.get('handler_name', '')}")),
        is_default=bool(stream.disposition & Disposition.default),
        matches_language=_matches(code, language) if language else None,
        language=code,
        title=title,
        channels=channels,
        may_hold_microphones=channels <= 2 or not _is_sound_field(stream),
    )


def _is_sound_field(stream: AudioStream) -> bool:
    return stream.codec_context.name in _SURROUND_CODECS or "ambisonic" in stream.codec_context.layout.name


def _matches(code: str, language: str) -> bool | None:
    tagged, wanted = base_language(find_language(code) or "und"), base_language(language)
    if {tagged, wanted} & {"und", "mul", "mis"}:
        return None
    return tagged == wanted or (tagged, wanted) == ("zh", "yue")  # Cantonese is usually tagged as Chinese.
