"""Groups words into the units between which a line may break."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from types import MappingProxyType
from typing import NamedTuple

from captioner.core.preset import Preset
from captioner.core.types import Word
from captioner.cues.break_features import PHRASE_SPACE
from captioner.text.grammar import ELLIPSIS, SENTENCE, Lexicon, Shape, with_stop
from captioner.text.phrases import Bond, find_bonds
from captioner.text.sentences import Stop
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
    ends_turn: bool
    """Another speaker follows, on a new line."""


def running_widths(units: Sequence[Unit]) -> list[float]:
    """The width of all that comes before each unit, and then of all of them. Spaces count."""
    return [0.0, *accumulate(unit.width + unit.space for unit in units)]


class UnitMaker:
    """Keeps what it has learned about each distinct word, since most words recur."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self.lexicon = Lexicon(preset.grammar.words, preset.language, preset.text.fillers)
        self._measure = cache(partial(measure, counting=preset.layout.counting))

    def group(
        self,
        words: Sequence[Word],
        turns: Collection[int] = (),
        labels: Mapping[int, str] = MappingProxyType({}),
    ) -> list[Unit]:
        """`turns` has the words at which another speaker starts, and `labels` what stands before some."""
        if not words:
            return []
        bonds: list[Bond] = []
        stops: list[Stop] = []
        for first, stop in pairwise([0, *sorted(turns), len(words)]):
            bonds += find_bonds(words[first:stop], self._preset.text, self._preset.language)
            stops += self.lexicon.find_stops(words[first:stop])
        forced = self._find_forced_breaks(words, bonds)
        free = [index for index, bond in enumerate(bonds) if not bond or index in forced]
        cuts = [0]
        for first, stop in pairwise([*free, len(words)]):
            if stop - first == 1:
                cuts.append(stop)
            else:
                cuts += self._fit(words, bonds, first, stop, Bond.PHRASE, labels)
        spans = list(pairwise(cuts))
        texts = [words[a].text if b - a == 1 else join_words(words[a:b]) for a, b in spans]
        shapes = list(map(self.lexicon.describe, texts))
        no_stop = Stop.NONE  # An enum's members are slow to look up.
        for index, (_, stop) in enumerate(spans):
            if stop in turns:
                shapes[index] = shapes[index]._replace(mark=SENTENCE)
            elif stops[stop - 1] is not no_stop:
                shapes[index] = with_stop(shapes[index], stops[stop - 1], texts[index])
        _close_sound_cues(shapes, texts)
        for index, (text, following) in enumerate(pairwise(texts)):
            if text.isascii() or shapes[index].mark or not words[cuts[index + 1] - 1].space_after:
                continue
            if is_unspaced(text[-1]) and is_unspaced(following[0]):
                shapes[index] = shapes[index]._replace(mark=PHRASE_SPACE)
        space = self._measure(" ")
        return [
            Unit(
                first,
                stop,
                words[first].start_ms,
                words[stop - 1].end_ms,
                self._measure(labels[first] + text if first in labels else text),
                space * words[stop - 1].space_after,
                shape,
                stop in forced,
                stop in turns,
            )
            for (first, stop), text, shape in zip(spans, texts, self.lexicon.settle(shapes), strict=True)
        ]

    def _find_forced_breaks(self, words: Sequence[Word], bonds: list[Bond]) -> set[int]:
        keep_lines, max_pause_ms = self._preset.layout.keep_lines, self._preset.timing.max_pause_ms
        said_ms = list(accumulate((word.end_ms for word in words), max))
        return {
            index
            for index, (before, after) in enumerate(pairwise(words), 1)
            if (keep_lines and before.ends_line)
            or (
                after.start_ms - said_ms[index - 1] >= max_pause_ms
                # A mark that some tool timed apart from its word stays with it.
                and (bonds[index] < Bond.FIRM or all(any(map(str.isalnum, w.text)) for w in (before, after)))
            )
        }

    def _fit(
        self,
        words: Sequence[Word],
        bonds: list[Bond],
        first: int,
        stop: int,
        weakest: int,
        labels: Mapping[int, str],
    ) -> list[int]:
        """Where the units end: one for all these words, or several if that one would break a limit."""
        layout, max_ms = self._preset.layout, self._preset.timing.max_duration_ms
        if stop - first == 1 or not (
            self._measure(labels.get(first, "") + join_words(words[first:stop])) > layout.max_chars
            or 0 < layout.max_words < stop - first
            or 0 < max_ms < words[stop - 1].end_ms - words[first].start_ms
        ):
            return [stop]
        cuts = [index for index in range(first + 1, stop) if bonds[index] <= weakest]
        return [
            end
            for a, b in pairwise([first, *cuts, stop])
            for end in self._fit(words, bonds, a, b, weakest + 1, labels)
        ]


def _close_sound_cues(shapes: list[Shape], texts: Sequence[str]) -> None:
    """A bracket that stands between sentences, such as "(Laughter)", is a sentence of its own."""
    inside, mark = False, SENTENCE
    for index, text in enumerate(texts):
        inside = inside or (mark in (SENTENCE, ELLIPSIS) and text[0] in "([（")
        if inside and text[-1] in ")]）":
            shapes[index] = shapes[index]._replace(mark=SENTENCE)
        mark = shapes[index].mark
        inside = inside and mark != SENTENCE
