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
_SHORTEST_SECTION_MS = 400
_RECOVERY_ROUNDS = 3
_FULL_WIDTH_MARKS = "。、，！？：；」』）"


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
        heard, tried = self._transcribe(window), set[Window]()
        for _ in range(_RECOVERY_ROUNDS):
            for part in self._wordless(window, heard):
                if part not in tried and part in self._wordless(window, heard):
                    tried.add(part)
                    if self._lacks_words(part, heard) or self._may_be_sung(part):
                        heard = self._recover(heard, window, _extent(part))
        missing = [_extent(part) for part in self._wordless(window, heard) if self._lacks_words(part, heard)]
        message = "Speech was detected, but no words"
        return heard + Heard([], [Finding("untranscribed", s.start_ms, s.end_ms, message) for s in missing])

    def _wordless(self, window: Window, heard: Heard) -> list[Window]:
        return [part for gap in coverage.gaps(heard.words, _extent(window)) if (part := within(window, gap))]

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
        """Decode a stretch that should have words again: with its surroundings, or else alone."""
        sections = coverage.sections(gap, heard.words, self.activity)
        log.debug("Decoding %s again: %s has no words.", sections, gap)
        widened = sections[-1].end_ms - sections[0].start_ms >= gap.duration_ms + _SHORTEST_SECTION_MS
        for attempt in [sections, [gap]] if widened else [sections]:
            found = sum((self._transcribe_section(window, section) for section in attempt), Heard())
            region = Span(attempt[0].start_ms, attempt[-1].end_ms)
            if (words := coverage.replaced(heard.words, found.words, region)) is not None:
                kept = [f for f in heard.findings if f.start_ms < region.start_ms or f.end_ms > region.end_ms]
                return Heard(words, kept + found.findings)
        return heard + Heard([], [finding for finding in found.findings if finding.kind == "untranscribed"])

    def _transcribe_section(self, window: Window, section: Span) -> Heard:
        part = within(window, section)
        if duration_ms(part) >= max(duration_ms(window) // 2, _SHORTEST_TO_HALVE_MS):
            # So long a stretch would only go wrong the same way again.
            return sum(map(self._transcribe, halves(part, self.activity)), Heard())
        return (
            self._transcribe(part)
            if part != window and duration_ms(part) >= _SHORTEST_SECTION_MS
            else Heard()
        )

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
        if tokens[-1].text[-1] in _FULL_WIDTH_MARKS:  # No space follows them, even at a window's end.
            tokens[-1] = replace(tokens[-1], space_after=False)
        aligners = self.models.aligners.in_turn(language, singing=self.singing)
        words = time_words(clip, tokens, language, aligners, own_times)
        return self._supported(clip, words, language)

    def _supported(self, clip: Clip, words: list[Word], language: str) -> list[Word]:
        """The words without the phrases that neither the detector nor the sound bears out."""
        phrases = coverage.phrases(words)
        needed = [coverage.evidence_needed(phrase, self.activity) for phrase in phrases]
        doubted = {index: nats for index, nats in enumerate(needed) if nats is not None}
        witness = self.models.own_witness
        if witness is None:  # The screen is the weaker listener, so it judges only what nothing vouches for.
            doubted = {
                i: nats for i, nats in doubted.items() if coverage.unvouched(phrases[i], self.activity)
            }
            witness = self.models.screen if doubted else None
        if witness is None or not doubted:
            return words
        texts = [join_words(phrase) for phrase in phrases]
        for index, nats in zip(doubted, witness.evidence(clip, texts, list(doubted), language), strict=True):
            log.debug("Evidence is %.1f, of %.1f needed, for: %s", nats, doubted[index], texts[index])
            if nats < doubted[index]:
                phrases[index] = []
        return [word for phrase in phrases for word in phrase]


def _extent(window: Window) -> Span:
    return Span(window[0].start_ms, window[-1].end_ms)
