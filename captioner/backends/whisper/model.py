"""Whisper as a recogniser and as language ID. Its aligner and its verifier share this object."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from rapidfuzz import fuzz, utils

from captioner.backends.pieces import pieces_of, text_of
from captioner.backends.whisper.engine import FRAME_MS, DecoderPass, Engine
from captioner.backends.whisper.punctuation import EXAMPLES, is_unpunctuated, with_marks_of
from captioner.backends.whisper.vocabulary import MAX_TOKENS, Settings, Vocabulary
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.roles import Encoding, LanguageShares
from captioner.core.types import Span

# Scripts that the vocabulary spells byte by byte need about this many; a loop needs more.
_MOST_TOKENS_A_SECOND = 24
_SPARE_TOKENS = 16
_SAME_SPEECH = 60  # Percent of characters in common.
_LONE_STOP = re.compile(r"(?<=\w) \.(?!\S)")  # Whisper's mark for words that it cannot make out.
_VERBATIM_EXAMPLES = {"en": "Um, so, uh, I I think we, we should, hmm. Mm-hmm. Yeah, okay."}


class Whisper:
    by_passage = True

    def __init__(self, name: str, engine: Engine, settings: Settings, vocabulary: Vocabulary) -> None:
        self.name = name
        self.engine = engine
        self.settings = settings
        self.vocabulary = vocabulary
        self.is_english_only = not vocabulary.multilingual

    @property
    def encode_batch(self) -> int:
        return self.engine.encode_batch

    @property
    def decode_batch(self) -> int:
        return self.engine.decode_batch

    def covers(self, language: str) -> bool:
        return self.vocabulary.language_token(language) is not None

    def encode(self, clips: Sequence[Clip]) -> list[Encoding]:
        return self.engine.encode([clip.samples for clip in clips])

    def identify(self, encoding: Encoding) -> LanguageShares:
        return self.identify_passages(encoding, [Span(0, encoding.frames * FRAME_MS)])[0]

    def identify_passages(self, encoding: Encoding, passages: Sequence[Span]) -> list[LanguageShares]:
        if self.is_english_only:
            return [{"en": 1.0} for _ in passages]
        frames = [slice(span.start_ms // FRAME_MS, -(-span.end_ms // FRAME_MS)) for span in passages]
        return list(self.engine.identify(encoding, frames))

    def decode(self, inputs: Sequence[tuple[Utterance, Encoding]]) -> list[Recognition]:
        results = self._generate(inputs, punctuated=False)
        retried = [
            index
            for index, (utterance, _) in enumerate(inputs)
            if utterance.language in EXAMPLES
            and not utterance.verbatim
            and is_unpunctuated(results[index].text)
        ]
        again = self._generate([inputs[index] for index in retried], punctuated=True)
        for index, result in zip(retried, again, strict=True):
            plain, language = results[index], inputs[index][0].language
            if fuzz.ratio(result.text, plain.text, processor=utils.default_process) >= _SAME_SPEECH:
                # The example also makes the model skip and tidy speech, so only its marks are taken.
                results[index] = replace(plain, text=with_marks_of(plain.text, result.text, language))
        return results

    def force(
        self, encoding: Encoding, tokens: list[int], language: str, *, log_probs: bool = False
    ) -> DecoderPass:
        """Teacher-force the given tokens: MAX_TOKENS - 4 at most."""
        return self.engine.force(encoding, self.vocabulary.prompt(language), tokens, log_probs=log_probs)

    def _generate(
        self, inputs: Sequence[tuple[Utterance, Encoding]], *, punctuated: bool
    ) -> list[Recognition]:
        prompts = [self.vocabulary.prompt(item.language, _hint(item, punctuated)) for item, _ in inputs]
        passes: dict[int, DecoderPass] = {}
        by_length = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        for length, group in groupby(by_length, key=lambda index: len(prompts[index])):
            indices = list(group)
            limits = [min(_token_limit(inputs[index][0].clip), MAX_TOKENS - length - 1) for index in indices]
            results = self.engine.generate(
                [inputs[i][1] for i in indices], [prompts[i] for i in indices], limits
            )
            passes.update(zip(indices, results, strict=True))
        return [self._recognition(passes[index], item) for index, (item, _) in enumerate(inputs)]

    def _recognition(self, decoded: DecoderPass, utterance: Utterance) -> Recognition:
        text = _LONE_STOP.sub(".", text_of(decoded.tokens, self.vocabulary.decode))
        pieces = pieces_of(decoded.tokens, decoded.log_probs.tolist(), self.vocabulary.decode)
        return Recognition(
            text,
            math.exp(decoded.log_probs.mean()),
            decoded.cut_off,
            decoder_pass=decoded,
            pieces=pieces,
            may_be_tidied=utterance.language in _VERBATIM_EXAMPLES and not utterance.verbatim,
        )


def _token_limit(clip: Clip) -> int:
    return _SPARE_TOKENS + clip.duration_ms * _MOST_TOKENS_A_SECOND // 1000


def _hint(utterance: Utterance, punctuated: bool) -> str:
    terms = ", ".join(utterance.vocabulary) + ". " if utterance.vocabulary else ""
    examples = _VERBATIM_EXAMPLES if utterance.verbatim else EXAMPLES if punctuated else {}
    return (terms + examples.get(utterance.language, "")).strip()
