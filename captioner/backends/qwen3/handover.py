"""Qwen3-ASR on a GPU, handing over to the CPU if that fails. An encoding's features are on the host."""

from collections.abc import Sequence

from captioner.backends.gpu.handover import Handover
from captioner.backends.qwen3.recognizer import Qwen3Encoding, Qwen3Recognizer
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.roles import LanguageShares
from captioner.core.types import Span


class HandoverRecognizer:
    is_english_only = by_passage = False

    def __init__(self, recognizers: Handover[Qwen3Recognizer]) -> None:
        self.name = recognizers.current.name
        self._recognizers = recognizers

    @property
    def encode_batch(self) -> int:
        return self._recognizers.current.encode_batch

    @property
    def decode_batch(self) -> int:
        return self._recognizers.current.decode_batch

    def covers(self, language: str) -> bool:
        return self._recognizers.current.covers(language)

    def encode(self, clips: Sequence[Clip]) -> list[Qwen3Encoding]:
        return self._recognizers.call(lambda recognizer: recognizer.encode(clips))

    def identify(self, encoding: Qwen3Encoding) -> LanguageShares:
        return self._recognizers.call(lambda recognizer: recognizer.identify(encoding))

    def identify_passages(self, encoding: Qwen3Encoding, passages: Sequence[Span]) -> list[LanguageShares]:
        return self._recognizers.call(lambda recognizer: recognizer.identify_passages(encoding, passages))

    def decode(self, inputs: Sequence[tuple[Utterance, Qwen3Encoding]]) -> list[Recognition]:
        return self._recognizers.call(lambda recognizer: recognizer.decode(inputs))
