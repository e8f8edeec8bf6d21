"""Checks subtitles as they stand: by a preset's limits, for faults in their text, and against the speech."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.config.options import language_of, transcribe_options
from captioner.core.captions import Breach, Captions, Cue, Transcript
from captioner.core.context import JobContext, get_logger
from captioner.core.errors import InputError
from captioner.core.job import Options, Place, StrPath
from captioner.core.options import TranscribeOptions
from captioner.core.preset import Preset
from captioner.cues.check import overruns, past_the_end
from captioner.cues.proofreading import proofread
from captioner.formats.reading import EmptyFileError
from captioner.pipeline.captions import as_they_stand, read, with_media
from captioner.pipeline.start_timecode import from_zero
from captioner.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from captioner.core.activity import Activity
    from captioner.core.types import MediaInfo
    from captioner.pipeline.job import JobRunner

_log = get_logger(__name__)


def find_faults(cues: Sequence[Cue], preset: Preset, end_ms: int) -> list[Breach]:
    """What is wrong besides the preset's limits and the sync. `end_ms` is the recording's end, or 0."""
    return [*proofread(cues, preset), *past_the_end(cues, end_ms), *overruns(cues, end_ms)]


class Checker:
    """Keeps what it learned of the last recording, which its subtitles in other languages share."""

    def __init__(self, runner: JobRunner, job: JobContext) -> None:
        self._runner, self._job = runner, job
        self._probed: dict[StrPath | None, MediaInfo] = {}
        self._heard: dict[Path, Activity | None] = {}

    def check(self, subtitles: Place | Transcript, options: Options) -> Captions:
        try:
            transcript = read(subtitles, replace(options, media=None))
        except EmptyFileError:  # The SRT of a recording with no speech.
            transcript = Transcript(language_of(options) or UNDETERMINED, ())
        if transcript.words and not transcript.cues:
            raise InputError("A word file has no cues to check. Make subtitles from it first.")
        if options.media is not None:
            transcribe_options(options)  # A bad option is found before the recording is read.
            transcript = from_zero(replace(transcript, media=self._probe(transcript, options)), options)
        return self.judge(as_they_stand(transcript, options), options)

    def judge(self, captions: Captions, options: Options) -> Captions:
        """Adds faults of text and of sync to the breaches of the preset's limits."""
        cues, end_ms = captions.cues, captions.transcript.media.duration_ms if options.media else 0
        breaches = [*captions.breaches, *find_faults(cues, captions.preset, end_ms)]
        # VAD does not hear singing.
        if options.media is not None and not captions.preset.singing:
            from captioner.pipeline.check_sync import check_sync

            activity = self.find_speech(Path(options.media), options.audio_track)
            breaches += check_sync(cues, activity) if activity is not None else ()
        breaches.sort(key=lambda breach: (breach.start_ms, breach.cue_number))
        return replace(captions, breaches=tuple(breaches))

    def _probe(self, transcript: Transcript, options: Options) -> MediaInfo:
        known = self._probed.get(options.media)
        # A header may understate the length, which is measured only for cues that run past it.
        if known is None or any(cue.end_ms > known.duration_ms for cue in transcript.cues):
            known = with_media(replace(transcript, media=known or transcript.media), options).media
            self._probed = {options.media: known}
        return known

    def find_speech(self, path: Path, track: int | None) -> Activity | None:
        if path not in self._heard:
            # The subtitles' language need not be that of the sound.
            options = TranscribeOptions(audio_track=track)
            with self._runner.transcriber().open(path, options, self._job) as recording:
                self._heard = {path: recording.find_speech()}
            if self._heard[path] is None:
                _log.info("%s has no sound, so the cues were not compared with any speech.", path)
        return self._heard[path]
