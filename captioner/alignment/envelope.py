"""A clip's loudness and spectral change, which place word edges, every STEP_MS."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captioner.alignment.viterbi import Array
from captioner.core.clip import Samples
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS
from captioner.masks import nearby
from captioner.spectra import power_spectra

STEP_MS = 5
NOISE_LEVEL = 0.35
"""Steady noise stays under this level."""

_WINDOW = 256
_HANN = np.hanning(_WINDOW + 2)[1:-1].astype(np.float32)
_BANDS_HZ = (60, 400, 900, 1500, 2300, 3400, 5000)
_RANGE = 1e-5  # Sound 50 dB under the loudest counts as none.
_REACH = 10  # Of any running mean, in steps.


class Envelope:
    """Step i is centred on i x STEP_MS. Nothing here depends on the recording's level."""

    def __init__(self, samples: Samples) -> None:
        self._duration_ms = len(samples) // SAMPLES_PER_MS
        frames = sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)[:: STEP_MS * SAMPLES_PER_MS]
        starts = [round(hertz * _WINDOW / SAMPLE_RATE) for hertz in _BANDS_HZ]
        spectra = power_spectra(frames, _HANN)
        power = np.concatenate([np.add.reduceat(part, starts, axis=1) for part in spectra])
        peak = np.percentile(power.sum(axis=1), 98)
        # Each band's steady noise is its zero. Digital silence would hide that noise, so it is left out.
        live = power[power.sum(axis=1) >= peak * _RANGE**2]
        floor = 2 * np.percentile(live, 15, axis=0) + peak * _RANGE / len(starts) + 1e-20
        self.levels: Array = np.log10(1 + power / floor).astype(np.float32)
        """[steps, bands], in bels over the noise."""
        self.level = level = _running_mean(self.levels.mean(axis=1))(-2, 3)
        loud = _maximum(level, 1000 // STEP_MS)
        quiet = -_maximum(-_running_mean(level)(-10, 10), 1500 // STEP_MS)
        self.loudness: Array = ((level - quiet) / np.maximum(loud - quiet, 0.4)).clip(0, 1)
        """From 0 for the quietest moment nearby to 1 for the loudest."""

    def sounding(self) -> Array:
        """For each millisecond, whether it rises over the noise."""
        threshold = min(NOISE_LEVEL, 0.6 * float(np.percentile(self.level, 95)))
        return np.repeat(self.level > threshold, STEP_MS)[: self._duration_ms]

    def cues(self) -> Array:
        """[steps, cues]: the signs that one sound gives way to another."""
        levels, loudness = _running_mean(self.levels), _running_mean(self.loudness)
        sharp = levels(1, 4) - levels(-3, 0)
        broad = levels(1, 9) - levels(-8, 0)
        dip = levels(-8, 9) - levels(-1, 2)
        change = [np.sqrt((each**2).mean(axis=1)) for each in (sharp, broad)]
        before, after = loudness(-6, 0), loudness(1, 7)
        return np.column_stack([sharp, broad, dip.mean(axis=1), *change, before, after]).astype(np.float32)


def _running_mean(values: Array) -> Callable[[int, int], Array]:
    """Gives, for each step, the mean of the steps from `first` up to `last` after it."""
    padded = np.pad(values, [(_REACH + 1, _REACH)] + [(0, 0)] * (values.ndim - 1), "edge")
    totals, count = padded.astype(np.float64).cumsum(axis=0), len(values)
    return lambda first, last: (
        (totals[_REACH + last :][:count] - totals[_REACH + first :][:count]) / (last - first)
    )


def _maximum(values: Array, reach: int) -> Array:
    """For each step, the largest value within about `reach` steps."""
    block = 10
    blocks = np.maximum.reduceat(values, np.arange(0, len(values), block))
    spread = nearby(blocks, reach // block).max(axis=1)
    return np.repeat(spread, block)[: len(values)]
