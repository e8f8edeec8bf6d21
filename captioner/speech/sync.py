"""Compares the rhythm of cues with that of the speech. It uses no words, so the cues may be a translation.

A cue fits where speech starts with it and fills it. That fit is summed over the cues for every shift and
likely speed, and then followed from cue to cue, to find where a cut has moved a part of the file. A fit of 1
is a second of speech under a cue, or a clean start from silence. The prices below are in that unit, and
`benchmarks/check_sync.py` measures them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from captioner.core.activity import Activity
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.timecode import STANDARD_RATES
from captioner.core.types import Span

Floats = NDArray[np.float64]
Frames = NDArray[np.int_]

TOLERANCE_MS = 500
"""Subtitlers start a cue within about this much of its speech."""

_SECOND = 1000 / SPEECH_FRAME_MS
_NEAR = TOLERANCE_MS // SPEECH_FRAME_MS
_IN_STEP = _NEAR - 3
FRAME_RATES = {f"{float(rate):.5g}": float(rate) for rate in STANDARD_RATES if 23 < rate <= 30}
USUAL_RATES = tuple(sorted({round(a / b, 12) for a, b in product(FRAME_RATES.values(), repeat=2)}))
_RATE_STEPS = 25
MOST_DRIFT = 0.06
_EDGE = 320 // SPEECH_FRAME_MS
_FULL_S = 3
"""A longer cue counts for no more."""
_REACH = 2 * round(30 * _SECOND)
"""How far a part of the file may lie from the rest."""

_SHIFT_PRICE = 1.0
_RATE_PRICE = 1.0
_ODD_RATE_PRICE = 1.5
_CUT_PRICE = 6.0
_OVERLAP_PRICE = 0.7
"""For each second by which a part would be moved over its neighbour. Speech is captioned only once."""
_APART_PRICE = 0.1
"""For each cue that does not move with the rest."""

_ENOUGH_CUES = 25
_DISTINCT, _LIKE_CHANCE = 4.5, 1.5
"""In standard deviations of the fit of cues that stand anywhere."""


class Section(NamedTuple):
    first: int
    stop: int
    shift_ms: int


class Fit(NamedTuple):
    """A cue's time t belongs at rate * t + its section's shift. Cues that are in step have (1, 0)."""

    rate: float
    sections: tuple[Section, ...]
    is_unrelated: bool = False
    """The cues fit no better than chance at any shift or speed. They are then left where they are."""

    def correct(self, spans: Sequence[Span]) -> list[Span]:
        return [self.move(span, own) for own in self.sections for span in spans[own.first : own.stop]]

    def move(self, span: Span, section: Section) -> Span:
        return Span(*(round(self.rate * ms) + section.shift_ms for ms in (span.start_ms, span.end_ms)))


def fit_to_speech(spans: Sequence[Span], activity: Activity) -> Fit:
    """For cues in order of their starts. They are taken to be in step unless the evidence is clear."""
    speech, unmoved = np.asarray(activity.speech, np.float64), (Section(0, len(spans), 0),)
    if not spans or not speech.any():
        return Fit(1.0, unmoved)
    times = in_frames(spans)
    sums = np.concatenate([[0], np.cumsum(speech)])
    means, variances = by_chance(times, sums)
    mean, spread = means.sum(), float(np.sqrt(variances.sum()))
    in_step = score_cues(times, sums, np.arange(-_IN_STEP, _IN_STEP + 1)).sum(axis=0).max()
    rate, shift = _fit_whole(times, speech, in_step, spread)
    sections, score = fit_sections(times * rate, sums, shift)
    is_far = any(abs(section.shift_ms) > 5000 for section in sections) or rate != 1
    is_weak = in_step < mean + _LIKE_CHANCE * spread
    if len(spans) >= _ENOUGH_CUES and score < mean + _DISTINCT * spread and (is_far or is_weak):
        return Fit(1.0, unmoved, bool(is_weak))
    return Fit(rate, sections)


def in_frames(spans: Sequence[Span]) -> Floats:
    """[cues, 2]: the starts and ends."""
    times_ms = np.array([(span.start_ms, span.end_ms) for span in spans]).reshape(-1, 2)
    return np.asarray(times_ms / SPEECH_FRAME_MS)


def _windows(times: Floats) -> list[tuple[Frames, Frames, Floats]]:
    """The fit of a cue is a weighted sum of the speech in these windows: (from, to, weight of a frame)."""
    start, end = np.rint(times).astype(int).T
    end = np.maximum(end, start + 1)
    onset, fill = np.full(len(start), 1 / _EDGE), np.minimum(1 / _SECOND, _FULL_S / (end - start))
    return [(start - _EDGE, start, -onset), (start, start + _EDGE, onset), (start, end, fill)]


def score_cues(times: Floats, sums: Floats, shifts: Frames) -> Floats:
    """A row for each cue and a column for each shift. `sums` is the running total of the speech."""

    def total(frames: Frames) -> Floats:
        return sums.take(frames[:, None] + shifts, mode="clip")

    return np.asarray(sum(weight[:, None] * (total(b) - total(a)) for a, b, weight in _windows(times)))


def by_chance(times: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of each cue's fit, if it stood anywhere in the recording."""
    scores = score_cues(times - times[:, :1], sums, np.linspace(0, len(sums) - 1, 200).astype(int))
    return scores.mean(axis=1), scores.var(axis=1)


