"""Joins the tokens that Parakeet emitted into timed words."""

import codecs
import math
from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.settings import FRAME_MS
from captioner.core.clip import Piece, Recognition, WordTime
from captioner.text.words import join_words, split_words

_OVERCONFIDENCE = 3  # A token is wrong about this many times as often as Whisper's at the same probability.


def spell(emissions: Sequence[Emission], pieces: Sequence[str]) -> list[str]:
    """The text that each emission adds."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    return [decoder.decode(pieces[item.token].encode(errors="surrogateescape")) for item in emissions]


def confidence(emissions: Sequence[Emission]) -> float:
    return math.exp(fmean(item.log_prob for item in emissions)) if emissions else 1.0


def recognition(emissions: Sequence[Emission], pieces: Sequence[str], language: str) -> Recognition:
    texts = spell(emissions, pieces)
    tokens = split_words("".join(texts), language)
    sources = (item for item, text in zip(emissions, texts, strict=True) for _ in _visible(text))
    timed = []
    for token in tokens:
        characters = _visible(token.text)
        pairs = zip(characters, list(islice(sources, len(characters))), strict=True)
        # Punctuation comes when the model has heard what follows, which may be long after the word.
        timed.append((token, _time([item for character, item in pairs if _is_spoken(character)])))
    scored = (Piece(text, _probability(item)) for item, text in zip(emissions, texts, strict=True))
    return Recognition(join_words(tokens), confidence(emissions), timed=tuple(timed), pieces=tuple(scored))


def _probability(item: Emission) -> float:
    """That the token is the right one. The blank's share only says that it might have come a frame later."""
    own = math.exp(item.log_prob)
    return (own / max(1 - math.exp(item.blank_log_prob), own, 1e-9)) ** _OVERCONFIDENCE


def _visible(text: str) -> str:
    return "".join(text.split())


def _is_spoken(character: str) -> bool:
    return character.isalnum() or character in "%$€£"


def _time(letters: Sequence[Emission]) -> WordTime | None:
    if not letters:
        return None
    first, last = letters[0], letters[-1]
    end = last.frame + max(last.duration, last.frame == first.frame)
    return WordTime(first.frame * FRAME_MS, end * FRAME_MS, confidence(list(dict.fromkeys(letters))), "steps")
