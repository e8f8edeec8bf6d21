"""The models of a job, each loaded at its first use, and the cores that they share."""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace

from captioner import registry
from captioner.backends import store
from captioner.backends.sessions import providers
from captioner.backends.whisper.loading import PUBLISHED, open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.backends.whisper.recognizer import WhisperRecognizer
from captioner.backends.whisper.witness import Witness
from captioner.core.cores import usable_cores
from captioner.core.errors import DownloadError, OptionError
from captioner.core.options import DEFAULT_MODEL, ModelOptions
from captioner.core.progress import Progress, Step
from captioner.core.protocols import LanguageIdentifier, ModelRequest, Recognizer, SpeechDetector
from captioner.pipeline.aligners import Aligners
from captioner.pipeline.loader import Loader, unless_refused
from captioner.pipeline.scheduler import Scheduler, Stopped, threads_per_call

log = logging.getLogger(__name__)

SCREEN = "tiny"
"""The Whisper that listens to what the speech detector rejects."""
IDENTIFIER = "base"
"""The Whisper that names the language for recognisers that cannot."""


class Models:
    def __init__(self, options: ModelOptions, progress: Progress) -> None:
        if options.threads is not None and options.threads < 1:
            raise OptionError("--threads must be 1 or more.")
        if isinstance(options.model, str):
            _check_model_name(options.model)
        device = options.device.lower()
        if device != "cuda":  # Whisper reaches CUDA without ONNX Runtime.
            providers(device)
        self.options = options
        self._progress = progress
        self._closed = threading.Event()
        self._model = options.model or DEFAULT_MODEL
        self._loader = Loader()
        self._cores = options.threads or usable_cores()
        self._sharing = threading.Lock()
        self._share(threads_per_call(self._cores, math.inf))

    def expect(self, seconds: float) -> None:
        """Share out the cores to suit a job of this length. Only the first call, before any load, counts."""
        self._loader.forget_failures()
        with self._sharing:
            if self._loader.is_empty():
                self._loader.once("shared", lambda: self._share(threads_per_call(self._cores, seconds)))

    def _share(self, threads: int) -> None:
        self.request = ModelRequest(None, self.options.device.lower(), threads, self.report)
        self.scheduler = Scheduler(self._cores // threads)
        self.aligners = Aligners(
            self.options, self.request, self._loader, self._whisper_name, self._has_exact_attention
        )

    def report(self, step: Step) -> None:
        """Pass progress on. Long work calls this often, so it is also where closing stops it."""
        if self._closed.is_set():
            raise Stopped
        self._progress(step)

    @property
    def detector(self) -> SpeechDetector:
        load: Callable[[ModelRequest], SpeechDetector] = registry.load("detectors", "silero")
        return self._loader.once("detector", lambda: load(self.request))

    @property
    def recognizer(self) -> Recognizer:
        model = self._model
        return (
            self._loader.once(("recognizer", model), lambda: self._load(model))
            if isinstance(model, str)
            else model
        )

    def identifier(self, *, required: bool) -> LanguageIdentifier | None:
        recognizer = self.recognizer
        if isinstance(recognizer, LanguageIdentifier):
            return recognizer
        if not required:
            return None
        return self.whisper(IDENTIFIER)

    def whisper(self, name: str) -> WhisperModel:
        return self._loader.once(("whisper", name), lambda: open_whisper(replace(self.request, model=name)))

    def using(self, model: str) -> "Models":
        """The same cores and loaded models, with another recogniser."""
        other = copy(self)
        other._model = model
        other.aligners = Aligners(
            self.options, self.request, self._loader, other._whisper_name, other._has_exact_attention
        )
        return other

    @property
    def own_witness(self) -> Witness | None:
        """The recogniser as the judge of whether a phrase was really said, if it can be."""
        recognizer = self.recognizer
        if isinstance(recognizer, WhisperRecognizer):
            return self._loader.once(("witness", recognizer.model), lambda: Witness(recognizer.model))
        return None

    @property
    def screen(self) -> Witness | None:
        """The quickest judge at hand of whether a sound holds words."""
        name = self._whisper_name()
        if name and store.Source(name).folder:  # Whoever brings a folder may have no network.
            return self.own_witness
        try:
            return self._loader.once(
                "screen", lambda: Witness(unless_refused(SCREEN, lambda: self.whisper(SCREEN)))
            )
        except DownloadError as error:
            log.debug("%s", error)
            return self.own_witness

    def close(self) -> None:
        self._closed.set()
        self.scheduler.close()
        self._loader.clear()

    def _load(self, model: str) -> Recognizer:
        if model.lower() in registry.names("recognizers"):
            load = registry.load("recognizers", model)
        else:
            load = registry.load("architectures", self._model_type(model))
        recognizer: Recognizer = load(replace(self.request, model=model))
        on_disk = {installed.location for installed in store.installed()}
        if model.lower() in PUBLISHED and PUBLISHED[SCREEN].location not in on_disk:
            # The first recording that needs it may come when the network has gone.
            with suppress(DownloadError):
                unless_refused(SCREEN, lambda: self.whisper(SCREEN))
        return recognizer

    def _model_type(self, model: str) -> str:
        # Whisper in CTranslate2's format states no type.
        return str(store.read_config(store.Source(model), self.report).get("model_type", "whisper"))

    def _has_exact_attention(self) -> bool:
        recognizer = self.recognizer
        return isinstance(recognizer, WhisperRecognizer) and recognizer.model.sees_every_head

    def _whisper_name(self) -> str | None:
        model = self._model
        if not isinstance(model, str):
            return None
        if model.lower() in registry.names("recognizers"):
            return model if model.lower() in PUBLISHED else None
        return model if self._model_type(model) == "whisper" else None


def _check_model_name(model: str) -> None:
    known = registry.names("recognizers")
    if model.lower() not in known and store.Source(model).folder is None and model.count("/") != 1:
        raise OptionError(f"Unknown model '{model}'. Give a folder, a hub id or one of: {', '.join(known)}.")
