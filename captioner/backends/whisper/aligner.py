"""The `whisper` aligner: word times in any of Whisper's languages, from its cross-attention."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from captioner.alignment.envelope import Envelope
from captioner.alignment.viterbi import best_path
from captioner.backends.sessions import Array
from captioner.backends.softmax import softmax
from captioner.backends.whisper import attention
from captioner.backends.whisper.engine import FRAME_MS, DecoderPass
from captioner.backends.whisper.model import Whisper
from captioner.backends.whisper.vocabulary import MAX_TOKENS, Head
from captioner.core.clip import Clip, WordTime
from captioner.core.roles import DecodedClip, TokenRanges
from captioner.core.types import Token
from captioner.text.spoken import spoken_forms

_MOST_TOKENS = MAX_TOKENS - 6
_EVEN_MARGIN = 2  # A word that beats a pause by this much is as likely right as wrong.
_LEAD_IN = 100  # A text too long for one pass takes several, each starting this many tokens back.


@dataclass(frozen=True, slots=True)
class WhisperAligner:
    model: Whisper
    decoded: DecodedClip | None = None
    """The model's work on the one clip that this aligner is for."""
    name: str = "whisper"

    @property
    def head_weights(self) -> attention.AlignmentHeadWeights | None:
        shows = self.model.engine.shows_attention
        return attention.load_head_weights(attention.family(self.model.settings)) if shows else None

    @property
    def has_fitted_heads(self) -> bool:
        return self.head_weights is not None

    def covers(self, language: str) -> bool:
        return self.model.covers(language)

    def prepare(self, clip: Clip) -> DecodedClip:
        return DecodedClip(self.model.encode([clip])[0], None, Envelope(clip.samples).loudness)

    def reusing(self, decoded: DecodedClip) -> "WhisperAligner":
        return replace(self, decoded=decoded)

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        letters = [sum(map(str.isalnum, word.text)) for word in words]
        return _best_times(*self.frame_scores(self.decoded or self.prepare(clip), words, language), letters)

    def frame_scores(
        self, decoded: DecodedClip, words: Sequence[Token], language: str
    ) -> tuple[Array, Array, TokenRanges]:
        scores_of, ranges = self.cross_attention(decoded, words, language)
        if fitted := self.head_weights:
            scores, pause = fitted.token_scores(scores_of(fitted.heads)), fitted.pause
        else:
            every = self.model.engine.shows_attention
            layers = attention.later_heads(self.model.settings) if every else [[(0, 0)]]
            shares = np.mean([softmax(scores_of(heads)).mean(axis=0) for heads in layers], axis=0)
            scores, pause = attention.plain_token_scores(shares, -1 if every else 1), attention.PLAIN_PAUSE
        pauses = np.einsum("fc,c->f", attention.pause_features(decoded.loudness, scores.shape[1]), pause)
        return scores, pauses, ranges

    def cross_attention(
        self, decoded: DecodedClip, words: Sequence[Token], language: str
    ) -> tuple[Callable[[Sequence[Head]], Array], TokenRanges]:
        """A function from heads to their scores, [heads, tokens + 1, frames], and the words' tokens.

        The recogniser's own pass serves if it wrote these words. Otherwise they are teacher-forced.
        """
        forms = [forms[0] if forms else "" for forms in spoken_forms(words, language)]
        shown = [_shown(word.text, form) for word, form in zip(words, forms, strict=True)]
        said = [_core(text) if form else "" for text, form in zip(shown, forms, strict=True)]
        own: DecoderPass | None = decoded.recognition.decoder_pass if decoded.recognition else None
        if own and (ranges := self._find(said, own.tokens, whole=True)):
            return own.scores, ranges
        spaced = (text + " " * word.space_after for text, word in zip(shown, words, strict=True) if text)
        tokens = self.model.vocabulary.encode(" " + "".join(spaced).rstrip())
        parts, done = [], 0
        while done <= len(tokens):
            first = max(done - _LEAD_IN, 0)
            forced = self.model.force(decoded.encoding, tokens[first : first + _MOST_TOKENS], language)
            parts.append((forced, done - first))
            done = first + len(forced.tokens) + 1

        def scores_of(heads: Sequence[Head]) -> Array:
            return np.concatenate([part.scores(heads)[:, skip:] for part, skip in parts], axis=1)

        return scores_of, self._find(said, tokens) or [None] * len(words)

    def _find(self, said: Sequence[str], tokens: list[int], *, whole: bool = False) -> TokenRanges | None:
        """The words' ranges in the tokens. None if one is missing, or if `whole` and the tokens say more."""
        vocabulary = self.model.vocabulary
        text = vocabulary.decode(tokens).encode()
        # A token is spelled with one character for each byte.
        offsets = [0, *accumulate(len(vocabulary.spelling(token)) for token in tokens)]
        if offsets[-1] != len(text):
            return None
        places = []
        done = 0
        for word in map(str.encode, said):
            start = text.find(word, done)
            if start < 0 or (whole and re.search(r"\w", text[done:start].decode())):
                return None
            done = start + len(word)
            places.append((start, done))
        if whole and re.search(r"\w", text[done:].decode()):
            return None
        ranges = np.interp(places, offsets, range(len(offsets))).tolist()
        return [(first, last) if word else None for word, (first, last) in zip(said, ranges, strict=True)]


