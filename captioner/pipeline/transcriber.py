"""Keeps the models and the executor, which every job on a recording shares."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from captioner.core.context import JobContext
from captioner.core.cores import usable_cores
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.media.probe import declared_duration
from captioner.media.source import Source, local_file, open_container
from captioner.models.cache import ModelCache
from captioner.models.roles import AssignedRoles, assign_roles, check_options
from captioner.models.translation import check_translator_model
from captioner.pipeline.executor import BatchingExecutor, most_workers, threads_per_call
from captioner.pipeline.recording import OpenRecording
from captioner.pipeline.sound import SoundTranscriber

if TYPE_CHECKING:
    from captioner.script.reading import Script


class Transcriber:
    """Keeps the models loaded. Several threads may use it at once, and then share the cores."""

    def __init__(self, options: ModelOptions) -> None:
        check_options(options)
        check_translator_model(options)
        self._options = options
        self._cores = options.threads or usable_cores()
        self._cache: ModelCache | None = None
        self._lock = threading.Lock()
        self._executor = BatchingExecutor(most_workers(self._cores))
        weakref.finalize(self, self._executor.close).atexit = False

    def load(self, job: JobContext) -> AssignedRoles:
        roles = assign_roles(self._options, self._cache_for(math.inf), job)
        roles.preload()
        return roles

    def close(self) -> None:
        self._executor.close()
        self._cache = None

    @contextmanager
    def open(
        self, source: Source, options: TranscribeOptions, job: JobContext, script: "Script | None" = None
    ) -> Iterator[OpenRecording]:
        with ExitStack() as stack:
            file = stack.enter_context(local_file(source))
            with open_container(file) as container:
                seconds = declared_duration(container) or math.inf
            cache = self._cache_for(seconds)
            sounds = SoundTranscriber(self._options, cache, self._executor, job, options, script)
            yield OpenRecording(file, seconds, sounds, stack)

    def _cache_for(self, seconds: float) -> ModelCache:
        """A first short job gives each call all the cores. When a longer one comes, the models load again."""
        with self._lock:
            threads = threads_per_call(self._cores, seconds)
            if self._cache is None or threads < self._cache.threads:
                threads = threads if self._cache is None else threads_per_call(self._cores, math.inf)
                self._cache = ModelCache(threads)
                self._executor.workers = min(self._cores // threads, most_workers(self._cores))
            return self._cache
