"""From one sound to its timed words: gives out the roles, and runs the stages."""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.activity import Channel, Recording
from captioner.core.captions import Transcript
from captioner.core.context import JobContext
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.protocols import Audio
from captioner.core.roles import Executor, Inference
from captioner.models.cache import ModelCache
from captioner.models.roles import AssignedRoles, assign_roles
from captioner.pipeline.checkpoint import Checkpoint
from captioner.pipeline.head_start import EarlyWork, HeadStart
from captioner.recognition.language_id import LanguageDetector, spoken_language
from captioner.recognition.main_language import MainLanguage
from captioner.recognition.microphones import ChannelPlan, plan_channels, transcribe_apart, with_speakers
from captioner.recognition.other_versions import Voice
from captioner.recognition.screening import plan_windows
from captioner.recognition.transcribe import transcribe
from captioner.recognition.window_steps import given_language
from captioner.speech.activity import run_vad
from captioner.speech.windows import speech_windows
from captioner.text.language_id import guess_language
from captioner.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from captioner.script.reading import Script

_FEWEST_WINDOWS_TO_SAVE = 3


class SoundTranscriber:
    """Serves one job, which may have several sounds."""

    def __init__(
        self,
        models: ModelOptions,
        cache: ModelCache,
        executor: Executor,
        job: JobContext,
        options: TranscribeOptions,
        script: "Script | None",
    ) -> None:
        self.models, self.executor, self.job = models, executor, job
        self.options, self.script = options, script
        self._roles_for: Callable[..., AssignedRoles] = partial(
            assign_roles, models, cache, job, singing=options.singing, said={}
        )
        self.roles = self._roles_for()

    def inference(self, roles: AssignedRoles | None = None) -> Inference:
        return Inference(roles or self.roles, self.executor, self.job.report)

    @contextmanager
    def head_start(self, name: str, *, loads: bool = False, recognizes: bool = False) -> Iterator[HeadStart]:
        """Runs VAD while the sound is read. If it `loads` the models meanwhile, it may recognise too."""
        head_start = HeadStart(self.inference(), name, self.options)

        def preload() -> None:
            with suppress(Exception):  # The job meets any error again when it needs the model.
                self.roles.preload()
                if recognizes:
                    head_start.allow_recognition()

        if loads:
            threading.Thread(target=contextvars.copy_context().run, args=(preload,)).start()
        try:
            yield head_start
        finally:
            head_start.finish()

    def find_speech(self, name: str, audio: Audio, early: EarlyWork | None = None) -> Recording:
        return run_vad(self.inference(), name, audio, early.activity if early else None)

    def plan_channels(self, name: str, channels: Sequence[Channel], *, recognizes: bool) -> ChannelPlan:
        """Only a job that goes on to load the usual recogniser uses it to tell a dub's language."""

        def identifying() -> Inference:
            return self.inference(None if recognizes else self._roles_for("identify"))

        return plan_channels(self.inference(), identifying, name, channels, given_language(self.options))

    def transcribe(
        self, recording: Recording, speakers: Sequence[Voice], checkpoint: Path | None, early: EarlyWork
    ) -> Transcript:
        """`speakers` are the microphones that `recording` mixes, if any. `early` is work on `recording`."""
        if self.script is not None:
            return with_speakers(self._time_script(recording, checkpoint, self.script), speakers)
        recognize = partial(self._recognize, self.roles, options=self.options, path=checkpoint, early=early)
        if self.options.singing:
            return self._time_singing(recording, recognize(recording))
        if speakers:
            return transcribe_apart(speakers, recognize)
        return recognize(recording, on_words=self.job.on_words)

    def identify_language(self, recording: Recording) -> MainLanguage | None:
        """By the same vote as a transcription's. None if nothing is said or sung."""
        inference = self.inference()
        speech = speech_windows(recording.activity)
        if not (windows := speech or plan_windows(inference, recording, self.options.singing, {})):
            return None
        return self.executor.wait(LanguageDetector(inference, recording, windows, None).main)

    def _time_singing(self, recording: Recording, recognized: Transcript) -> Transcript:
        from captioner.script.timing import time_singing

        if not recognized.words:
            return recognized
        roles = self._roles_for("script", language=recognized.language)
        return time_singing(self.inference(roles), recording, recognized)

    def _recognize(
        self,
        roles: AssignedRoles,
        recording: Recording,
        options: TranscribeOptions,
        path: Path | None,
        early: EarlyWork,
        on_words: Callable[[Transcript], None] | None = None,
    ) -> Transcript:
        inference = self.inference(roles)
        windows = plan_windows(inference, recording, options.singing, early.screened)
        roles.preload()
        chosen = self.models
        names = [
            each if isinstance(each, str | None) else each.name for each in (chosen.model, chosen.aligner)
        ]
        settings = options, names, roles.recognizer.name, chosen.aligner_model, chosen.device
        saved = Checkpoint(
            path if len(windows) >= _FEWEST_WINDOWS_TO_SAVE else None, recording, settings, len(windows)
        )
        return transcribe(
            inference, recording, windows, options, saved.done, saved.add, early.windows, on_words
        )

    def _time_script(self, recording: Recording, checkpoint: Path | None, script: "Script") -> Transcript:
        from captioner.pipeline.translated_script import foreign_language, retime_translation
        from captioner.script import short_text, timing
        from captioner.script.matching import TranslatedScriptError

        options, roles_for = self.options, self._roles_for
        if script.is_exact and (
            window := short_text.find_window(recording, script.text, singing=options.singing)
        ):
            inference = self.inference(roles_for("align"))
            aligned = short_text.time_in_clip(inference, recording, window, script.text, options.language)
            return timing.time_singing(inference, recording, aligned) if options.singing else aligned
        given = spoken = options.language
        speech = speech_windows(recording.activity)
        if speech and not (options.language or options.singing or self.models.model):
            # The choice of recogniser depends on it.
            spoken = spoken_language(self.inference(roles_for("identify")), recording, speech).code
        retime = partial(retime_translation, script, recording.name, recording.activity)
        if spoken and (written := foreign_language(script, spoken)):
            return retime(written, spoken)  # No recogniser would be of use.
        roles = roles_for("script", language=spoken or guess_language(script.text[:2000]))
        options = replace(options, language=spoken) if roles.is_quicker else options
        recognized = self._recognize(roles, recording, options, checkpoint, EarlyWork())
        try:
            timed = timing.time_script(
                self.inference(roles), recording, recognized, script, singing=options.singing
            )
        except TranslatedScriptError as error:
            if script.subtitles is None:
                raise
            return retime(error.written, error.spoken)
        if given and recognized.language not in (given, UNDETERMINED):  # The user is told why.
            foreign = [finding for finding in recognized.findings if finding.kind == "foreign"]
            return replace(timed, findings=(*foreign, *timed.findings))
        return timed
