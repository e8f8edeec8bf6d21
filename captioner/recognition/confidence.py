"""The probability that each recognised word is right."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from captioner.core.clip import Piece, Recognition
from captioner.core.types import Word

WEIGHTS = (0.6, 1.26, 0.36, -0.22)
"""A logistic regression on `features`, which benchmarks/confidence.py fits."""

_LEAST = 1e-5
_SCRIPT_ODDS = 20
_FULL_SUPPORT = 0.8  # However sure the recogniser is, a word with less from its aligner is held down.


def with_confidence(words: Sequence[Word], result: Recognition) -> list[Word]:
    """The words of that result, whose confidence is so far only their aligner's."""
    if not words or all(piece.probability == 1 for piece in _pieces(result)):  # The model does not say.
        return list(words)
    shares = 1 / (1 + np.exp(-features(words, result) @ WEIGHTS))
    return [
        replace(word, confidence=round(min(share, _support(word) / _FULL_SUPPORT), 3))
        for word, share in zip(words, shares.tolist(), strict=True)
    ]


def features(words: Sequence[Word], result: Recognition) -> NDArray[np.float64]:
    """[words, 4]: the recogniser's log-odds, its neighbours' mean probability, log support, and 1.

    The neighbours count because a decoder that has gone wrong is sure of whatever follows from its mistake.
    """
    shares = np.nan_to_num(_probabilities(words, result)).clip(_LEAST, 1 - _LEAST)
    own = np.log(shares / (1 - shares))
    around = np.pad(shares, 1, "reflect")
    support = np.log([max(_support(word), _LEAST) for word in words])
    return np.column_stack([own, (around[:-2] + around[2:]) / 2, support, np.ones(len(words))])


def _support(word: Word) -> float:
    return 1.0 if word.confidence is None else word.confidence


def _pieces(result: Recognition) -> Sequence[Piece]:
    if result.pieces:
        return result.pieces
    timed = [Piece(token.text, time.confidence) for token, time in result.timed or () if time]
    return timed if any(piece.probability < 1 for piece in timed) else [Piece(result.text, result.confidence)]


def _probabilities(words: Sequence[Word], result: Recognition) -> list[float]:
    """The product over the pieces that hold each word's letters. Doubt about punctuation is left out."""
    pieces = _pieces(result)
    (written, word_of), (decoded, piece_of) = _letters(words), _letters(pieces)
    held: list[set[int]] = [set() for _ in words]
    # The text may have been respelled or cut short since it was decoded.
    for _, start, end, first, last in Levenshtein.opcodes(written, decoded).as_list():
        for word, piece in zip(word_of[start:end], piece_of[first:last], strict=False):
            held[word].add(piece)
    return [math.prod(pieces[i].probability for i in own) if own else result.confidence for own in held]


def _letters(parts: Sequence[Word | Piece]) -> tuple[list[str], list[int]]:
    """The letters, digits and combining marks, and the index of the part that each is in."""
    found = [
        (character, index)
        for index, part in enumerate(parts)
        for character in part.text
        if unicodedata.category(character)[0] in "LNM"
    ]
    return [character for character, _ in found], [index for _, index in found]


def corroborated(word: Word) -> Word:
    """A recognised word that a script has too, and so is hardly in doubt."""
    odds = _SCRIPT_ODDS * _support(word)
    return replace(word, confidence=round(odds / (odds + 1 - _support(word)), 3))
