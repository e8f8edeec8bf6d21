"""Runs the graphs of gpu_graphs.py. Encodings and caches stay on the device."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from pathlib import Path
from typing import cast

import numpy as np

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import GATHERED, Batches
from captioner.backends.gpu.memory import fitting, free_bytes
from captioner.backends.gpu.padding import MASKED
from captioner.backends.sessions import Array, Resident, Session
from captioner.backends.whisper.attention import timing_heads
from captioner.backends.whisper.decoding import Candidates, likeliest
from captioner.backends.whisper.engine import WINDOW_FRAMES
from captioner.backends.whisper.features import Features, features
from captioner.backends.whisper.vocabulary import HEAD_SIZE, MAX_TOKENS, Head, Settings
from captioner.core.clip import Samples
from captioner.core.cores import system_bytes
from captioner.core.errors import DeviceError
from captioner.core.protocols import ModelRequest

SECTIONS = 64
"""The vocabulary is padded to so many equal parts, which also gives a width that suits the fast products."""

_MOST_DECODED = 64
_LEAST_IN_USE = 0.75  # Of the stacked encodings. Below that share, those of ended texts are dropped.
_MOST_FED = 8  # Of a prompt's tokens at a time, since each has scores for every head and frame.


@dataclass(frozen=True, slots=True)
class Encoding:
    batch: Resident
    row: int
    frames: int
    """How many of the first frames hold the clip."""


def batch_sizes(settings: Settings, gpu: Gpu, free: int, host: int) -> tuple[int, int]:
    """The most windows to encode and to decode at once, with that much memory on the GPU and the host."""
    number, width = np.dtype(gpu.precision).itemsize, settings.heads * HEAD_SIZE
    encoding = WINDOW_FRAMES * width * number
    scores = 0 if gpu.fused_attention else 2 * settings.heads * WINDOW_FRAMES**2 * number
    caches = 2 * 2 * settings.layers * MAX_TOKENS // 2 * width * number  # Before a step and after it.
    # If the GPU fails, the host gets two batches of windows, each with int8 keys and values for every layer.
    most_decoded = fitting(host, 2 * 2 * settings.layers * WINDOW_FRAMES * width, _MOST_DECODED)
    return (
        fitting(free, 16 * encoding + scores, gpu.most_clips),
        fitting(free, 6 * encoding + caches, most_decoded),  # For each, about four others wait, encoded.
    )


class GpuNetwork:
    def __init__(self, folder: Path, settings: Settings, gpu: Gpu, request: ModelRequest) -> None:
        self.settings, self.dtype = settings, np.dtype(gpu.precision)
        self._threads = request.threads
        self._encoder, self.decoder, self._scorer, self._take, self._join = (
            Session(folder / f"{name}.onnx", gpu.request(request), optimize=False)
            for name in ("encoder", "decoder", "scorer", "take", "join")
        )
        self.heads = timing_heads(settings)
        """Those whose queries come back to the host."""
        self.section_starts = np.arange(SECTIONS)[:, None] * (
            cast(int, self.decoder.outputs["logits"][1][-1]) // SECTIONS
        )
        sizes = batch_sizes(settings, gpu, free_bytes(gpu.name), system_bytes())
        self._encodes, self.decodes = map(Batches, sizes)
        self.encode_batch: int = GATHERED
        self.decode_batch: int = self.decodes.gathered

    def encode(self, clips: Sequence[Samples]) -> list[Encoding]:
        with ThreadPoolExecutor(self._threads) as pool:
            inputs = list(pool.map(lambda samples: features(samples, self.settings.mel_bands), clips))
        return self._encodes.map(self._encode, inputs, lambda clip: clip.frames)

    def _encode(self, batch: Sequence[Features]) -> list[Encoding]:
        kept = max(len(clip.positions) for clip in batch)
        starts = accumulate((len(clip.patches) for clip in batch), initial=0)

        def padded(array: Array) -> Array:
            """With frames that stand for none, so that they change nothing."""
            return array.take(np.arange(kept), axis=0, mode="clip")

        taps = [np.where(clip.taps, clip.taps + start, 0) for clip, start in zip(batch, starts, strict=False)]
        feeds = {
            "patches": np.concatenate([clip.patches for clip in batch]),
            "taps": np.stack(list(map(padded, taps))),
            "positions": np.stack([padded(clip.positions) for clip in batch]),
            "sources": np.stack([clip.sources + row * kept for row, clip in enumerate(batch)]),
        }
        _, (encodings,) = self._encoder.run_keeping(feeds, [], ["encodings"])
        return [Encoding(encodings, row, clip.frames) for row, clip in enumerate(batch)]

    @contextmanager
    def decoding(self, encodings: Sequence[Encoding]) -> Iterator["_DecoderState"]:
        yield _DecoderState(self, encodings, np.zeros((1, 1, WINDOW_FRAMES), self.dtype))

    def attending(self, encoding: Encoding, passages: Sequence[slice]) -> "_DecoderState":
        mask = np.zeros((len(passages), 1, WINDOW_FRAMES), self.dtype)
        for row, passage in zip(mask, passages, strict=True):
            row[:, : passage.start] = row[:, passage.stop : encoding.frames] = MASKED
        return _DecoderState(self, [encoding] * len(passages), mask)

    def scores(self, encoding: Encoding, queries: Array, heads: Sequence[Head]) -> Array:
        feeds: dict[str, Array | Resident] = {
            "queries": queries[[self.heads.index(head) for head in heads]],
            "heads": self.numbered(heads),
            "encodings": encoding.batch,
            "row": np.array([encoding.row]),
            "frames": np.arange(encoding.frames),
        }
        return self._scorer.run(feeds)[0]

    def numbered(self, heads: Sequence[Head]) -> Array:
        return np.array([layer * self.settings.heads + head for layer, head in heads])

    def stacked(self, encodings: Sequence[Encoding]) -> Resident:
        """One value with a row for each, whichever batches they came from."""
        batches = dict.fromkeys(encoding.batch for encoding in encodings)
        members = [[i for i, each in enumerate(encodings) if each.batch is batch] for batch in batches]
        parts = (
            self.taken(batch, [encodings[i].row for i in own])
            for batch, own in zip(batches, members, strict=True)
        )
        joined = reduce(self._joined, parts)
        return (
            joined if len(batches) == 1 else self.taken(joined, np.argsort(np.concatenate(members)).tolist())
        )

    def taken(self, value: Resident, rows: Sequence[int]) -> Resident:
        return self._take.run_keeping({"x": value, "rows": np.array(rows)}, [], ["taken"])[1][0]

    def _joined(self, first: Resident, second: Resident) -> Resident:
        return self._join.run_keeping({"first": first, "second": second}, [], ["joined"])[1][0]


class _DecoderState:
    def __init__(self, network: GpuNetwork, encodings: Sequence[Encoding], frame_mask: Array) -> None:
        self._network, self._frame_mask = network, frame_mask
        self._stacked, self._heads = network.stacked(encodings), network.numbered(network.heads)
        self._clips, self._stacked_count = np.arange(len(encodings)), len(encodings)
        """Each row's place in the stacked encodings."""
        self._order = np.zeros(len(encodings), np.int64)
        self._length, self._has_begun = 0, False
        # The caches start with one place that is always masked, since not every kernel takes an empty tensor.
        empty = np.zeros((1, network.settings.heads, 1, HEAD_SIZE), network.dtype)
        self._caches: dict[str, Array | Resident] = {
            f"{part}.{layer}": start
            for layer in range(network.settings.layers)
            for part, start in (("keys", empty.swapaxes(2, 3)), ("values", empty))
        }

    def propose(self, tokens: Array, count: int = 1) -> Candidates:
        while tokens.shape[1] > _MOST_FED:
            self._run(tokens[:, :_MOST_FED], [0], ["queries"])
            tokens = tokens[:, _MOST_FED:]
        wanted = ["best_shares", "best_places", "queries"]
        shares, places, queries = self._run(tokens, [tokens.shape[1] - 1], wanted, count)
        self._has_begun = True
        shares, offered = (
            shares.reshape(len(tokens), -1),
            (places + self._network.section_starts).reshape(len(tokens), -1),
        )
        if not (shares.max(axis=1) > 0).all():  # A maximum may pass over what is not a number.
            raise DeviceError("Whisper's decoder gave results that are not numbers.")
        best = likeliest(np.log(np.maximum(shares, np.finfo(np.float32).tiny)), queries[:, -1], count)
        return replace(best, tokens=np.take_along_axis(offered, best.tokens, axis=1))

    def feed(self, tokens: Array, scored: Sequence[int]) -> tuple[Array, Array]:
        logits, queries = self._run(tokens, scored, ["logits", "queries"])
        return logits, queries.swapaxes(1, 2)

    def select(self, rows: Sequence[int]) -> None:
        self._order, self._clips = self._order[list(rows)], self._clips[list(rows)]
        in_use, places = np.unique(self._clips, return_inverse=True)
        if len(in_use) < _LEAST_IN_USE * self._stacked_count:
            self._stacked = self._network.taken(self._stacked, in_use.tolist())
            self._frame_mask = self._frame_mask[in_use if len(self._frame_mask) > 1 else [0]]
            self._clips, self._stacked_count = places, len(in_use)

    def _grouped(self) -> dict[str, Array]:
        """A slot that no row takes is filled with the first row, and its result is not read."""
        turns = np.tril(self._clips[:, None] == self._clips, -1).sum(axis=1)
        members = np.zeros((self._stacked_count, turns.max() + 1), np.int64)
        members[self._clips, turns] = np.arange(len(turns))
        return {"members": members, "slots": self._clips * members.shape[1] + turns}

    def _run(self, tokens: Array, scored: Sequence[int], wanted: list[str], count: int = 1) -> list[Array]:
        positions = np.arange(self._length, self._length + tokens.shape[1])
        places = np.arange(-1, positions[-1] + 1)
        is_seen = (places >= 0) & (places <= positions[:, None])
        feeds: dict[str, Array | Resident] = {
            "tokens": tokens,
            "positions": positions,
            "rows": np.array(scored),
            "has_begun": np.array([int(self._has_begun)]),
            "count": np.array([count]),
            "order": self._order,
            **self._grouped(),
            "heads": self._heads,
            "encodings": self._stacked,
            "frame_mask": self._frame_mask,
            "token_mask": np.where(is_seen, 0, MASKED).astype(self._network.dtype),
            **{f"past_{name}": cache for name, cache in self._caches.items()},
        }
        kept = [f"present_{name}" for name in self._caches]
        results, caches = self._network.decoder.run_keeping(feeds, wanted, kept)
        self._caches = dict(zip(self._caches, caches, strict=True))
        self._order, self._length = np.arange(len(tokens)), self._length + tokens.shape[1]
        return results
