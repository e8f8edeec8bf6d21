"""Qwen3-ASR's network: a prefill, and then one token at a time from the cache."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from captioner.backends.gpu.handover import Batches
from captioner.backends.qwen3 import interface
from captioner.backends.qwen3.features import log_mel
from captioner.backends.qwen3.vocabulary import ASR_TEXT, END_OF_TEXT, TIMESTAMP, TURN_END, Vocabulary
from captioner.backends.sessions import Array, Resident, Session
from captioner.backends.softmax import log_softmax
from captioner.core.clip import Samples
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest
from captioner.text.loops import is_repetitive

_LOOP_TOKENS = 120  # Decoding stops once the last so many are repetitive.


@dataclass(frozen=True, eq=False)
class State:
    """The decoder's KV cache, with a row for each clip. Steps make new states and leave this one as it is."""

    best: list[tuple[int, float]]
    """Each row's likeliest next token, and its log-probability."""
    caches: Mapping[str, Resident]
    is_seen: Array
    """[rows, places]: false where a row of the cache is padded."""
    log_probs: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """Of every next token. A step on a GPU leaves them there."""

    @classmethod
    def of(cls, log_probs: Array, caches: Mapping[str, Resident], is_seen: Array) -> Self:
        return cls([(int(row.argmax()), float(row.max())) for row in log_probs], caches, is_seen, log_probs)


class Network(Protocol):
    vocabulary: Vocabulary
    batch: int
    """How many clips are worth gathering."""
    decodes: Batches
    """How many a state may hold."""

    def encode(self, clips: Sequence[Samples]) -> list[Array]:
        """Features [1, audio tokens, width] for each."""

    def prefill(self, inputs: Sequence[tuple[Array, str]]) -> State:
        """From each clip's features and context, the state in which the next token names the language."""

    def step(self, state: State, rows: Sequence[int], tokens: Sequence[int]) -> State:
        """Those rows go on, each with its token."""


@dataclass(slots=True)
class Text:
    """Greedy tokens after the forced ones, up to the end of the turn, a loop or the limit."""

    forced: list[int]
    limit: int
    tokens: list[int] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    """Of each token, then of the end of the turn unless the text was cut off."""

    @property
    def cut_off(self) -> bool:
        return len(self.log_probs) == len(self.tokens)

    def advance(self, token: int, log_prob: float) -> int | None:
        """From the likeliest token, the one to feed next. None when the text has ended."""
        if self.forced:
            return self.forced.pop(0)
        self.log_probs.append(log_prob)
        if token in (TURN_END, END_OF_TEXT):
            return None
        self.tokens.append(token)
        loops = len(self.tokens) >= _LOOP_TOKENS and is_repetitive(self.tokens[-_LOOP_TOKENS:])
        return None if loops or len(self.tokens) >= self.limit else token


def generate(network: Network, state: State, texts: Mapping[int, Text]) -> None:
    """Writes each text, from that row of the state. A row leaves the batch when its text ends."""
    while True:
        fed = {row: text.advance(*state.best[row]) for row, text in texts.items()}
        going = {row: token for row, token in fed.items() if token is not None}
        if not going:
            return
        state = network.step(state, list(going), list(going.values()))
        texts = dict(enumerate(texts[row] for row in going))


class Generator:
    """A Network on graphs with the exports' interface, which take one clip."""

    batch = 1
    decodes = Batches(1)

    def __init__(self, folder: Path, request: ModelRequest) -> None:
        self.vocabulary = Vocabulary(folder)
        self._encoder = interface.open_graph(folder, interface.ENCODER, request)
        self._prefill = interface.open_graph(folder, interface.PREFILL, request)
        self._step = interface.open_graph(folder, interface.STEP, request)
        # Graphs need not state their shapes. A run shows them.
        (features,) = self.encode([np.zeros(0, np.float32)])
        state = self.prefill([(features, "")])
        if (kinds := state.log_probs.shape[1]) <= ASR_TEXT:
            raise ModelError(f"{folder} is not Qwen3-ASR: it predicts {kinds} kinds of token.")
        self._embeddings = map_embeddings(folder, features.shape[2], kinds)
        self.step(state, [0], [ASR_TEXT])

    def encode(self, clips: Sequence[Samples]) -> list[Array]:
        return [interface.encode(self._encoder, log_mel(samples)) for samples in clips]

    def prefill(self, inputs: Sequence[tuple[Array, str]]) -> State:
        ((features, context),) = inputs
        prompt = self.vocabulary.transcription_prompt(features.shape[1], context)
        return _state(self._prefill, interface.prompt_feeds(prompt, features), len(prompt))

    def step(self, state: State, rows: Sequence[int], tokens: Sequence[int]) -> State:
        (token,), length = tokens, state.is_seen.shape[1]
        feeds: dict[str, Array | Resident] = {
            "input_embeds": np.array(self._embeddings[token], np.float32)[None, None],
            "position_ids": np.array([[length]], np.int64),
            **state.caches,
        }
        return _state(self._step, feeds, length + 1)


def _state(graph: Session, feeds: Mapping[str, Array | Resident], length: int) -> State:
    (logits,), (keys, values) = graph.run_keeping(feeds, ["logits"], ["present_keys", "present_values"])
    caches = {"past_keys": keys, "past_values": values}
    return State.of(checked_log_probs(logits[:, -1], ModelError), caches, np.ones((1, length), bool))


def checked_log_probs(logits: Array, failure: type[ModelError]) -> Array:
    """A copy, which lets go of an export's logits for the whole prompt."""
    if not np.isfinite(logits.max(axis=1)).all():
        raise failure("Qwen3-ASR gave logits that are not numbers. Try --device cpu.")
    return log_softmax(logits)


def map_embeddings(folder: Path, width: int, rows: int | None = None) -> Array:
    """Without a number of rows, the file's size gives it."""
    path = folder / interface.EMBEDDINGS
    try:
        dtype = np.dtype(
            json.loads((folder / "config.json").read_bytes()).get("embed_tokens_dtype", "float32")
        )
        size = path.stat().st_size
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise ModelError(f"{folder} needs a readable config.json and {path.name}: {error}") from error
    rows = rows or max(size // (width * dtype.itemsize), TIMESTAMP + 1)
    if dtype.kind != "f" or size != rows * width * dtype.itemsize:
        raise ModelError(f"{path} has {size} bytes, which is not {rows} rows of {width} floats ({dtype}).")
    return np.memmap(path, dtype, "r", shape=(rows, width))
