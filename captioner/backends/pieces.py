"""Spells a byte-level decoder's tokens, together and one by one."""

import math
from collections.abc import Callable, Iterable, Sequence

from captioner.core.clip import Piece

_UNFINISHED = "\ufffd"
_LONGEST_CHARACTER = 4  # In bytes, and so in tokens.


def text_of(tokens: Sequence[int], decode: Callable[[Sequence[int]], str]) -> str:
    """Without any character whose bytes the model left unfinished."""
    return decode(tokens).replace(_UNFINISHED, "").strip()


def pieces_of(
    tokens: Sequence[int], log_probs: Iterable[float], decode: Callable[[Sequence[int]], str]
) -> tuple[Piece, ...]:
    """The tokens that share a character make one piece. A character that stays unfinished is left out."""
    pieces, first, total = [], 0, 0.0
    for last, log_prob in zip(range(1, len(tokens) + 1), log_probs, strict=False):
        text, total = decode(tokens[first:last]), total + log_prob
        if not text.endswith(_UNFINISHED) or last - first >= 2 * _LONGEST_CHARACTER or last == len(tokens):
            pieces.append(Piece(text.replace(_UNFINISHED, ""), math.exp(total)))
            first, total = last, 0.0
    return tuple(pieces)
