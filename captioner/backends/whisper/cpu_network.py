"""Runs the int8 graphs, whose encodings and caches are arrays in the host's memory."""

import math
import mmap
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from captioner.backends.attention_blocks import ROW_MULTIPLE, block_shape
from captioner.backends.gpu.handover import Batches
from captioner.backends.sessions import Array, Session, release_freed_memory
from captioner.backends.softmax import log_softmax
from captioner.backends.whisper.decoding import Banned, Candidates, likeliest
from captioner.backends.whisper.engine import WINDOW_FRAMES
from captioner.backends.whisper.features import features
from captioner.backends.whisper.search import WIDTH
from captioner.backends.whisper.vocabulary import HEAD_SIZE, Head, Settings, Vocabulary
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest

_MASKED = -1e9
_OWN_PAGES_BYTES = 1 << 18


@dataclass(slots=True)
class Encoding:
    cross_kv: dict[str, Array]
    """The decoder's cross-attention keys and values. While a batch runs, it has them and this is empty."""
    frames: int
    """How many of the first frames hold the clip."""


class _Slots:
    """Holds a batch's cross-attention arrays, with a slot for each row of the decoder.

    The encodings' arrays move in, so that none is held twice, and back when their clip has no row left.
    They are large, so a slot keeps its clip for as long as it can, and rows are in no order among the slots.
    """

    def __init__(self, encodings: Sequence[Encoding]) -> None:
        self._encodings = encodings
        self._shapes = [{name: array.shape for name, array in item.cross_kv.items()} for item in encodings]
        self._clips = list(range(len(encodings)))
        self._arrays = {
            name: _stacked(name, [item.cross_kv.pop(name) for item in encodings]) for name in self._shapes[0]
        }

    def feeds(self) -> dict[str, Array]:
        return {name: array[: len(self._clips)] for name, array in self._arrays.items()}

    def assign(self, clips: Sequence[int]) -> list[int]:
        """A slot for each row, given its clip."""
        ended = set(self._clips) - set(clips)
        self.hand_back(ended)
        sources = {clip: slot for slot, clip in reversed(list(enumerate(self._clips)))}
        held = dict(enumerate(self._clips[: len(clips)]))
        slots = []
        for clip in clips:
            slots.append(own := next((slot for slot in held if held[slot] == clip), -1))
            held.pop(own, None)
        free = sorted(set(range(len(clips))) - set(slots))
        for row in (row for row, slot in enumerate(slots) if slot < 0):
            slots[row] = free.pop()
            for array in self._arrays.values():
                array[slots[row]] = array[sources[clips[row]]]
        self._clips = [clip for _, clip in sorted(zip(slots, clips, strict=True))]
        if ended:
            for array in self._arrays.values():
                _release_rows(array, len(clips))
        return slots

    def hand_back(self, clips: Iterable[int]) -> None:
        for clip in clips:
            slot = self._clips.index(clip)
            for name, (*_, height, width) in self._shapes[clip].items():
                part = self._arrays[name][slot, None, :, :height, :width]
                self._encodings[clip].cross_kv[name] = _copied(part)

    def close(self) -> None:
        self.hand_back(set(self._clips))
        self._arrays = {}


class _DecoderState:
    """`cross_kv` is in slots, or else is one clip's, which is broadcast over the rows."""

    def __init__(
        self, decoder: Session, settings: Settings, banned: Banned, cross_kv: _Slots | dict[str, Array]
    ) -> None:
        self._decoder = decoder
        self._banned = banned
        self._cross_kv = cross_kv
        self._clips = list(range(len(self._feeds()["frame_weights"])))
        self._places = np.array(self._clips)
        """Where each row is in the arrays that the decoder gets and gives."""
        self._length = 0
        empty = np.zeros((len(self._clips), settings.heads, 0, HEAD_SIZE), np.float32)
        names = [f"{part}.{layer}" for layer in range(settings.layers) for part in ("keys", "values")]
        self._self_kv = {f"past_{name}": empty for name in names}
        self._outputs = ["logits", "queries", *(f"present_{name}" for name in names)]

    def propose(self, tokens: Array, count: int = 1) -> Candidates:
        banned = self._banned.later if self._length else self._banned.first
        logits, queries = self.feed(tokens, [-1])
        logits[:, -1, banned] = -np.inf
        return likeliest(log_softmax(logits[:, -1, : self._banned.beyond]), queries[:, :, -1], count)

    def feed(self, tokens: Array, scored: Sequence[int]) -> tuple[Array, Array]:
        positions = np.arange(self._length, self._length + tokens.shape[1])
        placed = tokens[np.argsort(self._places)]
        feeds = {"tokens": placed, "positions": positions, "rows": np.array(scored, np.int64)}
        logits, queries, *caches = self._decoder.run(feeds | self._feeds() | self._self_kv, self._outputs)
        self._self_kv = dict(zip(self._self_kv, caches, strict=True))
        self._length += tokens.shape[1]
        return (logits, queries) if len(tokens) == 1 else (logits[self._places], queries[self._places])

    def select(self, rows: Sequence[int]) -> None:
        self._clips, before = [self._clips[row] for row in rows], self._places[list(rows)]
        held = self._cross_kv
        self._places = np.array(held.assign(self._clips) if isinstance(held, _Slots) else range(len(rows)))
        taken = before[np.argsort(self._places)]
        self._self_kv = {name: array[taken] for name, array in self._self_kv.items()}

    def _feeds(self) -> dict[str, Array]:
        return self._cross_kv.feeds() if isinstance(self._cross_kv, _Slots) else self._cross_kv


