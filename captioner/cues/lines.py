"""Every line that the limits allow, and how likely a subtitler is to end one at each gap."""

from collections.abc import Sequence
from functools import cache
from math import exp, inf, log
from typing import NamedTuple

from captioner.core.preset import Preset
from captioner.cues.break_features import LINE_KNOTS, find_mark_kind
from captioner.cues.break_scores import load_weights
from captioner.cues.units import Unit, running_widths
from captioner.text.grammar import SENTENCE

_STEPS = 48
"""A line's length is looked up in this many steps from empty to full."""
_ROUNDING = 1e-6
_NEGLIGIBLE = 0.015
_TINY = 1e-60
"""The forward sums are odds, which are scaled back to 1 before they leave the range of a float."""


class LineCandidates(NamedTuple):
    """Positions count gaps: position i lies before unit i."""

    probabilities: list[float]
    """The probability of a break at each position, over all ways to break the whole text."""
    lines: dict[int, list[tuple[int, float]]]
    """For each position worth a break, in order: where a line that ends there may start, and its score."""


def score_lines(units: Sequence[Unit], scores: Sequence[float], preset: Preset) -> LineCandidates:
    """The forward-backward algorithm. The candidates always include a way through the whole text."""
    marks = [SENTENCE, *(SENTENCE if unit.ends_cue else unit.shape.mark for unit in units[:-1]), SENTENCE]
    kinds = [find_mark_kind(mark) for mark in marks]
    # Lengths are in steps. For each position, the odds of a line that starts there, by its end and length.
    odds = _tabulate_odds(preset.grammar.weights)
    rows = [odds[kind == 2] for kind in kinds]
    widths = running_widths(units)
    limit = preset.layout.max_chars
    offsets = [width * _STEPS / limit for width in widths]
    earliest = _find_earliest_starts(units, widths, preset)
    forward, shares, ends = [1.0], [[1.0]], [0.0]
    for stop, unit in enumerate(units, 1):
        first, kind = earliest[stop], kinds[stop]
        # A lone unit that is too long counts as a full line.
        end = min(widths[stop] - unit.space, widths[first] + limit) * _STEPS / limit + _ROUNDING
        terms = [forward[at] * rows[at][kind][int(end - offsets[at])] for at in range(first, stop)]
        forward.append(latest := sum(terms) * exp(scores[stop]))
        if not _TINY < latest < 1 / _TINY:
            forward[first:] = [value / latest for value in forward[first:]]
        shares.append(terms)
        ends.append(end)

    probabilities = [0.0] * len(units) + [1.0]
    kept, best_path_stop = {0}, len(units)
    for stop in range(len(units), 0, -1):
        terms, probability = shares[stop], probabilities[stop]
        if probability > _NEGLIGIBLE / 20:
            weight = probability / sum(terms)
            for at, term in enumerate(terms, earliest[stop]):
                probabilities[at] += weight * term
        if probability > _NEGLIGIBLE or stop == best_path_stop:
            kept.add(stop)
        if stop == best_path_stop:
            best_path_stop = earliest[stop] + terms.index(max(terms))
    lines = {
        stop: [
            (at, log(rows[at][kinds[stop]][int(ends[stop] - offsets[at])]) + scores[stop])
            for at in range(earliest[stop], stop)
            if at in kept
        ]
        for stop in sorted(kept - {0})
    }
    return LineCandidates(probabilities, lines)


def _find_earliest_starts(units: Sequence[Unit], offsets: Sequence[float], preset: Preset) -> list[int]:
    """For each position, where the longest line that ends there starts. A lone unit is always a line."""
    max_ms, max_words = preset.timing.max_duration_ms or inf, preset.layout.max_words or inf
    earliest, first, max_chars = [0], 0, preset.layout.max_chars
    for last, unit in enumerate(units):
        while first < last and (
            offsets[last] + unit.width - offsets[first] > max_chars
            or unit.end_ms - units[first].start_ms > max_ms
            or unit.stop - units[first].first > max_words
        ):
            first += 1
        earliest.append(first)
        if unit.ends_cue or unit.ends_turn:
            first = last + 1
    return earliest


@cache
def _tabulate_odds(weights: str) -> list[list[list[float]]]:
    """By whether a line opens a sentence, the kind of mark that ends it, and its length."""
    places = [divmod(min(step / _STEPS, 0.999) * (LINE_KNOTS - 1), 1) for step in range(_STEPS + 1)]
    table = [
        [exp((knots[int(at)] * (1 - past) + knots[int(at) + 1] * past) / 100) for at, past in places]
        for knots in load_weights(weights).lines
    ]
    return [table[:3], table[3:]]
