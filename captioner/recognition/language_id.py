"""Finds the main language of a recording, and encodes each window in parts of one language each."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from captioner.core.activity import Recording
from captioner.core.clip import Clip
from captioner.core.errors import OptionError
from captioner.core.roles import EncoderDecoder, Encoding, Inference, LanguageShares
from captioner.core.types import Span
from captioner.recognition.coverage import speech_ms
from captioner.recognition.language_vote import count_votes, foreign_language, label_passages, voting_windows
from captioner.speech.windows import Window, duration_ms, joined, passages, read_clip
from captioner.text.languages import language_name
from captioner.text.related_languages import related

_CLEAR_VOTE = 0.7


@dataclass(frozen=True, slots=True)
class EncodedWindow:
    window: Window
    clip: Clip
    encoding: Encoding


_Passages = list[tuple[Window, LanguageShares]]


class LanguageDetector:
    """The windows that vote keep their encodings for decoding, so the vote costs next to nothing."""

    def __init__(
        self, inference: Inference, recording: Recording, windows: Sequence[Window], given: str | None
    ) -> None:
        self._executor, self._recognizer = inference.executor, inference.roles.recognizer
        self._language_id = inference.roles.language_id(required=given is None)
        self._recording, self._given = recording, given
        self._voters = [windows[index] for index in voting_windows(len(windows))]
        self._kept: dict[Window, tuple[EncodedWindow, _Passages]] = {}
        self._vote: asyncio.Future[str] | None = None

    async def main_language(self) -> str:
        return self._given or await self._detected()

    async def parts(self, window: Window) -> list[tuple[EncodedWindow, str]]:
        """The window, or its stretches in different languages, each with its language."""
        vote = self._detected()
        if window in self._voters:
            await vote
        whole, found = self._kept.pop(window) if window in self._kept else await self._identify(window)
        detected, main = await vote, await self.main_language()
        labels = label_passages([shares for _, shares in found], main)
        # A language that is given against the whole file's vote is simply obeyed.
        if not related(detected, main) or set(labels) == {main}:
            return [(whole, main)]
        parts: list[tuple[Window, EncodedWindow | None, str]] = []
        for label, group in groupby(zip(labels, found, strict=True), key=lambda pair: pair[0]):
            part = joined(passage for _, (passage, _) in group)
            encoded = None if label == main else whole if part == window else await self._encode(part)
            parts.append((part, encoded, await self._confirm(encoded, main) if encoded else main))
        if all(language == main for *_, language in parts):
            return [(whole, main)]
        return [(encoded or await self._encode(part), language) for part, encoded, language in parts]

    async def _encode(self, window: Window) -> EncodedWindow:
        clip, recognizer = read_clip(self._recording.audio, window), self._recognizer
        return EncodedWindow(
            window, clip, await self._executor.batched(recognizer.encode, clip, recognizer.encode_batch)
        )

    async def _identify(self, window: Window) -> tuple[EncodedWindow, _Passages]:
        encoded = await self._encode(window)
        if self._language_id is None or not self._language_id.by_passage:
            return encoded, [(window, await self._shares(encoded))]
        # Asked about a whole window, Whisper lets a few foreign seconds outweigh the rest.
        parts = passages(window, self._recording.activity)
        spans = [Span(*edges) for edges in pairwise(accumulate(map(duration_ms, parts), initial=0))]
        shares = await self._executor.run(self._language_id.identify_passages, encoded.encoding, spans)
        return encoded, list(zip(parts, shares, strict=True))

    async def _shares(self, encoded: EncodedWindow) -> LanguageShares:
        if self._language_id is None:
            return {str(self._given): 1.0}
        return await self._executor.run(self._language_id.identify, encoded.encoding)

    async def _confirm(self, part: EncodedWindow, main: str) -> str:
        shares = await self._shares(part)
        return foreign_language(shares, main, part.clip.duration_ms, self._speech_ms(part.window)) or main

    def _speech_ms(self, window: Window) -> int:
        return sum(speech_ms(piece, self._recording.activity) for piece in window)

    def _detected(self) -> asyncio.Future[str]:
        self._vote = self._vote or asyncio.ensure_future(self._hold_vote())
        return self._vote

    async def _hold_vote(self) -> str:
        results = await asyncio.gather(*map(self._identify, self._voters))
        self._kept = dict(zip(self._voters, results, strict=True))
        votes = [(shares, duration_ms(w), self._speech_ms(w)) for _, found in results for w, shares in found]
        # Singing and noise count for less than clear speech.
        detected, share = count_votes([(shares, length / 4 + speech) for shares, length, speech in votes])
        spoken = sum(speech for *_, speech in votes) > sum(length for _, length, _ in votes) / 3
        clear = share >= _CLEAR_VOTE and not related(detected, self._given or "en")
        if clear or (spoken and self._given is None):
            require_language(self._recognizer, detected, "The speech is in")
        # Music draws a vote for some rare language, which must not end the job.
        return detected if self._given or self._recognizer.covers(detected) else "en"


def spoken_language(inference: Inference, recording: Recording, windows: Sequence[Window]) -> str:
    """From a third of the usual voters, for a job that has no further use for their encodings."""
    chosen = [windows[index] for index in voting_windows(len(windows))[::3]]
    return inference.executor.wait(LanguageDetector(inference, recording, chosen, None).main_language)


def require_language(recognizer: EncoderDecoder, language: str, opening: str) -> None:
    if not recognizer.covers(language):
        raise OptionError(
            f"{opening} {language_name(language)}, which {recognizer.name} does not know. "
            "Choose another --model, such as turbo, or correct the --language."
        )
