"""Decodes again the speech for which a window got no words, and lists what still has none."""

from dataclasses import dataclass

from captioner.core.context import get_logger
from captioner.core.types import Finding, Span, WindowResult
from captioner.recognition import coverage
from captioner.recognition.lone_words import with_lone_words
from captioner.recognition.screening import holds_words
from captioner.recognition.window import SHORTEST_TO_HALVE_MS, WindowTranscriber, merged
from captioner.speech.windows import Window, duration_ms, extent, within

log = get_logger(__name__)

_SHORTEST_SCREENED_MS = 2000
_SHORTEST_SECTION_MS = 400
_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class RecoveringTranscriber:
    transcriber: WindowTranscriber

    async def transcribe(self, window: Window) -> WindowResult:
        result, tried = await self.transcriber.transcribe(window), set[Window]()
        result = await with_lone_words(self.transcriber, window, result)
        activity, heard = self.transcriber.recording.activity, dict[Span, WindowResult]()
        for _ in range(_ROUNDS):
            for part in _wordless(window, result):
                if part not in tried and part in _wordless(window, result):
                    tried.add(part)
                    has_speech = coverage.may_be_omission(_unexplained(part, result), activity)
                    if has_speech or await self._screener_hears_words(part):
                        result = await self._recover(result, window, extent(part), heard)
        missing = [
            extent(part)
            for part in _wordless(window, result)
            if coverage.is_omission(_unexplained(part, result), activity)
        ]
        return merged([result, WindowResult([], list(map(coverage.untranscribed, missing)))])

    async def _screener_hears_words(self, part: Window) -> bool:
        """VAD passes over singing and distant speech."""
        inference, audio = self.transcriber.inference, self.transcriber.recording.audio
        is_long = duration_ms(part) >= _SHORTEST_SCREENED_MS
        return is_long and await inference.executor.run(holds_words, inference.roles, audio, part)

    async def _recover(
        self, result: WindowResult, window: Window, gap: Span, heard: dict[Span, WindowResult]
    ) -> WindowResult:
        """Decode the gap with its surroundings, or else alone. `heard` has the sections decoded so far."""
        sections = coverage.sections(gap, result.words, self.transcriber.recording.activity)
        log.debug("Decoding %s again: %s has no words.", sections, gap)
        widened = sections[-1].end_ms - sections[0].start_ms >= gap.duration_ms + _SHORTEST_SECTION_MS
        for attempt in [sections, [gap]] if widened else [sections]:
            heard |= {new: await self._transcribe_section(window, new) for new in attempt if new not in heard}
            found = merged(heard[section] for section in attempt)
            region = Span(attempt[0].start_ms, attempt[-1].end_ms)
            if (words := coverage.replaced(result.words, found.words, region)) is not None:
                kept = [
                    f for f in result.findings if f.start_ms < region.start_ms or f.end_ms > region.end_ms
                ]
                return WindowResult(words, kept + found.findings)
        return merged([result, WindowResult([], _untranscribed(found))])

    async def _transcribe_section(self, window: Window, section: Span) -> WindowResult:
        part = within(window, section)
        # So long a stretch would only go wrong the same way again.
        if duration_ms(part) >= max(duration_ms(window) // 2, SHORTEST_TO_HALVE_MS):
            return await self.transcriber.transcribe_halves(part)
        if part == window or duration_ms(part) < _SHORTEST_SECTION_MS:
            return WindowResult()
        return await self.transcriber.transcribe(part)


def _wordless(window: Window, result: WindowResult) -> list[Window]:
    return [part for gap in coverage.gaps(result.words, extent(window)) if (part := within(window, gap))]


def _unexplained(part: Window, result: WindowResult) -> list[Span]:
    """The pieces that no finding already lists."""
    explained = _untranscribed(result)
    return [
        piece
        for piece in part
        if not any(item.start_ms < piece.end_ms and piece.start_ms < item.end_ms for item in explained)
    ]


def _untranscribed(result: WindowResult) -> list[Finding]:
    return [finding for finding in result.findings if finding.kind == "untranscribed"]
