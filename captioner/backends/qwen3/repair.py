"""Repairs the aligner's slots, each of which it fills without regard to the others. Times are in ms."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

from captioner.core.runs import longest_increasing
from captioner.core.types import Span

CLASS_MS = 80
CLASSES = 5000

_STUCK_UNITS = 5
_STUCK_MS = 100


def repair(slots: Sequence[int], duration_ms: int | None = None) -> list[int]:
    """The slots in order, by Qwen's own rule, except that none past the sound's end can be an anchor.

    The anchors keep their values. One or two slots between anchors take the nearer one's, more are spread
    evenly, and those outside take the first or last anchor's. With no anchor, all are 0.
    """
    latest = math.inf if duration_ms is None else -(-duration_ms // CLASS_MS) * CLASS_MS
    anchors = longest_increasing({index: value for index, value in enumerate(slots) if value <= latest})
    if not anchors:
        return [0] * len(slots)
    fixed = [slots[anchors[0]]] * (anchors[0] + 1)
    for left, right in pairwise(anchors):
        low, high, between = slots[left], slots[right], right - left - 1
        if between <= 2:
            fixed += [low, high][:between]
        else:
            fixed += [int(low + (high - low) / (between + 1) * step) for step in range(1, between + 1)]
        fixed.append(high)
    fixed += [fixed[-1]] * (len(slots) - len(fixed))
    return fixed if duration_ms is None else [min(value, duration_ms) for value in fixed]


def collapsed(spans: Sequence[Span]) -> list[bool]:
    """For each unit, whether it is among more units that start together than anyone can say."""
    stuck = [False] * len(spans)
    for first, (early, late) in enumerate(zip(spans, spans[_STUCK_UNITS - 1 :], strict=False)):
        if late.start_ms - early.start_ms <= _STUCK_MS:
            stuck[first : first + _STUCK_UNITS] = [True] * _STUCK_UNITS
    # At the end, two that take no time between them are enough: a collapse may leave no more.
    tail = sum(spans[-1].end_ms - span.start_ms < CLASS_MS for span in spans)
    if tail > 1:
        stuck[-tail:] = [True] * tail
    return stuck


def lengthen(spans: Sequence[Span], duration_ms: int) -> list[Span]:
    """Give each empty span one class of time: out of a pause beside it, or else out of its neighbours.

    Short words such as "a" and "的" often start and end in the same class.
    """
    result = [Span(0, 0), *spans, Span(duration_ms, duration_ms)]
    for span, group in groupby(range(1, len(spans) + 1), key=lambda index: spans[index - 1]):
        run = list(group)
        if span.duration_ms:
            continue
        before, after, moment = result[run[0] - 1], result[run[-1] + 1], span.start_ms
        wanted = CLASS_MS * len(run)
        back, on = _share(wanted, max(moment - before.end_ms, 0), after.start_ms - moment)
        lent = _share(wanted - back - on, before.duration_ms // 3, after.duration_ms // 3)
        start, end = max(moment, before.end_ms) - back - lent[0], max(moment + on + lent[1], before.end_ms)
        result[run[0] - 1] = Span(before.start_ms, min(before.end_ms, start))
        result[run[-1] + 1] = Span(max(after.start_ms, end), max(after.end_ms, end))
        edges = [start + (end - start) * step // len(run) for step in range(len(run) + 1)]
        result[run[0] : run[-1] + 1] = [Span(*pair) for pair in pairwise(edges)]
    return result[1:-1]


def _share(wanted: int, left: int, right: int) -> tuple[int, int]:
    """Up to `wanted` from two stocks, as evenly as they allow."""
    taken = min(left, max(wanted // 2, wanted - right))
    return taken, min(right, wanted - taken)
