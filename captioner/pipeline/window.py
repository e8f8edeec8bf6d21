"""Turns one window of sound into timed words, with a second look wherever the first seems wrong."""

import logging
from dataclasses import dataclass, field, replace

from captioner.alignment.timing import time_words
from captioner.core.activity import Activity
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.protocols import Audio
from captioner.core.types import Finding, Span, Word
from captioner.pipeline.languages import Languages
from captioner.pipeline.models import Models
from captioner.recognition import coverage, faults
from captioner.speech.windows import Window, duration_ms, halves, read_clip, within
from captioner.text.languages import language_name
from captioner.text.words import join_words, split_words

log = logging.getLogger(__name__)

_SHORTEST_TO_HALVE_MS = 6000
_SHORTEST_UNSURE_MS = 16_000  # Low confidence earns one more try; a loop earns several.
# In nats. Text over music stays under this, and a sung line is far above it.
_ENOUGH_EVIDENCE = 8.0


@dataclass(frozen=True, slots=True)
class Heard:
    words: list[Word] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def __add__(self, other: "Heard") -> "Heard":
        words = sorted(self.words + other.words, key=lambda word: word.start_ms)
        return Heard(words, self.findings + other.findings)


@dataclass(frozen=True, slots=True)
class WindowListener:
    models: Models
    audio: Audio
    activity: Activity
    languages: Languages
    vocabulary: tuple[str, ...]
    singing: bool

    def hear(self, window: Window) -> Heard:
        heard = self._transcribe(window)
        extent = Span(window[0].start_ms, window[-1].end_ms)
        for gap in coverage.omissions(heard.words, extent, self.activity):
            heard = self._recover(heard, window, gap)
        missing = [
            Finding("untranscribed", part[0].start_ms, part[-1].end_ms, "Speech was detected, but no words")
            for gap in coverage.omissions(heard.words, extent, self.activity)
            if (part := within(window, gap))
        ]
        return heard + Heard([], missing)

    def _recover(self, heard: Heard, window: Window, gap: Span) -> Heard:
        """Decode on its own a stretch of speech that got no words."""
        part = within(window, gap)
        if not part:
            return heard
        log.debug("Decoding %s again: it has speech but no words.", gap)
        parts = halves(part, self.activity) if part == window and duration_ms(part) > 2000 else [part]
        found = sum(map(self._transcribe, parts), Heard())
        words = coverage.fitted(found.words, heard.words, gap)
        if not words:
            return heard
        kept = [
            replace(word, end_ms=min(word.end_ms, gap.start_ms)) if word.start_ms < gap.start_ms else word
            for word in heard.words
        ]
        return Heard(kept, heard.findings) + Heard(words, found.findings)

    def _transcribe(self, window: Window) -> Heard:
        clip, language = self.languages.prepare(window)
        extent = clip.pieces[0].start_ms, clip.pieces[-1].end_ms
        if not self.models.recognizer.covers(language):
            message = (
                f"Speech in {language_name(language)}, which {self.models.recognizer.name} does not know"
            )
            return Heard([], [Finding("untranscribed", *extent, message)])
        result = self._recognize(clip, language)
        shortest_ms = _SHORTEST_TO_HALVE_MS if faults.loops(result) else _SHORTEST_UNSURE_MS
        if (faults.loops(result) or faults.unsure(result)) and clip.duration_ms >= shortest_ms:
            log.debug("Decoding %s again in halves. It gave: %s", extent, result.text)
            return sum(map(self._transcribe, halves(window, self.activity)), Heard())
        if result.cut_off:
            result = replace(result, text=faults.without_loop(result.text), timed=None)
        words = self.models.scheduler.run(self._timed, clip, result, language)
        if words and language != self.languages.home:
            message = f"A passage in {language_name(language)}"
            return Heard(words, [Finding("foreign", words[0].start_ms, words[-1].end_ms, message)])
        return Heard(words)

    def _recognize(self, clip: Clip, language: str) -> Recognition:
        recognize, recognizer = self.models.scheduler.recognize, self.models.recognizer
        if not self.vocabulary:
            return recognize(recognizer, Utterance(clip, language))
        plain = recognize(recognizer, Utterance(clip, language))
        hinted = recognize(recognizer, Utterance(clip, language, self.vocabulary))
        useful = faults.uses_hints(hinted.text, self.vocabulary)
        return (
            hinted if useful and not faults.echoes_hints(hinted.text, plain.text, self.vocabulary) else plain
        )

    def _timed(self, clip: Clip, result: Recognition, language: str) -> list[Word]:
        if not any(character.isalnum() for character in result.text):
            return []
        tokens, own_times = split_words(result.text, language), None
        if result.timed is not None and self.models.aligners.is_auto:
            tokens = [token for token, _ in result.timed]
            own_times = (self.models.recognizer.name, [time for _, time in result.timed])
        aligners = self.models.aligners.in_turn(language, singing=self.singing)
        words = time_words(clip, tokens, language, aligners, own_times)
        return self._supported(clip, words, language)

    def _supported(self, clip: Clip, words: list[Word], language: str) -> list[Word]:
        """The words without the phrases that neither the detector nor the sound bears out."""
        phrases = coverage.phrases(words)
        doubted = [i for i, phrase in enumerate(phrases) if not coverage.surely_spoken(phrase, self.activity)]
        witness = self.models.witness if doubted else None
        if witness is None:
            return words
        texts = [join_words(phrase) for phrase in phrases]
        evidence = dict(zip(doubted, witness.evidence(clip, texts, doubted, language), strict=True))
        for index, nats in evidence.items():
            log.debug("Evidence at %d ms is %.1f for: %s", phrases[index][0].start_ms, nats, texts[index])
        kept = [
            phrase
            for i, phrase in enumerate(phrases)
            if evidence.get(i, _ENOUGH_EVIDENCE) >= _ENOUGH_EVIDENCE
        ]
        return [word for phrase in kept for word in phrase]
