"""Finds the main language of a recording, and encodes each window in parts of one language each."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from statistics import median_low

from captioner.core.activity import Recording
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.errors import OptionError
from captioner.core.roles import EncoderDecoder, Encoding, Inference, LanguageShares
from captioner.core.types import Span
from captioner.recognition.coverage import speech_ms
from captioner.recognition.language_check import Verdict, compare_readings
from captioner.recognition.language_vote import (
    ABSENT_SHARE,
    CLEAR_VOTE,
    SHORTEST_SURE_MS,
    SURE_VOTE,
    count_votes,
    foreign_language,
    is_contested,
    label_passages,
    lead_needed,
    voting_windows,
)
from captioner.speech.windows import Window, duration_ms, joined, passages, read_clip
from captioner.text.languages import UNDETERMINED, language_name, likeliest
from captioner.text.related_languages import neighbours, related, sound_the_same

_MAJORITY = 0.5
_UNSURE_VOTE = 0.4
_COMPARED_WINDOWS = 3


@dataclass(frozen=True, slots=True)
class EncodedWindow:
    window: Window
    clip: Clip
    encoding: Encoding


@dataclass(frozen=True, slots=True)
class Part:
    """A window, or a stretch of it, and the language that it sounds like."""

    encoded: EncodedWindow
    language: str
    lead: float = 0.0
    """How much better it must read in that language than in the main one."""


@dataclass(frozen=True, slots=True)
class MainLanguage:
    code: str
    doubt: str = ""
    """What a human should know about it."""
    is_forced: bool = False
    """It was given, and language ID does not hear it, so language ID has no say in any passage."""
    share: float = 0.0
    """Of the vote, if it was detected."""


_Passages = list[tuple[Window, LanguageShares]]


class LanguageDetector:
    """The windows that vote keep their encodings for decoding, so the vote costs next to nothing."""

    def __init__(
        self,
        inference: Inference,
        recording: Recording,
        windows: Sequence[Window],
        given: str | None,
        early: "EarlyLanguageDetector | None" = None,
    ) -> None:
        self._executor, self._recognizer = inference.executor, inference.roles.recognizer
        self._roles = inference.roles
        self._language_id = inference.roles.language_id(required=given is None)
        self._recording, self._given, self._early = recording, given, early
        self._voters = [windows[index] for index in voting_windows(len(windows))]
        self._votes: dict[Window, _Passages] = {}
        self._kept: dict[Window, EncodedWindow] = {}
        self._recounted: set[Window] = set()
        self._vote: asyncio.Future[MainLanguage] | None = None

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
            return is_same and window not in self._recounted | other._recounted
        return False

    async def parts(self, window: Window) -> list[Part]:
        """The window, or its stretches in different languages."""
        vote = self._held_vote()
        if window in self._voters:
            await vote
        if window in self._votes:
            found = self._votes.pop(window)
            whole = self._kept.pop(window, None) or await self._encode(window)
        else:
            whole, found = await self._identify(window)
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
        return [part or Part(await self._encode(stretch), main) for stretch, part in stretches]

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
        whole = await self._shares(encoded)
        if likeliest(whole) == "en":
            return shares
        second = await self._executor.run(self._roles.screen_passages, encoded.clip, spans) or shares
        return [
            whole if language == "en" and other.get("en", 0) <= ABSENT_SHARE else own
            for language, own, other in zip(named, shares, second, strict=True)
        ]

    async def _shares(self, encoded: EncodedWindow) -> LanguageShares:
        if self._language_id is None:
            return {str(self._given): 1.0}
        return await self._executor.run(self._language_id.identify, encoded.encoding)

    async def _confirm(self, encoded: EncodedWindow, main: str) -> Part:
        shares, length_ms = await self._shares(encoded), encoded.clip.duration_ms
        other = foreign_language(shares, main, length_ms, self._speech_ms(encoded.window))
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
        part = await self._confirm(await self._encode(stretch), main)
        is_doubtful = part.language != main and length_ms < 2 * SHORTEST_SURE_MS
        if is_doubtful and self._recognizer.covers(part.language):
            verdict = await self._compare(part.encoded, main, part.language, part.lead)
            return None if verdict == Verdict.EXPECTED else part
        return part

    def _speech_ms(self, window: Window) -> int:
        return sum(speech_ms(piece, self._recording.activity) for piece in window)

    def _held_vote(self) -> asyncio.Future[MainLanguage]:
        self._vote = self._vote or asyncio.ensure_future(self._hold_vote())
        return self._vote

    def _count(self, votes: _Passages) -> dict[str, float]:
        # Singing and noise count for less than clear speech.
        return count_votes([(shares, duration_ms(w) / 4 + self._speech_ms(w)) for w, shares in votes])

    def _tally(self) -> dict[str, float]:
        return self._count([vote for found in self._votes.values() for vote in found])

    def _winners(self) -> set[str]:
        return {likeliest(shares) for found in self._votes.values() for _, shares in found}

    async def _recount(self, window: Window) -> None:
        """Hears apart the passages that disagree. Within a window's encoding, one can be misheard."""
        found = self._votes[window]
        if len({likeliest(shares) for _, shares in found}) > 1:
            apart = [(passage, await self._shares(await self._encode(passage))) for passage, _ in found]
            self._votes[window] = apart
            self._recounted.add(window)

    async def _vote_of(self, window: Window) -> _Passages:
        found = await self._early.heard(window) if self._early else None
        if found is None:
            self._kept[window], found = await self._identify(window)
        return found

    async def _voter(self, window: Window) -> EncodedWindow:
        if window not in self._kept:  # It was heard early, and that encoding is in other hands.
            self._kept[window] = await self._encode(window)
        return self._kept[window]

    async def _hold_vote(self) -> MainLanguage:
        votes = await asyncio.gather(*map(self._vote_of, self._voters))
        self._votes = dict(zip(self._voters, votes, strict=True))
        shares = self._tally()
        is_spoken = sum(map(self._speech_ms, self._voters)) > sum(map(duration_ms, self._voters)) / 3
        if is_spoken and is_contested(shares) and likeliest(shares) != self._given:
            await asyncio.gather(*map(self._recount, self._voters))
            shares = self._tally()
        is_english_only = self._recognizer.is_english_only
        given = self._given or ("en" if is_english_only else None)
        if is_spoken and (self._language_id is None or is_english_only):
            shares = await self._second_vote(self._screener_shares) or shares
        elif is_spoken and self._may_be_unknown(shares):
            second = await self._second_vote(self._shares)
            # Whole windows misjudge a recording that mixes known languages.
            is_mixed = len(self._winners()) > 1 and max(shares.values()) >= _UNSURE_VOTE
            are_known = all(self._recognizer.covers(likeliest(vote)) for vote in (shares, second))
            shares = shares if is_mixed and are_known else second
        if given:
            return await self._check_given(given, shares, is_spoken=is_spoken)
        detected = likeliest(shares)
        if is_spoken or (shares[detected] >= CLEAR_VOTE and not related(detected, "en")):
            verb = "is" if shares[detected] >= CLEAR_VOTE else "seems to be"
            require_language(self._recognizer, detected, f"The speech {verb} in")
        if is_spoken and _spoken_share(shares, detected) < _UNSURE_VOTE:
            doubt = f"{language_name(detected)} is only a guess at the language"
            return MainLanguage(detected, doubt, share=shares[detected])
        # Music draws a vote for some rare language, which must not end the job.
        known = {language: share for language, share in shares.items() if self._recognizer.covers(language)}
        return MainLanguage(likeliest(known) if known else "en", share=max(known.values(), default=0.0))

    async def _second_vote(
        self, ask: Callable[[EncodedWindow], Awaitable[LanguageShares]]
    ) -> dict[str, float]:
        windows = self._clearest()
        answers = await asyncio.gather(*map(ask, await asyncio.gather(*map(self._voter, windows))))
        return self._count(list(zip(windows, answers, strict=True)))

    async def _screener_shares(self, encoded: EncodedWindow) -> LanguageShares:
        return await self._executor.run(self._roles.identify_clip, encoded.clip)

    def _may_be_unknown(self, shares: LanguageShares) -> bool:
        """Whether the speech may be in a language that the recogniser lacks, and writes as one of its own."""
        covers, detected = self._recognizer.covers, likeliest(shares)
        if self._language_id is None or not self._language_id.by_passage:  # It has heard whole windows.
            return False
        suspects = [detected] if shares[detected] >= CLEAR_VOTE else shares
        return any(not covers(other) for language in suspects for other in {language, *neighbours(language)})

    def _clearest(self) -> list[Window]:
        return sorted(self._voters, key=self._speech_ms, reverse=True)[:_COMPARED_WINDOWS]

    async def _check_given(self, given: str, shares: LanguageShares, *, is_spoken: bool) -> MainLanguage:
        """The given language holds unless both the sound and the text show another."""
        detected = likeliest(shares)
        is_heard = given in self._winners() and _spoken_share(shares, given) > ABSENT_SHARE
        if is_heard or sound_the_same(detected, given):
            return MainLanguage(given)
        if not is_spoken and shares[detected] < SURE_VOTE:
            return MainLanguage(given, is_forced=True)
        if self._recognizer.covers(detected):
            windows = self._clearest()
            lead = lead_needed(
                given, detected, shares[detected], sum(map(duration_ms, windows)), is_given=True
            )
            voters = await asyncio.gather(*map(self._voter, windows))
            compared = (self._compare(voter, given, detected, lead) for voter in voters)
            verdict = median_low(await asyncio.gather(*compared))
        else:
            may_be_accent = given == "en" and related(given, detected)
            if shares[detected] >= SURE_VOTE and not may_be_accent:
                require_language(self._recognizer, detected, "The speech is in")
            verdict = Verdict.UNSURE
        if verdict == Verdict.OTHER and shares[detected] >= _MAJORITY:
            spoken, asked = language_name(detected), language_name(given)
            return MainLanguage(
                detected, f"The speech is in {spoken}, not {asked}, and is written in {spoken}"
            )
        doubt = "" if verdict == Verdict.EXPECTED else sounds_like(detected, given)
        return MainLanguage(given, doubt, is_forced=True)

    async def _compare(self, encoded: EncodedWindow, given: str, other: str, lead: float) -> Verdict:
        async def read(language: str) -> Recognition:
            recognizer, utterance = self._recognizer, Utterance(encoded.clip, language)
            return await self._executor.batched(
                recognizer.decode, (utterance, encoded.encoding), recognizer.decode_batch
            )

        return compare_readings(given, await read(given), other, await read(other), lead)


