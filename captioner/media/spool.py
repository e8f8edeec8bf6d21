"""Decoded sound, kept in a private temporary file so that memory does not grow with its length."""

import math
import tempfile
import threading
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from captioner.core.clip import Samples
from captioner.media.source import temporary_space

Layout: TypeAlias = Literal["mono", "stereo", "surround"]
"""What a block's two signals are: one and the same, left and right, or the centre and all the rest."""

Weights: TypeAlias = tuple[float, float]
"""How much of each signal goes into a mix."""

SILENT = 1e-12  # A power of -120 dB.
_SAME = 1e-4  # Signals whose difference is 40 dB down are stored once.


@dataclass(frozen=True, slots=True)
class Block:
    """About two seconds of two signals, as 16-bit samples with a scale, so that quiet sound keeps detail."""

    layout: Layout
    count: int
    offsets: tuple[int, int]
    scales: tuple[float, float]
    powers: tuple[float, float]
    product: float
    """The mean product of the two signals."""

    def power(self, weights: Weights) -> float:
        a, b = weights
        return max(a * a * self.powers[0] + b * b * self.powers[1] + 2 * a * b * self.product, 0.0)


class Spool:
    def __init__(self) -> None:
        with temporary_space():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._size = 0
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def add(self, signals: Samples, layout: Layout) -> Block:
        """Store one or two signals, of shape (signals, samples)."""
        if not np.abs(signals).max() < 1e10:  # Damaged floating-point samples.
            signals = np.where(np.abs(signals) < 1e10, signals, np.float32(0))
        first, second = _centred(signals[0]), _centred(signals[-1])
        powers = _mean_product(first, first), _mean_product(second, second)
        product = _mean_product(first, second)
        is_single = sum(powers) - 2 * product <= _SAME * sum(powers)
        one = self._write(first)
        other = one if is_single else self._write(second)
        return Block(layout, len(first), (one[0], other[0]), (one[1], other[1]), powers, product)

    def read(self, block: Block, weights: Weights, start: int = 0, stop: int | None = None) -> Samples:
        count = (block.count if stop is None else stop) - start
        if block.offsets[0] == block.offsets[1] and block.scales[0] == block.scales[1]:
            weights = (sum(weights), 0.0)
        mix = np.zeros(count, np.float32)
        for offset, scale, weight in zip(block.offsets, block.scales, weights, strict=True):
            if scale and weight:
                with self._lock:
                    self._file.seek(offset + 2 * start)
                    data = self._file.read(2 * count)
                mix += np.frombuffer(data, np.int16) * np.float32(scale * weight)
        return mix

    def _write(self, signal: Samples) -> tuple[int, float]:
        offset, peak = self._size, float(np.abs(signal).max())
        if peak * peak < SILENT:
            return offset, 0.0
        scale = 2.0 ** math.ceil(math.log2(peak / 32767))  # A power of two keeps 16-bit sound exact.
        data = memoryview(np.rint(signal / np.float32(scale)).astype(np.int16).tobytes())
        self._size += len(data)
        with temporary_space():
            while data:
                data = data[self._file.write(data) :]
        return offset, scale


def _mean_product(a: Samples, b: Samples) -> float:
    return float(np.einsum("i,i", a, b)) / len(a)  # Not np.dot, which may wake BLAS threads.


def _centred(signal: Samples) -> Samples:
    """Without a DC offset large enough to pass for the sound's level."""
    mean = float(signal.mean())
    return signal - np.float32(mean) if mean * mean > 0.1 * _mean_product(signal, signal) else signal
