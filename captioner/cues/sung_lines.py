"""Finds the lines of a song that was recognised without its lyrics."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf, log

from captioner.core.preset import Preset
from captioner.core.syllables import syllable_starts
from captioner.core.types import Word
from captioner.cues.break_scores import score_gaps
from captioner.cues.units import Unit, UnitMaker, running_widths
from captioner.text.languages import base_language

# The worth of each sign that a line ends.
_GRAMMAR, _MOST_GRAMMAR = 0.15, 1.0
_BREATH, _BREATH_MS = 2.0, 600
_HELD, _HELD_MS = 1.3, 800
_CAPITAL = 1.5
_LINE = -1.0
_USUAL_LENGTH, _ODD_LENGTH = 0.7, 1.5  # A share of the longest line, and the cost of straying from it.
_LONGEST = 1.5
_NOUNS_IN_CAPITALS = ("de", "lb")


def with_sung_lines(words: Sequence[Word], preset: Preset) -> list[Word]:
    """With `ends_line` where a singer breathes or holds a note, and where the recogniser starts afresh."""
    units = UnitMaker(preset).group(words)
    if not units:
        return list(words)
    grammar = score_gaps(units, preset)
    worth = [
        _gap_worth(words[before.stop - 1], words[after.first], own, preset.language)
        for (before, after), own in zip(pairwise(units), grammar[1:], strict=False)
    ]
    lasts = {units[stop - 1].stop - 1 for stop in _best_stops(units, [*worth, 0], preset.layout.max_chars)}
    return [replace(word, ends_line=True) if at in lasts else word for at, word in enumerate(words)]


def _gap_worth(before: Word, after: Word, grammar: float, language: str) -> float:
    worth = _LINE + max(min(_GRAMMAR * grammar, _MOST_GRAMMAR), -_MOST_GRAMMAR)
    worth += _BREATH * min(max(after.start_ms - before.end_ms, 0) / _BREATH_MS, 1.5)
    worth += _HELD * min((before.end_ms - syllable_starts(before)[-1][1]) / _HELD_MS, 1.5)
    # Whisper has learned from lyrics to start each line with a capital.
    if after.text.lstrip("¿¡\"'“«(♪ ")[:1].isupper() and after.text.partition("'")[0] != "I":
        worth += _CAPITAL / (3 if base_language(language) in _NOUNS_IN_CAPITALS else 1)
    return worth


def _best_stops(units: Sequence[Unit], worth: Sequence[float], max_chars: float) -> list[int]:
    """After how many units each line ends. `worth` is that of a break after each."""
    offsets = running_widths(units)
    best = [(0.0, 0)]
    for stop in range(1, len(units) + 1):
        choice = (-inf, stop - 1)
        for first in range(stop - 1, -1, -1):
            length = max(offsets[stop] - offsets[first], 1) / max_chars
            if first < stop - 1 and (length > _LONGEST or units[first].ends_cue):
                break
            choice = max(choice, (best[first][0] - _ODD_LENGTH * log(length / _USUAL_LENGTH) ** 2, first))
        best.append((choice[0] + worth[stop - 1], choice[1]))
    stops = [len(units)]
    while first := best[stops[-1]][1]:
        stops.append(first)
    return stops