def _stacked(name: str, arrays: Sequence[Array]) -> Array:
    """Padded to the largest, with room for every row of a search. A slot takes no memory until used."""
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = _zeros((len(arrays) * WIDTH, *shape[1:]), arrays[0].dtype)
    if name == "frame_weights":
        stacked[:] = _MASKED
    for row, array in zip(stacked, arrays, strict=False):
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


def _release_rows(array: Array, first: int) -> None:
    """Gives the system back the pages of the rows from `first` on, whose values are then lost."""
    start = first * array[0].nbytes
    start += -start % mmap.PAGESIZE
    if isinstance(array.base, mmap.mmap) and start < array.nbytes:
        with suppress(AttributeError, OSError):
            array.base.madvise(mmap.MADV_DONTNEED, start)


def _copied(array: Array) -> Array:
    copy = _zeros(array.shape, array.dtype)
    copy[:] = array
    return copy


class CpuNetwork:
    encode_batch = 1
    decode_batch = 6
    decodes = Batches(decode_batch)

    def __init__(
        self, folder: Path, settings: Settings, vocabulary: Vocabulary, request: ModelRequest
    ) -> None:
        self._settings, self._threads = settings, request.threads
        paths = [folder / f"{name}.onnx" for name in ("encoder", "decoder", "scorer")]
        with ThreadPoolExecutor() as pool:
            sessions = pool.map(partial(Session, request=request, optimize=False), paths)
            self._encoder, decoder, self._scorer = sessions
        self._state = partial(_DecoderState, decoder, settings, Banned.of(settings, vocabulary))

    def encode(self, clips: Sequence[Samples]) -> list[Encoding]:
        return [self._encode(samples) for samples in clips]

    def _encode(self, samples: Samples) -> Encoding:
        clip = features(samples, self._settings.mel_bands)
        spare = (0, -len(clip.positions) % ROW_MULTIPLE)  # Only a whole window needs any.
        counts = np.pad(np.bincount(clip.sources), spare).astype(np.float32)
        weights = np.log(counts, out=np.full_like(counts, _MASKED), where=counts > 0)
        feeds = {
            "patches": clip.patches,
            "taps": np.pad(clip.taps, (spare, (0, 0)), "edge")[None],
            "positions": np.pad(clip.positions, spare, "edge")[None],
            "shares": counts[None, None] / WINDOW_FRAMES,
            "frame_weights": weights,
            "blocks": block_shape(len(weights), self._threads),
        }
        release_freed_memory()
        # Copied out of ONNX Runtime's pool, which would keep their room after a batch has taken them over.
        cross_kv = dict(zip(self._encoder.outputs, map(_copied, self._encoder.run(feeds)), strict=True))
        return Encoding(cross_kv | {"frame_weights": weights[None, None, None]}, clip.frames)

    @contextmanager
    def decoding(self, encodings: Sequence[Encoding]) -> Iterator[_DecoderState]:
        if len(encodings) == 1:
            yield self._state(encodings[0].cross_kv)
            return
        with closing(_Slots(encodings)) as slots:
            yield self._state(slots)

    def attending(self, encoding: Encoding, passages: Sequence[slice]) -> _DecoderState:
        weights = np.repeat(encoding.cross_kv["frame_weights"], len(passages), axis=0)
        for row, passage in zip(weights, passages, strict=True):
            row[..., : passage.start] = row[..., passage.stop : encoding.frames] = _MASKED
        # The keys and values are broadcast over the rows.
        return self._state(encoding.cross_kv | {"frame_weights": weights})

    def scores(self, encoding: Encoding, queries: Array, heads: Sequence[Head]) -> Array:
        keys = [encoding.cross_kv[f"keys.{layer}"][0, head, :, : encoding.frames] for layer, head in heads]
        rows = [layer * self._settings.heads + head for layer, head in heads]
        return self._scorer.run({"queries": queries[rows], "keys": np.stack(keys)})[0]
