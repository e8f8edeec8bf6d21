"""The Python API. Import these names from `captioner`."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO, Self

from captioner.core.captions import Captions, Transcript
from captioner.core.errors import CaptionerError
from captioner.core.job import DEFAULTS, Batch, Options, Output, StrPath, as_place
from captioner.core.options import ModelOptions
from captioner.core.progress import Progress, no_progress
from captioner.pipeline.job import run_job

if TYPE_CHECKING:
    from captioner.core.job_report import BatchReport, FileReport
    from captioner.pipeline.from_media import Transcriber

_MODELS = ModelOptions()
_BESIDE = Batch()


class Captioner:
    """Loads models when they are first needed, and keeps them until it is closed.

    Several threads may use one Captioner at once. Their jobs then share the cores.
    """

    def __init__(self, models: ModelOptions = _MODELS, progress: Progress = no_progress) -> None:
        self.models = models
        self.progress = progress
        self._transcriber: Transcriber | None = None
        self._closed = False
        self._lock = threading.Lock()

    def caption(
        self, source: StrPath | BinaryIO, *outputs: StrPath | Output, options: Options = DEFAULTS
    ) -> Captions:
        """Caption a recording, or restyle a word or subtitle file, and write each output atomically."""
        wanted = [output if isinstance(output, Output) else Output(output) for output in outputs]
        return run_job(self._listener, as_place(source), wanted, options, self.progress)

    def transcribe(self, source: StrPath | BinaryIO, options: Options = DEFAULTS) -> Transcript:
        """The timed words alone."""
        return self.caption(source, options=options).transcript

    def align(self, source: StrPath | BinaryIO, text: str, options: Options = DEFAULTS) -> Transcript:
        """Time exactly the words given."""
        return self.transcribe(source, replace(options, text=text))

    def caption_many(
        self,
        inputs: StrPath | Iterable[StrPath],
        batch: Batch = _BESIDE,
        options: Options = DEFAULTS,
        on_file: Callable[[FileReport], None] | None = None,
    ) -> BatchReport:
        """Caption files and whole folders. A bad file is reported, not raised, and the rest go on."""
        from captioner.pipeline.batch import run_batch

        return run_batch(self, inputs, batch, options, on_file)

    def load(self) -> None:
        """Download, convert and load the recogniser now, and not in the first job."""
        self._listener().load()

    def close(self) -> None:
        """Stop any running jobs and free the models."""
        with self._lock:
            transcriber, self._transcriber, self._closed = self._transcriber, None, True
        if transcriber is not None:
            transcriber.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _listener(self) -> Transcriber:
        with self._lock:
            if self._closed:
                raise CaptionerError("This Captioner is closed.")
            if self._transcriber is None:
                from captioner.pipeline.from_media import Transcriber

                self._transcriber = Transcriber(self.models, self.progress)
            return self._transcriber


def caption(
    source: StrPath | BinaryIO,
    *outputs: StrPath | Output,
    options: Options = DEFAULTS,
    models: ModelOptions = _MODELS,
) -> Captions:
    """Caption a recording, or restyle a word or subtitle file, and write each output atomically."""
    with Captioner(models) as captioner:
        return captioner.caption(source, *outputs, options=options)


def caption_many(
    inputs: StrPath | Iterable[StrPath],
    batch: Batch = _BESIDE,
    options: Options = DEFAULTS,
    models: ModelOptions = _MODELS,
) -> BatchReport:
    """Caption files and whole folders. A bad file is reported, not raised, and the rest go on."""
    with Captioner(models) as captioner:
        return captioner.caption_many(inputs, batch, options)


def transcribe(
    source: StrPath | BinaryIO, options: Options = DEFAULTS, models: ModelOptions = _MODELS
) -> Transcript:
    """The timed words of a recording."""
    return caption(source, options=options, models=models).transcript


def align(
    source: StrPath | BinaryIO, text: str, options: Options = DEFAULTS, models: ModelOptions = _MODELS
) -> Transcript:
    """Time exactly the words given."""
    with Captioner(models) as captioner:
        return captioner.align(source, text, options)