class EarlyLanguageDetector(LanguageDetector):
    """Votes on a recording's first windows, and remembers what it hears for the final vote."""

    def __init__(
        self, inference: Inference, recording: Recording, windows: Sequence[Window], given: str | None
    ) -> None:
        super().__init__(inference, recording, windows, given)
        self._heard: dict[Window, asyncio.Future[_Passages | None]] = {}
        self._wanted: Container[Window] = ()

    def extend(self, recording: Recording) -> None:
        self._recording = recording

    def keep_only(self, windows: Container[Window]) -> None:
        """The windows whose sound has proved final."""
        self._wanted = windows

    async def heard(self, window: Window) -> _Passages | None:
        is_known = window in self._wanted and window in self._heard
        return await asyncio.shield(self._heard[window]) if is_known else None

    async def _identify(self, window: Window) -> tuple[EncodedWindow, _Passages]:
        heard = self._heard[window] = asyncio.Future()
        found = None
        try:
            encoded, found = await super()._identify(window)
        finally:
            heard.set_result(found)
        return encoded, found

    def _held_vote(self) -> asyncio.Future[MainLanguage]:
        return asyncio.shield(super()._held_vote())  # A window that is dropped must not cancel it.


def sounds_like(heard: str, written: str) -> str:
    return f"Written as {language_name(written)}, but it sounds like {_name(heard)}"


def _spoken_share(shares: Mapping[str, float], language: str) -> float:
    return sum(share for other, share in shares.items() if sound_the_same(other, language))


def _name(language: str) -> str:
    return "another language" if language == UNDETERMINED else language_name(language)


def spoken_language(inference: Inference, recording: Recording, windows: Sequence[Window]) -> MainLanguage:
    """From a third of the usual voters, for a job that has no further use for their encodings."""
    chosen = [windows[index] for index in voting_windows(len(windows))[::3]]
    return inference.executor.wait(LanguageDetector(inference, recording, chosen, None).main)


def require_language(recognizer: EncoderDecoder, language: str, opening: str) -> None:
    if not recognizer.covers(language):
        raise OptionError(
            f"{opening} {_name(language)}, which {recognizer.name} does not know. "
            "Choose another --model, such as turbo, or correct the --language."
        )
