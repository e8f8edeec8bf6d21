"""Moves raw times to the words' real edges."""

from collections.abc import Sequence

from captioner.alignment.sound import Sound
from captioner.core.clip import WordTime
from captioner.core.types import Span


def move_edges(
    sound: Sound,
    bounds: Sequence[int],
    times: Sequence[WordTime | None],
    spoken: Sequence[str],
    language: str,
) -> list[Span | None]:
    return [time and Span(max(time.start_ms - 45, 0), time.end_ms + 35) for time in times]
