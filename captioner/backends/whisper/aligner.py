"""The `whisper` aligner: word times in any of Whisper's languages, from its cross-attention."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from captioner.alignment.sound import sound_of
from captioner.alignment.viterbi import best_path
from captioner.backends.sessions import Array
from captioner.backends.whisper import attention
from captioner.backends.whisper.engine import FRAME_MS, Reading
from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.backends.whisper.vocabulary import MAX_TOKENS, Head
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import ModelRequest
from captioner.core.types import Token
from captioner.text.spoken import spoken_forms

_MOST_TOKENS = MAX_TOKENS - 6
_EVEN_MARGIN = 2  # A word that beats a pause by this much is as likely right as wrong.
_LEAD_IN = 100  # A text too long for one pass takes several, each starting this many tokens back.

Places = list[tuple[float, float] | None]
"""Where each word starts and ends, counted in tokens. Without spaces, two words may share a token."""


@dataclass(frozen=True, slots=True)
class Script:
    """A text as the decoder reads it."""

    tokens: list[int]
    places: Places
    reading: Reading | None = None
    """The recogniser's own pass over these tokens, if it wrote them."""


class WhisperAligner:
    name = "whisper"

    def __init__(self, model: WhisperModel) -> None:
        self.model = model
        self.lens = attention.load_lens(attention.family(model.settings)) if model.sees_every_head else None

    def covers(self, language: str) -> bool:
        return self.model.vocabulary.language_token(language) is not None

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        letters = [sum(map(str.isalnum, word.text)) for word in words]
        return _follow(*self.evidence(clip, words, language), letters)

    def evidence(self, clip: Clip, words: Sequence[Token], language: str) -> tuple[Array, Array, Places]:
        """How well each frame fits each token, [tokens + 1, frames], and a pause; and the words' tokens."""
        script = self.script(clip, words, language)
        look = self.read(clip, script, language)
        if self.lens:
            scores, pause = self.lens.token_scores(look(self.lens.heads)), self.lens.pause
        else:
            every = self.model.sees_every_head
            layers = attention.later_heads(self.model.settings) if every else [[(0, 0)]]
            shares = np.mean([attention.attention(look(heads)).mean(axis=0) for heads in layers], axis=0)
            scores, pause = attention.plain_token_scores(shares, -1 if every else 1), attention.PLAIN_PAUSE
        pauses = np.einsum("fc,c->f", attention.pause_cues(sound_of(clip), scores.shape[1]), pause)
        return scores, pauses, script.places

    def script(self, clip: Clip, words: Sequence[Token], language: str) -> Script:
        """The words as Whisper wrote them, or else as it would."""
        vocabulary = self.model.vocabulary
        forms = [forms[0] if forms else "" for forms in spoken_forms(words, language)]
        shown = [_shown(word.text, form) for word, form in zip(words, forms, strict=True)]
        said = [_core(text) if form else "" for text, form in zip(shown, forms, strict=True)]
        reading = self.model.last_transcription(clip)
        if reading and (places := self._find(said, reading.tokens, whole=True)):
            return Script(reading.tokens, places, reading)
        spaced = (text + " " * word.space_after for text, word in zip(shown, words, strict=True) if text)
        tokens = vocabulary.encode(" " + "".join(spaced).rstrip())
        return Script(tokens, self._find(said, tokens) or [None] * len(words))

    def read(self, clip: Clip, script: Script, language: str) -> Callable[[Sequence[Head]], Array]:
        """A function from heads to their scores, [heads, tokens + 1, frames]."""
        if script.reading:
            return script.reading.scores
        parts, done = [], 0
        while done <= len(script.tokens):
            first = max(done - _LEAD_IN, 0)
            reading = self.model.read(clip, script.tokens[first : first + _MOST_TOKENS], language)
            parts.append((reading, done - first))
            done = first + len(reading.tokens) + 1
        return lambda heads: np.concatenate([part.scores(heads)[:, skip:] for part, skip in parts], axis=1)

    def _find(self, said: Sequence[str], tokens: list[int], *, whole: bool = False) -> Places | None:
        """The words' places in the tokens. None if one is missing, or if `whole` and the tokens say more."""
        vocabulary = self.model.vocabulary
        text = vocabulary.decode(tokens).encode()
        # A token is spelled with one character for each byte.
        offsets = [0, *accumulate(len(vocabulary.spelling(token)) for token in tokens)]
        if offsets[-1] != len(text):
            return None
        places: Places = []
        done = 0
        for word in map(str.encode, said):
            start = text.find(word, done)
            if start < 0 or (whole and re.search(r"\w", text[done:start].decode())):
                return None
            done = start + len(word)
            first, last = np.interp([start, done], offsets, range(len(offsets))).tolist()
            places.append((first, last) if word else None)
        return None if whole and re.search(r"\w", text[done:].decode()) else places


def _shown(text: str, spoken: str) -> str:
    """Attention follows a short number, but loses its way in an amount, a date or a code."""
    core = _core(text)
    plain = not re.search(r"\d", core) or re.fullmatch(r"\d{1,4}(%|[^\W\d]*)", core)
    return text if plain else text.replace(core, spoken)


def _core(text: str) -> str:
    """Without the punctuation around it, whose tokens look at the pauses."""
    return text.strip(" ♪♫*_.,;:!?…\"'“”‘’«»„()[]¿¡-–—。、，！？；：「」『』（）《》،؟؛।") or text


def _follow(scores: Array, pauses: Array, places: Places, letters: Sequence[int]) -> list[WordTime | None]:
    """The best path through the words' tokens, with a pause allowed between any two words."""
    pause = len(scores)
    chain: list[int] = []
    extents: dict[int, tuple[float, float]] = {}  # The part of each token that is letters.
    for first, last in filter(None, places):
        if int(first) not in extents:
            chain.append(pause)
        for token in range(int(first), int(np.ceil(last))):
            if token not in extents:
                chain.append(token)
            extents[token] = (extents.get(token, (max(first, token),))[0], min(last, token + 1))
    chain.append(pause)
    path = best_path(np.vstack([scores, pauses]), chain, [row == pause for row in chain])
    if path is None:
        return [None] * len(places)
    frames = {row: path.bounds[state : state + 2] for state, row in enumerate(chain)}

    def margin(token: int, needed: int) -> float:
        """How far a token beats a pause in its best frames. Those that it needs and lacks count as 0.

        Attention finds a frame or two for any word, even in music. A spoken letter takes a frame at least.
        """
        held = slice(*frames[token])
        return float(np.sort(scores[token, held] - pauses[held])[-needed:].sum()) / needed

    def time(first: float, last: float, length: int) -> WordTime:
        own = range(int(first), int(np.ceil(last)))
        start = np.interp(first, extents[own[0]], frames[own[0]])
        end = np.interp(last, extents[own[-1]], frames[own[-1]])
        mean = np.mean([margin(token, max(length // len(own), 1)) for token in own])
        confidence = float(1 / (1 + np.exp(_EVEN_MARGIN - mean)))
        return WordTime(round(start * FRAME_MS), round(end * FRAME_MS), confidence, "attention")

    return [place and time(*place, length) for place, length in zip(places, letters, strict=True)]


def load(request: ModelRequest) -> WhisperAligner:
    return WhisperAligner(open_whisper(replace(request, model=request.model or "small")))
