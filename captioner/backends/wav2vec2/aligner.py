"""The `ctc` aligner."""

from collections.abc import Container, Sequence

from captioner.alignment.ctc import align_words
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.clip import Clip, WordTime
from captioner.core.types import Token


class CtcAligner:
    name = "ctc"

    def __init__(self, model: Wav2Vec2, languages: Container[str] | None) -> None:
        """A model whose languages are not known is trusted to know the user's."""
        self.model = model
        self._languages = languages

    def covers(self, language: str) -> bool:
        return self._languages is None or language in self._languages

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return align_words(self.model.log_probs(clip.samples), self.model.alphabet, words, language)
