"""From a recording and an author's text to timed words.

The recogniser's words anchor the text. The aligner then times the phrases in which the two differ.
"""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from captioner.alignment.script import findings
from captioner.alignment.script.anchors import Hearing, find_anchors
from captioner.alignment.script.gaps import Gaps
from captioner.alignment.script.order import performed_order
from captioner.alignment.script.passages import Passage, find_passages
from captioner.alignment.script.plan import ABSENT, SPOKEN, Entry, keep_every_word, lay_over, matched_share
from captioner.alignment.script.subtitles import retime_cues
from captioner.alignment.script.text import ScriptWord, letter_count
from captioner.alignment.timing import time_words
from captioner.config.presets import load_preset
from captioner.core.captions import Cue, Transcript
from captioner.core.errors import InputError
from captioner.core.options import ListenOptions
from captioner.core.progress import Step
from captioner.core.types import Finding, Token, Word
from captioner.cues.build import build_cues
from captioner.media.source import Source
from captioner.pipeline import short_text
from captioner.pipeline.from_media import Transcriber
from captioner.pipeline.models import Models
from captioner.pipeline.recording import Recording, open_recording
from captioner.pipeline.script_file import LEAST_MATCH, Script, read_script
from captioner.pipeline.second_opinion import SecondOpinion
from captioner.speech.windows import read_clip
from captioner.text.languages import base_language, guess_language, language_name

log = logging.getLogger(__name__)

_HOPELESS_MATCH = 0.03
_ALWAYS_HEARD_OUT_MS = 300_000  # A second opinion on this much is cheap, however poor the first.


def time_script(
    transcriber: Transcriber,
    source: Source,
    script: Path,
    options: ListenOptions,
    encoding: str | None = None,
    checkpoint: Path | None = None,
) -> Transcript:
    """The script's words that are spoken, and the ad-libs. The findings tell where the two differ."""
    given = read_script(script, encoding, options.language)
    with open_recording(transcriber.models, source, options) as recording:
        heard = transcriber.listen(recording, options, checkpoint)
        language = _language(heard, given)
        entries = _match(transcriber.models, recording, given, heard, options, exact=False)
        entries = _refine(transcriber.models, recording, entries, heard, language, options)
        if given.subtitles:
            return _with_cues(recording, given.subtitles, entries, heard, language)
        return _with_text(recording, entries, heard, language)


def time_text(transcriber: Transcriber, source: Source, text: str, options: ListenOptions) -> Transcript:
    """Exactly these words. If the sound fits in one clip, no recogniser is loaded."""
    given = Script("The text", text)
    with open_recording(transcriber.models, source, options) as recording:
        if window := short_text.find_window(recording, text, singing=options.singing):
            language, words = short_text.time_in(transcriber.models, recording, window, text, options)
            return Transcriber.describe(recording, language, words, ())
        heard = transcriber.listen(recording, options)
        language = _language(heard, given)
        entries = _match(transcriber.models, recording, given, heard, options, exact=True)
        missing = [
            replace(f, message=f"{f.message}. Its times are a guess")
            for f in findings.unspoken_lines(entries)
        ]
        entries = keep_every_word(entries, recording.audio.duration_ms)
        entries = _refine(transcriber.models, recording, entries, heard, language, options)
        return _describe(
            recording, heard, language, [entry.word for entry in entries if entry.source], missing
        )


def _language(heard: Transcript, script: Script) -> str:
    return heard.language if heard.language != "und" else guess_language(script.text[:2000]) or "en"


def _match(
    models: Models,
    recording: Recording,
    script: Script,
    heard: Transcript,
    options: ListenOptions,
    *,
    exact: bool,
) -> list[Entry]:
    """The script laid over what was heard, or an error if the two have too little in common."""
    language, end_ms = base_language(_language(heard, script)), recording.audio.duration_ms
    hearing = Hearing.of(heard.words, language)
    words: Sequence[ScriptWord] = script.words(language)
    if exact:
        anchors = find_anchors(words, hearing)
    else:
        words, anchors = performed_order(words, hearing, repeats=options.singing and not script.subtitles)
    if end_ms > _ALWAYS_HEARD_OUT_MS and matched_share(words, anchors, hearing) < _HOPELESS_MATCH:
        raise _mismatch(recording, script, heard)
    judge = SecondOpinion(models, recording, language, singing=options.singing)
    entries = lay_over(words, anchors, Gaps(hearing, end_ms, judge))
    spoken = letter_count(entry.source for entry in entries if entry.source and entry.role in SPOKEN)
    written = letter_count(word for word in words if not word.is_note)
    if not spoken or spoken < LEAST_MATCH * min(written, hearing.offsets[-1]):
        raise _mismatch(recording, script, heard)
    return entries


