"""Chooses the model that translates speech."""

from captioner.core.context import get_logger
from captioner.core.errors import DownloadError, OptionError
from captioner.core.options import ModelOptions
from captioner.core.protocols import SpeechTranslator
from captioner.models import catalogue, naming
from captioner.models.job_models import JobModels

log = get_logger(__name__)


def check_translator_model(options: ModelOptions) -> None:
    if options.translator is None and (name := options.translator_model) is not None:
        model = catalogue.find(name)
        if model and model not in catalogue.TRANSLATORS:
            raise _cannot_translate(name)
        naming.check_name(name, [model.name for model in catalogue.TRANSLATORS], "--translator-model")


def speech_translator(options: ModelOptions, models: JobModels) -> SpeechTranslator:
    """The one that the user named, or else their recogniser if that can, or else the default."""
    if (name := options.translator_model) is not None:
        translator = models.required(models.resolve(name, "recognizer")).translator
        if translator is None:
            raise _cannot_translate(name)
        log.info("Translating with Whisper %s.", translator.name)
        return translator
    own = options.model or catalogue.DEFAULT_RECOGNIZER.name
    model = models.resolve(own, "recognizer") if isinstance(own, str) else None
    may_translate = model in catalogue.TRANSLATORS or (model and model not in catalogue.MODELS)
    if (
        model
        and may_translate
        and model.family == catalogue.WHISPER
        and (translator := models.required(model).translator)
    ):
        log.info("Translating with Whisper %s.", translator.name)
        return translator
    best, fallback = catalogue.SPEECH_TRANSLATORS
    cause = f"{own if isinstance(own, str) else own.name} cannot translate"
    log.info("Translating with Whisper %s, since %s. See --translator-model.", best.name, cause)
    try:
        translator = models.required(best).translator
    except DownloadError as error:
        if (loaded := models.optional(fallback)) is None:
            raise
        log.warning("Translating with %s instead, which is less accurate. %s", fallback.name, error)
        translator = loaded.translator
    assert translator is not None
    return translator


def _cannot_translate(name: str) -> OptionError:
    able = ", ".join(model.name for model in catalogue.TRANSLATORS)
    return OptionError(f"{name} cannot translate. Give --translator-model one of {able}.")
