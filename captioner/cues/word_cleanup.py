"""Puts words in order of time and splits overlong ones, before cues are built from them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from captioner.core.preset import Preset
from captioner.core.times import spread
from captioner.core.types import ESTIMATED, Span, Token, Word
from captioner.text.width import measure
from captioner.text.words import split_words

_INSTANT_WORD_MS = 200
"""The most that a word of no length is given."""
_SHORTEST_WORD_MS = 10


def order_words(words: Sequence[Word]) -> list[Word]:
    """The same words in the same order, each on one line, of positive length and overlapping no other."""
    kept = [word if word.text.isalnum() else _flatten(word) for word in words if word.text.strip()]
    if all(0 <= word.start_ms < word.end_ms for word in kept) and all(
        before.end_ms <= after.start_ms for before, after in pairwise(kept)
    ):
        return kept
    starts = [max(word.start_ms, 0) for word in kept]
    for index in range(len(starts) - 1):
        # One word far ahead of its neighbours must not drag the rest of the text after it.
        if starts[index] > starts[index + 1] >= (starts[index - 1] if index else 0):
            starts[index] = starts[index + 1]
            kept[index] = replace(kept[index], end_ms=starts[index])
    together = [
        (start, [word for _, word in group])
        for start, group in groupby(zip(accumulate(starts, max), kept, strict=True), lambda pair: pair[0])
    ]
    ordered: list[Word] = []
    for index, (start, group) in enumerate(together):
        end = max(word.end_ms for word in group)
        end = end if end > start else start + _INSTANT_WORD_MS * len(group)
        if index + 1 < len(together):
            end = min(end, together[index + 1][0])
        start = max(start, ordered[-1].end_ms if ordered else 0)
        end = max(end, start + (_SHORTEST_WORD_MS * len(group) if len(group) > 1 else 1))
        ordered += spread(group, Span(start, end), [1] * len(group))
    return ordered


def split_long_words(words: Sequence[Word], preset: Preset) -> list[Word]:
    """Cut what cannot fit a line at its spaces, hyphens or slashes. Some tools time a phrase as one word."""
    limit, counting = preset.layout.max_chars, preset.layout.counting
    fitted = []
    for word in words:
        if len(word.text) * 2 <= limit or measure(word.text, counting) <= limit:
            fitted.append(word)
            continue
        tokens = [piece for token in split_words(word.text, preset.language) for piece in _cut(token, preset)]
        if len(tokens) == 1 or word.end_ms - word.start_ms < len(tokens):
            fitted.append(word)
            continue
        pieces = [
            Word(token.text, 0, 0, token.space_after, word.confidence, ESTIMATED, speaker=word.speaker)
            for token in tokens
        ]
        fitted += spread(pieces, Span(word.start_ms, word.end_ms), [len(token.text) for token in tokens])
        fitted[-1] = replace(fitted[-1], space_after=word.space_after, ends_line=word.ends_line)
    return fitted


def _flatten(word: Word) -> Word:
    if word.text.isprintable() and word.text[0] != " " and word.text[-1] != " ":
        return word
    text = " ".join(filter(None, (line.strip() for line in word.text.replace("\t", " ").splitlines())))
    return replace(word, text=text, space_after=word.space_after or word.text[-1].isspace())


def _cut(token: Token, preset: Preset) -> list[Token]:
    from icu4py.breakers import LineBreaker

    def fits(text: str) -> bool:
        return measure(text.rstrip(), preset.layout.counting) <= preset.layout.max_chars

    if fits(token.text):
        return [token]
    texts = [
        text
        for part in LineBreaker(token.text, "en")
        # What is still too long may be an address or a name from program code.
        for text in ([part] if fits(part) else re.split(r"(?<=[^\W\d][.:_=&@])(?=[^\W\d])", part))
    ]
    pieces = [Token(text.rstrip(), text[-1].isspace()) for text in texts if text.strip()]
    return [*pieces[:-1], Token(pieces[-1].text, token.space_after)]
