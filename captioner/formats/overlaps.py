"""Shows overlapping cues together, for formats that have one cue on screen at a time."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from itertools import pairwise

from captioner.core.captions import Cue, join_cues
from captioner.core.runs import cut_at_gaps

_SHORTEST_MS = 400
"""The screen changes no sooner than this, so a slight overlap just shortens the earlier cue."""


def one_at_a_time(cues: Sequence[Cue], most_lines: int = 4) -> list[Cue]:
    """A cue for each stretch in which the same cues show. They come in order of their starts.

    Where the lines do not fit, the oldest cue gives way, but only after it has been shown.
    """
    groups = cut_at_gaps(list(cues), [(cue.start_ms, cue.end_ms) for cue in cues])
    return [cue for group in groups for cue in (_screens(group, most_lines) if group[1:] else group)]


def _screens(group: list[Cue], most_lines: int) -> Iterator[Cue]:
    times = _changes(group)
    arrivals: list[list[tuple[int, Cue]]] = [[] for _ in times[1:]]
    for cue in group:
        first = min(bisect_left(times, cue.start_ms + 1) - 1, len(arrivals) - 1)
        after = min(bisect_left(times, cue.end_ms), len(arrivals))
        after -= times[after] - cue.end_ms > cue.end_ms - times[after - 1]
        arrivals[first].append((after, cue))
    showing: list[tuple[int, Cue]] = []
    for index, (start_ms, end_ms) in enumerate(pairwise(times)):
        showing = [entry for entry in showing if entry[0] > index] + arrivals[index]
        pages = _pages([cue for _, cue in showing], len(arrivals[index]), most_lines)
        bounds = [
            start_ms + (end_ms - start_ms) * step // max(len(pages), 1) for step in range(len(pages) + 1)
        ]
        for page, (begin_ms, stop_ms) in zip(pages, pairwise(bounds), strict=True):
            yield join_cues(sorted(page, key=_height, reverse=True), begin_ms, max(stop_ms, begin_ms + 1))


def _changes(group: list[Cue]) -> list[int]:
    """When the screen changes. Starts matter more than ends."""
    times = [group[0].start_ms]
    for cue in group:
        if cue.start_ms - times[-1] >= _SHORTEST_MS:
            times.append(cue.start_ms)
    *ends, last_ms = sorted(cue.end_ms for cue in group)
    times.append(last_ms)
    for end_ms in ends:
        place = bisect_left(times, end_ms)
        if min(times[place] - end_ms, end_ms - times[place - 1]) >= _SHORTEST_MS:
            insort(times, end_ms)
    return times


def _pages(cues: list[Cue], new: int, most_lines: int) -> list[list[Cue]]:
    """The latest cues that fit, and as many screens before them as the last `new` cues need."""
    pages: list[list[Cue]] = []
    room = 0
    for age, cue in enumerate(reversed(cues)):
        if len(cue.lines) > room:
            if pages and age >= new:
                break
            pages.append([])
            room = most_lines
        pages[-1].insert(0, cue)
        room -= len(cue.lines)
    return pages[::-1]


def _height(cue: Cue) -> int:
    return (((cue.source and cue.source.placement) or 2) - 1) // 3
