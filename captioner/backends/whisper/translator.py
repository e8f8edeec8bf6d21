"""Whisper's other task: English text for speech in any of its languages."""

import math
from collections.abc import Sequence

from captioner.alignment.envelope import Envelope
from captioner.backends.pieces import text_of
from captioner.backends.whisper.aligner import WhisperAligner
from captioner.backends.whisper.model import Whisper
from captioner.backends.whisper.vocabulary import MAX_TOKENS
from captioner.core.clip import Clip, Recognition
from captioner.core.roles import DecodedClip
from captioner.text.words import split_words

_MOST_TOKENS_A_SECOND = 8
_SPARE_TOKENS = 16


class WhisperTranslator:
    def __init__(self, model: Whisper) -> None:
        self.name, self._model = model.name, model

    def covers(self, language: str) -> bool:
        return self._model.covers(language)

    def translate(self, clip: Clip, language: str, terms: Sequence[str]) -> Recognition:
        model = self._model
        prompt = model.vocabulary.prompt(language, ", ".join(terms) + "." if terms else "", translates=True)
        limit = min(
            _SPARE_TOKENS + clip.duration_ms * _MOST_TOKENS_A_SECOND // 1000, MAX_TOKENS - len(prompt) - 1
        )
        (encoding,) = model.encode([clip])
        (decoded,) = model.engine.generate([encoding], [prompt], [limit])
        text = text_of(decoded.tokens, model.vocabulary.decode)
        result = Recognition(text, math.exp(decoded.log_probs.mean()), decoded.cut_off, decoder_pass=decoded)
        words = [] if decoded.cut_off else split_words(text, "en")
        # The decoder looks at the speech that it is translating, much as when it transcribes.
        aligner = WhisperAligner(model, DecodedClip(encoding, result, Envelope(clip.samples).loudness))
        times = aligner.align(clip, words, "en") if words else []
        return Recognition(text, result.confidence, result.cut_off, tuple(zip(words, times, strict=True)))


def can_translate(model: Whisper) -> bool:
    """Turbo and the distilled models were trained without the task, and ignore it.

    Their decoders are cut short. CTranslate2's format does not say so, and then only the name does.
    """
    settings = model.settings
    is_cut = 1 < settings.layers < settings.heads // 2 or any(
        n in model.name.lower() for n in ("turbo", "distil")
    )
    return not (is_cut or model.is_english_only)
