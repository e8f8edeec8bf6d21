"""Log-mel spectrograms."""

from functools import cache

import numpy as np

from captioner.backends.sessions import Array
from captioner.core.clip import Samples
from captioner.core.types import SAMPLE_RATE
from captioner.spectra import power_by_bin

HOP = 160
_WINDOW = 400
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)


class Filterbank:
    """Each band sums only its own few bins.

    A dense product would wake the BLAS threads, which then spin on the cores that the models need.
    """

    def __init__(self, triangles: Array) -> None:
        """[bands, bins], of which only the positive weights count."""
        firsts, counts = (triangles > 0).argmax(1), (triangles > 0).sum(1)
        self._bins = [slice(first, first + count) for first, count in zip(firsts, counts, strict=True)]
        self._triangles = triangles

    def __call__(self, power: Array) -> Array:
        """A power spectrum [bins, frames] as [bands, frames]."""
        result = np.zeros((len(self._bins), power.shape[1]), np.float32)
        for band, bins, weights in zip(result, self._bins, self._triangles, strict=True):
            np.einsum("b,bt->t", weights[bins], power[bins], out=band)
        return result


@cache
def mel_filters(bands: int, fft_size: int) -> Filterbank:
    """Triangles on Slaney's scale with Slaney's normalisation, from 0 to 8 kHz."""
    # The scale is linear up to 1 kHz (15 mels) and logarithmic above.
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))[:, None]
    bins = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((bins - low) / (middle - low), (high - bins) / (high - middle)).clip(0)
    return Filterbank((triangles * 2 / (high - low)).astype(np.float32))


def whisper_mel(samples: Samples, bands: int) -> Array:
    """The front end of Whisper and Qwen3: [bands, len(samples) // HOP]."""
    padded = np.pad(samples, _WINDOW // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::HOP][: len(samples) // HOP]
    levels = np.log10(np.maximum(mel_filters(bands, _WINDOW)(power_by_bin(frames, _HANN)), 1e-10))
    mel: Array = (np.maximum(levels, levels.max() - 8) + 4) / 4
    return mel
