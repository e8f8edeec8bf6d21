"""Whisper on our own graphs: language ID, decoding and teacher-forcing, alike on every device."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Protocol

import numpy as np

from captioner.backends.gpu.handover import Batches
from captioner.backends.sessions import Array
from captioner.backends.softmax import log_softmax
from captioner.backends.whisper.decoding import DecoderState, Hypothesis
from captioner.backends.whisper.engine import DecoderPass
from captioner.backends.whisper.search import WIDTH, search
from captioner.backends.whisper.vocabulary import Head, Vocabulary
from captioner.core.clip import Samples

_FORCED_TOKENS = 64  # At a time, so that the attention scores stay in the processor's cache.


class Network(Protocol):
    """The graphs on one device."""

    encode_batch: int
    decode_batch: int
    decodes: Batches

    def encode(self, clips: Sequence[Samples]) -> list[Any]: ...

    def decoding(self, encodings: Sequence[Any]) -> AbstractContextManager[DecoderState]:
        """A state with a row for each of some distinct encodings."""

    def attending(self, encoding: Any, passages: Sequence[slice]) -> DecoderState:
        """A state with a row for each slice of the frames, which hears none of the clip's others."""

    def scores(self, encoding: Any, queries: Array, heads: Sequence[Head]) -> Array:
        """DecoderPass.scores, from the steps' queries [heads, steps, 64]."""


class OnnxEngine:
    shows_attention = True

    def __init__(self, network: Network, vocabulary: Vocabulary, beam_width: int = WIDTH) -> None:
        self.encode_batch, self.decode_batch = network.encode_batch, network.decode_batch
        self._network = network
        self._vocabulary, self._beam_width = vocabulary, beam_width

    def encode(self, clips: Sequence[Samples]) -> list[Any]:
        return self._network.encode(clips)

    def identify(self, encoding: Any, passages: Sequence[slice]) -> list[dict[str, float]]:
        state = self._network.attending(encoding, passages)
        logits, _ = state.feed(np.full((len(passages), 1), self._vocabulary.start), [0])
        languages = self._vocabulary.languages
        shares = np.exp(log_softmax(logits[:, 0, list(languages.values())]))
        return [dict(zip(languages, row.tolist(), strict=True)) for row in shares]

    def generate(
        self, encodings: Sequence[Any], prompts: Sequence[list[int]], limits: Sequence[int]
    ) -> list[DecoderPass]:
        def decode(batch: Sequence[tuple[Any, list[int], int]]) -> list[Hypothesis]:
            own_encodings, own_prompts, own_limits = zip(*batch, strict=True)
            with self._network.decoding(own_encodings) as state:
                return search(state, own_prompts, own_limits, self._vocabulary, self._beam_width)

        found = self._network.decodes.map(decode, list(zip(encodings, prompts, limits, strict=True)))
        return list(map(self._as_pass, encodings, found))

    def force(self, encoding: Any, prompt: list[int], tokens: list[int], *, log_probs: bool) -> DecoderPass:
        fed = np.array([prompt + tokens])
        wanted = np.array([0] * (len(prompt) - 1) + tokens + [self._vocabulary.end])
        chosen, asked = [], []
        with self._network.decoding([encoding]) as state:
            for first in range(0, len(wanted), _FORCED_TOKENS):
                part = slice(first, first + _FORCED_TOKENS)
                rows = range(len(wanted[part]) if log_probs else 0)
                # ONNX Runtime 1.23 gives the wrong shape when it reduces no rows, so one is always scored.
                logits, queries = state.feed(fed[:, part], rows or [0])
                asked.append(queries[0])
                chosen.append(log_softmax(logits[0, :, : self._vocabulary.end + 1])[rows, wanted[part][rows]])
        text = slice(len(prompt) - 1, None)
        scores = partial(self._network.scores, encoding, np.concatenate(asked, axis=1)[:, text])
        return DecoderPass(tokens, np.concatenate(chosen)[text], scores)

    def _as_pass(self, encoding: Any, found: Hypothesis) -> DecoderPass:
        scores = partial(self._network.scores, encoding, np.stack(found.queries, axis=1))
        kept = found.log_probs if found.tokens[-1] == self._vocabulary.end else found.log_probs[:-1]
        return DecoderPass(list(found.tokens[:-1]), np.array(kept), scores)
