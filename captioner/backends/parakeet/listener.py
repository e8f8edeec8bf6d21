"""Works out which language Parakeet has heard.

The model is never told the language and never names it. It writes any speech that it does not know as
nonsense in its own alphabets, but with low confidence. So a confident transcript shows its own language, at
no cost, and Whisper is asked only about the rest.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.languages import common_words, written_language
from captioner.backends.parakeet.settings import FRAME_MS, Settings
from captioner.backends.parakeet.words import confidence, spell
from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.core.clip import Clip
from captioner.core.errors import DownloadError
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.recognition.language import related

log = logging.getLogger(__name__)

QUICK = "tiny"
"""The Whisper that chooses among the model's languages, helped by the transcript."""
CAREFUL = "base"
"""The Whisper that chooses among all languages."""

# Whole clips in a known language score above the first. Most sentences in another score under the second.
_SURE = 0.9
_DOUBTFUL = 0.72
_ODDS_A_COMMON_WORD = 8
_LEAST_SHARE = 0.003
_SLOWEST_TOKEN_MS = 800
_PAUSE_FRAMES = 6
_SHORTEST_PASSAGE_FRAMES = 15
_MARGIN_FRAMES = 3
_FOREIGN_SHARE = 0.7


class Listener:
    def __init__(self, settings: Settings, request: ModelRequest) -> None:
        self._settings = settings
        self._request = request
        self._whispers: dict[str, WhisperModel | None] = {}

    def identify(self, clip: Clip, emissions: Sequence[Emission]) -> Mapping[str, float]:
        clear = [item for doubtful, run in self._runs(emissions) if not doubtful for item in run]
        text = self._text(clear)
        sure = bool(clear) and confidence(clear) >= _SURE
        if sure and (language := written_language(text)) in self._settings.languages:
            return {str(language): len(clear) / len(emissions)}
        if sure and confidence(emissions) >= _SURE:
            return self._weighed(self._ask(QUICK, clip), text)
        return self._ask(CAREFUL, clip) or self._weighed({}, text)

    def identify_passages(
        self, clip: Clip, emissions: Sequence[Emission], passages: Sequence[Span]
    ) -> list[Mapping[str, float]]:
        heard = {
            span: [item for item in emissions if span.start_ms <= item.frame * FRAME_MS < span.end_ms]
            for span in passages
        }
        # Foreign speech is often skipped rather than misspelled, together with what follows it.
        unclear = [
            span
            for span, items in heard.items()
            if confidence(items) < _DOUBTFUL or len(items) * _SLOWEST_TOKEN_MS < span.duration_ms
        ]
        whisper = self.whisper(CAREFUL) if unclear else None
        asked = dict(zip(unclear, whisper.identify_passages(clip, unclear), strict=True)) if whisper else {}
        clear = [item for span, items in heard.items() if span not in asked for item in items]
        overall = self.identify(clip, clear) if len(asked) < len(heard) else {}
        known = not overall or max(overall, key=overall.__getitem__) in self._settings.languages
        return [
            asked.get(span) or (self._weighed(overall, self._text(heard[span])) if known else overall)
            for span in passages
        ]

    def without_nonsense(self, clip: Clip, emissions: Sequence[Emission], language: str) -> list[Emission]:
        """Leaves out passages in a language that the model lacks. They then show as speech without words."""
        kept = []
        for doubtful, run in self._runs(emissions):
            if not doubtful or not self._is_foreign(clip if run == emissions else _part(clip, run), language):
                kept += run
        return kept

    def whisper(self, size: str) -> WhisperModel | None:
        if size not in self._whispers:
            try:
                self._whispers[size] = open_whisper(replace(self._request, model=size))
            except DownloadError as error:  # Whoever brings a folder may have no network.
                self._whispers[size] = None
                log.warning("The language is judged from the text alone. %s", error)
        return self._whispers[size]

    def _text(self, emissions: Sequence[Emission]) -> str:
        return "".join(spell(emissions, self._settings.pieces))

    def _ask(self, size: str, clip: Clip) -> Mapping[str, float]:
        if (self, size) not in clip.memo:
            whisper = self.whisper(size)
            clip.memo[self, size] = whisper.identify([clip])[0] if whisper else {}
        shares: Mapping[str, float] = clip.memo[self, size]
        return shares

    def _is_foreign(self, clip: Clip, language: str) -> bool:
        foreign = [
            share
            for other, share in self._ask(CAREFUL, clip).items()
            if other not in self._settings.languages and not related(other, language)
        ]
        return sum(foreign) >= _FOREIGN_SHARE

    def _weighed(self, shares: Mapping[str, float], text: str) -> dict[str, float]:
        """The shares of the model's own languages, raised by each of their common words in the text.

        With no evidence at all, English leads.
        """
        found = common_words(text)
        odds = {
            language: (shares.get(language, 0) + _LEAST_SHARE * (2 if language == "en" else 1))
            * _ODDS_A_COMMON_WORD ** len(found.get(language, ()))
            for language in self._settings.languages
        }
        return {language: value / sum(odds.values()) for language, value in odds.items()}

    def _runs(self, emissions: Sequence[Emission]) -> Iterator[tuple[bool, list[Emission]]]:
        """Stretches of whole phrases, each with whether it is doubtful and long enough to ask about."""
        phrases = _phrases(emissions, self._settings.pieces)
        for doubtful, group in groupby(phrases, key=lambda phrase: confidence(phrase) < _DOUBTFUL):
            run = [item for phrase in group for item in phrase]
            yield doubtful and run[-1].frame - run[0].frame >= _SHORTEST_PASSAGE_FRAMES, run


def _phrases(emissions: Sequence[Emission], pieces: Sequence[str]) -> list[list[Emission]]:
    """Split before each word that follows a pause or the end of a sentence."""
    phrases = [list(emissions[:1])] if emissions else []
    for before, item in pairwise(emissions):
        paused = item.frame - before.frame - before.duration >= _PAUSE_FRAMES
        if pieces[item.token].startswith(" ") and (paused or pieces[before.token].endswith((".", "?", "!"))):
            phrases.append([])
        phrases[-1].append(item)
    return phrases


def _part(clip: Clip, run: Sequence[Emission]) -> Clip:
    start_ms = max(run[0].frame - _MARGIN_FRAMES, 0) * FRAME_MS
    end_ms = min((run[-1].frame + _MARGIN_FRAMES) * FRAME_MS, clip.duration_ms)
    return Clip(clip.samples[start_ms * SAMPLES_PER_MS : end_ms * SAMPLES_PER_MS], (Span(start_ms, end_ms),))
