"""The `ctc` aligner."""

from collections.abc import Container, Sequence

from captioner.alignment.ctc import align_words
from captioner.backends.wav2vec2.model import Wav2Vec2
from captioner.core.clip import Clip, WordTime
from captioner.core.roles import ClipText
from captioner.core.types import Token


class CtcAligner:
    name = "ctc"

    def __init__(self, model: Wav2Vec2, languages: Container[str] | None) -> None:
        """A model whose languages are not known is trusted to know the user's."""
        self.model, self.align_batch = model, model.batch
        self._languages = languages

    def covers(self, language: str) -> bool:
        return self._languages is None or language in self._languages

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return self.align_all([ClipText(clip, words, language)])[0]

    def align_all(self, texts: Sequence[ClipText]) -> list[list[WordTime | None]]:
        heard = self.model.log_probs([text.clip.samples for text in texts])
        return [
            align_words(log_probs, self.model.alphabet, text.words, text.language)
            for log_probs, text in zip(heard, texts, strict=True)
        ]
