"""From a recording and an author's text to timed words.

The recogniser's words anchor the text. The aligner then times the phrases in which the two differ.
"""

import logging
import unicodedata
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
from captioner.core.types import Finding, Token, Word, middle_ms
from captioner.cues.build import build_cues
from captioner.media.source import Source
from captioner.pipeline import short_text
from captioner.pipeline.anchor_model import choose_listener
from captioner.pipeline.from_media import Transcriber
from captioner.pipeline.lyrics import open_lyrics
from captioner.pipeline.recording import Recording, open_recording
from captioner.pipeline.script_file import LEAST_MATCH, Script, read_script
from captioner.pipeline.second_opinion import SecondOpinion
from captioner.speech.windows import read_clip
from captioner.text.languages import UNDETERMINED, base_language, guess_language, language_name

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
        job = _Job(transcriber, recording, given, options, checkpoint)
        entries = job.time(exact=False)
        return _with_cues(job, given.subtitles, entries) if given.subtitles else _with_text(job, entries)


def time_text(transcriber: Transcriber, source: Source, text: str, options: ListenOptions) -> Transcript:
    """Exactly these words. If the sound fits in one clip, no recogniser is loaded."""
    given = Script("The text", unicodedata.normalize("NFC", "\n".join(text.splitlines())))
    with open_recording(transcriber.models, source, options) as recording:
        if window := short_text.find_window(recording, given.text, singing=options.singing):
            language, words = short_text.time_in(transcriber.models, recording, window, given.text, options)
            return Transcriber.describe(recording, language, words, ())
        job = _Job(transcriber, recording, given, options, None)
        return job.describe([entry.word for entry in job.time(exact=True) if entry.source], job.guesses)


class _Job:
    def __init__(
        self,
        transcriber: Transcriber,
        recording: Recording,
        script: Script,
        options: ListenOptions,
        checkpoint: Path | None,
    ) -> None:
        listener, options = choose_listener(transcriber, recording, script.text, options)
        self.recording = recording
        self._script = script
        self._singing = options.singing
        self._heard = heard = listener.listen(recording, options, checkpoint)
        self._models = listener.models
        self.tag = heard.language if heard.language != UNDETERMINED else guess_language(script.text) or "en"
        self._language = base_language(self.tag)
        self._end_ms = recording.audio.duration_ms
        self.guesses: list[Finding] = []
        """The words that had to be timed although they were not heard."""

    def time(self, *, exact: bool) -> list[Entry]:
        """With `exact`, every word is kept, in the order given."""
        hearing = Hearing.of(self._heard.words, self._language)
        words: Sequence[ScriptWord] = self._script.words(self._language, sung=self._singing)
        if exact:
            words = [word._replace(is_note=not word.key) for word in words]
            anchors = find_anchors(words, hearing)
        else:
            repeats = self._singing and not self._script.subtitles
            words, anchors = performed_order(words, hearing, repeats=repeats)
        if self._end_ms > _ALWAYS_HEARD_OUT_MS and matched_share(words, anchors, hearing) < _HOPELESS_MATCH:
            raise self._mismatch()
        judge = SecondOpinion(
            self._models, self.recording, self._language, self._heard.words, singing=self._singing
        )
        lyrics = None
        if self._singing:
            lyrics = open_lyrics(self._models, self.recording, self._language, self._script.text)
        if lyrics:
            entries = lyrics.time(words, anchors, hearing, judge)
        else:
            entries = lay_over(words, anchors, Gaps(hearing, self._end_ms, judge))
        spoken = letter_count(entry.source for entry in entries if entry.source and entry.role in SPOKEN)
        written = letter_count(word for word in words if not word.is_note)
        if not spoken or spoken < LEAST_MATCH * min(written, hearing.offsets[-1]):
            raise self._mismatch()
        if exact:
            self.guesses = list(findings.unspoken_lines(entries, "Not heard, so the times are a guess"))
            entries = keep_every_word(entries, self._end_ms)
        return entries if lyrics else self._refine(entries)

    def describe(self, words: Sequence[Word], found: Sequence[Finding]) -> Transcript:
        """Speech that the recogniser could not write is still reported, unless the script has it."""
        middles = sorted(map(middle_ms, words))
        unsettled = [
            finding
            for finding in self._heard.findings
            if finding.kind == "untranscribed"
            and bisect_left(middles, finding.start_ms) == bisect_left(middles, finding.end_ms)
        ]
        recognizer = self._heard.models["recognizer"]
        return Transcriber.describe(
            self.recording, self.tag, words, [*unsettled, *found], recognizer=recognizer
        )

    def _mismatch(self) -> InputError:
        script, name = self._script.name, self.recording.name
        if not self._heard.words:
            return InputError(f"{script} cannot be timed: no words were heard in {name}.")
        return InputError(
            f"{script} does not match {name}, which starts {findings.quote(self._heard.words[:12])} in "
            f"{language_name(self.tag)}. Check the files, the --language and the --audio-track."
        )

    def _refine(self, entries: Sequence[Entry]) -> list[Entry]:
        """With the aligner's times wherever it has not yet seen the right words."""
        present = [entry for entry in entries if entry.role not in ABSENT]
        models, recognizer = self._models, self._heard.models["recognizer"]

        def is_stale(entry: Entry) -> bool:
            return entry.role == "changed" or (entry.role == "same" and entry.word.timed_by == recognizer)

        def align(passage: Passage) -> list[Word]:
            words = (present[place].word for place in passage.places)
            tokens = [Token(word.text, word.space_after) for word in words]
            clip = read_clip(self.recording.audio, tuple(passage.pieces))
            aligners = models.aligners.in_turn(self._language, singing=self._singing)
            return time_words(clip, tokens, self._language, aligners)

        passages = find_passages(present, is_stale, self._end_ms)
        results = models.scheduler.follow(partial(models.scheduler.run, align), passages)
        for done, (passage, words) in enumerate(zip(passages, results, strict=True), 1):
            for place, word in zip(passage.places, words, strict=True):
                old = present[place]
                present[place] = old._replace(word=replace(word, ends_line=old.word.ends_line))
            models.report(Step(f"Timing the text in {self.recording.name}", done, len(passages)))
        timed = iter(present)
        return [entry if entry.role in ABSENT else next(timed) for entry in entries]


