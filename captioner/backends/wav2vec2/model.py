"""Runs a wav2vec2 CTC model: sound in, the probability of each letter in each frame out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captioner.alignment.ctc import FRAME_MS, Alphabet
from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import GATHERED, Batches
from captioner.backends.gpu.padding import padded, real_frames
from captioner.backends.sessions import Array, Session
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLES_PER_MS

_HOP = FRAME_MS * SAMPLES_PER_MS
_OVERHANG = 40  # A frame sees 400 samples: its own 320, and this many on each side.
_FIRST_KERNEL, _FIRST_STRIDE = 10, 5
# In frames. Attention costs the square of a stretch. A block of convolutions stays in the processor's cache.
_STRETCH = 300
_CONTEXT = 8
_BLOCK = 16
_QUIET = 7
_STRETCH_NUMBERS = 4 * 512 * (_STRETCH + 2 * _CONTEXT) * _HOP // _FIRST_STRIDE  # Around the first layer.
_STRETCHES_A_CLIP = 4


class Wav2Vec2:
    def __init__(self, folder: Path, request: ModelRequest, gpu: Gpu | None = None) -> None:
        settings = json.loads((folder / "model.json").read_bytes())
        self.alphabet = Alphabet(**settings["alphabet"])
        self._normalize = settings["normalize"]
        with np.load(folder / "first.npz") as first:
            self._first = dict(first)
        request = replace(request, device=gpu.name if gpu else "cpu")
        self._features = Session(folder / "features.onnx", request, optimize=False)
        self._letters = Session(folder / "letters.onnx", request, optimize=False)
        self._batches = Batches.fitting(gpu, _STRETCH_NUMBERS, _STRETCHES_A_CLIP) if gpu else None
        self.batch = GATHERED if gpu else 1

    def log_probs(self, clips: Sequence[Samples]) -> list[Array]:
        """[frames, labels] for each sound, of any length. Frame i starts at i x FRAME_MS."""
        stretches = [list(_stretches(samples)) for samples in clips]
        sounds = [sound for own in stretches for sound, _ in own]
        batches = self._batches
        found = iter(batches.map(self._run_batch, sounds, len) if batches else map(self._run, sounds))
        return [np.concatenate([next(found)[kept] for _, kept in own]) for own in stretches]

    def _run(self, samples: Samples) -> Array:
        windows, filters = self._first_layer(samples)
        step, overlap = _BLOCK * _HOP // _FIRST_STRIDE, 2 * _OVERHANG // _FIRST_STRIDE - 1
        blocks = [
            self._features.run({"windows": windows[start : start + step + overlap], "filters": filters})[0]
            for start in range(0, len(windows) - overlap, step)
        ]
        return self._letters.run({"features": np.concatenate(blocks)})[0]

    def _run_batch(self, sounds: Sequence[Samples]) -> list[Array]:
        """Each row has frames past its own end, which its stretch does not keep."""
        windows, filters = zip(*map(self._first_layer, sounds), strict=True)
        feeds = {"windows": padded(windows), "filters": np.stack(filters)}
        _, (features,) = self._features.run_keeping(feeds, [], ["features"])
        lengths = [len(sound) // _HOP for sound in sounds]
        return list(self._letters.run({"features": features, **real_frames(lengths)})[0])

    def _first_layer(self, samples: Samples) -> tuple[Array, Array]:
        """Its inputs and its weights."""
        if self._normalize:
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)
        taps = sliding_window_view(samples, _FIRST_KERNEL)[::_FIRST_STRIDE]
        return np.pad(taps, ((0, 0), (0, 1)), constant_values=1), self._filters(taps)

    def _filters(self, taps: Array) -> Array:
        """The first layer's weights above its bias.

        Base models normalise each of its channels over time. The layer is linear, so each channel's mean and
        variance follow from those of the ten taps, with no pass over its large output.
        """
        filters, bias = self._first["filters"], self._first["bias"]
        if "gain" in self._first:
            columns = np.ascontiguousarray(taps.T, np.float64)
            mean = columns.mean(axis=1)
            covariance = np.einsum("it,jt->ij", columns, columns) / len(taps) - np.outer(mean, mean)
            variance = np.einsum("ic,ij,jc->c", filters, covariance, filters)
            filters = filters * self._first["gain"] / np.sqrt(variance + 1e-5)
            bias = bias - np.einsum("i,ic->c", mean, filters)
        return np.vstack([filters, bias]).astype(np.float32)


def _stretches(samples: Samples) -> Iterator[tuple[Samples, slice]]:
    """Each one's sound with some context, and which of that sound's frames are its own."""
    frames = max(-(-len(samples) // _HOP), 1)
    whole = np.pad(samples, (_OVERHANG, frames * _HOP - len(samples) + _OVERHANG))
    for start, end in pairwise(_cuts(whole[_OVERHANG:-_OVERHANG].reshape(frames, _HOP))):
        first, last = max(start - _CONTEXT, 0), min(end + _CONTEXT, frames)
        yield whole[first * _HOP : last * _HOP + 2 * _OVERHANG], slice(start - first, end - first)


def _cuts(frames: Array) -> list[int]:
    """The bounds of stretches, each ending at the quietest moment of its later half."""
    energy = np.convolve(np.einsum("fs,fs->f", frames, frames), np.ones(_QUIET), "same")
    cuts = [0]
    while len(frames) - cuts[-1] > _STRETCH:
        earliest = cuts[-1] + _STRETCH // 2
        latest = min(cuts[-1] + _STRETCH, len(frames) - _STRETCH // 3)
        cuts.append(earliest + int(energy[earliest:latest].argmin()))
    return [*cuts, len(frames)]
