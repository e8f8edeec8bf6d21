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

Pass = tuple[Samples, Sequence[str]]
"""Sound, and the units that are said in it."""


class Network(Protocol):
    batch: int

    def __call__(self, inputs: Sequence[tuple[Array, list[int]]]) -> list[Array]:
        """For each log-mel and prompt, logits [1, rows, classes]: a row for each token, or for each slot."""


class OnnxNetwork:
    batch = 1

    def __init__(self, folder: Path, request: ModelRequest) -> None:
        self._encoder = interface.open_graph(folder, interface.ENCODER, request)
        self._decoder = interface.open_graph(folder, interface.CLASSIFIER, request)

    def __call__(self, inputs: Sequence[tuple[Array, list[int]]]) -> list[Array]:
        feeds = (interface.prompt_feeds(text, interface.encode(self._encoder, mel)) for mel, text in inputs)
        return [self._decoder.run(each, ["logits"])[0] for each in feeds]


class Classifier:
    def __init__(self, vocabulary: Vocabulary, network: Network) -> None:
        self._vocabulary = vocabulary
        self._network, self.batch = network, network.batch

    def logits(self, passes: Sequence[Pass]) -> list[Array]:
        """[2 x units, CLASSES] for each: the first unit's start, its end, the second's start, and so on."""
        inputs = []
        for samples, units in passes:
            mel = log_mel(samples)
            inputs.append((mel, self._vocabulary.alignment_prompt(audio_tokens(mel.shape[2]), units)))
        found = self._network(inputs)
        return [_slots(logits, prompt) for logits, (_, prompt) in zip(found, inputs, strict=True)]


def _slots(logits: Array, prompt: list[int]) -> Array:
    if logits.shape == (1, len(prompt), CLASSES):
        # A slot's class is read at the slot itself, not one token before as a next token's would be.
        logits = logits[:, np.equal(prompt, TIMESTAMP)]
    if logits.shape != (1, prompt.count(TIMESTAMP), CLASSES):
        raise ModelError(
            f"The Qwen3 aligner gave logits of shape {list(logits.shape)}, "
            f"but they must be [1, {len(prompt)}, {CLASSES}]."
        )
    slots: Array = logits[0]
    return slots
