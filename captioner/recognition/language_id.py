"""Encodes each window in parts of one language each, once the main language is known."""

import asyncio
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from captioner.core.activity import Recording
from captioner.core.roles import Inference
from captioner.recognition.language_check import Verdict
from captioner.recognition.language_vote import (
    SHORTEST_SURE_MS,
    foreign_language,
    label_passages,
    lead_needed,
    voting_windows,
)
from captioner.recognition.main_language import MainLanguage, MainLanguageVote
from captioner.recognition.window_language import EncodedWindow, Passages, WindowIdentifier
from captioner.speech.windows import Window, duration_ms, joined


@dataclass(frozen=True, slots=True)
class Part:
    """A window, or a stretch of it, and the language that it sounds like."""

    encoded: EncodedWindow
    language: str
    lead: float = 0.0
    """How much better it must read in that language than in the main one."""


class LanguageDetector:
    def __init__(
        self,
        inference: Inference,
        recording: Recording,
        windows: Sequence[Window],
        given: str | None,
        early: "EarlyLanguageDetector | None" = None,
    ) -> None:
        self._identifier = WindowIdentifier(inference, recording, given)
        self._given, self._early = given, early
        self._vote = MainLanguageVote(self._identifier, windows, given)
        self._result: asyncio.Future[MainLanguage] | None = None

    async def main(self) -> MainLanguage:
        return await self._held_vote()

    async def main_language(self) -> str:
        return (await self.main()).code

    async def agrees(self, other: "LanguageDetector", window: Window) -> bool:
        """Whether the two give a window the same parts. False if the other's vote failed."""
        ours = await self.main()
        with suppress(Exception):
            theirs = await other.main()
            is_same = (ours.code, ours.is_forced) == (theirs.code, theirs.is_forced)
            return is_same and window not in self._vote.recounted | other._vote.recounted
        return False

    async def parts(self, window: Window) -> list[Part]:
        """The window, or its stretches in different languages."""
        vote = self._held_vote()
        if window in self._vote.voters:
            await vote
        whole, found = await self._vote.take(window) or await self._identify(window)
        decided = await vote
        main = decided.code
        labels = label_passages([shares for _, shares in found], main)
        if decided.is_forced or set(labels) == {main}:
            return [Part(whole, main)]
        stretches: list[tuple[Window, Part | None]] = []
        for label, group in groupby(zip(labels, found, strict=True), key=lambda pair: pair[0]):
            stretch = joined(passage for _, (passage, _) in group)
            part = None
            if label != main and stretch == window:
                part = await self._confirm(whole, main)
            elif label != main:
                part = await self._confirm_within(window, stretch, label, main)
            stretches.append((stretch, part))
        if all(part is None or part.language == main for _, part in stretches):
            return [Part(whole, main)]
        return [part or Part(await self._identifier.encode(stretch), main) for stretch, part in stretches]

    async def _identify(self, window: Window) -> tuple[EncodedWindow, Passages]:
        return await self._identifier.identify(window)

    async def _hear_voter(self, window: Window) -> tuple[EncodedWindow | None, Passages]:
        found = await self._early.heard(window) if self._early else None
        return await self._identify(window) if found is None else (None, found)

    async def _confirm(self, encoded: EncodedWindow, main: str) -> Part:
        shares, length_ms = await self._identifier.shares(encoded), encoded.clip.duration_ms
        other = foreign_language(shares, main, length_ms, self._identifier.speech_ms(encoded.window))
        if other is None:
            return Part(encoded, main)
        lead = lead_needed(main, other, shares[other], length_ms, is_given=main == self._given)
        return Part(encoded, other, lead)

    async def _confirm_within(self, window: Window, stretch: Window, heard: str, main: str) -> Part | None:
        """None for names and loanwords. Cutting the window around them would cost the rest its context."""
        length_ms = duration_ms(stretch)
        runs_on = not set(stretch) <= set(window)
        if heard == "en" and runs_on and length_ms < SHORTEST_SURE_MS:
            return None
        part = await self._confirm(await self._identifier.encode(stretch), main)
        is_doubtful = part.language != main and length_ms < 2 * SHORTEST_SURE_MS
        if is_doubtful and self._identifier.recognizer.covers(part.language):
            verdict = await self._identifier.compare(part.encoded, main, part.language, part.lead)
            return None if verdict == Verdict.EXPECTED else part
        return part

    def _held_vote(self) -> asyncio.Future[MainLanguage]:
        self._result = self._result or asyncio.ensure_future(self._vote.hold(self._hear_voter))
        return self._result


class EarlyLanguageDetector(LanguageDetector):
    """Votes on a recording's first windows, and remembers what it hears for the final vote."""

    def __init__(
        self, inference: Inference, recording: Recording, windows: Sequence[Window], given: str | None
    ) -> None:
        super().__init__(inference, recording, windows, given)
        self._heard: dict[Window, asyncio.Future[Passages | None]] = {}
        self._wanted: Container[Window] = ()

    def extend(self, recording: Recording) -> None:
        self._identifier.recording = recording

    def keep_only(self, windows: Container[Window]) -> None:
        """The windows whose sound has proved final."""
        self._wanted = windows

    async def heard(self, window: Window) -> Passages | None:
        is_known = window in self._wanted and window in self._heard
        return await asyncio.shield(self._heard[window]) if is_known else None

    async def _identify(self, window: Window) -> tuple[EncodedWindow, Passages]:
        heard = self._heard[window] = asyncio.Future()
        found = None
        try:
            encoded, found = await super()._identify(window)
        finally:
            heard.set_result(found)
        return encoded, found

    def _held_vote(self) -> asyncio.Future[MainLanguage]:
        return asyncio.shield(super()._held_vote())  # A window that is dropped must not cancel it.


def spoken_language(inference: Inference, recording: Recording, windows: Sequence[Window]) -> MainLanguage:
    """From a third of the usual voters, for a job that has no further use for their encodings."""
    chosen = [windows[index] for index in voting_windows(len(windows))[::3]]
    return inference.executor.wait(LanguageDetector(inference, recording, chosen, None).main)
