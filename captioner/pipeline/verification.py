"""Readies a model for offline use, and checks that it works."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from captioner import registry
from captioner.backends import store
from captioner.backends.qwen3 import sources as qwen3
from captioner.backends.whisper.recognizer import WhisperRecognizer
from captioner.core.errors import DownloadError, ModelError, OptionError
from captioner.core.options import DEFAULT_MODEL, ModelOptions
from captioner.core.progress import Progress
from captioner.pipeline import check
from captioner.pipeline.aligners import aligner_for, forget_model_refusal
from captioner.pipeline.anchor_model import FOR_SONGS
from captioner.pipeline.loader import forget_refusal
from captioner.pipeline.models import SCREEN, Models

_ALIGNING_WHISPER = "small"  # What the whisper aligner takes when no Whisper is the recogniser.


def download(name: str, options: ModelOptions, progress: Progress) -> None:
    """Fetch, convert and load a recogniser or an aligner, with the small Whispers that its jobs may need."""
    with _opened(name, options, progress) as (models, aligner):
        if aligner:
            models.aligners.load(aligner)
            if model := models.options.aligner_model:  # So that `auto` can tell its kind without the hub.
                aligner_for(model, progress)
                forget_model_refusal(model)
        elif not isinstance(models.recognizer, WhisperRecognizer):
            models.identifier(required=True)
            models.aligners.load("whisper")  # The only aligner for most languages.
        elif store.Source(name).folder:
            return  # It is its own helper.
        elif name.lower() == DEFAULT_MODEL:
            models.whisper(FOR_SONGS)  # It stands in when lyrics are timed and no model is named.
        # It screens music for words, and names the language of a short text.
        models.whisper(SCREEN)
        forget_refusal(SCREEN)


def verify(name: str, options: ModelOptions, progress: Progress) -> str:
    """How well the model did on the check clip. Raises ModelError if it failed."""
    with _opened(name, options, progress) as (models, aligner):
        return models.aligners.verify(aligner) if aligner else check.check_recognizer(models.recognizer)


@contextmanager
def _opened(name: str, options: ModelOptions, progress: Progress) -> Iterator[tuple[Models, str | None]]:
    """Models set up for that name, and which aligner it is, unless it is a recogniser."""
    aligner: str | None
    if name.lower() in registry.names("aligners"):
        aligner, model = name.lower(), options.aligner_model
    else:
        aligner, model = _aligner_of(name, progress), name
    if aligner:
        options = replace(options, model=_ALIGNING_WHISPER, aligner=aligner, aligner_model=model)
    else:
        options = replace(options, model=name, aligner="auto", aligner_model=None)
    with closing(Models(options, progress)) as models:
        yield models, aligner


def _aligner_of(name: str, progress: Progress) -> str | None:
    if name.lower() in registry.names("recognizers"):
        return None
    if name.lower() in qwen3.ALIGNERS:
        return "qwen3"
    if store.Source(name).folder is None and name.count("/") != 1:
        known = ", ".join([*registry.names("recognizers"), *registry.names("aligners"), *qwen3.ALIGNERS])
        raise OptionError(f"Unknown model '{name}'. Give a folder, a hub id or one of: {known}.")
    try:
        aligner = aligner_for(name, progress)
    except DownloadError:
        raise
    except ModelError:  # No aligner is of its type, but a recogniser may be.
        return None
    return aligner if aligner == "ctc" or (aligner == "qwen3" and qwen3.is_aligner(name, progress)) else None
