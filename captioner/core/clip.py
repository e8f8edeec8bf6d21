"""A short stretch of sound for a model, and what models say about it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from captioner.core.types import SAMPLES_PER_MS, Span, Token

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Samples: TypeAlias = "NDArray[np.float32]"
"""Mono, at SAMPLE_RATE."""

MAX_CLIP_MS = 30_000

Edges = Literal["exact", "spikes", "attention", "steps"]


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Clip:
    """Pieces of a recording laid end to end, MAX_CLIP_MS at most."""

    samples: Samples
    pieces: tuple[Span, ...]
    """Where each piece lies in the recording. Their lengths add up to the clip's."""

    @property
    def duration_ms(self) -> int:
        return len(self.samples) // SAMPLES_PER_MS

    def locate(self, start_ms: int, end_ms: int) -> Span:
        """Map times in the clip to the recording, inside the one piece that holds most of them."""
        best, best_overlap, offset = self.pieces[0], None, 0
        for piece in self.pieces:
            first, last = max(start_ms - offset, 0), min(end_ms - offset, piece.duration_ms)
            if best_overlap is None or last - first > best_overlap:
                best, best_overlap = Span(piece.start_ms + first, piece.start_ms + last), last - first
            offset += piece.duration_ms
        return best


@dataclass(frozen=True, slots=True)
class WordTime:
    """A model's raw time for one word, in the clip's own time. It may be out of order or empty."""

    start_ms: int
    end_ms: int
    confidence: float = 1.0
    edges: Edges = "exact"
    """What the times are, which decides how they are corrected.

    exact      Meant as the word's own edges, so moved only beside a pause.
    spikes     A CTC model's first and last letter.
    attention  A decoder's attention.
    steps      A transducer's tokens and durations.
    """


@dataclass(frozen=True, slots=True)
class Utterance:
    """A clip to transcribe."""

    clip: Clip
    language: str
    vocabulary: tuple[str, ...] = ()
    """Names and terms that may be spoken."""
    draft: str = ""
    """The clip's text without the vocabulary, for a model that can take only the likeliest terms."""
    verbatim: bool = False
    """Write every filler and repeat. Asked only after a result that `may_be_tidied`."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A token or a word of a recogniser's text, with the model's probability for it."""

    text: str
    probability: float


@dataclass(frozen=True, slots=True)
class Recognition:
    text: str
    confidence: float = 1.0
    """The geometric mean of the tokens' probabilities."""
    cut_off: bool = False
    """The model was stopped before it ended the text, as it is when it loops."""
    timed: tuple[tuple[Token, WordTime | None], ...] | None = None
    """The words of the text with their times, from a model that has times of its own."""
    decoder_pass: Any = field(default=None, compare=False, repr=False)
    """What the same model's aligner needs to time this text without decoding it again."""
    pieces: tuple[Piece, ...] = field(default=(), compare=False, repr=False)
    """They spell the text. Without them, a word's probability is that in `timed`, or else `confidence`."""
    may_be_tidied: bool = field(default=False, compare=False)
    """The model leaves out fillers and repeats, and would write them for a `verbatim` utterance."""
