"""Decides the main language of a recording, by a vote of some of its windows."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low

from captioner.core.errors import OptionError
from captioner.core.roles import EncoderDecoder, LanguageShares
from captioner.recognition.language_check import Verdict
from captioner.recognition.language_vote import (
    ABSENT_SHARE,
    CLEAR_VOTE,
    SURE_VOTE,
    count_votes,
    is_contested,
    lead_needed,
    voting_windows,
)
from captioner.recognition.window_language import EncodedWindow, Passages, WindowIdentifier
from captioner.speech.windows import Window, duration_ms
from captioner.text.languages import UNDETERMINED, language_name, likeliest
from captioner.text.related_languages import neighbours, related, sound_the_same

Hear = Callable[[Window], Awaitable[tuple[EncodedWindow | None, Passages]]]
"""Gives a voter's passages, with its encoding unless it was heard early."""

_MAJORITY = 0.5
_UNSURE_VOTE = 0.4
_COMPARED_WINDOWS = 3


@dataclass(frozen=True, slots=True)
class MainLanguage:
    code: str
    doubt: str = ""
    """What a human should know about it."""
    is_forced: bool = False
    """It was given, and language ID does not hear it, so language ID has no say in any passage."""
    share: float = 0.0
    """Of the vote, if it was detected."""


class MainLanguageVote:
    """The windows that vote keep their encodings for decoding, so the vote costs next to nothing."""

    def __init__(self, identifier: WindowIdentifier, windows: Sequence[Window], given: str | None) -> None:
        self._identifier, self._recognizer, self._given = identifier, identifier.recognizer, given
        self.voters = [windows[index] for index in voting_windows(len(windows))]
        self.recounted: set[Window] = set()
        self._votes: dict[Window, Passages] = {}
        self._kept: dict[Window, EncodedWindow] = {}

    async def hold(self, hear: Hear) -> MainLanguage:
        votes = await asyncio.gather(*(self._vote_of(window, hear) for window in self.voters))
        self._votes = dict(zip(self.voters, votes, strict=True))
        shares = self._tally()
        is_spoken = sum(map(self._identifier.speech_ms, self.voters)) > sum(map(duration_ms, self.voters)) / 3
        if is_spoken and is_contested(shares) and likeliest(shares) != self._given:
            await asyncio.gather(*map(self._recount, self.voters))
            shares = self._tally()
        is_english_only = self._recognizer.is_english_only
        given = self._given or ("en" if is_english_only else None)
        if is_spoken and (self._identifier.language_id is None or is_english_only):
            shares = await self._second_vote(self._identifier.screener_shares) or shares
        elif is_spoken and self._may_be_unknown(shares):
            second = await self._second_vote(self._identifier.shares)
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

    async def take(self, window: Window) -> tuple[EncodedWindow, Passages] | None:
        """What the vote found out about a voter. It is given only once."""
        if (found := self._votes.pop(window, None)) is None:
            return None
        return self._kept.pop(window, None) or await self._identifier.encode(window), found

    def _count(self, votes: Passages) -> dict[str, float]:
        # Singing and noise count for less than clear speech.
        return count_votes(
            [(shares, duration_ms(w) / 4 + self._identifier.speech_ms(w)) for w, shares in votes]
        )

    def _tally(self) -> dict[str, float]:
        return self._count([vote for found in self._votes.values() for vote in found])

    def _winners(self) -> set[str]:
        return {likeliest(shares) for found in self._votes.values() for _, shares in found}

    async def _recount(self, window: Window) -> None:
        """Hears apart the passages that disagree. Within a window's encoding, one can be misheard."""
        found = self._votes[window]
        if len({likeliest(shares) for _, shares in found}) > 1:
            apart = [
                (passage, await self._identifier.shares(await self._identifier.encode(passage)))
                for passage, _ in found
            ]
            self._votes[window] = apart
            self.recounted.add(window)

    async def _vote_of(self, window: Window, hear: Hear) -> Passages:
        encoded, found = await hear(window)
        if encoded:
            self._kept[window] = encoded
        return found

    async def _voter(self, window: Window) -> EncodedWindow:
        if window not in self._kept:  # It was heard early, and that encoding is in other hands.
            self._kept[window] = await self._identifier.encode(window)
        return self._kept[window]

    async def _second_vote(
        self, ask: Callable[[EncodedWindow], Awaitable[LanguageShares]]
    ) -> dict[str, float]:
        windows = self._clearest()
        answers = await asyncio.gather(*map(ask, await asyncio.gather(*map(self._voter, windows))))
        return self._count(list(zip(windows, answers, strict=True)))

    def _may_be_unknown(self, shares: LanguageShares) -> bool:
        """Whether the speech may be in a language that the recogniser lacks, and writes as one of its own."""
        covers, detected = self._recognizer.covers, likeliest(shares)
        if not self._identifier.by_passage:  # It has heard whole windows.
            return False
        suspects = [detected] if shares[detected] >= CLEAR_VOTE else shares
        return any(not covers(other) for language in suspects for other in {language, *neighbours(language)})

    def _clearest(self) -> list[Window]:
        return sorted(self.voters, key=self._identifier.speech_ms, reverse=True)[:_COMPARED_WINDOWS]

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
            compared = (self._identifier.compare(voter, given, detected, lead) for voter in voters)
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


def sounds_like(heard: str, written: str) -> str:
    return f"Written as {language_name(written)}, but it sounds like {_name(heard)}"


def _spoken_share(shares: Mapping[str, float], language: str) -> float:
    return sum(share for other, share in shares.items() if sound_the_same(other, language))


def _name(language: str) -> str:
    return "another language" if language == UNDETERMINED else language_name(language)


def require_language(recognizer: EncoderDecoder, language: str, opening: str) -> None:
    if not recognizer.covers(language):
        raise OptionError(
            f"{opening} {_name(language)}, which {recognizer.name} does not know. "
            "Choose another --model, such as turbo, or correct the --language."
        )
