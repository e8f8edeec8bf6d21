"""Qwen3-ASR as a Recognizer. It gives no times, so an aligner always follows it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from weakref import WeakSet

import numpy as np
from rapidfuzz import fuzz, utils

from captioner.backends.pieces import pieces_of, text_of
from captioner.backends.qwen3.generator import Network, State, Text, generate
from captioner.backends.qwen3.vocabulary import ASR_TEXT
from captioner.backends.sessions import Array
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.roles import LanguageShares
from captioner.core.types import Span

_SURELY_NO_SPEECH = 0.9
_SPARE_TOKENS, _TOKENS_A_SECOND = 32, 30  # Hindi and Greek take about a token for each letter.
_CONTEXT_TOKENS = 256  # An export's logits take 0.6 MB for each.
_KEPT_PREFILLS = 16  # One for 30 s takes about 90 MB.


@dataclass(slots=True)
class Qwen3Encoding:
    features: Array
    prefill: State | None = None
    """From language ID, until decoding takes it over."""


class Qwen3Recognizer:
    is_english_only = False
    by_passage = False

    def __init__(self, name: str, generator: Network, languages: Mapping[str, str]) -> None:
        """`languages` has each code's name as the model writes it."""
        self.name = name
        self._generator = generator
        self.encode_batch = self.decode_batch = generator.batch
        self._vocabulary = generator.vocabulary
        self._names = {code: self._vocabulary.encode(f" {name}") for code, name in languages.items()}
        self._no_language = self._vocabulary.encode(" None")[0]
        self._kept: WeakSet[State] = WeakSet()

    def covers(self, language: str) -> bool:
        return language in self._names

    def encode(self, clips: Sequence[Clip]) -> list[Qwen3Encoding]:
        return list(map(Qwen3Encoding, self._generator.encode([clip.samples for clip in clips])))

    def identify(self, encoding: Qwen3Encoding) -> LanguageShares:
        """The names differ in their first token, so the prefill that recognition needs anyway tells."""
        state = self._own_prefill(encoding) or self._generator.prefill([(encoding.features, "")])
        if self.decode_batch == 1 and len(self._kept) < _KEPT_PREFILLS:  # A batch has a prefill of its own.
            encoding.prefill = state
            self._kept.add(state)
        # Not scaled up to a sum of 1: a clip without speech must not vote.
        return {code: math.exp(state.log_probs[0, name[0]]) for code, name in self._names.items()}

    def identify_passages(self, encoding: Qwen3Encoding, passages: Sequence[Span]) -> list[LanguageShares]:
        return [self.identify(encoding)] * len(passages)

    def decode(self, inputs: Sequence[tuple[Utterance, Qwen3Encoding]]) -> list[Recognition]:
        return self._generator.decodes.map(self._decode, inputs, lambda item: item[0].clip.duration_ms)

    def _decode(self, inputs: Sequence[tuple[Utterance, Qwen3Encoding]]) -> list[Recognition]:
        prompts = [(own.features, self._context(item.vocabulary, item.draft)) for item, own in inputs]
        kept = self._own_prefill(inputs[0][1]) if len(inputs) == 1 and not prompts[0][1] else None
        state, texts = kept or self._generator.prefill(prompts), {}
        for row, (utterance, encoding) in enumerate(inputs):
            encoding.prefill = None
            # Forced on into a language, a clip without speech would hallucinate.
            if math.exp(state.log_probs[row, self._no_language]) < _SURELY_NO_SPEECH:
                limit = _SPARE_TOKENS + _TOKENS_A_SECOND * utterance.clip.duration_ms // 1000
                texts[row] = Text([*self._names[utterance.language], ASR_TEXT], limit)
        generate(self._generator, state, texts)
        return [
            self._recognition(texts[row]) if row in texts else Recognition("") for row in range(len(inputs))
        ]

    def _recognition(self, generated: Text) -> Recognition:
        text = text_of(generated.tokens, self._vocabulary.decode)
        pieces = pieces_of(generated.tokens, generated.log_probs, self._vocabulary.decode)
        return Recognition(text, math.exp(fmean(generated.log_probs)), generated.cut_off, pieces=pieces)

    def _own_prefill(self, encoding: Qwen3Encoding) -> State | None:
        """Another's is on a GPU that has since failed."""
        return encoding.prefill if encoding.prefill and encoding.prefill in self._kept else None

    def _context(self, terms: Sequence[str], draft: str) -> str:
        """The terms, or if they are too many, those most like something in the clip's draft."""
        if len(self._vocabulary.encode(", ".join(terms))) <= _CONTEXT_TOKENS:
            return ", ".join(terms)
        ranked = sorted(
            terms, key=lambda term: -fuzz.partial_ratio(term, draft, processor=utils.default_process)
        )
        lengths = list(
            accumulate(len(self._vocabulary.encode(f", {term}")) for term in ranked[:_CONTEXT_TOKENS])
        )
        return ", ".join(ranked[: np.searchsorted(lengths, _CONTEXT_TOKENS, "right")])
