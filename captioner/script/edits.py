"""Carries saved word times over to a corrected text. Nothing here loads a model or numpy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rapidfuzz import fuzz, utils

from captioner.core.captions import Cue, Transcript
from captioner.core.errors import InputError
from captioner.script.anchors import RecognizedText
from captioner.script.findings import unspoken_lines
from captioner.script.gaps import Gaps
from captioner.script.order import performed_order
from captioner.script.plan import SPOKEN, keep_every_word, match_script, matched_share
from captioner.script.reading import LEAST_MATCH, read_script
from captioner.script.subtitles import retime_cues
from captioner.text.languages import base_language

_LATE_MS, _EARLY_MS = 300, 3000  # How far from its first word an editor might start a cue on purpose.
_LAST_WORDS_MS = 5000  # Room for words added at the end, when the recording's length is not known.


def carry_over(transcript: Transcript, script: Path, encoding: str | None = None) -> Transcript:
    """Exactly the script's words. Those that the transcript has keep their times; new ones are estimated."""
    edited = read_script(script, encoding, transcript.language)
    language = base_language(transcript.language)
    # A subtitle file's cues may overlap.
    recognized = RecognizedText.of(sorted(transcript.words, key=lambda word: word.start_ms), language)
    words, anchors = performed_order(edited.words(language), recognized, repeats=False)
    mismatch = InputError(
        f"{script} does not match the saved words, so their times cannot be carried over. "
        "To time a different text, give the recording in place of the word file."
    )
    if matched_share(words, anchors, recognized) < LEAST_MATCH and not _is_respelled(edited.text, recognized):
        raise mismatch
    end_ms = transcript.media.duration_ms
    if end_ms < recognized.words[-1].end_ms:
        end_ms = recognized.words[-1].end_ms + _LAST_WORDS_MS
    entries = [
        entry for entry in match_script(words, anchors, Gaps(recognized, end_ms, None)) if entry.source
    ]
    if not any(entry.role in SPOKEN for entry in entries):
        raise mismatch
    # What was found wrong with an earlier script says nothing about this one.
    findings = tuple(finding for finding in transcript.findings if finding.line is None)
    if edited.subtitles is None:
        timed = tuple(entry.word for entry in keep_every_word(entries, end_ms))
        findings += tuple(unspoken_lines(entries, "New text, so the times are a guess"))
        return replace(transcript, words=timed, findings=findings, cues=(), file_header=None)
    retimed = retime_cues(edited.subtitles.cues, entries, end_ms, keep_all=True)
    is_in_step = _in_step(retimed.pairs)  # Then the editor's times stand.
    cues = [_as_edited(old, new) if is_in_step else new for old, new in retimed.pairs]
    return replace(
        transcript,
        words=tuple(word for cue in cues for word in cue.words),
        cue_times="authored" if is_in_step else "aligned",
        findings=(*findings, *retimed.findings),
        cues=tuple(cues),
        file_header=edited.subtitles.file_header,
    )


def _is_respelled(text: str, recognized: RecognizedText) -> bool:
    """Whether a text too short to share whole words is still a correction, as of one name."""
    saved = " ".join(word.text for word in recognized.words)
    return max(len(text), len(saved)) < 100 and fuzz.ratio(text, saved, processor=utils.default_process) >= 55


def _shows_its_words(old: Cue, new: Cue) -> bool:
    is_timely = new.start_ms - _EARLY_MS <= old.start_ms <= new.start_ms + _LATE_MS
    return is_timely and new.lines[-1][-1].start_ms < old.end_ms


def _in_step(pairs: Sequence[tuple[Cue, Cue]]) -> bool:
    return sum(_shows_its_words(old, new) for old, new in pairs) >= 0.8 * len(pairs)


def _as_edited(old: Cue, new: Cue) -> Cue:
    is_near = old.start_ms < min(new.end_ms, old.end_ms) and new.start_ms < old.end_ms
    return Cue(old.start_ms, old.end_ms, new.lines, new.source) if is_near else new
