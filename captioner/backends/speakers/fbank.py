"""Kaldi's log-mel filterbank with its default settings and no dither, as 3D-Speaker's models were trained."""

from functools import cache

import numpy as np

from captioner.backends.mel import Filterbank
from captioner.backends.sessions import Array
from captioner.core.clip import Samples
from captioner.core.types import SAMPLE_RATE
from captioner.spectra import power_by_bin

BANDS = 80
_WINDOW, _HOP, _FFT_SIZE = 400, 160, 512
_PRE_EMPHASIS = 0.97
_LOWEST_HZ = 20
_POVEY = (np.hanning(_WINDOW) ** 0.85).astype(np.float32)


def fbank(samples: Samples) -> Array:
    """[frames, BANDS], for samples within ±1."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= _PRE_EMPHASIS * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    bands = np.ascontiguousarray(_filters()(power_by_bin(frames, _POVEY, _FFT_SIZE)).T)
    levels: Array = np.log(np.maximum(bands, np.finfo(np.float32).eps))
    return levels


@cache
def _filters() -> Filterbank:
    """Triangles of equal width on the mel scale."""
    edges = np.linspace(_mel(_LOWEST_HZ), _mel(SAMPLE_RATE / 2), BANDS + 2)
    bins = _mel(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE))
    return Filterbank((1 - abs(bins - edges[1:-1, None]) / (edges[1] - edges[0])).astype(np.float32))


def _mel(hertz: Array | float) -> Array:
    return np.asarray(1127 * np.log1p(hertz / 700))
