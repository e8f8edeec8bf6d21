"""What the search needs from a decoder, on any device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from captioner.backends.sessions import Array
from captioner.backends.whisper.vocabulary import Settings, Vocabulary


@dataclass(frozen=True, slots=True)
class Banned:
    """The tokens that are never proposed."""

    first: Array
    """As a text's first token."""
    later: Array
    beyond: int
    """Every token from this one on, which are the control tokens."""

    @classmethod
    def of(cls, settings: Settings, vocabulary: Vocabulary) -> Self:
        suppressed = settings.suppressed
        return cls(np.array([*suppressed, vocabulary.space]), np.array(suppressed), vocabulary.end + 1)


@dataclass(frozen=True, slots=True)
class Candidates:
    """For each row, the likeliest next tokens of those that may be written, best first."""

    tokens: Array
    """[rows, count]"""
    log_probs: Array
    """[rows, count]"""
    queries: Array
    """The step's cross-attention queries: [rows, heads, 64]."""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """One clip's steps. The last wrote the end token, or else the first token over the limit."""

    tokens: Sequence[int]
    log_probs: Sequence[float]
    queries: Sequence[Array]


class DecoderState(Protocol):
    """The KV caches of some rows that advance together. It starts with a row for each clip."""

    def propose(self, tokens: Array, count: int = 1) -> Candidates:
        """Feed [rows, new] tokens: first the prompts, and then what was chosen."""

    def feed(self, tokens: Array, scored: Sequence[int]) -> tuple[Array, Array]:
        """Feed tokens. Gives the raw logits after the `scored` ones, and queries [rows, heads, new, 64]."""

    def select(self, rows: Sequence[int]) -> None:
        """Go on with these rows, in this order. A row may come more than once, as in a beam search."""


def likeliest(log_probs: Array, queries: Array, count: int) -> Candidates:
    """From the log-probability of every token."""
    # A few passes of argmax take a tenth of the time of argpartition.
    rows, rest = np.arange(len(log_probs)), log_probs.copy()
    tokens = np.empty((len(rows), count), np.int64)
    for rank in range(count):
        tokens[:, rank] = rest.argmax(axis=1)
        rest[rows, tokens[:, rank]] = -np.inf
    return Candidates(tokens, np.take_along_axis(log_probs, tokens, axis=1), queries)