def _with_text(job: _Job, entries: Sequence[Entry]) -> Transcript:
    if notes := [
        entry.word for entry in entries if entry.role == "note" and entry.source and entry.source.key
    ]:
        log.info("Left out labels and directions that are not spoken, such as %s.", findings.quote(notes[:4]))
    words: list[Word] = []
    was_ad_lib = False
    for role, word, _ in entries:
        is_shown = role in SPOKEN or role == "ad-lib"
        # A line ends where the author ended it, even if its last words are left out, and after an ad-lib.
        if words and ((role in ABSENT and word.ends_line) or (was_ad_lib and role in SPOKEN)):
            words[-1] = replace(words[-1], ends_line=True, space_after=True)
        if is_shown:
            words.append(word)
            was_ad_lib = role == "ad-lib"
    found = [findings.ad_lib_finding(*run) for run in findings.ad_libs(entries)]
    return job.describe(words, [*findings.unspoken_lines(entries, "Not spoken"), *found])


def _with_cues(job: _Job, subtitles: Transcript, entries: Sequence[Entry]) -> Transcript:
    retimed = retime_cues(subtitles.cues, entries, job.recording.audio.duration_ms, keep_all=False)
    cues, preset = [cue for _, cue in retimed.pairs], load_preset(job.tag)
    for _, words in retimed.ad_libs:
        built = build_cues(Transcript(job.tag, tuple(words)), preset)
        cues += [Cue(cue.words[0].start_ms, cue.words[-1].end_ms, cue.lines) for cue in built]
    cues.sort(key=lambda cue: cue.start_ms)
    found = [*retimed.findings, *(findings.ad_lib_finding(*run) for run in retimed.ad_libs)]
    transcript = job.describe([word for cue in cues for word in cue.words], found)
    return replace(transcript, cues=tuple(cues), sheet=subtitles.sheet)
