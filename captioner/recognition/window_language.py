"""Asks the models about one window: its encoding, its language, and how it reads in two languages."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

from captioner.core.activity import Recording
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.roles import Encoding, Inference, LanguageShares
from captioner.core.types import Span
from captioner.recognition.coverage import total_speech_ms
from captioner.recognition.language_check import Verdict, compare_readings
from captioner.recognition.language_vote import (
    ABSENT_SHARE,
    SURE_VOTE,
)
from captioner.speech.windows import Window, duration_ms, passages, read_clip
from captioner.text.languages import likeliest


@dataclass(frozen=True, slots=True)
class EncodedWindow:
    window: Window
    clip: Clip
    encoding: Encoding


Passages = list[tuple[Window, LanguageShares]]
"""A window's stretches, each with the languages that it sounds like."""


async def decode(inference: Inference, encoded: EncodedWindow, utterance: Utterance) -> Recognition:
    recognizer, batched = inference.roles.recognizer, inference.executor.batched
    return await batched(recognizer.decode, (utterance, encoded.encoding), recognizer.decode_batch)


class WindowIdentifier:
    def __init__(self, inference: Inference, recording: Recording, given: str | None) -> None:
        self._inference, self._executor, self._roles = inference, inference.executor, inference.roles
        self.recognizer = inference.roles.recognizer
        self.language_id = inference.roles.language_id(required=given is None)
        self.by_passage = self.language_id is not None and self.language_id.by_passage
        self.recording, self._given = recording, given

    async def encode(self, window: Window) -> EncodedWindow:
        clip, recognizer = read_clip(self.recording.audio, window), self.recognizer
        return EncodedWindow(
            window, clip, await self._executor.batched(recognizer.encode, clip, recognizer.encode_batch)
        )

    async def identify(self, window: Window) -> tuple[EncodedWindow, Passages]:
        encoded = await self.encode(window)
        if self.language_id is None or not self.by_passage:
            return encoded, [(window, await self.shares(encoded))]
        # Asked about a whole window, Whisper lets a few foreign seconds outweigh the rest.
        parts = passages(window, self.recording.activity)
        spans = [Span(*edges) for edges in pairwise(accumulate(map(duration_ms, parts), initial=0))]
        shares = await self._executor.run(self.language_id.identify_passages, encoded.encoding, spans)
        shares = await self._without_false_english(encoded, spans, shares)
        return encoded, list(zip(parts, shares, strict=True))

    async def _without_false_english(
        self, encoded: EncodedWindow, spans: list[Span], shares: list[LanguageShares]
    ) -> list[LanguageShares]:
        """Turbo keeps the language in a few frames, and names English for a passage that has none of them.

        A small model does not, and takes far less time than hearing each such passage apart.
        """
        named = [likeliest(each) for each in shares]
        if "en" not in named or len(named) == 1 or min(each.get("en", 0) for each in shares) > SURE_VOTE:
            return shares
        whole = await self.shares(encoded)
        if likeliest(whole) == "en":
            return shares
        second = await self._executor.run(self._roles.screen_passages, encoded.clip, spans) or shares
        return [
            whole if language == "en" and other.get("en", 0) <= ABSENT_SHARE else own
            for language, own, other in zip(named, shares, second, strict=True)
        ]

    async def shares(self, encoded: EncodedWindow) -> LanguageShares:
        if self.language_id is None:
            return {str(self._given): 1.0}
        return await self._executor.run(self.language_id.identify, encoded.encoding)

    def speech_ms(self, window: Window) -> int:
        return total_speech_ms(window, self.recording.activity)

    async def screener_shares(self, encoded: EncodedWindow) -> LanguageShares:
        return await self._executor.run(self._roles.identify_clip, encoded.clip)

    async def compare(self, encoded: EncodedWindow, given: str, other: str, lead: float) -> Verdict:
        async def read(language: str) -> Recognition:
            return await decode(self._inference, encoded, Utterance(encoded.clip, language))

        return compare_readings(given, await read(given), other, await read(other), lead)
