"""Shares a translation among the parts of its sentence: the phrases between pauses, or an author's cues."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import inf

from captioner.core.preset import Preset
from captioner.core.times import spread
from captioner.core.types import ESTIMATED, Span, Word
from captioner.cues.break_scores import score_gaps
from captioner.cues.units import Unit, UnitMaker, running_widths
from captioner.text.sentences import FULL_WIDTH_STOPS
from captioner.text.words import split_words

_LEEWAY = 0.07
"""A cut this share of the sentence away from its place costs one in the line breaker's log odds."""
_LEAST_LEEWAY = 0.1
"""Of a line."""


class Sharer:
    def __init__(self, preset: Preset) -> None:
        self._preset, self._units = preset, UnitMaker(preset)

    def share(self, text: str, sizes: Sequence[int]) -> list[list[Word]]:
        """Untimed words for each part, in proportion to `sizes` but cut where the grammar allows.

        If the text has too few words, the smallest parts get none.
        """
        words = [Word(t.text, 0, 0, t.space_after) for t in split_words(text, self._preset.language)]
        words[-1] = replace(words[-1], space_after=text[-1] not in FULL_WIDTH_STOPS + "」』")
        if len(sizes) == 1:
            return [words]
        units = self._units.group(words)
        kept = sorted(sorted(range(len(sizes)), key=lambda part: -sizes[part])[: len(units)])
        shares: list[list[Word]] = [[] for _ in sizes]
        cuts = self._find_cuts(units, [sizes[part] for part in kept])
        for part, (first, stop) in zip(kept, pairwise(cuts), strict=True):
            shares[part] = words[units[first].first : units[stop - 1].stop]
        return shares

    def _find_cuts(self, units: Sequence[Unit], sizes: Sequence[int]) -> list[int]:
        offsets = running_widths(units)
        scores = score_gaps(units, self._preset)
        leeway = max(_LEEWAY * offsets[-1], _LEAST_LEEWAY * self._preset.layout.max_chars)
        # For each position, the cheapest cuts so far of which the last lies before it.
        best: list[tuple[float, tuple[int, ...]]] = [(0.0, (0,))] * (len(units) + 1)
        for done in accumulate(sizes[:-1]):
            wanted = offsets[-1] * done / sum(sizes)
            following: list[tuple[float, tuple[int, ...]]] = [(inf, ())] * 2
            for at in range(1, len(units)):
                cost = best[at][0] + ((offsets[at] - wanted) / leeway) ** 2 - scores[at]
                following.append((cost, (*best[at][1], at)) if cost < following[-1][0] else following[-1])
            best = following
        return [*best[-1][1], len(units)]


def size_of(words: Sequence[Word]) -> int:
    return sum(len(word.text) + word.space_after for word in words)


def laid_over(words: Sequence[Word], spoken: Sequence[Word]) -> list[Word]:
    """The words, spread over the time of the spoken ones and given their speaker."""
    start_ms = spoken[0].start_ms
    end_ms = max(start_ms + len(words), *(word.end_ms for word in spoken))
    estimated = [replace(word, timed_by=ESTIMATED, speaker=spoken[0].speaker) for word in words]
    return spread(estimated, Span(start_ms, end_ms), [len(word.text) + 1 for word in words])