def _shown(text: str, spoken: str) -> str:
    """Attention follows a short number, but loses its way in an amount, a date or a code."""
    core = _core(text)
    plain = not re.search(r"\d", core) or re.fullmatch(r"\d{1,4}(%|[^\W\d]*)", core)
    return text if plain else text.replace(core, spoken)


def _core(text: str) -> str:
    """Without the punctuation around it, whose tokens look at the pauses."""
    return text.strip(" ♪♫*_.,;:!?…\"'“”‘’«»„()[]¿¡-–—。、，！？；：「」『』（）《》،؟؛।") or text


def _best_times(
    scores: Array, pauses: Array, ranges: TokenRanges, letters: Sequence[int]
) -> list[WordTime | None]:
    """The best path through the words' tokens, with a pause allowed between any two words."""
    pause = len(scores)
    chain: list[int] = []
    extents: dict[int, tuple[float, float]] = {}  # The part of each token that is letters.
    for first, last in filter(None, ranges):
        if int(first) not in extents:
            chain.append(pause)
        for token in range(int(first), math.ceil(last)):
            if token not in extents:
                chain.append(token)
            extents[token] = (extents.get(token, (max(first, token),))[0], min(last, token + 1))
    chain.append(pause)
    rows = np.vstack([scores, pauses])
    path = best_path(rows, chain, [row == pause for row in chain])
    if path is None:
        return [None] * len(ranges)
    # Plain numbers from here on: a numpy call for each token would cost more than the path did.
    frames = dict(zip(chain, pairwise(path.bounds.tolist()), strict=True))
    taken = np.repeat(chain, np.diff(path.bounds))
    leads = (rows[taken, np.arange(len(taken))] - pauses).tolist()

    def margin(token: int, needed: int) -> float:
        """How far a token beats a pause in its best frames. Those that it needs and lacks count as 0.

        Attention finds a frame or two for any word, even in music. A spoken letter takes a frame at least.
        """
        return float(sum(sorted(leads[slice(*frames[token])])[-needed:])) / needed

    def frame_at(place: float, token: int) -> float:
        (low, high), (start, end) = extents[token], frames[token]
        return float(end if place >= high else (end - start) / (high - low) * (place - low) + start)

    def time(first: float, last: float, length: int) -> WordTime:
        own = range(int(first), math.ceil(last))
        start, end = frame_at(first, own[0]), frame_at(last, own[-1])
        mean = sum(margin(token, max(length // len(own), 1)) for token in own) / len(own)
        confidence = 1 / (1 + math.exp(_EVEN_MARGIN - mean))
        return WordTime(round(start * FRAME_MS), round(end * FRAME_MS), confidence, "attention")

    return [place and time(*place, length) for place, length in zip(ranges, letters, strict=True)]
