"""Decides which model fills which role in a job."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Literal

from captioner.alignment.cross_check import CrossChecked
from captioner.core.clip import Clip
from captioner.core.context import JobContext, get_logger
from captioner.core.errors import DownloadError, ModelError, OptionError
from captioner.core.options import ModelOptions
from captioner.core.protocols import Aligner, Recognizer, SpeechDetector
from captioner.core.roles import (
    AttentionAligner,
    DecodedClip,
    EncoderDecoder,
    LanguageId,
    LanguageShares,
    SpeakerModels,
    TextVerifier,
)
from captioner.core.types import Span
from captioner.models import catalogue, devices, naming, store, verdicts
from captioner.models.aligner_choice import as_installed, ranked_aligners
from captioner.models.cache import ModelCache
from captioner.models.catalogue import Model
from captioner.models.job_models import JobModels, briefly, present
from captioner.models.loaders import Loaded, plugin
from captioner.models.loaders.silero import load_vad
from captioner.text.languages import base_language, language_name

log = get_logger(__name__)

Task = Literal["transcribe", "identify", "script", "align"]
"""transcribe  Find the words.
identify    Only name the language.
script      Find enough of the words to anchor a script.
align       Time given words in one clip, with no recogniser.
"""


def check_options(options: ModelOptions) -> None:
    """Find a mistaken name before any work."""
    if options.threads is not None and options.threads < 1:
        raise OptionError("--threads must be 1 or more.")
    if isinstance(options.model, str):
        naming.check_name(options.model, naming.recognizer_names(), "model")
    if isinstance(options.aligner, str):
        aligner, known = options.aligner.lower(), ["auto", *naming.aligner_names()]
        if aligner not in known:
            raise OptionError(f"Unknown aligner '{options.aligner}'. Choose from: {', '.join(known)}.")
        if options.aligner_model is not None and aligner in ("auto", *catalogue.DEFAULT_ALIGNERS):
            naming.check_name(options.aligner_model, naming.aligner_model_names(aligner), "--aligner-model")
    naming.for_speakers(options.speaker_model)
    devices.check(options.device.lower())


def assign_roles(
    options: ModelOptions,
    cache: ModelCache,
    job: JobContext,
    task: Task = "transcribe",
    *,
    language: str | None = None,
    singing: bool = False,
    said: dict[str, object] | None = None,
) -> "AssignedRoles":
    """The user's choice of recogniser holds. Without one, the task may get a quicker one than the default.

    Roles that share `said` give each notice once between them.
    """
    roles = partial(
        AssignedRoles, options, cache, job, singing=singing, recognizes=task != "align", said=said
    )
    quick = None
    if options.model is None and task == "identify":
        quick = catalogue.LANGUAGE_ID
    elif options.model is None and task == "script":
        # The quicker models are as good only in European languages.
        is_european = language is not None and catalogue.SCRIPT_RECOGNIZER.is_for(base_language(language))
        if singing and (is_european or language is None):
            quick = catalogue.LYRICS_RECOGNIZER
        elif is_european:
            quick = catalogue.SCRIPT_RECOGNIZER
    if quick is not None and (chosen := roles(quick.name)).models.optional(quick):
        return chosen
    return roles(options.model or catalogue.DEFAULT_RECOGNIZER.name)


class AssignedRoles:
    """One job's Roles."""

    def __init__(
        self,
        options: ModelOptions,
        cache: ModelCache,
        job: JobContext,
        recognizer: str | Recognizer,
        *,
        singing: bool,
        recognizes: bool,
        said: dict[str, object] | None = None,
    ) -> None:
        self._options, self._cache, self._choice = options, cache, recognizer
        self.models = JobModels(cache, job, options.device)
        self._singing, self._recognizes = singing, recognizes
        self._aligner = options.aligner.lower() if isinstance(options.aligner, str) else options.aligner
        self._said = {} if said is None else said
        self._main_loaded: Loaded | None = None

    @property
    def vad(self) -> SpeechDetector:
        return self._cache.get("vad", load_vad)

    @property
    def recognizer(self) -> EncoderDecoder:
        return present(self._main.recognizer)

    @property
    def verifier(self) -> TextVerifier | None:
        return self._main.verifier

    @property
    def _is_own_screener(self) -> bool:
        """Whoever brings a folder may have no network."""
        model = self._recognizer_model
        return bool(model and model.source.folder and self.verifier)

    @property
    def speech_screener(self) -> TextVerifier | None:
        if self._is_own_screener:
            return self.verifier
        return (self.models.optional(catalogue.SPEECH_SCREENER) or self._main).verifier

    @property
    def script_verifier(self) -> TextVerifier | None:
        return (
            self.verifier
            or (self.models.optional(catalogue.SCRIPT_VERIFIER) or Loaded()).verifier
            or self.speech_screener
        )

    @property
    def keeps_recognizer_times(self) -> bool:
        return self._aligner == "auto" and self._options.aligner_model is None

    def language_id(self, *, required: bool) -> LanguageId | None:
        if self._main.language_id or not required:
            return self._main.language_id
        return _by_clip(self.models.required(catalogue.LANGUAGE_ID))

    def identify_clip(self, clip: Clip) -> LanguageShares:
        """By the named aligner's own model if that can, or else by the smallest."""
        loaded = self._named_aligner()
        if not (loaded and loaded.language_id):
            loaded = self.models.optional(catalogue.SPEECH_SCREENER)
        return _by_clip(loaded).identify(clip) if loaded else {}

    def screen_passages(self, clip: Clip, passages: Sequence[Span]) -> list[LanguageShares]:
        loaded = None if self._is_own_screener else self.models.optional(catalogue.SPEECH_SCREENER)
        return _by_clip(loaded).identify_passages(clip, passages) if loaded else []

    def aligners(self, language: str, decoded: DecodedClip | None = None) -> Iterator[Aligner]:
        def aligner(loaded: Loaded) -> Aligner:
            if decoded and loaded.attention and loaded is self._main:
                return loaded.attention.reusing(decoded)
            return present(loaded.aligner)

        for loaded in self._aligners(language):
            is_checked = loaded.has_coarse_times and self._aligner == "auto" and self._recognizes
            if is_checked and self._main.attention and aligner(self._main).covers(language):
                yield CrossChecked(aligner(loaded), aligner(self._main))
            else:
                yield aligner(loaded)

    def lyrics_aligner(self, language: str) -> AttentionAligner | None:
        return next(self._aligners(language)).attention

    def speaker_models(self, *, required: bool) -> SpeakerModels | None:
        return self.models.speakers(naming.for_speakers(self._options.speaker_model), required=required)

    @property
    def is_quicker(self) -> bool:
        """Whether the recogniser stands in for the default."""
        return self._options.model is None and self._choice != catalogue.DEFAULT_RECOGNIZER.name

    def preload(self) -> None:
        """Load what the user named, so that a failure shows before the long work."""
        _ = self._main, self._named_aligner()

    @property
    def _recognizer_model(self) -> Model | None:
        return self.models.resolve(self._choice, "recognizer") if isinstance(self._choice, str) else None

    @property
    def _main(self) -> Loaded:
        self._main_loaded = self._main_loaded or self._load_main()
        return self._main_loaded

    def _load_main(self) -> Loaded:
        if not isinstance(choice := self._choice, str):
            return self._cache.get("own recognizer", lambda: plugin.from_recognizer(choice))
        model = self.models.resolve(choice, "recognizer")
        is_new = model in catalogue.MODELS and not store.builds(model.source)
        loaded = self.models.required(model)
        helpers = {
            purpose: catalogue.BY_NAME[name] for purpose, name in model.family.language_id_helpers.items()
        }
        # The first recording that needs one of these may come when the network has gone.
        for other in (catalogue.SPEECH_SCREENER, *helpers.values()) if is_new else ():
            if not store.builds(other.source):
                self.models.optional(other)

        def helper(purpose: str) -> tuple[EncoderDecoder, LanguageId] | None:
            try:
                other = self.models.wanted(helpers[purpose])
            except DownloadError as error:
                without = f"Without {helpers[purpose].name}, the language is judged from the text alone."
                self._say(logging.WARNING, f"{without} {error}")
                return None
            return present(other.recognizer), present(other.language_id)

        return loaded.with_helpers(helper) if loaded.with_helpers else loaded

    @cached_property
    def _named_model(self) -> Model | None:
        if not isinstance(self._aligner, str) or self._aligner == "auto":
            return None
        model = naming.for_aligner(self._aligner, self._options.aligner_model)
        if self._options.aligner_model is None and model.family.recognizes:
            own = self._recognizer_model
            return own if own and own.family == model.family else model
        return as_installed(model) if self._options.aligner_model is None else model

    def _named_aligner(self) -> Loaded | None:
        if not isinstance(self._aligner, str):
            return Loaded(aligner=self._aligner)
        return self.models.required(self._named_model) if self._named_model else None

    def _aligners(self, language: str) -> Iterator[Loaded]:
        spoken, reasons = language_name(language), []
        if named := self._named_aligner():
            aligner = present(named.aligner)
            if aligner.covers(language):
                if self._named_model and not self._named_model.is_for(language):
                    self._say(
                        logging.INFO, f"{aligner.name} was not trained on {spoken}, so check its times."
                    )
                yield named
                return
            reasons.append(f"{aligner.name} does not know {spoken}")
        wanted, favoured = self._options.aligner_model, None
        try:
            if wanted is not None and self._aligner == "auto":
                favoured = verdicts.unless_refused(wanted, lambda: self.models.resolve(wanted, "aligner"))
        except ModelError as error:
            reasons.append(f"{wanted} is unavailable ({briefly(error)})")
        has_attention = self._recognizes and self._main.has_exact_attention
        is_first = True
        for model in ranked_aligners(
            language,
            singing=self._singing,
            favoured=favoured,
            recognizer=self._recognizer_model,
            has_attention=has_attention,
        ):
            loaded = model if isinstance(model, str) else self.models.checked_aligner(model)
            if isinstance(loaded, str):
                reasons.append(loaded)
                continue
            if is_first:
                best = wanted if favoured else f"the best for {'singing' if self._singing else spoken}"
                level = logging.WARNING if wanted is not None and model != favoured else logging.INFO
                self._say(
                    level, f"Timing words with {present(loaded.aligner).name}: {'; '.join(reasons) or best}."
                )
            is_first = False
            yield loaded
        if is_first:
            raise ModelError(f"No aligner can time the words: {'; '.join(reasons)}.")

    def _say(self, level: int, message: str) -> None:
        """Once, though every window comes here."""
        if self._said.setdefault(message, token := object()) is token:
            log.log(level, "%s", message)


def _by_clip(loaded: Loaded) -> LanguageId:
    return plugin.ClipLanguageId(present(loaded.recognizer), present(loaded.language_id))
