"""Times a script in a recording.

The recogniser's words anchor the text. The aligner then times the phrases in which the two differ.
"""

from collections.abc import Sequence
from dataclasses import replace

from captioner.alignment.batching import ask_in_batch, batch_aligner, with_answer
from captioner.alignment.notes import with_notes
from captioner.alignment.timing import time_words
from captioner.core.activity import Recording
from captioner.core.captions import Transcript
from captioner.core.errors import InputError
from captioner.core.progress import Step
from captioner.core.roles import ClipText, Inference
from captioner.core.types import Finding, Token, Word
from captioner.recognition.confidence import corroborated
from captioner.script import findings
from captioner.script.anchors import RecognizedText
from captioner.script.gaps import Gaps
from captioner.script.lyrics import LyricsTimer
from captioner.script.matching import LEAST_MATCH, anchor_script
from captioner.script.missing_lines import MissingLineFinder
from captioner.script.passages import Passage, find_passages
from captioner.script.plan import ABSENT, SPOKEN, AlignedWord, keep_every_word, match_script, matched_share
from captioner.script.reading import Script
from captioner.script.result import with_script
from captioner.script.speakers import with_speakers
from captioner.script.text import letter_count
from captioner.speech.windows import read_clip
from captioner.text.language_id import guess_language
from captioner.text.languages import UNDETERMINED, base_language, language_name

_HOPELESS_MATCH = 0.03
_ALWAYS_SEARCHED_MS = 300_000  # Searching this much for missing lines is cheap, however poor the match.


def time_script(
    inference: Inference, recording: Recording, recognized: Transcript, script: Script, *, singing: bool
) -> Transcript:
    """The script's words that are spoken, and the ad-libs. The findings tell where the two differ."""
    timer = _ScriptTimer(inference, recording, recognized, script, singing)
    script, entries = timer.time()
    heard = replace(recognized, language=timer.tag)
    return with_script(heard, script, entries, recording.audio.duration_ms, timer.guesses)


def time_singing(inference: Inference, recording: Recording, recognized: Transcript) -> Transcript:
    """Sung words that were timed as speech, with their held notes and syllables."""
    language = base_language(recognized.language)
    if attention := inference.roles.lyrics_aligner(language):
        words = LyricsTimer(inference, recording, language, attention).time_recognized(recognized.words)
    else:
        words = with_notes(recognized.words, recording.audio, language)
    return replace(recognized, words=tuple(words))


class _ScriptTimer:
    def __init__(
        self,
        inference: Inference,
        recording: Recording,
        recognized: Transcript,
        script: Script,
        singing: bool,
    ) -> None:
        self._inference = inference
        self.recording = recording
        self._recognized = recognized
        self._script = script
        self._singing = singing
        self.tag = (
            recognized.language
            if recognized.language != UNDETERMINED
            else guess_language(script.text) or "en"
        )
        self._language = base_language(self.tag)
        self._end_ms = recording.audio.duration_ms
        self.guesses: list[Finding] = []
        """The words that had to be timed although they were not heard."""

    def time(self) -> tuple[Script, list[AlignedWord]]:
        """The script as it was matched, and its words among those that were heard."""
        recognized = RecognizedText.of(self._recognized.words, self._language)
        script, words, anchors = anchor_script(self._script, recognized, self._language, sung=self._singing)
        if self._end_ms > _ALWAYS_SEARCHED_MS and matched_share(words, anchors, recognized) < _HOPELESS_MATCH:
            raise self._mismatch()
        finder = MissingLineFinder(
            self._inference, self.recording, self._language, self._recognized.words, singing=self._singing
        )
        attention = self._inference.roles.lyrics_aligner(self._language) if self._singing else None
        if attention:
            lyrics = LyricsTimer(self._inference, self.recording, self._language, attention)
            entries, self.guesses = lyrics.time(words, anchors, recognized, finder)
        else:
            entries = match_script(words, anchors, Gaps(recognized, self._end_ms, finder))
        spoken = letter_count(entry.source for entry in entries if entry.source and entry.role in SPOKEN)
        written = letter_count(word for word in words if not word.is_note)
        if not spoken or spoken < LEAST_MATCH * min(written, recognized.offsets[-1]):
            raise self._mismatch()
        if self._script.is_exact:
            self.guesses += findings.unspoken_lines(entries, "Not heard, so the times are a guess")
            entries = keep_every_word(entries, self._end_ms)
        entries = with_speakers(entries, is_subtitles=script.subtitles is not None)
        if attention:
            return script, entries
        entries = self._refine(entries)
        return script, self._with_notes(entries) if self._singing else entries

    def _with_notes(self, entries: Sequence[AlignedWord]) -> list[AlignedWord]:
        words = [entry.word for entry in entries if entry.role not in ABSENT]
        sung = iter(with_notes(words, self.recording.audio, self._language))
        return [entry if entry.role in ABSENT else entry._replace(word=next(sung)) for entry in entries]

    def _mismatch(self) -> InputError:
        script, name = self._script.name, self.recording.name
        if not self._recognized.words:
            return InputError(f"{script} cannot be timed: no words were heard in {name}.")
        return InputError(
            f"{script} does not match {name}, which starts {findings.quote(self._recognized.words[:12])} in "
            f"{language_name(self.tag)}. Check the files, the --language and the --audio-track."
        )

    def _refine(self, entries: Sequence[AlignedWord]) -> list[AlignedWord]:
        """With the aligner's times wherever it has not yet seen the right words."""
        present = [
            entry._replace(word=corroborated(entry.word)) if entry.role == "same" else entry
            for entry in entries
            if entry.role not in ABSENT
        ]
        inference, recognizer = self._inference, self._recognized.models["recognizer"]

        def is_stale(entry: AlignedWord) -> bool:
            return entry.role == "changed" or (entry.role == "same" and entry.word.timed_by == recognizer)

        executor, language = inference.executor, self._language
        passages = find_passages(present, is_stale, self._end_ms)
        batched = executor.call(batch_aligner, inference.roles, language) if passages else None

        async def align(passage: Passage) -> list[Word]:
            words = (present[place].word for place in passage.places)
            tokens = [Token(word.text, word.space_after) for word in words]
            clip = await executor.run(read_clip, self.recording.audio, tuple(passage.pieces))
            answer = (
                await ask_in_batch(executor, batched, ClipText(clip, tokens, language)) if batched else None
            )
            aligners = with_answer(inference.roles.aligners(language), answer)
            return await executor.run(time_words, clip, tokens, language, aligners)

        results = executor.map(align, passages, batched.align_batch if batched else 1)
        for done, (passage, words) in enumerate(zip(passages, results, strict=True), 1):
            for place, word in zip(passage.places, words, strict=True):
                old = present[place]
                present[place] = old._replace(
                    word=replace(word, ends_line=old.word.ends_line, speaker=old.word.speaker)
                )
            inference.progress(
                Step(f"Timing the text in {self.recording.name}", done, len(passages), task="align")
            )
        timed = iter(present)
        return [entry if entry.role in ABSENT else next(timed) for entry in entries]
