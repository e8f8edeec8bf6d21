"""Tells JSON whose times count milliseconds, as several speech services write it, from JSON in seconds."""

from typing import TypeGuard

from captioner.core.errors import InputError
from captioner.formats.readers.json_fields import Row, rows

# A typical word lasts 0.3 s and a segment 3 s. Neither comes near these lengths, in the right unit.
_LEAST_WORD_MS, _LEAST_SEGMENT_MS = 60, 400
_MOST_WORD_S = 10


def convert_milliseconds(document: Row) -> None:
    """Rewrites the times as seconds, if they are too long to be seconds already."""
    segments, words = rows(document, "segments", "the file"), rows(document, "words", "the file")
    if "version" in document and ("cues" in document or (words and "timed_by" in words[0])):
        return  # Our own, in which a title may be one long word.
    words = words + [word for segment in segments for word in rows(segment, "words", "a segment")]
    lengths = _lengths(words)
    ordered = sorted(lengths or _lengths(segments) or [0])
    typical = ordered[(len(ordered) - 1) // 2]
    if typical >= (_LEAST_WORD_MS if lengths else _LEAST_SEGMENT_MS):
        for row in words + segments:
            row.update({key: row[key] / 1000 for key in ("start", "end") if _is_time(row.get(key))})
    elif typical > _MOST_WORD_S and len(lengths) > 2:
        raise InputError(f"its words last about {typical:g} each, which is neither seconds nor milliseconds.")


def _lengths(table: list[Row]) -> list[float]:
    spans = [(row.get("start"), row.get("end")) for row in table[:200]]
    return [end - start for start, end in spans if _is_time(start) and _is_time(end) and end > start]


def _is_time(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15