def _mismatch(recording: Recording, script: Script, heard: Transcript) -> InputError:
    if not heard.words:
        return InputError(f"{script.name} cannot be timed: no words were heard in {recording.name}.")
    return InputError(
        f"{script.name} does not match {recording.name}, which starts {findings.quote(heard.words[:12])} in "
        f"{language_name(heard.language)}. Check the files, the --language and the --audio-track."
    )


def _refine(
    models: Models,
    recording: Recording,
    entries: Sequence[Entry],
    heard: Transcript,
    language: str,
    options: ListenOptions,
) -> list[Entry]:
    """With the aligner's times wherever it has not yet seen the right words."""
    present = [entry for entry in entries if entry.role not in ABSENT]
    recognizer = heard.models.get("recognizer")

    def is_stale(entry: Entry) -> bool:
        return entry.role == "changed" or (entry.role == "same" and entry.word.timed_by == recognizer)

    def align(passage: Passage) -> list[Word]:
        tokens = [
            Token(present[place].word.text, present[place].word.space_after) for place in passage.places
        ]
        aligners = models.aligners.in_turn(base_language(language), singing=options.singing)
        return time_words(
            read_clip(recording.audio, tuple(passage.pieces)), tokens, base_language(language), aligners
        )

    passages = find_passages(present, is_stale, recording.audio.duration_ms)
    results = models.scheduler.follow(partial(models.scheduler.run, align), passages)
    for done, (passage, words) in enumerate(zip(passages, results, strict=True), 1):
        for place, word in zip(passage.places, words, strict=True):
            present[place] = present[place]._replace(
                word=replace(word, ends_line=present[place].word.ends_line)
            )
        models.report(Step(f"Timing the text in {recording.name}", done, len(passages)))
    timed = iter(present)
    return [entry if entry.role in ABSENT else next(timed) for entry in entries]


def _with_text(
    recording: Recording, entries: Sequence[Entry], heard: Transcript, language: str
) -> Transcript:
    notes = [entry.word for entry in entries if entry.role == "note"]
    if notes:
        log.info("Left out labels and directions that are not spoken, such as %s.", findings.quote(notes[:4]))
    words: list[Word] = []
    last_role = None
    for role, word, _ in entries:
        # A line ends where the author ended it, even if its last words are left out, and around an ad-lib.
        ends = (role in ABSENT and word.ends_line) or (last_role == "ad-lib" and role in SPOKEN)
        if words and (ends or (role != last_role and "ad-lib" in (role, last_role))):
            words[-1] = replace(words[-1], ends_line=words[-1].ends_line or ends, space_after=True)
        if role in SPOKEN or role == "ad-lib":
            words.append(word)
            last_role = role
    found = [
        *findings.unspoken_lines(entries),
        *(findings.ad_lib_finding(*run) for run in findings.ad_libs(entries)),
    ]
    return _describe(recording, heard, language, words, found)


def _with_cues(
    recording: Recording, subtitles: Transcript, entries: Sequence[Entry], heard: Transcript, language: str
) -> Transcript:
    retimed = retime_cues(subtitles.cues, entries, recording.audio.duration_ms, keep_all=False)
    cues, preset = [cue for _, cue in retimed.pairs], load_preset(language)
    for _, words in retimed.ad_libs:
        built = build_cues(Transcript(language, tuple(words)), preset)
        cues += [Cue(cue.words[0].start_ms, cue.words[-1].end_ms, cue.lines) for cue in built]
    cues.sort(key=lambda cue: cue.start_ms)
    found = [*retimed.findings, *(findings.ad_lib_finding(*run) for run in retimed.ad_libs)]
    transcript = _describe(recording, heard, language, [word for cue in cues for word in cue.words], found)
    return replace(transcript, cues=tuple(cues), sheet=subtitles.sheet)


def _describe(
    recording: Recording, heard: Transcript, language: str, words: Sequence[Word], found: Sequence[Finding]
) -> Transcript:
    """The recogniser's own complaints are kept where the script did not settle them."""
    middles = sorted((word.start_ms + word.end_ms) // 2 for word in words)
    unsettled = [
        finding
        for finding in heard.findings
        if finding.kind == "untranscribed"
        and bisect_left(middles, finding.start_ms) == bisect_left(middles, finding.end_ms)
    ]
    return Transcriber.describe(recording, language, words, [*unsettled, *found], **heard.models)
