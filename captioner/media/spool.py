"""Decoded sound, kept in a private temporary file so that memory does not grow with its length."""

import math
import tempfile
import threading
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from captioner.core.clip import Samples
from captioner.media.source import temporary_space

Weights: TypeAlias = tuple[float, ...] | NDArray[np.float32]
"""How much of each channel goes into a mix. With the shape (channels, steps), it moves through the block."""

SILENT = 1e-12  # A power of -120 dB.
DITHER = 1e-8  # Sound under -80 dB may be only that.
NORMAL_LEVEL = 10**-2.0
MOST_BALANCE = 10**4.0
"""The most by which one speaker's channel is raised to match another's."""
_SAME = 1e-4  # Channels whose difference is 40 dB down are stored once.


@dataclass(frozen=True, slots=True)
class Mix:
    weights: list[Weights]
    """One for each block."""
    notices: list[str]


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """About two seconds of each channel, as 16-bit samples with a scale, so that quiet sound keeps detail."""

    count: int
    stored: tuple[tuple[int, float], ...]
    """Each channel's offset in the file, and its scale, which is 0 for silence."""
    products: NDArray[np.float64]
    """The mean product of each pair of channels."""

    @property
    def powers(self) -> list[float]:
        return list(self.products.diagonal().tolist())

    def power(self, weights: Weights) -> float:
        gains = np.asarray(weights, np.float64).reshape(len(self.stored), -1)
        return max(float(np.einsum("is,ij,js", gains, self.products, gains)) / gains.shape[1], 0.0)

    def is_distinct(self, channel: int) -> bool:
        """Whether it is neither silent nor the same as an earlier channel."""
        return bool(self.stored[channel][1]) and self.stored.index(self.stored[channel]) == channel


def solo(channel: int, count: int) -> Weights:
    return tuple(float(index == channel) for index in range(count))


class Spool:
    def __init__(self) -> None:
        with temporary_space():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._size = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def add(self, signals: Samples) -> Block:
        """Store sound of the shape (channels, samples)."""
        if not np.abs(signals).max() < 1e10:  # Damaged floating-point samples.
            signals = np.where(np.abs(signals) < 1e10, signals, np.float32(0))
        channels, count = [_centred(signal) for signal in signals], signals.shape[1]
        products, stored = np.zeros((len(channels), len(channels))), list[tuple[int, float]]()
        for index, signal in enumerate(channels):
            power = products[index, index] = _mean_product(signal, signal)
            twin = None
            for other in range(index):
                product = products[index, other] = products[other, index] = _mean_product(
                    signal, channels[other]
                )
                both = power + products[other, other]
                if twin is None and both - 2 * product <= _SAME * both:
                    twin = stored[other]
            stored.append(twin or self._write(signal))
        return Block(count, tuple(stored), products)

    def read(self, block: Block, weights: Weights, start: int = 0, stop: int | None = None) -> Samples:
        count = (block.count if stop is None else stop) - start
        gains: dict[tuple[int, float], NDArray[np.float64]] = {}
        for place, weight in zip(block.stored, np.asarray(weights, np.float64), strict=True):
            gains[place] = gains.get(place, 0) + weight
        mix = np.zeros(count, np.float32)
        for (offset, scale), gain in gains.items():
            if scale and gain.any():
                with self._lock:
                    self._file.seek(offset + 2 * start)
                    data = self._file.read(2 * count)
                if gain.ndim:  # Fading from step to step makes no click.
                    middles = (np.arange(len(gain)) + 0.5) * block.count / len(gain)
                    gain = np.interp(np.arange(start, start + count), middles, gain)
                mix += np.frombuffer(data, np.int16) * np.asarray(scale * gain, np.float32)
        return mix

    def _write(self, signal: Samples) -> tuple[int, float]:
        offset, peak = self._size, float(np.abs(signal).max())
        if peak * peak < SILENT:
            return offset, 0.0
        scale = 2.0 ** math.ceil(math.log2(peak / 32767))  # A power of two keeps 16-bit sound exact.
        data = memoryview(np.rint(signal / np.float32(scale)).astype(np.int16).tobytes())
        self._size += len(data)
        with temporary_space(), self._lock:
            self._file.seek(offset)
            while data:
                data = data[self._file.write(data) :]
        return offset, scale


def _mean_product(a: Samples, b: Samples) -> float:
    return float(np.einsum("i,i", a, b)) / len(a)  # Not np.dot, which may wake BLAS threads.


def _centred(signal: Samples) -> Samples:
    """Without a DC offset large enough to pass for the sound's level."""
    mean = float(signal.mean())
    return signal - np.float32(mean) if mean * mean > 0.1 * _mean_product(signal, signal) else signal
