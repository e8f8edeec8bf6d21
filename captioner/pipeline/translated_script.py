"""Retimes subtitles that are a translation. No word of theirs is spoken, so only their rhythm can tell."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from captioner.core.activity import Activity, frames
from captioner.core.captions import Cue, Transcript
from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.timecode import format_clock
from captioner.core.types import Finding, Span
from captioner.pipeline.check_sync import describe_fit, is_speech
from captioner.script.findings import quote
from captioner.script.reading import Script
from captioner.script.subtitles import shifted
from captioner.speech.resync import Placement, place_cues
from captioner.text.language_id import guess_language
from captioner.text.languages import base_language, language_name
from captioner.text.related_languages import related

log = get_logger(__name__)

# By how many standard deviations the fit must beat every other. `benchmarks/translation.py` measures them.
_FAIRLY_SURE, _SURE = 1.8, 3.0
_FEW_CUES = 20
_PAUSE_MS = 200
_LONGEST_MS = 24 * 3_600_000


def foreign_language(script: Script, spoken: str) -> str | None:
    """That of subtitles which are plainly a translation. With related languages, only the words can tell."""
    written = guess_language(script.text) if script.subtitles else None
    return written if written and not related(base_language(written), base_language(spoken)) else None


def retime_translation(
    script: Script, name: str, activity: Activity, language: str, spoken: str
) -> Transcript:
    """The cues keep their text and move together. `language` is theirs, and `name` the recording's."""
    assert script.subtitles is not None
    cues = sorted(script.subtitles.cues, key=lambda cue: cue.start_ms)
    said = [(number, cue) for number, cue in enumerate(cues, 1) if is_speech(cue)]
    placement = place_cues([Span(cue.start_ms, cue.end_ms) for _, cue in said], activity)
    opening = f"{script.name} is in {language_name(language)}, and the speech is in {language_name(spoken)}"
    if placement is None or placement.margin < _FAIRLY_SURE:
        cause = (
            "has too few cues to tell by"
            if len(said) < _FEW_CUES
            else "does not clearly follow it at any shift or speed"
        )
        raise InputError(
            f"{opening}. So only the rhythm of {name} can retime it, and it {cause}. "
            "Check the files, the --language and the --audio-track."
        )
    fit = placement.fit
    faults = [breach.message for breach in describe_fit(fit, said)] or ["the cues are in step already"]
    verdict = "Sure" if placement.margin >= _SURE else "Only fairly sure, so check it"
    (log.info if placement.margin >= _SURE else log.warning)(
        "%s. So it is retimed by rhythm: %s. %s: this fit beats the next best by %.1f standard deviations.",
        *(opening, "; ".join(faults), verdict, placement.margin),
    )
    moved, findings = _move(cues, [cue for _, cue in said], placement, len(activity.speech) * SPEECH_FRAME_MS)
    words = tuple(word for cue in moved for word in cue.words)
    return Transcript(
        language, words, findings=findings, cues=moved, file_header=script.subtitles.file_header
    )


def retime_to_words(script: Script, saved: Transcript, language: str, spoken: str) -> Transcript:
    """The times of a word file, or of other subtitles, stand in for the sound."""
    end_ms = max(saved.media.duration_ms, *(word.end_ms + _PAUSE_MS for word in saved.words))
    if end_ms > _LONGEST_MS:
        raise InputError(
            f"A translation cannot be retimed to words that last over {_LONGEST_MS // 3_600_000} hours."
        )
    speech = np.zeros(end_ms // SPEECH_FRAME_MS + 1, np.float32)
    for word, after in pairwise([*saved.words, saved.words[-1]]):
        is_joined = word.end_ms < after.start_ms < word.end_ms + _PAUSE_MS
        speech[frames(Span(word.start_ms, after.start_ms if is_joined else word.end_ms))] = 1
    activity = Activity(speech, np.zeros_like(speech))
    return replace(
        retime_translation(script, "the saved words", activity, language, spoken), media=saved.media
    )


def _move(
    cues: Sequence[Cue], said: Sequence[Cue], placement: Placement, end_ms: int
) -> tuple[tuple[Cue, ...], tuple[Finding, ...]]:
    """A sign or a sound goes with the speech before it."""
    fit, moved, findings = placement.fit, [], []
    firsts = [said[section.first].start_ms for section in fit.sections]

    def place(cue: Cue) -> Span:
        section = fit.sections[max(bisect_right(firsts, cue.start_ms) - 1, 0)]
        return fit.move(Span(cue.start_ms, cue.end_ms), section)

    for cue in cues:
        span = place(cue)
        if span.end_ms > 0 and span.start_ms < end_ms:
            moved.append(shifted(cue, Span(max(span.start_ms, 0), span.end_ms)))
        else:
            at_ms, line = min(max(span.start_ms, 0), end_ms), cue.source.line if cue.source else None
            message = f"Outside the recording, so left out: {quote(cue.words)}"
            findings.append(Finding("unspoken", at_ms, at_ms, message, line))
    for run in placement.doubtful:
        start_ms, stop_ms = max(place(said[run[0]]).start_ms, 0), max(place(said[run[-1]]).end_ms, 0)
        message = (
            f"The cues up to {format_clock(stop_ms)} moved with the rest, but the speech does not confirm it."
        )
        findings.append(Finding("unspoken", start_ms, stop_ms, message))
    return tuple(sorted(moved, key=lambda cue: cue.start_ms)), tuple(findings)
