"""The `qwen3` aligner: every word of a clip timed in one pass."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeAlias

import numpy as np

from captioner.backends.qwen3.classifier import Classifier, Pass
from captioner.backends.qwen3.repair import CLASS_MS, collapsed, lengthen, repair
from captioner.backends.qwen3.units import split_units
from captioner.backends.sessions import Array
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import SPEECH_FRAME_MS, SpeechDetector
from captioner.core.roles import ClipText
from captioner.core.types import SAMPLES_PER_MS, Span, Token

log = logging.getLogger(__name__)

_MOST_RETRIES = 10
_LEAST_MS_A_UNIT = 40
_OVERSHOOT_MS = 250  # A time this little past the end means the end.
_LEAD_IN_MS = 3 * CLASS_MS
_SURE_SPEECH, _MAYBE_SPEECH = 0.5, 0.15
_SURE_TIME = 0.5
_NEAR_CLASSES = 2


@dataclass(frozen=True, slots=True)
class _Placed:
    span: Span
    confidence: float


_Placing: TypeAlias = Generator[Pass, Array, list[_Placed | None]]
"""It yields each pass that it needs and is sent the logits, so that many clips' passes can share a batch."""


class Qwen3Aligner:
    name = "qwen3"

    def __init__(self, classifier: Classifier, detector: SpeechDetector) -> None:
        self.classifier, self.align_batch = classifier, classifier.batch
        self._detector = detector
        # Graphs need not state their shapes. A run shows them.
        classifier.logits([(np.zeros(0, np.float32), ["a"])])

    def covers(self, language: str) -> bool:
        """The network is never told the language, so it will try any."""
        return True

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return self.align_all([ClipText(clip, words, language)])[0]

    def align_all(self, texts: Sequence[ClipText]) -> list[list[WordTime | None]]:
        clips = [self._align(text.clip, text.words, text.language) for text in texts]
        times: dict[int, list[WordTime | None]] = {}
        answers: dict[int, Array | None] = dict.fromkeys(range(len(clips)))
        while answers:
            passes = {}
            for index, logits in answers.items():
                try:
                    passes[index] = next(clips[index]) if logits is None else clips[index].send(logits)
                except StopIteration as end:
                    times[index] = end.value
            found = self.classifier.logits(list(passes.values())) if passes else []
            answers = dict(zip(passes, found, strict=True))
        return [times[index] for index in range(len(clips))]

    def _align(
        self, clip: Clip, words: Sequence[Token], language: str
    ) -> Generator[Pass, Array, list[WordTime | None]]:
        units = split_units(words, language)
        found = (yield from self._place(clip, [unit.text for unit in units])) if units else []
        timed = [(unit.word, placed) for unit, placed in zip(units, found, strict=True) if placed]
        spans = lengthen([placed.span for _, placed in timed], clip.duration_ms)
        times: list[WordTime | None] = [None] * len(words)
        for word, group in groupby(range(len(timed)), key=lambda index: timed[index][0]):
            parts = list(group)
            confidence = sum(timed[index][1].confidence for index in parts) / len(parts)
            times[word] = WordTime(spans[parts[0]].start_ms, spans[parts[-1]].end_ms, confidence)
        return times

    def _place(self, clip: Clip, units: Sequence[str]) -> _Placing:
        """Keep each pass's times up to where they collapse, and align the rest again from there."""
        speech = self._detector.detect(clip.samples)
        kept: list[_Placed | None] = []
        start_ms = 0
        for retries_left in reversed(range(_MOST_RETRIES + 1)):
            rest = units[len(kept) :]
            found = yield from self._pass_from_onset(clip, start_ms, _onset(speech, start_ms), rest)
            if None not in found or not retries_left:
                break
            # The last word before a collapse may have lost its own end to it.
            good = max(found.index(None) - 1, 1)
            if (last := found[good - 1]) is None:
                break
            start_ms = _cut_after(clip, last.span.end_ms)
            if clip.duration_ms - start_ms < _LEAST_MS_A_UNIT * (len(rest) - good):
                break
            log.debug("The times collapse. Aligning again from '%s'.", rest[good])
            kept += found[:good]
        return kept + found

    def _pass_from_onset(self, clip: Clip, start_ms: int, onset_ms: int, units: Sequence[str]) -> _Placing:
        """Music or silence before the speech would pull the first word to its start."""
        if onset_ms - _LEAD_IN_MS - start_ms < CLASS_MS:
            return (yield from self._pass(clip, start_ms, units))
        found = yield from self._pass(clip, onset_ms - _LEAD_IN_MS, units)
        # The words may have begun earlier, too softly for the detector. Then they are lost, or crammed in.
        credits = [
            placed.confidence if placed and placed.span.end_ms >= onset_ms - CLASS_MS else 0
            for placed in found
        ]
        if None not in found and credits[0] >= _SURE_TIME:
            return found
        whole = yield from self._pass(clip, start_ms, units)
        gain = sum(placed.confidence for placed in whole if placed) - sum(credits)
        return whole if gain > _SURE_TIME else found

    def _pass(self, clip: Clip, start_ms: int, units: Sequence[str]) -> _Placing:
        """Times in the clip, in order. None for the units that the model lost."""
        duration_ms = clip.duration_ms - start_ms
        samples = clip.samples[start_ms * SAMPLES_PER_MS :][: duration_ms * SAMPLES_PER_MS]
        logits = np.nan_to_num((yield samples, units), posinf=0, neginf=-1e4)
        raw = (logits.argmax(axis=1) * CLASS_MS).tolist()
        slots = [duration_ms if 0 < value - duration_ms <= _OVERSHOOT_MS else value for value in raw]
        fixed = repair(slots, duration_ms)
        spans = [Span(start, end) for start, end in zip(fixed[::2], fixed[1::2], strict=True)]
        lost = collapsed(spans)
        # Slots past the end have a neighbour to go by only if a good one follows them.
        for index in reversed(range(len(units))):
            if slots[2 * index + 1] <= duration_ms and not lost[index]:
                break
            lost[index] = True
        confidences = _confidences(logits, fixed).reshape(-1, 2).mean(axis=1).tolist()
        found: list[_Placed | None] = [None] * len(units)
        for index, span in enumerate(spans):
            if not lost[index]:
                found[index] = _Placed(
                    Span(start_ms + span.start_ms, start_ms + span.end_ms), confidences[index]
                )
        if log.isEnabledFor(logging.DEBUG):
            _log_pass(clip.locate(start_ms, start_ms + 1).start_ms, units, raw, spans, lost)
        return found


