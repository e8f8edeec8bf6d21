"""Turns one window into timed words: encode, decode and align, with a retry where decoding went wrong."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace

from captioner.core.activity import Recording
from captioner.core.clip import Recognition, Utterance
from captioner.core.context import get_logger
from captioner.core.roles import Inference
from captioner.core.types import Finding, WindowResult, Word
from captioner.recognition import decoding_faults as faults
from captioner.recognition.language_check import Verdict, compare_readings
from captioner.recognition.language_id import LanguageDetector, Part
from captioner.recognition.main_language import sounds_like
from captioner.recognition.verbatim import seems_tidied, with_additions
from captioner.recognition.window_language import EncodedWindow, decode
from captioner.recognition.word_timing import timed_words
from captioner.speech.windows import Window, halves
from captioner.text.languages import language_name
from captioner.text.loops import without_loop

log = get_logger(__name__)

SHORTEST_TO_HALVE_MS = 6000
_SHORTEST_UNSURE_MS = 16_000  # Low confidence earns one more try; a loop earns several.


def merged(results: Iterable[WindowResult]) -> WindowResult:
    results = list(results)
    words = sorted((word for result in results for word in result.words), key=lambda word: word.start_ms)
    return WindowResult(words, [finding for result in results for finding in result.findings])


@dataclass(frozen=True, slots=True)
class WindowTranscriber:
    inference: Inference
    recording: Recording
    languages: LanguageDetector
    vocabulary: tuple[str, ...]

    async def transcribe(self, window: Window) -> WindowResult:
        return merged([await self._transcribe_part(part) for part in await self.languages.parts(window)])

    async def transcribe_halves(self, window: Window) -> WindowResult:
        return merged(await asyncio.gather(*map(self.transcribe, halves(window, self.recording.activity))))

    async def _transcribe_part(self, heard: Part) -> WindowResult:
        part, language, main = heard.encoded, heard.language, await self.languages.main_language()
        clip, recognizer = part.clip, self.inference.roles.recognizer
        extent = clip.pieces[0].start_ms, clip.pieces[-1].end_ms
        if not recognizer.covers(language):
            message = f"Speech in {language_name(language)}, which {recognizer.name} does not know"
            return WindowResult([], [Finding("untranscribed", *extent, message)])
        result = await self._decode(part, language)
        remark = "" if language == main else f"A passage in {language_name(language)}"
        if language != main:
            in_main = await self._decode(part, main)
            verdict = compare_readings(main, in_main, language, result, heard.lead)
            if verdict != Verdict.OTHER:
                remark = sounds_like(language, main) if verdict == Verdict.UNSURE else ""
                result, language = in_main, main
        shortest_ms = SHORTEST_TO_HALVE_MS if faults.loops(result) else _SHORTEST_UNSURE_MS
        if (faults.loops(result) or faults.has_low_confidence(result)) and clip.duration_ms >= shortest_ms:
            log.debug("Decoding %s again in halves. It gave: %s", extent, result.text)
            return await self.transcribe_halves(part.window)
        if result.cut_off:
            result = replace(result, text=without_loop(result.text), timed=None)
        words = await self._timed(part, result, language)
        if result.may_be_tidied and seems_tidied(words, part.window, self.recording.activity):
            words = max(words, await self._verbatim(part, result, language), key=len)
        if words and remark:
            return WindowResult(words, [Finding("foreign", words[0].start_ms, words[-1].end_ms, remark)])
        return WindowResult(words)

    async def _timed(self, part: EncodedWindow, result: Recognition, language: str) -> list[Word]:
        return await timed_words(part, result, language, self.inference, self.recording.activity)

    async def _verbatim(self, part: EncodedWindow, plain: Recognition, language: str) -> list[Word]:
        """Empty if a verbatim reading adds nothing."""
        verbatim = await decode(self.inference, part, Utterance(part.clip, language, verbatim=True))
        fuller = with_additions(plain, verbatim, language)
        log.debug("A verbatim reading gave: %s", verbatim.text)
        return await self._timed(part, fuller, language) if fuller else []

    async def _decode(self, part: EncodedWindow, language: str) -> Recognition:
        plain = await decode(self.inference, part, Utterance(part.clip, language))
        if not self.vocabulary:
            return plain
        hinted = await decode(
            self.inference, part, Utterance(part.clip, language, self.vocabulary, plain.text)
        )
        useful = faults.uses_hints(hinted.text, self.vocabulary)
        return (
            hinted if useful and not faults.echoes_hints(hinted.text, plain.text, self.vocabulary) else plain
        )
