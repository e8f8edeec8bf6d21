"""Checks subtitles as they stand: by a preset's limits, for faults in their text, and against the speech."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.config.options import language_of, transcribe_options
from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext, get_logger
from captioner.core.errors import InputError
from captioner.core.job import Options, Place
from captioner.core.options import TranscribeOptions
from captioner.cues.check import overruns, past_the_end
from captioner.cues.proofreading import proofread
from captioner.formats.reading import EmptyFileError
from captioner.pipeline.captions import as_they_stand, read, with_media
from captioner.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from captioner.core.activity import Activity
    from captioner.core.types import MediaInfo
    from captioner.pipeline.job import JobRunner

_log = get_logger(__name__)


class Checker:
    """Keeps what it learned of the last recording, which its subtitles in other languages share."""

    def __init__(self, runner: JobRunner, job: JobContext) -> None:
        self._runner, self._job = runner, job
        self._last: tuple[Path, MediaInfo, Activity | None] | None = None

    def check(self, subtitles: Place | Transcript, options: Options) -> Captions:
        try:
            transcript = read(subtitles, replace(options, media=None))
        except EmptyFileError:  # The SRT of a recording with no speech.
            transcript = Transcript(language_of(options) or UNDETERMINED, ())
        if transcript.words and not transcript.cues:
            raise InputError("A word file has no cues to check. Make subtitles from it first.")
        activity, cues = None, transcript.cues
        if options.media is not None:
            media, activity = self._study(transcript, options, Path(options.media))
            transcript = replace(transcript, media=media)
        captions = as_they_stand(transcript, options)
        end_ms = transcript.media.duration_ms if options.media else 0
        breaches = [*captions.breaches, *proofread(cues, captions.preset)]
        breaches += [*past_the_end(cues, end_ms), *overruns(cues, end_ms)]
        if activity is not None and not captions.preset.singing:
            from captioner.pipeline.check_sync import check_sync

            breaches += check_sync(cues, activity)
        breaches.sort(key=lambda breach: (breach.start_ms, breach.cue_number))
        return replace(captions, breaches=tuple(breaches))

    def _study(
        self, transcript: Transcript, options: Options, path: Path
    ) -> tuple[MediaInfo, Activity | None]:
        if self._last and self._last[0] == path:
            # A header may understate the length, which is measured only for cues that run past it.
            if any(cue.end_ms > self._last[1].duration_ms for cue in transcript.cues):
                media = with_media(replace(transcript, media=self._last[1]), options).media
                self._last = path, media, self._last[2]
        else:
            media, wanted = with_media(transcript, options).media, transcribe_options(options)
            activity = None
            if not wanted.singing:  # VAD does not hear singing.
                # The subtitles' language need not be that of the sound.
                track = TranscribeOptions(audio_track=wanted.audio_track)
                with self._runner.transcriber().open(path, track, self._job) as recording:
                    activity = recording.find_speech()
                if activity is None:
                    _log.info("%s has no sound, so the cues were not compared with any speech.", path)
            self._last = path, media, activity
        return self._last[1:]
