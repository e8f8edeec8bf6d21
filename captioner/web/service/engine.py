"""The loaded models, and what a request's job can ask of them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from captioner.config.options import side_inputs, transcribe_options
from captioner.config.speakers import speaker_options
from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext, get_logger
from captioner.core.cores import usable_cores
from captioner.core.errors import InputError, OptionError
from captioner.core.job import Options
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.progress import Progress
from captioner.core.roles import GpuBatchSize
from captioner.core.timecode import format_clock
from captioner.formats import sources
from captioner.media.probe import declared_duration
from captioner.media.source import UNNAMED, local_file, open_container
from captioner.models import check
from captioner.models.translation import speech_translator
from captioner.output.writing import render
from captioner.pipeline.executor import threads_per_call
from captioner.pipeline.job import JobRunner
from captioner.recognition.main_language import MainLanguage
from captioner.web.service.job import RequestJob

_log = get_logger(__name__)


class Engine:
    """Every request's windows go through one executor, and so share its batches.

    That executor gives each call few cores, which would leave most idle under one short recording. A model's
    threads are fixed when it loads, so a second copy takes the short recordings that come alone.
    """

    def __init__(self, models: ModelOptions, options: Options, *, keeps_one_copy: bool = False) -> None:
        side_inputs(options), transcribe_options(options), speaker_options(options)  # These find bad values.
        self.options, self.model_name = options, ""
        self.cores = models.threads or usable_cores()
        self._models, self._shared = models, JobRunner(models)
        self._lone = None if keeps_one_copy or self.cores == 1 else JobRunner(models)

    def load(self, progress: Progress) -> None:
        """All that a transcription needs, and any other model that the user has named."""
        models, job = self._models, JobContext(progress)
        with job.running():
            roles = self._shared.transcriber().load(job)
            self.model_name = roles.recognizer.name
            if isinstance(roles.recognizer.encode_batch, GpuBatchSize):
                self._lone = None
            if models.translator is not None:
                self._shared.translating(
                    (), replace(self.options, translate="en"), job
                ).check_before_listening()
            elif models.translator_model is not None:
                speech_translator(models, roles.models)
            if models.speaker_model is not None or speaker_options(self.options).find == "yes":
                roles.speaker_models(required=True)
            for runner in filter(None, (self._shared, self._lone)):
                with suppress(OptionError):  # The model may not know English.
                    render(runner.run(check.SOUND, (), replace(self.options, language=None), job), "srt")

    def close(self) -> None:
        for runner in filter(None, (self._shared, self._lone)):
            runner.close()

    def caption(self, source: Path | Transcript, options: Options, job: RequestJob) -> Captions:
        captions = None
        if isinstance(source, Path):
            _check_is_recording(source)
            if self._lone and job.is_alone() and not options.translate and self._is_short(source):
                with job.while_alone():
                    captions = self._lone.run(source, (), options, job)
        captions = captions or self._shared.run(source, (), options, job)
        for finding in captions.findings:  # The protocols have no place for these.
            if finding.kind != "overlap":
                _log.warning("%s: %s", format_clock(finding.start_ms), finding.message)
        return captions

    def identify_language(self, path: Path, job: RequestJob) -> MainLanguage | None:
        _check_is_recording(path)
        with self._shared.transcriber().open(path, TranscribeOptions(), job) as opened:
            return opened.identify_language()

    def _is_short(self, path: Path) -> bool:
        """Whether it has too few windows to share out the cores."""
        with local_file(path) as file, open_container(file) as container:
            seconds = declared_duration(container)
        return seconds > 0 and threads_per_call(self.cores, seconds) == self.cores


def _check_is_recording(path: Path) -> None:
    with sources.opened(path) as (_, holds_words):
        if holds_words:  # A job would restyle them.
            raise InputError(f"{UNNAMED} holds subtitles or words. Send a video or audio file.")
