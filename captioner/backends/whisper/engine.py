"""What the recogniser and the aligner need from a Whisper runtime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from captioner.backends.sessions import Array
from captioner.backends.whisper.vocabulary import Head
from captioner.core.clip import Samples

FRAME_MS = 20
"""The step of the encoder's output."""
WINDOW_FRAMES = 1500


@dataclass(frozen=True, slots=True)
class Reading:
    """A text as the decoder read it against a clip."""

    tokens: list[int]
    """Without the prompt or the end token."""
    log_probs: Array
    """Of each token, then of the end token unless the text was cut off. Empty if not asked for."""
    scores: Callable[[Sequence[Head]], Array]
    """Cross-attention before the softmax: [heads, len(tokens) + 1, frames of the clip].

    Row i is the step that predicts token i; the last row predicts the end.
    """

    @property
    def cut_off(self) -> bool:
        return len(self.log_probs) <= len(self.tokens)


class Engine(Protocol):
    def encode(self, samples: Samples) -> Any: ...

    def identify(self, encoding: Any, passages: Sequence[slice]) -> list[dict[str, float]]:
        """The probability of each language, with the decoder hearing only each slice of frames in turn."""

    def generate(
        self, encodings: Sequence[Any], prompts: Sequence[list[int]], limits: Sequence[int]
    ) -> list[Reading]:
        """At most `limits` greedy tokens each, for distinct encodings and equally long prompts."""

    def force(self, encoding: Any, prompt: list[int], tokens: list[int], *, log_probs: bool) -> Reading:
        """Read the given tokens. With the prompt, they must fit in MAX_TOKENS."""
