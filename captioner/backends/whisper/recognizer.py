"""Whisper as a Recognizer."""

import math
from collections.abc import Mapping, Sequence

from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.protocols import ModelRequest


class WhisperRecognizer:
    def __init__(self, model: WhisperModel) -> None:
        self._model = model
        self.name = model.name

    def covers(self, language: str) -> bool:
        return self._model.vocabulary.language_token(language) is not None

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        return self._model.identify(clips)

    def recognize(self, utterances: Sequence[Utterance]) -> list[Recognition]:
        return [
            Recognition(
                # A character whose bytes the model left unfinished decodes as U+FFFD.
                text=self._model.vocabulary.decode(reading.tokens).replace("\ufffd", "").strip(),
                confidence=math.exp(reading.log_probs.mean()),
                no_speech=reading.no_speech,
                cut_off=reading.cut_off,
            )
            for reading in self._model.transcribe(utterances)
        ]


def load(request: ModelRequest) -> WhisperRecognizer:
    return WhisperRecognizer(open_whisper(request))
