"""Runs Qwen3's graphs for a GPU, in batches. The caches stay on the device.

Prompts are padded at their ends, where causal attention cannot see it. Later steps mask those places.
"""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import GATHERED, Batches
from captioner.backends.gpu.padding import MASKED, padded, real_frames
from captioner.backends.qwen3.features import BANDS, WINDOW_FRAMES, audio_tokens, log_mel
from captioner.backends.qwen3.generator import State, checked_log_probs, map_embeddings
from captioner.backends.qwen3.vocabulary import AUDIO_PAD, TIMESTAMP, Vocabulary
from captioner.backends.sessions import Array, Resident, Session
from captioner.core.clip import Samples
from captioner.core.errors import DeviceError
from captioner.core.protocols import ModelRequest

DECODER = "decoder.onnx"

# What the largest step of the published models holds at once, in numbers.
_WINDOW_NUMBERS = 3 * 480 * (BANDS // 2) * (WINDOW_FRAMES // 2)  # The first convolution's output.
_TOKENS = 800  # Of a long prompt, or a prompt and its text.
_PROMPT_NUMBERS = 4 * 16 * _TOKENS**2  # A layer's scores.
_WINDOWS_A_CLIP = 4


class _Graphs:
    def __init__(self, folder: Path, gpu: Gpu, request: ModelRequest) -> None:
        self._encoder, self._decoder = (
            Session(folder / name, gpu.request(request), optimize=False) for name in ("encoder.onnx", DECODER)
        )
        self._dtype = np.dtype(gpu.precision)
        self._embeddings = map_embeddings(folder, cast(int, self._decoder.inputs["input_embeds"][1][-1]))
        self._windows = Batches.fitting(gpu, _WINDOW_NUMBERS, _WINDOWS_A_CLIP)

    def _features(self, mels: Sequence[Array]) -> list[Array]:
        """[1, audio tokens, width] for each. Attention stays in a window, so each window is a row."""
        windows = [np.split(mel[0].T, range(WINDOW_FRAMES, mel.shape[2], WINDOW_FRAMES)) for mel in mels]
        found = iter(self._windows.map(self._encode, [each for own in windows for each in own], len))
        return [np.concatenate(list(islice(found, len(own))))[None] for own in windows]

    def _encode(self, windows: Sequence[Array]) -> list[Array]:
        lengths = [audio_tokens(len(window)) for window in windows]
        (features,) = self._encoder.run({"mel": padded(windows).swapaxes(1, 2), **real_frames(lengths)})
        return [row[:length] for row, length in zip(features, lengths, strict=True)]

    def _prompt_feeds(self, inputs: Sequence[tuple[Array, list[int]]], hidden: int = 0) -> dict[str, Array]:
        """From each clip's features and prompt. `hidden` places of the caches come first."""
        rows = []
        for features, prompt in inputs:
            rows.append(row := np.asarray(self._embeddings[prompt], np.float32))
            row[np.equal(prompt, AUDIO_PAD)] = features[0]
        positions, places = np.arange(max(map(len, rows))), np.arange(-hidden, max(map(len, rows)))
        return {
            "input_embeds": padded(rows),
            "position_ids": np.tile(positions, (len(rows), 1)),
            "token_mask": self._mask((places >= 0) & (places <= positions[:, None]))[None, None],
        }

    def _mask(self, is_seen: Array) -> Array:
        return np.where(is_seen, self._dtype.type(0), self._dtype.type(MASKED))


class GpuNetwork(_Graphs):
    """The aligner's."""

    batch: int = GATHERED

    def __init__(self, folder: Path, gpu: Gpu, request: ModelRequest) -> None:
        super().__init__(folder, gpu, request)
        self._prompts = Batches.fitting(gpu, _PROMPT_NUMBERS)

    def __call__(self, inputs: Sequence[tuple[Array, list[int]]]) -> list[Array]:
        mels, prompts = zip(*inputs, strict=True)
        encoded = list(zip(self._features(mels), prompts, strict=True))
        return self._prompts.map(self._classify, encoded, lambda item: len(item[1]))

    def _classify(self, inputs: Sequence[tuple[Array, list[int]]]) -> list[Array]:
        is_slot = padded([np.equal(prompt, TIMESTAMP) for _, prompt in inputs])
        (logits,) = self._decoder.run(self._prompt_feeds(inputs) | {"rows": np.flatnonzero(is_slot)})
        return np.split(logits[None], is_slot.sum(axis=1).cumsum()[:-1], axis=1)


class GpuGenerator(_Graphs):
    """The recogniser's."""

    batch: int = GATHERED

    def __init__(self, folder: Path, gpu: Gpu, request: ModelRequest) -> None:
        super().__init__(folder, gpu, request)
        self.vocabulary = Vocabulary(folder)
        # The caches start with one place that is always masked, since not every kernel takes an empty tensor.
        self._empty = {
            name: np.zeros([size if isinstance(size, int) else 1 for size in shape], self._dtype)
            for name, (_, shape) in self._decoder.inputs.items()
            if name.startswith("past_")
        }
        caches = 2 * _TOKENS * sum(cache.size for cache in self._empty.values())  # Before a step and after.
        self.decodes = Batches.fitting(gpu, _PROMPT_NUMBERS + caches)

    def encode(self, clips: Sequence[Samples]) -> list[Array]:
        return self._features(list(map(log_mel, clips)))

    def prefill(self, inputs: Sequence[tuple[Array, str]]) -> State:
        prompts = [
            (features, self.vocabulary.transcription_prompt(features.shape[1], context))
            for features, context in inputs
        ]
        lengths = np.array([len(prompt) for _, prompt in prompts])
        feeds = self._prompt_feeds(prompts, hidden=1) | {
            "order": np.zeros(len(prompts), np.int64),
            "rows": np.arange(len(prompts)) * lengths.max() + lengths - 1,
        }
        (logits,), caches = self._run(feeds | self._empty, ["logits"])
        places = np.arange(-1, lengths.max())
        is_seen = (places >= 0) & (places < lengths[:, None])
        return State.of(checked_log_probs(logits, DeviceError), caches, is_seen)

    def step(self, state: State, rows: Sequence[int], tokens: Sequence[int]) -> State:
        before = state.is_seen[list(rows)]
        is_seen = np.pad(before, ((0, 0), (0, 1)), constant_values=True)
        feeds: dict[str, Array | Resident] = {
            "input_embeds": np.asarray(self._embeddings[list(tokens)], np.float32)[:, None],
            "position_ids": before.sum(axis=1, keepdims=True),
            "token_mask": self._mask(is_seen)[:, None, None],
            "order": np.array(rows),
            "rows": np.arange(len(rows)),
            **state.caches,
        }
        (shares, places), caches = self._run(feeds, ["best_shares", "best_places"])
        if not (shares.max(axis=1) > 0).all():  # A maximum may pass over what is not a number.
            raise DeviceError("Qwen3-ASR gave results that are not numbers.")
        width = cast(int, self._decoder.outputs["logits"][1][-1]) // shares.shape[1]
        best = [
            (int(section * width + places[row, section, 0]), float(np.log(shares[row, section, 0])))
            for row, section in enumerate(shares[..., 0].argmax(axis=1))
        ]
        return State(best, caches, is_seen)

    def _run(
        self, feeds: Mapping[str, Array | Resident], wanted: list[str]
    ) -> tuple[list[Array], dict[str, Resident]]:
        kept = [name.replace("past_", "present_") for name in self._empty]
        results, caches = self._decoder.run_keeping(feeds, wanted, kept)
        return results, dict(zip(self._empty, caches, strict=True))