def _onset(speech: Array, start_ms: int) -> int:
    """Where the first speech after `start_ms` begins, or `start_ms` if the detector hears none."""
    first = start_ms // SPEECH_FRAME_MS
    sure = np.flatnonzero(speech[first:] >= _SURE_SPEECH)
    quiet = np.flatnonzero(speech[first:][: sure[0] if len(sure) else 0] < _MAYBE_SPEECH)
    return (first + int(quiet[-1]) + 1) * SPEECH_FRAME_MS if len(quiet) else start_ms


def _cut_after(clip: Clip, end_ms: int) -> int:
    """The quietest moment at which a word may really end, given that its time was rounded to a class."""

    def loudness(ms: int) -> float:
        return float(np.abs(clip.samples[ms * SAMPLES_PER_MS :][: 10 * SAMPLES_PER_MS]).sum())

    return min(range(end_ms, end_ms + CLASS_MS // 2 + 1, 10), key=loudness)


def _confidences(logits: Array, times_ms: Sequence[int]) -> Array:
    """For each slot, the model's probability that the time is near the one chosen."""
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    near = np.abs(np.arange(logits.shape[1]) - np.array(times_ms)[:, None] // CLASS_MS) <= _NEAR_CLASSES
    confidences: Array = shares.sum(axis=1, where=near) / shares.sum(axis=1)
    return confidences


def _log_pass(
    origin_ms: int, units: Sequence[str], raw: Sequence[int], spans: Sequence[Span], lost: Sequence[bool]
) -> None:
    lines = [
        f"raw {start:6} {end:6}  corrected {'  lost':13}  {unit}"
        if is_lost
        else f"raw {start:6} {end:6}  corrected {span.start_ms:6} {span.end_ms:6}  {unit}"
        for unit, start, end, span, is_lost in zip(units, raw[::2], raw[1::2], spans, lost, strict=True)
    ]
    log.debug("Slots in ms, counted from %d ms in the recording:\n%s", origin_ms, "\n".join(lines))
