"""Asks Whisper whether sound really holds words.

Whisper writes something for any sound, and can be confident in it. But it would write the same stock
phrase for plain noise, where it would never guess real words. So the evidence for a text is how much
likelier the sound makes it than a wordless sound does, in nats.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from captioner.backends.whisper.model import WhisperModel
from captioner.backends.whisper.vocabulary import MAX_TOKENS
from captioner.core.clip import Clip
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Span

_SAMPLE_TOKENS = 16
_WORDLESS_MS = 2000


class Witness:
    def __init__(self, model: WhisperModel) -> None:
        self._model = model

    @cached_property
    def _wordless(self) -> list[Clip]:
        """Hiss and a tune. Not silence: turbo is so sure of that, any sound would seem to speak."""
        hiss = np.random.default_rng(0).normal(0, 0.05, _WORDLESS_MS * SAMPLES_PER_MS)
        seconds = np.arange(len(hiss)) / SAMPLE_RATE
        tune = 0.1 * np.sin(2 * np.pi * 220 * 2 ** (np.floor(seconds * 3) / 4) * seconds) + hiss / 16
        return [Clip(sound.astype(np.float32), (Span(0, _WORDLESS_MS),)) for sound in (hiss, tune)]

    def evidence_of_words(self, clip: Clip) -> float:
        """The evidence for the first few words that the model hears, in whatever language."""
        model = self._model
        shares = model.identify([clip])[0]
        language = max(shares, key=shares.__getitem__)
        prompt = model.vocabulary.prompt(language)
        (reading,) = model.engine.generate([model.encoding(clip)], [prompt], [_SAMPLE_TOKENS])
        tokens = reading.tokens
        return float(self._likelihoods(clip, tokens, language).sum() - self._by_chance(tokens, language))

    def evidence(
        self, clip: Clip, phrases: Sequence[str], doubted: Sequence[int], language: str
    ) -> list[float]:
        """The evidence for each doubted phrase, of those that make up the clip's text."""
        spelled = [self._model.vocabulary.encode(f" {phrase}") for phrase in phrases]
        heard = self._likelihoods(clip, [token for tokens in spelled for token in tokens], language)
        parts = np.split(heard, np.cumsum([len(tokens) for tokens in spelled]))
        # Each is judged by chance on its own, or a chorus would be guessed from its first singing.
        return [float(parts[index].sum() - self._by_chance(spelled[index], language)) for index in doubted]

    def _by_chance(self, tokens: list[int], language: str) -> float:
        return max(float(self._likelihoods(clip, tokens, language).sum()) for clip in self._wordless)

    def _likelihoods(self, clip: Clip, tokens: list[int], language: str) -> np.ndarray:
        return self._model.read(clip, tokens[: MAX_TOKENS - 4], language, log_probs=True).log_probs[:-1]
