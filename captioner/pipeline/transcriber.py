"""From a recording to timed words: opens it, gives out the roles, and runs the stages."""

import contextvars
import math
import threading
import weakref
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from captioner.core.activity import Recording
from captioner.core.captions import Transcript
from captioner.core.context import JobContext
from captioner.core.cores import usable_cores
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.roles import Inference
from captioner.core.types import ESTIMATED
from captioner.media.audio import open_audio
from captioner.media.probe import declared_duration
from captioner.media.source import Source, local_file, open_container
from captioner.media.waveform import waveform
from captioner.models.cache import ModelCache
from captioner.models.roles import AssignedRoles, assign_roles, check_options
from captioner.pipeline.checkpoint import Checkpoint
from captioner.pipeline.executor import MOST_WORKERS, BatchingExecutor, threads_per_call
from captioner.recognition.language_id import spoken_language
from captioner.recognition.screening import plan_windows
from captioner.recognition.transcribe import transcribe
from captioner.script.reading import Script
from captioner.speech import spans
from captioner.speech.activity import run_vad
from captioner.speech.windows import pack
from captioner.text.language_id import guess_language
from captioner.text.languages import UNDETERMINED

_FEWEST_WINDOWS_TO_SAVE = 3


class Transcriber:
    """Keeps the models loaded. Several threads may use it at once, and then share the cores."""

    def __init__(self, options: ModelOptions) -> None:
        check_options(options)
        self._options = options
        self._cores = options.threads or usable_cores()
        self._cache: ModelCache | None = None
        self._lock = threading.Lock()
        self._executor = BatchingExecutor(min(self._cores, MOST_WORKERS))
        weakref.finalize(self, self._executor.close).atexit = False

    def load(self, job: JobContext) -> None:
        assign_roles(self._options, self._cache_for(math.inf), job).preload()

    def close(self) -> None:
        self._executor.close()
        self._cache = None

    def transcribe(
        self,
        source: Source,
        options: TranscribeOptions,
        job: JobContext,
        checkpoint: Path | None = None,
        script: Script | None = None,
    ) -> Transcript:
        """`checkpoint` is a file that lets an interrupted job resume. The caller removes it afterwards."""
        with ExitStack() as stack:
            file = stack.enter_context(local_file(source))
            with open_container(file) as container:
                cache = self._cache_for(declared_duration(container) or math.inf)
            roles_for = partial(assign_roles, self._options, cache, job, singing=options.singing)
            roles, shots = roles_for(), None
            if script is None:
                threading.Thread(target=contextvars.copy_context().run, args=(_preload, roles)).start()
            audio = stack.enter_context(
                open_audio(
                    file,
                    track=options.audio_track,
                    language=options.language,
                    detector=roles.vad,
                    progress=job.report,
                )
            )
            if options.find_shots:
                from captioner.media.shots import find_shot_changes

                background, stop = stack.enter_context(ThreadPoolExecutor(1)), threading.Event()
                stack.callback(stop.set)
                shots = background.submit(find_shot_changes, file, stop)
            recording = run_vad(self._inference(roles, job), file.name, audio)
            if script is None:
                transcript = self._recognize(roles, job, recording, options, checkpoint)
            else:
                transcript = self._time_script(roles_for, job, recording, options, checkpoint, script)
            media = replace(audio.info, shot_changes_ms=shots.result() if shots else ())
            media = replace(media, waveform=waveform(audio)) if options.find_waveform else media
        aligners = Counter(word.timed_by for word in transcript.words if word.timed_by != ESTIMATED)
        models = transcript.models | ({"aligner": aligners.most_common(1)[0][0]} if aligners else {})
        findings = sorted([*audio.findings, *transcript.findings], key=lambda finding: finding.start_ms)
        return replace(transcript, media=media, models=models, findings=tuple(findings))

    def _cache_for(self, seconds: float) -> ModelCache:
        """A first short job gives each call all the cores. When a longer one comes, the models load again."""
        with self._lock:
            threads = threads_per_call(self._cores, seconds)
            if self._cache is None or threads < self._cache.threads:
                threads = threads if self._cache is None else threads_per_call(self._cores, math.inf)
                self._cache, self._executor.workers = ModelCache(threads), self._cores // threads
            return self._cache

    def _inference(self, roles: AssignedRoles, job: JobContext) -> Inference:
        return Inference(roles, self._executor, job.report)

    def _recognize(
        self,
        roles: AssignedRoles,
        job: JobContext,
        recording: Recording,
        options: TranscribeOptions,
        path: Path | None,
    ) -> Transcript:
        inference = self._inference(roles, job)
        windows = plan_windows(inference, recording, singing=options.singing)
        roles.preload()
        chosen = self._options
        names = [
            each if isinstance(each, str | None) else each.name for each in (chosen.model, chosen.aligner)
        ]
        settings = (
            replace(options, find_waveform=False),
            names,
            roles.recognizer.name,
            chosen.aligner_model,
            chosen.device,
        )
        saved = Checkpoint(
            path if len(windows) >= _FEWEST_WINDOWS_TO_SAVE else None, recording, settings, len(windows)
        )
        return transcribe(inference, recording, windows, options, saved.done, saved.add)

    def _time_script(
        self,
        roles_for: Callable[..., AssignedRoles],
        job: JobContext,
        recording: Recording,
        options: TranscribeOptions,
        checkpoint: Path | None,
        script: Script,
    ) -> Transcript:
        from captioner.script import short_text, timing

        if script.is_exact and (
            window := short_text.find_window(recording, script.text, singing=options.singing)
        ):
            inference = self._inference(roles_for("align"), job)
            return short_text.time_in_clip(inference, recording, window, script.text, options.language)
        given = options.language
        speech = pack(spans.speech_mask(recording.activity), recording.activity)
        if speech and not (options.language or options.singing or self._options.model):
            # The choice of recogniser depends on it.
            spoken = spoken_language(self._inference(roles_for("identify"), job), recording, speech)
            roles = roles_for("script", language=spoken)
            options = replace(options, language=spoken) if roles.is_quicker else options
        else:
            roles = roles_for("script", language=options.language or guess_language(script.text[:2000]))
        recognized = self._recognize(roles, job, recording, options, checkpoint)
        timed = timing.time_script(
            self._inference(roles, job), recording, recognized, script, singing=options.singing
        )
        if given and recognized.language not in (given, UNDETERMINED):  # The user is told why.
            foreign = [finding for finding in recognized.findings if finding.kind == "foreign"]
            return replace(timed, findings=(*foreign, *timed.findings))
        return timed


def _preload(roles: AssignedRoles) -> None:
    """While the sound is read. The job meets any error again when it needs the model."""
    with suppress(Exception):
        roles.preload()
