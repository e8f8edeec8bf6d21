"""Parakeet as a recogniser."""

from collections.abc import Sequence
from functools import cache, partial

from captioner.backends.parakeet import words
from captioner.backends.parakeet.engine import Engine
from captioner.backends.parakeet.hints import Hints
from captioner.backends.parakeet.language_id import ParakeetEncoding, ParakeetLanguageId
from captioner.core.clip import Clip, Recognition, Utterance


class ParakeetRecognizer:
    is_english_only = False
    decode_batch = 1

    def __init__(self, name: str, engine: Engine, language_id: ParakeetLanguageId) -> None:
        self.name = name
        self._engine = engine
        self._language_id = language_id

    @property
    def encode_batch(self) -> int:
        return self._engine.encode_batch

    def covers(self, language: str) -> bool:
        return language in self._engine.settings.languages

    def encode(self, clips: Sequence[Clip]) -> list[ParakeetEncoding]:
        encoded = zip(clips, self._engine.encode([clip.samples for clip in clips]), strict=True)
        decode = self._engine.decode
        return [ParakeetEncoding(clip, frames, cache(partial(decode, frames))) for clip, frames in encoded]

    def decode(self, inputs: Sequence[tuple[Utterance, ParakeetEncoding]]) -> list[Recognition]:
        return [self._decode(*pair) for pair in inputs]

    def _decode(self, utterance: Utterance, encoding: ParakeetEncoding) -> Recognition:
        pieces, emissions = self._engine.settings.pieces, encoding.emissions
        if utterance.vocabulary:
            emissions = self._engine.decode(encoding.frames, Hints(utterance.vocabulary, pieces))
        kept = self._language_id.without_unknown_languages(encoding, emissions, utterance.language)
        return words.recognition(kept, pieces, utterance.language)
