"""Whisper as a Recognizer."""

import math
from collections.abc import Mapping, Sequence

from rapidfuzz import fuzz, utils

from captioner.backends.whisper.engine import Reading
from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.backends.whisper.punctuation import EXAMPLES, is_bare
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.protocols import ModelRequest
from captioner.core.types import Span

_SAME_WORDS = 85  # Percent of characters in common. An example can also make the model skip speech.


class WhisperRecognizer:
    def __init__(self, model: WhisperModel) -> None:
        self.model = model
        self.name = model.name

    def covers(self, language: str) -> bool:
        return self.model.vocabulary.language_token(language) is not None

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        return self.model.identify(clips)

    def identify_passages(self, clip: Clip, passages: Sequence[Span]) -> list[Mapping[str, float]]:
        return self.model.identify_passages(clip, passages)

    def recognize(self, utterances: Sequence[Utterance]) -> list[Recognition]:
        return [
            Recognition(
                text=self._text(reading),
                confidence=math.exp(reading.log_probs.mean()),
                cut_off=reading.cut_off,
            )
            for reading in self._read(utterances)
        ]

    def _read(self, utterances: Sequence[Utterance]) -> list[Reading]:
        readings = self.model.transcribe(utterances)
        bare = [
            index for index, item in enumerate(utterances) if self._is_bare(readings[index], item.language)
        ]
        if bare:
            again = self.model.transcribe([utterances[index] for index in bare], punctuated=True)
            for index, reading in zip(bare, again, strict=True):
                if _same_words(self._text(reading), self._text(readings[index])):
                    readings[index] = reading
        for utterance, reading in zip(utterances, readings, strict=True):
            self.model.keep(utterance.clip, reading)
        return readings

    def _is_bare(self, reading: Reading, language: str) -> bool:
        return language in EXAMPLES and is_bare(self._text(reading))

    def _text(self, reading: Reading) -> str:
        # A character whose bytes the model left unfinished decodes as U+FFFD.
        return self.model.vocabulary.decode(reading.tokens).replace("\ufffd", "").strip()


def _same_words(first: str, second: str) -> bool:
    return fuzz.ratio(first, second, processor=utils.default_process) >= _SAME_WORDS


def load(request: ModelRequest) -> WhisperRecognizer:
    return WhisperRecognizer(open_whisper(request))
