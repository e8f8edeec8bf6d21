"""Runs the graphs that graphs.py builds."""

import math
import mmap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from captioner.backends.mel import HOP, whisper_mel
from captioner.backends.sessions import Array, Session, release_freed_memory
from captioner.backends.whisper.engine import WINDOW_FRAMES, Reading
from captioner.backends.whisper.frames import attention_feeds, kept_positions, log_weights, stand_ins
from captioner.backends.whisper.vocabulary import Head, Settings, Vocabulary
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest

_FRAME_SAMPLES = 2 * HOP
_MASKED = -1e9
_OWN_PAGES_BYTES = 1 << 18
_FORCED_TOKENS = 64  # At a time, so that the attention scores stay in the processor's cache.


@dataclass(frozen=True, slots=True)
class Encoding:
    memory: dict[str, Array]
    frames: int
    """How many of the first frames hold the clip."""


class _Batch:
    """The decoder's state for some encodings that advance together.

    Several encodings lend it their memory until `give_back`, so that it is never held twice.
    """

    def __init__(self, decoder: Session, settings: Settings, encodings: Sequence[Encoding]) -> None:
        self._decoder = decoder
        self._lenders = [(item, {k: v.shape for k, v in item.memory.items()}) for item in encodings]
        self._memory = {name: _taken(name, encodings) for name in list(encodings[0].memory)}
        self._rows = len(self._memory["frame_weights"])
        self._length = 0
        empty = np.zeros((self._rows, settings.heads, 0, 64), np.float32)
        names = [f"{part}.{layer}" for layer in range(settings.layers) for part in ("keys", "values")]
        self._caches = {f"past_{name}": empty for name in names}
        self._outputs = ["logits", "queries", *(f"present_{name}" for name in names)]

    def feed(self, tokens: Array, rows: Sequence[int]) -> tuple[Array, Array]:
        """Logits at the given rows, and the cross-attention queries of every row."""
        positions = np.arange(self._length, self._length + tokens.shape[1])
        feeds = {"tokens": tokens, "positions": positions, "rows": np.array(rows, np.int64)}
        feeds |= {name: array[: self._rows] for name, array in (self._memory | self._caches).items()}
        logits, queries, *caches = self._decoder.run(feeds, self._outputs)
        self._caches = dict(zip(self._caches, caches, strict=True))
        self._length += tokens.shape[1]
        return logits, queries

    def drop(self, row: int) -> None:
        """Change places with the last row and leave that out, which copies less than closing the gap."""
        self._rows = last = self._rows - 1
        if row != last:
            self._lenders[row], self._lenders[last] = self._lenders[last], self._lenders[row]
            for array in (self._memory | self._caches).values():
                array[[row, last]] = array[[last, row]]

    def give_back(self) -> None:
        while self._memory and len(self._lenders) > 1:
            name, stacked = self._memory.popitem()
            for row, (encoding, shapes) in enumerate(self._lenders):
                encoding.memory[name] = _copied(
                    stacked[row : row + 1, :, : shapes[name][2], : shapes[name][3]]
                )


def _taken(name: str, encodings: Sequence[Encoding]) -> Array:
    """One array of each encoding, stacked and padded."""
    if len(encodings) == 1:
        return encodings[0].memory[name]
    arrays = [encoding.memory.pop(name) for encoding in encodings]
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = _zeros((len(arrays), *shape[1:]), arrays[0].dtype)
    if name == "frame_weights":
        stacked[:] = _MASKED
    for row, array in zip(stacked, arrays, strict=True):
        row[:, : array.shape[2], : array.shape[3]] = array[0]
    return stacked


