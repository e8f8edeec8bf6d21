"""Runs the graphs that graphs.py builds."""

import math
import mmap
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from captioner.backends.mel import HOP, whisper_mel
from captioner.backends.sessions import Array, Session, release_freed_memory
from captioner.backends.whisper.engine import WINDOW_FRAMES, DecoderPass
from captioner.backends.whisper.frames import attention_feeds, kept_positions, log_weights, stand_ins
from captioner.backends.whisper.vocabulary import Head, Settings, Vocabulary
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest

_FRAME_SAMPLES = 2 * HOP
_MASKED = -1e9
_OWN_PAGES_BYTES = 1 << 18
_FORCED_TOKENS = 64  # At a time, so that the attention scores stay in the processor's cache.


@dataclass(slots=True)
class Encoding:
    cross_kv: dict[str, Array]
    """The decoder's cross-attention keys and values. While a batch runs, it has them and this is empty."""
    frames: int
    """How many of the first frames hold the clip."""


class _DecoderState:
    """The KV caches of some clips that advance together, a row for each."""

    def __init__(self, decoder: Session, settings: Settings, cross_kv: dict[str, Array]) -> None:
        self._decoder = decoder
        self._cross_kv = cross_kv
        self.order = list(range(len(cross_kv["frame_weights"])))
        """The clip in each row. The first `active` are still being decoded."""
        self.active = len(self.order)
        self._length = 0
        empty = np.zeros((self.active, settings.heads, 0, 64), np.float32)
        names = [f"{part}.{layer}" for layer in range(settings.layers) for part in ("keys", "values")]
        self._self_kv = {f"past_{name}": empty for name in names}
        self._outputs = ["logits", "queries", *(f"present_{name}" for name in names)]

    def feed(self, tokens: Array, rows: Sequence[int]) -> tuple[Array, Array]:
        """Logits at the given rows, and the cross-attention queries of every row."""
        positions = np.arange(self._length, self._length + tokens.shape[1])
        feeds = {"tokens": tokens, "positions": positions, "rows": np.array(rows, np.int64)}
        feeds |= {name: array[: self.active] for name, array in (self._cross_kv | self._self_kv).items()}
        logits, queries, *caches = self._decoder.run(feeds, self._outputs)
        self._self_kv = dict(zip(self._self_kv, caches, strict=True))
        self._length += tokens.shape[1]
        return logits, queries

    def finish(self, row: int) -> None:
        """Change places with the last row and leave that out, which copies less than closing the gap."""
        self.active = last = self.active - 1
        if row != last:
            self.order[row], self.order[last] = self.order[last], self.order[row]
            for array in (self._cross_kv | self._self_kv).values():
                array[[row, last]] = array[[last, row]]


@contextmanager
def _batch(decoder: Session, settings: Settings, encodings: Sequence[Encoding]) -> Iterator[_DecoderState]:
    """The encodings' arrays move into the batch, so that none is held twice, and back however it ends."""
    if len(encodings) == 1:
        yield _DecoderState(decoder, settings, encodings[0].cross_kv)
        return
    shapes = [{name: array.shape for name, array in item.cross_kv.items()} for item in encodings]
    stacked = {name: _stacked(name, [item.cross_kv.pop(name) for item in encodings]) for name in shapes[0]}
    state = _DecoderState(decoder, settings, stacked)
    try:
        yield state
    finally:
        while stacked:
            name, rows = stacked.popitem()
            for row, index in zip(rows, state.order, strict=True):
                *_, height, width = shapes[index][name]
                encodings[index].cross_kv[name] = _copied(row[None, :, :height, :width])


