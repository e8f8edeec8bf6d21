"""Plans a screen to sing from: which row each line takes, and when it comes and goes."""

from collections.abc import Sequence
from typing import NamedTuple

from captioner.core.runs import cut_at_gaps
from captioner.core.types import Span

COUNTDOWN_MS = 3000

_OPENING_MS = COUNTDOWN_MS + 500  # The first lines after a rest come this early.
_REST_MS = _OPENING_MS + 1000  # A pause this long clears the screen.
_LINGER_MS = 300
_BLANK_MS = 100  # A row is empty for a moment, so that a repeated line is seen to be new.
_LAST_LINGER_MS = 900
_WARNING_MS = 1050  # A line shows a second before it is sung, even once that is rounded to a frame.


class Slot(NamedTuple):
    row: int
    """From the top."""
    shown: Span
    follows_rest: bool


def plan_rows(sung: Sequence[Span], rows: int, most_rows: int) -> list[Slot]:
    """A slot for each line. The lines are in order of their starts, and may overlap.

    They take `rows` rows in turn. A passage whose lines are too short for that to give a singer warning gets
    more, up to `most_rows`.
    """
    slots: list[Slot] = []
    for passage in cut_at_gaps(sung, [(line.start_ms, line.end_ms) for line in sung], _REST_MS):
        count = next((count for count in range(rows, most_rows) if _gives_warning(passage, count)), most_rows)
        starts = [max(passage[0].start_ms - _OPENING_MS, 0)] * min(count, len(passage))
        ends = [line.end_ms + _LAST_LINGER_MS for line in passage]
        for at, (old, new) in enumerate(zip(passage, passage[count:], strict=False)):
            start_ms = max(min(old.end_ms + _LINGER_MS + _BLANK_MS, new.start_ms - _WARNING_MS), old.end_ms)
            starts.append(min(start_ms, new.start_ms))  # With every row in use, the oldest line gives way.
            ends[at] = min(max(starts[-1] - _BLANK_MS, old.end_ms), starts[-1])
        slots += [Slot(at % count, shown, not at) for at, shown in enumerate(map(Span, starts, ends))]
    return slots


def _gives_warning(passage: Sequence[Span], rows: int) -> bool:
    pairs = zip(passage, passage[rows:], strict=False)
    return all(new.start_ms - old.end_ms >= _WARNING_MS for old, new in pairs)


def empty_spans(slots: Sequence[Slot], end_ms: int) -> list[Span]:
    """When no line shows: before the first, in each rest, and after the last. Some may have no length."""
    spans, cleared_ms = [], 0
    for slot in slots:
        if slot.follows_rest:
            spans.append(Span(cleared_ms, slot.shown.start_ms))
        cleared_ms = max(cleared_ms, slot.shown.end_ms)
    return [*spans, Span(cleared_ms, max(end_ms, cleared_ms))]
