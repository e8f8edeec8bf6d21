"""Turns one window of sound into timed words, with a second look wherever the first seems wrong."""

import logging
from dataclasses import dataclass, field, replace

from captioner.alignment.timing import time_words
from captioner.core.activity import Activity
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.protocols import Audio
from captioner.core.types import Finding, Span, Word
from captioner.pipeline.languages import Languages, Part
from captioner.pipeline.models import Models
from captioner.pipeline.recording import holds_words
from captioner.recognition import coverage, faults
from captioner.speech.windows import Window, duration_ms, halves, within
from captioner.text.languages import language_name
from captioner.text.words import join_words, split_words

log = logging.getLogger(__name__)

_SHORTEST_TO_HALVE_MS = 6000
_SHORTEST_UNSURE_MS = 16_000  # Low confidence earns one more try; a loop earns several.
_SHORTEST_SUNG_GAP_MS = 4000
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
        for gap in coverage.gaps(heard.words, _extent(window)):
            part = within(window, gap)
            if self._lacks_words(part, heard) or self._may_be_sung(part):
                heard = self._recover(heard, window, gap)
        parts = (within(window, gap) for gap in coverage.gaps(heard.words, _extent(window)))
        missing = [_extent(part) for part in parts if self._lacks_words(part, heard)]
        message = "Speech was detected, but no words"
        return heard + Heard([], [Finding("untranscribed", s.start_ms, s.end_ms, message) for s in missing])

    def _lacks_words(self, part: Window, heard: Heard) -> bool:
        """Whether a stretch with no words holds speech that no finding already explains."""
        explained = [item for item in heard.findings if item.kind == "untranscribed"]
        unexplained = [
            piece
            for piece in part
            if not any(item.start_ms < piece.end_ms and piece.start_ms < item.end_ms for item in explained)
        ]
        return coverage.is_omission(unexplained, self.activity)

    def _may_be_sung(self, part: Window) -> bool:
        return duration_ms(part) >= _SHORTEST_SUNG_GAP_MS and holds_words(self.models, self.audio, part)

    def _recover(self, heard: Heard, window: Window, gap: Span) -> Heard:
        """Decode on its own a stretch of speech that got no words."""
        part = within(window, gap)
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
        return sum(map(self._transcribe_part, self.languages.parts(window)), Heard())

    def _transcribe_part(self, part: Part) -> Heard:
        window, clip, language, home = part.window, part.clip, part.language, self.languages.home
        extent = clip.pieces[0].start_ms, clip.pieces[-1].end_ms
        if not self.models.recognizer.covers(language):
            message = (
                f"Speech in {language_name(language)}, which {self.models.recognizer.name} does not know"
            )
            return Heard([], [Finding("untranscribed", *extent, message)])
        result = self._recognize(clip, language)
        if language != home:
            # A strong accent can pass for its speaker's first language, and would come out translated.
            twin = replace(clip, memo=dict(clip.memo))  # The aligner must find the chosen reading's work.
            at_home = self._recognize(twin, home)
            if faults.reads_better(at_home, result):
                clip, result, language = twin, at_home, home
        shortest_ms = _SHORTEST_TO_HALVE_MS if faults.loops(result) else _SHORTEST_UNSURE_MS
        if (faults.loops(result) or faults.unsure(result)) and clip.duration_ms >= shortest_ms:
            log.debug("Decoding %s again in halves. It gave: %s", extent, result.text)
            return sum(map(self._transcribe, halves(window, self.activity)), Heard())
        if result.cut_off:
            result = replace(result, text=faults.without_loop(result.text), timed=None)
        words = self.models.scheduler.run(self._timed, clip, result, language)
        if words and language != home:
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


def _extent(window: Window) -> Span:
    return Span(window[0].start_ms, window[-1].end_ms)
