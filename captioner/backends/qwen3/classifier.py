"""One pass of the aligner's network: sound and units in, a distribution over time for each slot out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from captioner.backends.qwen3 import interface
from captioner.backends.qwen3.features import audio_tokens, log_mel
from captioner.backends.qwen3.repair import CLASSES
from captioner.backends.qwen3.vocabulary import TIMESTAMP, Vocabulary
from captioner.backends.sessions import Array
from captioner.core.clip import Samples
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest


class Network(Protocol):
    def __call__(self, mel: Array, prompt: list[int]) -> Array:
        """Logits [1, rows, classes], with a row for each token or only for each slot."""


class OnnxNetwork:
    def __init__(self, folder: Path, request: ModelRequest) -> None:
        self._encoder = interface.open_graph(folder, interface.ENCODER, request)
        self._decoder = interface.open_graph(folder, interface.CLASSIFIER, request)

    def __call__(self, mel: Array, prompt: list[int]) -> Array:
        feeds = interface.prompt_feeds(prompt, interface.encode(self._encoder, mel))
        return self._decoder.run(feeds, ["logits"])[0]


class Classifier:
    def __init__(self, vocabulary: Vocabulary, network: Network) -> None:
        self._vocabulary = vocabulary
        self._network = network

    def logits(self, samples: Samples, units: Sequence[str]) -> Array:
        """[2 x units, CLASSES]: the first unit's start, its end, the second's start, and so on."""
        mel = log_mel(samples)
        prompt = self._vocabulary.alignment_prompt(audio_tokens(mel.shape[2]), units)
        logits = self._network(mel, prompt)
        if logits.shape == (1, len(prompt), CLASSES):
            # A slot's class is read at the slot itself, not one token before as a next token's would be.
            logits = logits[:, np.equal(prompt, TIMESTAMP)]
        if logits.shape != (1, 2 * len(units), CLASSES):
            raise ModelError(
                f"The Qwen3 aligner gave logits of shape {list(logits.shape)}, "
                f"but they must be [1, {len(prompt)}, {CLASSES}]."
            )
        slots: Array = logits[0]
        return slots
