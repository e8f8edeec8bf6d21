"""Groups words into the units between which a line may break."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from captioner.core.preset import Preset
from captioner.core.types import Word
from captioner.cues.evidence import PHRASE_SPACE
from captioner.text.grammar import ELLIPSIS, SENTENCE, Lexicon, Shape
from captioner.text.phrases import Bond, find_bonds
from captioner.text.width import measure
from captioner.text.words import is_unspaced, join_words


class Unit(NamedTuple):
    """A word, or a phrase of unspaced text."""

    first: int
    """The index of its first word. `stop` is one past its last."""
    stop: int
    start_ms: int
    end_ms: int
    width: float
    space: float
    """The width of the space after it."""
    shape: Shape
    ends_cue: bool
    """A long pause or the end of the author's line follows."""


class UnitMaker:
    """Keeps what it has learned about each distinct word, since most words recur."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._lexicon = Lexicon(preset.grammar.words)
        self._space = measure(" ", preset.layout.counting)

    def group(self, words: Sequence[Word]) -> list[Unit]:
        if not words:
            return []
        preset = self._preset
        bonds = find_bonds(words, preset.text, preset.language)
        forced = {index for index in range(1, len(words)) if self._ends_cue(words, index, bonds[index])}
        cuts = [index for index, bond in enumerate(bonds) if bond is Bond.FREE or index in forced]
        units = [
            unit
            for first, stop in pairwise([*cuts, len(words)])
            for unit in self._fit(words, bonds, first, stop, stop in forced, Bond.PHRASE)
        ]
        _close_sound_cues(units, words)
        return units

    def _ends_cue(self, words: Sequence[Word], index: int, bond: Bond) -> bool:
        before, after = words[index - 1], words[index]
        if before.ends_line and self._preset.layout.keep_lines:
            return True
        if after.start_ms - before.end_ms < self._preset.timing.max_pause_ms:
            return False
        return bond is not Bond.FIRM or all(any(map(str.isalnum, word.text)) for word in (before, after))

    def _fit(
        self, words: Sequence[Word], bonds: list[Bond], first: int, stop: int, ends_cue: bool, weakest: int
    ) -> Iterator[Unit]:
        """The words as one unit, or as several if that one would not fit a line or last too long."""
        last = words[stop - 1]
        text = last.text if stop - first == 1 else join_words(words[first:stop])
        width = measure(text, self._preset.layout.counting)
        start_ms = words[first].start_ms
        if stop - first > 1 and (
            width > self._preset.layout.max_chars
            or 0 < self._preset.layout.max_words < stop - first
            or 0 < self._preset.timing.max_duration_ms < last.end_ms - start_ms
        ):
            cuts = [index for index in range(first + 1, stop) if bonds[index] <= weakest]
            for start, end in pairwise([first, *cuts, stop]):
                yield from self._fit(words, bonds, start, end, ends_cue and end == stop, weakest + 1)
            return
        shape = self._lexicon.describe(text)
        if (
            last.space_after
            and not (shape.mark or text.isascii() or stop == len(words))
            and is_unspaced(text[-1])
            and is_unspaced(words[stop].text[0])
        ):
            shape = shape._replace(mark=PHRASE_SPACE)
        yield Unit(first, stop, start_ms, last.end_ms, width, self._space * last.space_after, shape, ends_cue)


def _close_sound_cues(units: list[Unit], words: Sequence[Word]) -> None:
    """A bracket that stands between sentences, such as "(Laughter)", is a sentence of its own."""
    inside, mark = False, SENTENCE
    for index, unit in enumerate(units):
        inside = inside or (mark in (SENTENCE, ELLIPSIS) and words[unit.first].text[0] in "([（")
        mark = unit.shape.mark
        if inside and words[unit.stop - 1].text[-1] in ")]）":
            mark = SENTENCE
            units[index] = unit._replace(shape=unit.shape._replace(mark=mark))
        inside = inside and mark != SENTENCE