def _stacked(name: str, arrays: Sequence[Array]) -> Array:
    """Padded to the largest."""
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
    shows_attention = True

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
        cross_kv = dict(zip(self._encoder.outputs, map(_copied, self._encoder.run(feeds)), strict=True))
        return Encoding(cross_kv | {"frame_weights": weights[None, None, None]}, frames)

    def identify(self, encoding: Encoding, passages: Sequence[slice]) -> list[dict[str, float]]:
        weights = np.repeat(encoding.cross_kv["frame_weights"], len(passages), axis=0)
        for row, passage in zip(weights, passages, strict=True):
            row[..., : passage.start] = row[..., passage.stop : encoding.frames] = _MASKED
        # The keys and values are broadcast over the rows.
        state = _DecoderState(self._decoder, self._settings, encoding.cross_kv | {"frame_weights": weights})
        logits, _ = state.feed(np.full((len(passages), 1), self._vocabulary.start), [0])
        languages = self._vocabulary.languages
        shares = np.exp(_log_softmax(logits[:, 0, list(languages.values())]))
        return [dict(zip(languages, row.tolist(), strict=True)) for row in shares]

    def generate(
        self, encodings: Sequence[Encoding], prompts: Sequence[list[int]], limits: Sequence[int]
    ) -> list[DecoderPass]:
        vocabulary = self._vocabulary
        steps: list[list[tuple[int, float, Array]]] = [[] for _ in encodings]
        with _batch(self._decoder, self._settings, encodings) as state:
            logits, queries = state.feed(np.array(prompts), [-1])
            logits[:, -1, vocabulary.space] = -np.inf
            while True:
                logits[:, -1, self._suppressed] = -np.inf
                log_probs = _log_softmax(logits[:, -1, : vocabulary.end + 1])
                for row, token in reversed(list(enumerate(log_probs.argmax(axis=1).tolist()))):
                    index = state.order[row]
                    steps[index].append((token, log_probs[row, token], queries[row, :, -1].copy()))
                    if token == vocabulary.end or len(steps[index]) > limits[index]:
                        state.finish(row)
                if not state.active:
                    break
                last = [[steps[index][-1][0]] for index in state.order[: state.active]]
                logits, queries = state.feed(np.array(last), [0])
        passes = []
        for encoding, taken in zip(encodings, steps, strict=True):
            tokens, chosen, asked = zip(*taken, strict=True)
            scores = partial(self._scores, encoding, np.stack(asked, axis=1))
            kept = chosen if tokens[-1] == vocabulary.end else chosen[:-1]
            passes.append(DecoderPass(list(tokens[:-1]), np.array(kept), scores))
        return passes

    def force(
        self, encoding: Encoding, prompt: list[int], tokens: list[int], *, log_probs: bool
    ) -> DecoderPass:
        state = _DecoderState(self._decoder, self._settings, encoding.cross_kv)
        fed = np.array([prompt + tokens])
        wanted = np.array([0] * (len(prompt) - 1) + tokens + [self._vocabulary.end])
        chosen, asked = [], []
        for first in range(0, len(wanted), _FORCED_TOKENS):
            part = slice(first, first + _FORCED_TOKENS)
            rows = range(len(wanted[part]) if log_probs else 0)
            # ONNX Runtime 1.23 gives the wrong shape when it reduces no rows, so one is always scored.
            logits, queries = state.feed(fed[:, part], rows or [0])
            asked.append(queries[0])
            chosen.append(_log_softmax(logits[0, :, : self._vocabulary.end + 1])[rows, wanted[part][rows]])
        text = slice(len(prompt) - 1, None)
        scores = partial(self._scores, encoding, np.concatenate(asked, axis=1)[:, text])
        return DecoderPass(tokens, np.concatenate(chosen)[text], scores)

    def _scores(self, encoding: Encoding, queries: Array, heads: Sequence[Head]) -> Array:
        keys = [encoding.cross_kv[f"keys.{layer}"][0, head, :, : encoding.frames] for layer, head in heads]
        rows = [layer * self._settings.heads + head for layer, head in heads]
        return self._scorer.run({"queries": queries[rows], "keys": np.stack(keys)})[0]
