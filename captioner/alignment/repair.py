"""Turns raw times, which may be missing, empty or out of order, into times that can be shown."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

import numpy as np

from captioner.alignment.viterbi import Array
from captioner.core.clip import Clip, WordTime
from captioner.core.runs import longest_increasing
from captioner.core.types import Span
from captioner.masks import split_at_gaps

MIN_WORD_MS = 30
_LETTER_MS = 70  # An ordinary pace, for words whose time is estimated.


def piece_bounds(clip: Clip) -> list[int]:
    """Where the pieces start and end in the clip's own time."""
    return [0, *accumulate(piece.duration_ms for piece in clip.pieces)]


def usable_times(times: Sequence[WordTime | None], duration_ms: int) -> list[WordTime | None]:
    """The largest set of times that are inside the clip and in order. The rest become None."""
    inside = {
        index: replace(time, start_ms=max(int(time.start_ms), 0), end_ms=min(int(time.end_ms), duration_ms))
        for index, time in enumerate(times)
        if time and time.start_ms <= time.end_ms and time.end_ms >= 0 and time.start_ms <= duration_ms
    }
    kept = set(longest_increasing({index: time.start_ms + time.end_ms for index, time in inside.items()}))
    return [inside[index] if index in kept else None for index in range(len(times))]


def fill_gaps(
    spans: Sequence[Span | None], letters: Sequence[int], runs_on: Sequence[bool], sounding: Array
) -> list[Span]:
    """Estimate each missing time from its neighbours.

    The words are shared, by their letters, over the milliseconds that are `sounding`. If those are far too
    many or too few, the words stay beside their phrase: `runs_on` tells which words do not end one.
    """
    filled: list[Span] = []
    for missing, group in groupby(range(len(spans)), key=lambda index: spans[index] is None):
        run = list(group)
        if not missing:
            filled += [span for index in run if (span := spans[index])]
            continue
        following = spans[run[-1] + 1] if run[-1] + 1 < len(spans) else None
        start = filled[-1].end_ms if filled else 0
        end = max(following.start_ms if following else len(sounding), start + 1)
        needs = np.cumsum([0, *(max(letters[index] * _LETTER_MS, MIN_WORD_MS) for index in run)])
        need, said = int(needs[-1]), any(letters[index] for index in run)
        moments = start + np.flatnonzero(sounding[start:end])
        too_few = len(moments) < need / 3 or not said
        if too_few:
            moments = np.arange(start, end)
        if (too_few or len(moments) > 3 * need) and (filled or following):
            stays = following is None or (filled and runs_on[run[0] - 1])
            moments = moments[:need] if stays else moments[-need:]
        marks = needs * len(moments) // need
        for index, (low, high) in zip(run, pairwise(marks), strict=True):
            filled.append(_longest_stretch(moments[low : max(high, low + 1)], letters[index]))
    return filled


def _longest_stretch(moments: Array, letters: int) -> Span:
    """One word's share of the sound, which must not reach across a pause or run on without end."""
    stretch = max(split_at_gaps(moments, 200), key=len)
    return Span(int(stretch[0]), min(int(stretch[-1]) + 1, int(stretch[0]) + 4 * _LETTER_MS * (letters + 1)))


def fit_pieces(spans: Sequence[Span], bounds: Sequence[int]) -> list[tuple[int, Span]]:
    """Each word's piece, which is the one that holds most of it, and its nearest time inside that piece."""
    edges, times = np.array(bounds), np.array([(span.start_ms, span.end_ms) for span in spans]).reshape(-1, 2)
    overlaps = np.minimum(edges[1:], times[:, 1:]) - np.maximum(edges[:-1], times[:, :1])
    pieces = accumulate(overlaps.argmax(axis=1).tolist(), max)
    return [
        (piece, span)
        for piece, group in groupby(zip(pieces, spans, strict=True), key=lambda pair: pair[0])
        for span in _make_room([span for _, span in group], bounds[piece], bounds[piece + 1])
    ]


def _make_room(spans: Sequence[Span], start_ms: int, end_ms: int) -> list[Span]:
    """The nearest times that do not overlap, and that give each word MIN_WORD_MS if there is room."""
    least = max(min(MIN_WORD_MS, (end_ms - start_ms) // len(spans)), 1)
    # With each word's least length taken out, the edges need only be in order.
    reserved = (np.arange(2 * len(spans)) + 1) // 2 * least
    edges = np.array([(span.start_ms, span.end_ms) for span in spans]).ravel() - reserved
    ordered = (np.maximum.accumulate(edges) + np.minimum.accumulate(edges[::-1])[::-1]) // 2
    placed = ordered.clip(start_ms, max(end_ms - reserved[-1], start_ms)) + reserved
    return [Span(start, end) for start, end in placed.reshape(-1, 2).tolist()]
