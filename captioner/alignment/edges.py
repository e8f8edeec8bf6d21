"""Moves any aligner's raw times to the words' real edges."""

import json
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from captioner.alignment.boundaries import BoundaryCandidates, Weights, WordBoundary
from captioner.alignment.envelope import NOISE_LEVEL, STEP_MS, Envelope
from captioner.alignment.letters import PAUSE, first_sound, last_sound
from captioner.alignment.repair import fit_pieces
from captioner.core.clip import WordTime
from captioner.core.types import Span
from captioner.masks import split_at_gaps

TABLE = Path(__file__).with_name("edges.json")

Sides = tuple[int | None, int | None]
"""The indices of the words before and after a boundary. None is the edge of a piece."""

_PAUSE_MS = 120  # Exact times with a smaller gap than this are left alone.
_SWALLOWED_MS = 300  # No word has a longer silence inside it.
_FAR_MS = 1000


@cache
def load_weights(edges: str) -> Weights:
    table = json.loads(TABLE.read_bytes())
    return Weights(
        **{name: np.array(values, np.float32) for name, values in (table["all"] | table[edges]).items()}
    )


def move_edges(
    envelope: Envelope,
    bounds: Sequence[int],
    times: Sequence[WordTime | None],
    spoken: Sequence[str],
    language: str,
) -> list[Span | None]:
    """Better times for the words that have one. `bounds` are those of the clip's pieces."""
    kinds = {index: time.edges for index, time in enumerate(times) if time}
    if not kinds:
        return [None] * len(times)
    sides, boundaries = find_boundaries(envelope, bounds, times, spoken, language)
    choices = BoundaryCandidates(envelope, boundaries)
    decided = {
        kind: np.column_stack(choices.decide(load_weights(kind))).tolist() for kind in {*kinds.values()}
    }
    starts, ends = {}, {}
    for place, ((left, right), raw) in enumerate(zip(sides, boundaries, strict=True)):
        kind = next(kinds[index] for index in (right, left) if index is not None)
        end, start = decided[kind][place]
        # Untimed words in between need the gap, and their sound says nothing about these edges.
        keep = left is not None and right is not None and any(spoken[left + 1 : right])
        if keep or (kind == "exact" and (raw.start - raw.end < _PAUSE_MS or end == start)):
            end, start = raw.end, raw.start
        ends[left], starts[right] = end, start
    return [Span(starts[index], ends[index]) if time else None for index, time in enumerate(times)]


def find_boundaries(
    envelope: Envelope,
    bounds: Sequence[int],
    times: Sequence[WordTime | None],
    spoken: Sequence[str],
    language: str,
) -> tuple[list[Sides], list[WordBoundary]]:
    """The boundaries between the timed words of each piece, and those with the piece's edges."""
    trimmed = {index: _trim(envelope, time, spoken[index]) for index, time in enumerate(times) if time}
    pieces: dict[int, dict[int, Span]] = {}
    for index, (piece, span) in zip(trimmed, fit_pieces(list(trimmed.values()), bounds), strict=True):
        pieces.setdefault(piece, {})[index] = span
    sides: list[Sides] = []
    boundaries = []
    for piece, spans in pieces.items():
        middles = [(span.start_ms + span.end_ms) // 2 for span in spans.values()]
        limits = pairwise([bounds[piece], *middles, bounds[piece + 1]])
        ends, starts = [span.end_ms for span in spans.values()], [span.start_ms for span in spans.values()]
        gaps = zip([starts[0] - _FAR_MS, *ends], [*starts, ends[-1] + _FAR_MS], strict=True)
        for (left, right), (earliest, latest), gap in zip(
            pairwise([None, *spans, None]), limits, gaps, strict=True
        ):
            before = PAUSE if left is None else last_sound(spoken[left], language)
            after = PAUSE if right is None else first_sound(spoken[right], language)
            sides.append((left, right))
            boundaries.append(WordBoundary(earliest, *gap, latest, before, after))
    return sides, boundaries


def _trim(envelope: Envelope, time: WordTime, spoken: str) -> Span:
    """Take back a pause that was given to a word. A form of several words may have pauses inside it."""
    first = time.start_ms // STEP_MS
    level = envelope.level[first : time.end_ms // STEP_MS]
    least = _SWALLOWED_MS // STEP_MS
    if len(level) <= least or np.count_nonzero(level <= NOISE_LEVEL) < least or level.max() < 3 * NOISE_LEVEL:
        return Span(time.start_ms, time.end_ms)
    heard = np.concatenate([[0], np.flatnonzero(level > NOISE_LEVEL), [len(level) - 1]])
    parts = split_at_gaps(heard, least)
    if len(parts) == 1:
        return Span(time.start_ms, time.end_ms)
    sizes = np.array([level[part].sum() for part in parts])
    kept = np.flatnonzero(sizes >= sizes.max() * (0.1 if " " in spoken else 1))
    return Span(int(first + parts[kept[0]][0]) * STEP_MS, int(first + parts[kept[-1]][-1] + 1) * STEP_MS)
