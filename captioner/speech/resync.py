"""Finds where cues belong that are known to be out of step, and how sure that is.

`sync` asks whether cues are out of step, and so tries only the likely speeds. Here any speed may be the one.
A few minutes of cues are fitted at every speed, and the best fits are then stretched over the whole file.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from captioner.core.activity import Activity
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import Span
from captioner.masks import true_runs
from captioner.speech import sync
from captioner.speech.sync import Fit, Floats, score_cues

_SEED_CUES = 128
_SEEDS = (0.5, 0.1, 0.9)
"""Where in the file they are taken."""
_KEPT = 6
_STEP = 5
"""In frames. The search's rates are so close that the last cue moves this far from one to the next."""
_APART = 1200 / SPEECH_FRAME_MS
"""Two fits are rivals if most cues differ by this much."""
_ODD_RATE_PRICE = 0.4
"""In standard deviations of a chance fit, as is the margin."""
_DISTINCT_SECTION = 4.0
_STRETCH = 20
"""Cues."""


class Placement(NamedTuple):
    fit: Fit
    margin: float
    """How far it beats the best other placement."""
    doubtful: Sequence[range]
    """Runs of cues that fit no better than by chance."""


class _Line(NamedTuple):
    score: float
    rate: float
    shift: float


def place_cues(spans: Sequence[Span], activity: Activity) -> Placement | None:
    """For cues in order of their starts. None if there is nothing to compare."""
    speech = np.asarray(activity.speech, np.float64)
    every = sync.in_frames(spans)
    if len(every) < 2 or len(times := sync.without_strays(every, speech)) < 2:
        return None
    sums = np.concatenate([[0], np.cumsum(speech)])
    means, variances = sync.by_chance(every, sums)
    if (spread := float(np.sqrt(variances.sum()))) < 0.1:
        return None
    seeds = dict.fromkeys(round(at * max(len(times) - _SEED_CUES, 0)) for at in _SEEDS)
    groups = [
        [_grow(line, times, first, sums) for line in _seed(times[first : first + _SEED_CUES], speech)]
        for first in seeds
    ]
    # A cut can pass for a drift, so the usual speeds are tried with cuts too.
    lines = [max(group) for group in groups]
    lines += [_at_rate(line, rate, times, sums) for line in lines for rate in _usual_near(line.rate)]
    fits = []
    for line in {(round(line.rate, 5), round(line.shift / _STEP)): line for line in lines}.values():
        sections, score = sync.fit_sections(every * line.rate, sums, round(line.shift))
        fits.append((score - _ODD_RATE_PRICE * spread * _oddness(line.rate), score, Fit(line.rate, sections)))
    _, score, fit = max(fits)
    placed = sync.in_frames(fit.correct(spans))
    rivals = [
        line.score
        for group in groups
        for line in group
        if np.mean(np.abs(every[:, 0] * line.rate + line.shift - placed[:, 0]) < _APART) < 0.3
    ]
    # In a long file, the best of the placements that were not followed up is about this good.
    luck = means.sum() + spread * np.sqrt(2 * np.log(len(speech))) * (len(times) > _SEED_CUES)
    own = score_cues(placed, sums, np.zeros(1, int))[:, 0]
    margin = (score - max([luck, *rivals])) / spread
    return Placement(fit, float(margin), _like_chance(own - means, variances, fit))


def _seed(times: Floats, speech: Floats) -> list[_Line]:
    """The best few fits of a short run of cues, each a rival of the others."""
    step = min(_STEP / max(times[-1, 0] - times[0, 0], 1), sync.MOST_DRIFT / 4)
    count = min(int(sync.MOST_DRIFT / step), 60)
    rates = [
        *sync.USUAL_RATES,
        *np.linspace(1 - sync.MOST_DRIFT, 1 + sync.MOST_DRIFT, 2 * count + 1).tolist(),
    ]
    found = []
    for rate, (shifts, scores) in zip(rates, sync.correlate(times, speech, rates), strict=True):
        for _ in range(3):
            at = int(scores.argmax())
            found.append(_Line(float(scores[at]), rate, float(shifts[at])))
            scores[max(at - int(_APART), 0) : at + int(_APART)] = -np.inf
    kept: list[_Line] = []
    for line in sorted(found, reverse=True):
        gaps = (np.abs((line.rate - each.rate) * times[:, 0] + line.shift - each.shift) for each in kept)
        if len(kept) < _KEPT and all(np.mean(gap < _APART) < 0.3 for gap in gaps):
            kept.append(line)
    return kept


def _grow(line: _Line, times: Floats, first: int, sums: Floats) -> _Line:
    """Takes in twice as many cues at a time. Each time their ends may move a little."""
    middle, reach = first + _SEED_CUES // 2, _SEED_CUES // 2
    while True:
        own = times[max(middle - reach, 0) : middle + reach]
        centre, half = own[:, 0].mean(), max(np.ptp(own[:, 0]) / 2, 100)
        turns = (np.arange(-12, 13, 2) / half).tolist()
        line = max(_best_shift(line.rate + turn, line.shift - turn * centre, own, sums) for turn in turns)
        if len(own) == len(times):
            return line
        reach *= 2


def _best_shift(rate: float, near: float, times: Floats, sums: Floats, reach: int = 10) -> _Line:
    shifts = round(near) + np.arange(-reach, reach + 1)
    scores = score_cues(times * rate, sums, shifts).sum(axis=0)
    return _Line(float(scores.max()), rate, float(shifts[scores.argmax()]))


def _usual_near(rate: float) -> list[float]:
    nearest = min(sync.USUAL_RATES, key=lambda usual: abs(usual - rate))
    return list(dict.fromkeys([nearest, 1.0]))


def _at_rate(line: _Line, rate: float, times: Floats, sums: Floats) -> _Line:
    """At another rate, with the middle of the file about where it was."""
    return _best_shift(rate, line.shift + (line.rate - rate) * times[:, 0].mean(), times, sums, reach=150)


def _oddness(rate: float) -> float:
    return 0 if rate == 1 else 0.5 if rate in sync.USUAL_RATES else 1


def _like_chance(gains: Floats, variances: Floats, fit: Fit) -> list[range]:
    """A section has had its pick of shifts, so it needs more than a run of cues that moves with the rest."""
    is_weak, window = np.zeros(len(gains), bool), np.ones(_STRETCH)
    if len(gains) >= 2 * _STRETCH:
        starts = np.convolve(gains, window, "valid") < 0.5 * np.sqrt(np.convolve(variances, window, "valid"))
        is_weak = np.convolve(starts, window) > 0
    for first, stop, _ in fit.sections if len(fit.sections) > 1 else ():
        is_weak[first:stop] |= gains[first:stop].sum() < _DISTINCT_SECTION * np.sqrt(
            variances[first:stop].sum()
        )
    return [range(*run) for run in true_runs(is_weak)]
