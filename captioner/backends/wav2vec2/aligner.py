"""The `ctc` aligner."""

from collections.abc import Sequence

from captioner.alignment.ctc import align_words
from captioner.backends.sessions import Array
from captioner.backends.wav2vec2.model import ENGLISH, Wav2Vec2, load_model
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import ModelRequest
from captioner.core.types import Token


class CtcAligner:
    name = "ctc"

    def __init__(self, model: Wav2Vec2, english_only: bool) -> None:
        self.model = model
        self._english_only = english_only

    def covers(self, language: str) -> bool:
        return language == "en" or not self._english_only

    def log_probs(self, clip: Clip) -> Array:
        """[frames, labels], computed once for each clip."""
        if self not in clip.memo:
            clip.memo[self] = self.model.log_probs(clip.samples)
        log_probs: Array = clip.memo[self]
        return log_probs

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return align_words(self.log_probs(clip), self.model.alphabet, words, language)


def load(request: ModelRequest) -> CtcAligner:
    """A model that the user names is trusted to know the user's language."""
    return CtcAligner(load_model(request), english_only=request.model in (None, ENGLISH.location))