def correlate(times: Floats, speech: Floats, rates: Iterable[float]) -> Iterator[tuple[Frames, Floats]]:
    """For each rate: every shift that brings a cue into the recording, and the cues' fit there."""
    first, last = times[0, 0], times[:, 1].max()
    margin = int(1.3 * (last - first)) + 3 * _NEAR
    size = 1 << int(len(speech) + margin).bit_length()
    spectrum, lags = np.fft.rfft(speech, size), np.arange(-margin, len(speech))
    for rate in rates:
        origin, steps = round(first * rate) - _NEAR, np.zeros(size)
        for start, end, weight in _windows(times * rate):
            np.add.at(steps, start - origin, weight)
            np.add.at(steps, end - origin, -weight)
        yield lags - origin, np.fft.irfft(spectrum * np.conj(np.fft.rfft(np.cumsum(steps))), size)[lags]


def without_strays(times: Floats, speech: Floats) -> Floats:
    """A stray cue far outside the others must not set the size of the search."""
    distances: Floats = np.abs(times - np.median(times)).max(axis=1)
    return times[distances <= max(2 * len(speech), 600 * _SECOND)]


def _fit_whole(times: Floats, speech: Floats, in_step: float, spread: float) -> tuple[float, int]:
    """The rate and the shift in frames. Each must beat the simpler explanation by its price."""
    if not len(times := without_strays(times, speech)):
        return 1.0, 0
    best, prices = (in_step, 1.0, 0), dict(_list_rates(max(times[-1, 0] - times[0, 0], 1), spread))
    for (rate, price), (shifts, scores) in zip(prices.items(), correlate(times, speech, prices), strict=True):
        # There are more far shifts than near ones, so one of them fits by chance more easily.
        net = scores - price - np.log1p(np.abs(shifts) / _SECOND)
        at = int(net.argmax())
        moves = np.abs((rate - 1) * times[[0, -1], 0] + shifts[at])
        if net[at] > best[0] and moves.max() > _NEAR:
            best = net[at], rate, int(shifts[at])
        elif rate == 1:
            best = max(in_step, scores[at] - price), 1.0, 0
    return best[1:]


def _list_rates(length: float, spread: float) -> Iterator[tuple[float, float]]:
    """1 comes first. Those between near frame rates are the usual ones, and cost less than the rest."""
    yield 1.0, _SHIFT_PRICE
    price, step = _SHIFT_PRICE + max(_RATE_PRICE, spread / 2), min(_IN_STEP / length, MOST_DRIFT / 4)
    steps = (n * step for n in range(-_RATE_STEPS, _RATE_STEPS + 1))
    rates = {1 + each: price + _ODD_RATE_PRICE for each in steps if abs(each) <= MOST_DRIFT}
    rates |= {ratio: price + 2 * _ODD_RATE_PRICE * (abs(ratio - 1) > MOST_DRIFT) for ratio in USUAL_RATES}
    yield from (pair for pair in sorted(rates.items()) if abs(pair[0] - 1) * length > _NEAR)


def fit_sections(times: Floats, sums: Floats, shift: int) -> tuple[tuple[Section, ...], float]:
    """The best path through each cue's shifts, where a change of shift has a price, and that path's fit."""
    shifts = shift + np.arange(-_REACH, _REACH + 1, 2)
    columns, is_apart = np.arange(len(shifts)), np.abs(shifts - shift) > _NEAR
    slope = _OVERLAP_PRICE * 2 / _SECOND * columns
    gaps = np.maximum(times[:, 0] - np.roll(times[:, 1], 1), 0) + _SECOND
    totals, sources = -_CUT_PRICE / 2 * is_apart, []
    for block in range(0, len(times), 256):
        rows = score_cues(times[block : block + 256], sums, shifts) - _APART_PRICE * is_apart
        for row, gap in zip(rows, gaps[block:], strict=False):
            # Up to the column `free`, the cue before may stand without reaching into this one.
            free = np.minimum(columns + int(gap // 2), columns[-1])
            clear = _find_running_best(totals)[free]
            over = columns[-1] - _find_running_best((totals - slope)[::-1])[::-1][free]
            options = np.array([totals, totals[clear], totals[over] - slope[over] + slope[free]])
            options[1:] -= _CUT_PRICE
            sources.append(np.choose(options.argmax(axis=0), [columns, clear, over]).astype(np.int16))
            totals = options.max(axis=0) + row
    totals -= _CUT_PRICE / 2 * is_apart
    path = [int(totals.argmax())]
    for source in sources[:0:-1]:
        path.append(int(source[path[-1]]))
    found = (int(shifts[column]) if is_apart[column] else shift for column in reversed(path))
    sections, first = [], 0
    for frames, run in groupby(each * (abs(each) > _NEAR or each == shift) for each in found):
        sections.append(Section(first, first := first + len(list(run)), frames * SPEECH_FRAME_MS))
    return tuple(sections), float(totals.max())


def _find_running_best(values: NDArray[np.floating]) -> Frames:
    """For each index, that of the greatest value up to it."""
    is_record = values == np.maximum.accumulate(values)
    return np.asarray(np.maximum.accumulate(np.arange(len(values)) * is_record))
