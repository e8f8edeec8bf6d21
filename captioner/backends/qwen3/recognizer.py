"""Qwen3-ASR as a Recognizer. It gives no times, so an aligner always follows it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakSet

import numpy as np
from rapidfuzz import fuzz, utils

from captioner.backends.qwen3 import sources
from captioner.backends.qwen3.generator import Generator, State
from captioner.backends.qwen3.vocabulary import ASR_TEXT
from captioner.backends.sessions import Array
from captioner.backends.store import Source
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.protocols import ModelRequest

# The names as the model writes them.
LANGUAGES = {
    "ar": "Arabic", "yue": "Cantonese", "zh": "Chinese", "cs": "Czech", "da": "Danish", "nl": "Dutch",
    "en": "English", "tl": "Filipino", "fi": "Finnish", "fr": "French", "de": "German", "el": "Greek",
    "hi": "Hindi", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean",
    "mk": "Macedonian", "ms": "Malay", "fa": "Persian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian",
    "ru": "Russian", "es": "Spanish", "sv": "Swedish", "th": "Thai", "tr": "Turkish", "vi": "Vietnamese",
}  # fmt: skip

_SURELY_NO_SPEECH = 0.9
_SPARE_TOKENS, _TOKENS_A_SECOND = 32, 30  # Hindi and Greek take about a token for each letter.
_CONTEXT_TOKENS = 256  # An export's logits take 0.6 MB for each.
_KEPT_PREFILLS = 16  # One for 30 s takes about 90 MB.
_REPEATED_CHARACTER = re.compile(r"(.)\1{20,}", re.DOTALL)
_REPEATED_PATTERN = re.compile(r"(?=.{40})(.{1,20}?)\1{19,}", re.DOTALL)


@dataclass(slots=True)
class _Work:
    """What is kept with a clip from one call to the next."""

    features: Array
    prefill: State | None = None
    text: str = ""


class Qwen3Recognizer:
    def __init__(self, name: str, generator: Generator) -> None:
        self.name = name
        self._generator = generator
        self._vocabulary = generator.vocabulary
        self._names = {code: self._vocabulary.encode(f" {name}") for code, name in LANGUAGES.items()}
        self._no_language = self._vocabulary.encode(" None")[0]
        self._kept: WeakSet[State] = WeakSet()

    def covers(self, language: str) -> bool:
        return language in LANGUAGES

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        """The names differ in their first token, so the prefill that recognition needs anyway tells."""
        results: list[Mapping[str, float]] = []
        for work in map(self._work, clips):
            state = work.prefill or self._generator.prefill(work.features)
            if len(self._kept) < _KEPT_PREFILLS:
                work.prefill = state
                self._kept.add(state)
            # Not scaled up to a sum of 1: a clip without speech must not vote.
            results.append({code: math.exp(state.log_probs[name[0]]) for code, name in self._names.items()})
        return results

    def recognize(self, utterances: Sequence[Utterance]) -> list[Recognition]:
        return [self._recognize(utterance) for utterance in utterances]

    def _recognize(self, utterance: Utterance) -> Recognition:
        work = self._work(utterance.clip)
        context = self._context(utterance.vocabulary, work.text)
        state = (None if context else work.prefill) or self._generator.prefill(work.features, context)
        work.prefill = None
        no_speech = math.exp(state.log_probs[self._no_language])
        if no_speech >= _SURELY_NO_SPEECH:  # Forced on into a language, it would make something up.
            return Recognition("")
        limit = _SPARE_TOKENS + _TOKENS_A_SECOND * utterance.clip.duration_ms // 1000
        generated = self._generator.generate(state, [*self._names[utterance.language], ASR_TEXT], limit)
        # A character whose bytes the model left unfinished decodes as U+FFFD.
        work.text = without_repeats(self._vocabulary.decode(generated.tokens).replace("\ufffd", "")).strip()
        return Recognition(work.text, math.exp(generated.mean_log_prob), generated.cut_off)

    def _work(self, clip: Clip) -> _Work:
        if self not in clip.memo:
            clip.memo[self] = _Work(self._generator.encode(clip.samples))
        work: _Work = clip.memo[self]
        return work

    def _context(self, terms: Sequence[str], heard: str) -> str:
        """The terms, or if they are too many, those most like something already heard in the clip."""
        if len(self._vocabulary.encode(", ".join(terms))) <= _CONTEXT_TOKENS:
            return ", ".join(terms)
        ranked = sorted(
            terms, key=lambda term: -fuzz.partial_ratio(term, heard, processor=utils.default_process)
        )
        lengths = list(
            accumulate(len(self._vocabulary.encode(f", {term}")) for term in ranked[:_CONTEXT_TOKENS])
        )
        return ", ".join(ranked[: np.searchsorted(lengths, _CONTEXT_TOKENS, "right")])


def without_repeats(text: str) -> str:
    """Qwen's repetition guard: a character more than 20 times over, or a pattern 20 times, is kept once."""
    return _REPEATED_PATTERN.sub(r"\1", _REPEATED_CHARACTER.sub(r"\1", text))


def load(request: ModelRequest) -> Qwen3Recognizer:
    name = request.model or "qwen3-0.6b"
    short = "qwen3-" + name.lower().removeprefix("qwen3-")
    name = short if short in sources.RECOGNIZERS else name
    return Qwen3Recognizer(Source(name).name, Generator(sources.recognizer_folder(name, request), request))