def _zeros(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """In pages of its own, which go back to the system when it is freed. malloc would keep them."""
    size = math.prod(shape) * dtype.itemsize
    if size < _OWN_PAGES_BYTES:
        return np.zeros(shape, dtype)
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Where there are huge pages, reading through them is faster.
        pages.madvise(mmap.MADV_HUGEPAGE)
    return np.ndarray(shape, dtype, pages)


def _copied(array: Array) -> Array:
    copy = _zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


class OnnxEngine:
    def __init__(
        self, folder: Path, settings: Settings, vocabulary: Vocabulary, request: ModelRequest
    ) -> None:
        self._settings = settings
        self._vocabulary = vocabulary
        self._suppressed = np.array(settings.suppressed)
        paths = [folder / f"{name}.onnx" for name in ("encoder", "decoder", "scorer")]
        with ThreadPoolExecutor() as pool:
            sessions = pool.map(partial(Session, request=request, optimize=False), paths)
            self._encoder, self._decoder, self._scorer = sessions

    def encode(self, samples: Samples) -> Encoding:
        frames = min(-(-len(samples) // _FRAME_SAMPLES), WINDOW_FRAMES)
        # Past a few frames of silence every frame is the same, so the last one stands in for the rest.
        length = min(frames + 4, WINDOW_FRAMES) * _FRAME_SAMPLES
        mel = whisper_mel(
            np.pad(samples[:length], (0, max(length - len(samples), 0))), self._settings.mel_bands
        )
        rows = np.concatenate([np.zeros_like(mel.T[:1]), mel.T, mel.T[-1:]])
        positions = kept_positions(frames)
        sources = stand_ins(positions)
        weights = log_weights(sources)
        feeds = {
            "patches": np.concatenate([rows[:-2], rows[1:-1], rows[2:]], axis=1),
            "taps": np.minimum(2 * positions[None, :, None] + np.arange(3), len(rows) - 2),
            "positions": positions[None],
            "shares": np.exp(weights)[None, None] / WINDOW_FRAMES,
            **attention_feeds(sources),
        }
        release_freed_memory()
        # Copied out of ONNX Runtime's pool, which would keep their room after a batch has taken them over.
        memory = dict(zip(self._encoder.outputs, map(_copied, self._encoder.run(feeds)), strict=True))
        return Encoding(memory | {"frame_weights": weights[None, None, None]}, frames)

    def identify(self, encoding: Encoding, passages: Sequence[slice]) -> list[dict[str, float]]:
        weights = np.repeat(encoding.memory["frame_weights"], len(passages), axis=0)
        for row, passage in zip(weights, passages, strict=True):
            row[..., : passage.start] = row[..., passage.stop : encoding.frames] = _MASKED
        # The rest of the memory is broadcast over the rows.
        masked = Encoding(encoding.memory | {"frame_weights": weights}, encoding.frames)
        batch = _Batch(self._decoder, self._settings, [masked])
        logits, _ = batch.feed(np.full((len(passages), 1), self._vocabulary.start), [0])
        languages = self._vocabulary.languages
        shares = np.exp(_log_softmax(logits[:, 0, list(languages.values())]))
        return [dict(zip(languages, row.tolist(), strict=True)) for row in shares]

    def generate(
        self, encodings: Sequence[Encoding], prompts: Sequence[list[int]], limits: Sequence[int]
    ) -> list[Reading]:
        vocabulary = self._vocabulary
        batch = _Batch(self._decoder, self._settings, encodings)
        logits, queries = batch.feed(np.array(prompts), [-1])
        logits[:, -1, vocabulary.space] = -np.inf
        steps: list[list[tuple[int, float, Array]]] = [[] for _ in encodings]
        active = list(range(len(encodings)))
        while True:
            logits[:, -1, self._suppressed] = -np.inf
            log_probs = _log_softmax(logits[:, -1, : vocabulary.end + 1])
            for row, token in reversed(list(enumerate(log_probs.argmax(axis=1).tolist()))):
                index = active[row]
                steps[index].append((token, log_probs[row, token], queries[row, :, -1].copy()))
                if token == vocabulary.end or len(steps[index]) > limits[index]:
                    batch.drop(row)
                    active[row] = active[-1]
                    active.pop()
            if not active:
                break
            logits, queries = batch.feed(np.array([[steps[index][-1][0]] for index in active]), [0])
        batch.give_back()
        readings = []
        for encoding, taken in zip(encodings, steps, strict=True):
            tokens, chosen, asked = zip(*taken, strict=True)
            scores = partial(self._scores, encoding, np.stack(asked, axis=1))
            kept = chosen if tokens[-1] == vocabulary.end else chosen[:-1]
            readings.append(Reading(list(tokens[:-1]), np.array(kept), scores))
        return readings

    def force(self, encoding: Encoding, prompt: list[int], tokens: list[int], *, log_probs: bool) -> Reading:
        batch = _Batch(self._decoder, self._settings, [encoding])
        fed = np.array([prompt + tokens])
        wanted = np.array([0] * (len(prompt) - 1) + tokens + [self._vocabulary.end])
        chosen, asked = [], []
        for first in range(0, len(wanted), _FORCED_TOKENS):
            part = slice(first, first + _FORCED_TOKENS)
            rows = range(len(wanted[part]) if log_probs else 0)
            # ONNX Runtime 1.23 gives the wrong shape when it reduces no rows, so one is always scored.
            logits, queries = batch.feed(fed[:, part], rows or [0])
            asked.append(queries[0])
            chosen.append(_log_softmax(logits[0, :, : self._vocabulary.end + 1])[rows, wanted[part][rows]])
        text = slice(len(prompt) - 1, None)
        scores = partial(self._scores, encoding, np.concatenate(asked, axis=1)[:, text])
        return Reading(tokens, np.concatenate(chosen)[text], scores)

    def _scores(self, encoding: Encoding, queries: Array, heads: Sequence[Head]) -> Array:
        keys = [encoding.memory[f"keys.{layer}"][0, head, :, : encoding.frames] for layer, head in heads]
        rows = [layer * self._settings.heads + head for layer, head in heads]
        return self._scorer.run({"queries": queries[rows], "keys": np.stack(keys)})[0]
