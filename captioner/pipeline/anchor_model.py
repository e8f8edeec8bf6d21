"""Chooses the recogniser for a script when the user named none. Anchors do not need the most exact one."""

import logging
from dataclasses import replace

from captioner.backends.parakeet.languages import LANGUAGES
from captioner.core.errors import DownloadError
from captioner.core.options import ListenOptions
from captioner.pipeline.from_media import Transcriber
from captioner.pipeline.languages import Languages
from captioner.pipeline.loader import unless_refused
from captioner.pipeline.models import IDENTIFIER
from captioner.pipeline.recording import Recording
from captioner.recognition.language import voters
from captioner.speech import spans
from captioner.speech.windows import pack
from captioner.text.languages import base_language, guess_language

log = logging.getLogger(__name__)

FOR_SPEECH = "parakeet"
FOR_SONGS = "small"
"""Its attention times the lyrics too, so one model serves."""

_EVERY = 3  # Of the usual voters. Their encodings are of no further use here.


def choose_listener(
    transcriber: Transcriber, recording: Recording, text: str, options: ListenOptions
) -> tuple[Transcriber, ListenOptions]:
    """The quicker models are as good only in European languages. The options may gain the language."""
    if transcriber.models.options.model is not None:
        return transcriber, options
    language = options.language or guess_language(text[:2000])
    if language and base_language(language) not in LANGUAGES:
        return transcriber, options
    if options.singing:
        return transcriber.using(FOR_SONGS), options
    try:
        language = options.language or _identify(transcriber, recording)
        if language is None or base_language(language) not in LANGUAGES:
            return transcriber, options
        quick = transcriber.using(FOR_SPEECH)
        unless_refused(FOR_SPEECH, lambda: quick.models.recognizer)
    except DownloadError as error:
        log.debug("%s", error)
        return transcriber, options
    return quick, replace(options, language=language)


def _identify(transcriber: Transcriber, recording: Recording) -> str | None:
    windows = pack(spans.speech_mask(recording.activity), recording.activity)
    if not windows:
        return None
    models = transcriber.using(IDENTIFIER).models
    unless_refused(IDENTIFIER, lambda: models.recognizer)
    chosen = [windows[index] for index in voters(len(windows))[::_EVERY]]
    return Languages(models, recording.audio, recording.activity, chosen, None).home
