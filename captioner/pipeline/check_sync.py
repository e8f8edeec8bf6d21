"""Holds cues to the speech of their recording."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations

from captioner.core.activity import Activity, frames
from captioner.core.captions import Breach, Cue
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.runs import cut_after
from captioner.core.timecode import format_clock
from captioner.core.types import Span
from captioner.masks import Mask
from captioner.speech.spans import mask_of, runs
from captioner.speech.sync import FRAME_RATES, Fit, fit_to_speech

_UNSPOKEN = re.compile(r"[\[(（【][^\])）】]*[\])）】]|[♪♫#].*", re.DOTALL)
_SPEECH, _MAYBE_SPEECH = 0.6, 0.15
_MARGIN_MS = 300
_EARLY_MS = 1200
_LONGEST_PAUSE_MS = 600
_SHORTEST_MISSING_MS = 1200


def check_sync(cues: Sequence[Cue], activity: Activity) -> list[Breach]:
    """Single cues and missing ones are judged after any shift or drift, which would else flag them all."""
    spoken = [(number, cue) for number, cue in enumerate(cues, 1) if is_speech(cue)]
    spans = [Span(cue.start_ms, cue.end_ms) for _, cue in spoken]
    fit = fit_to_speech(spans, activity)
    if fit.is_unrelated:
        message = "the cues follow this recording's speech at no shift or speed. They may be for another one"
        return [Breach(spoken[0][0], spans[0].start_ms, "unrelated", message, True)]
    corrected = fit.correct(spans)
    breaches = list(describe_fit(fit, spoken))
    heard = activity.speech >= _MAYBE_SPEECH
    for (number, cue), span in zip(spoken, corrected, strict=True):
        if message := _judge_cue(span, heard):
            breaches.append(Breach(number, cue.start_ms, "off-speech", message, False))
    # A cue such as "[speaks French]" or a line of a song covers speech too.
    others = [Span(cue.start_ms, cue.end_ms) for cue in cues if not is_speech(cue)]
    for span in _find_uncovered(corrected + others, activity.speech >= _SPEECH):
        message = f"speech with no cue, until {format_clock(span.end_ms)}"
        breaches.append(Breach(0, span.start_ms, "no-cue", message, False, span.end_ms))
    return breaches


def is_speech(cue: Cue) -> bool:
    """Sounds, songs and signs that are pinned to the picture are not timed to a voice that VAD hears."""
    is_sign = cue.source is not None and cue.source.position is not None and cue.source.dialect == "ass"
    return cue.end_ms > cue.start_ms and not is_sign and any(map(str.isalnum, _UNSPOKEN.sub("", cue.text)))


def describe_fit(fit: Fit, spoken: Sequence[tuple[int, Cue]]) -> Iterator[Breach]:
    for first, stop, shift_ms in fit.sections:
        if fit.rate == 1 and not shift_ms:
            continue
        (number, opening), (last, closing) = spoken[first], spoken[stop - 1]
        ends = [_early_or_late((fit.rate - 1) * cue.start_ms + shift_ms) for cue in (opening, closing)]
        which = "the cues" if len(fit.sections) == 1 else f"cues {number} to {last}"
        if fit.rate == 1:
            yield Breach(number, opening.start_ms, "shift", f"{which} are {ends[0]}", True)
        else:
            message = f"{which} drift from {ends[0]} to {ends[1]}{_name_rates(fit.rate)}"
            yield Breach(number, opening.start_ms, "drift", message, True)


def _early_or_late(correction_ms: float) -> str:
    return f"{abs(correction_ms) / 1000:.1f} s {'early' if correction_ms > 0 else 'late'}"


def _name_rates(rate: float) -> str:
    pairs = (
        (a, b) for a, b in permutations(FRAME_RATES, 2) if abs(FRAME_RATES[a] / FRAME_RATES[b] - rate) < 2e-4
    )
    return next((f", as if timed at {a} frames a second and played at {b}" for a, b in pairs), "")


def _judge_cue(span: Span, heard: Mask) -> str:
    if span.start_ms >= len(heard) * SPEECH_FRAME_MS:  # Another rule has that.
        return ""
    during = heard[frames(Span(span.start_ms - _MARGIN_MS, max(span.end_ms, 0)))]
    if not during.any():
        return "no speech is heard during it"
    wait_ms = int(during.argmax()) * SPEECH_FRAME_MS - min(_MARGIN_MS, max(span.start_ms, 0))
    return f"starts {wait_ms / 1000:.1f} s before its speech" if wait_ms >= _EARLY_MS else ""


def _find_uncovered(spans: Sequence[Span], speech: Mask) -> Iterator[Span]:
    wider = (Span(span.start_ms - _MARGIN_MS, span.end_ms + _MARGIN_MS) for span in spans if span.end_ms > 0)
    uncovered = runs(speech & ~mask_of(wider, speech))
    pauses_ms = (after.start_ms - before.end_ms for before, after in pairwise(uncovered))
    for passage in cut_after(uncovered, (ms > _LONGEST_PAUSE_MS for ms in pauses_ms)):
        if sum(run.duration_ms for run in passage) >= _SHORTEST_MISSING_MS - _MARGIN_MS:
            yield Span(passage[0].start_ms, passage[-1].end_ms)
