"""Where a line may break between two words: not against a mark, nor inside a phrase of unspaced text."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from captioner.core.preset import Text
from captioner.core.types import Token, Word
from captioner.text.sentences import FULL_WIDTH_STOPS
from captioner.text.words import (
    HAN,
    find_offsets,
    has_script,
    is_japanese,
    is_unspaced,
    leads_next_word,
)


class Bond(IntEnum):
    """How firmly a word holds on to the one before it."""

    FREE = 0
    PHRASE = 1
    """Gives way to a long pause, or when the phrase is longer than a line."""
    FIRM = 2
    """Gives way only when nothing else makes the line fit."""


def find_bonds(words: Sequence[Token | Word], rules: Text, language: str) -> list[Bond]:
    """One bond for each word. The first is FREE."""
    bonds = [Bond.FREE] * len(words)
    start = 0
    for stop in [index for index, word in enumerate(words[:-1], 1) if word.space_after] + [len(words)]:
        if stop - start > 1:
            bonds[start + 1 : stop] = _bind_run([word.text for word in words[start:stop]], language)
        start = stop
    for index, (earlier, word) in enumerate(pairwise(words), 1):
        if _is_forbidden(earlier, word.text, rules):
            bonds[index] = Bond.FIRM
    # Other tools time a dash or a symbol that stands alone as a word. It belongs to one of its neighbours.
    for index, word in enumerate(words):
        if not (word.text[0].isalnum() or any(map(str.isalnum, word.text))):
            before = words[index - 1].text if index else "."
            after = words[index + 1].text if index + 1 < len(words) else ""
            leads = word.text[-1] in rules.never_last or leads_next_word(word.text, before, after)
            if 0 < index + leads < len(words):
                bonds[index + leads] = Bond.FIRM
    return bonds


def _is_forbidden(before: Token | Word, text: str, rules: Text) -> bool:
    if before.text[-1] in rules.never_last:
        return True
    if before.space_after:
        # After a space, ".NET" and "…and" are words of their own. A French "!" is not.
        return text[0] in rules.never_first and not any(map(str.isalnum, text))
    if text[0] in rules.never_first or unicodedata.category(text[0])[0] == "M":
        return True
    # Other tools cut "3.5" and "l'eau" into pieces.
    return (before.text[-1] + text[0]).isascii() and text[0].isalnum() and before.text[-1] not in "-/?!"


def _bind_run(texts: list[str], language: str) -> list[Bond]:
    """The bonds between words that have no spaces between them."""
    from icu4py.breakers import LineBreaker, WordBreaker

    run = "".join(texts)
    if is_japanese(run, language):
        free = find_offsets(_load_japanese_phrases().parse(run))
        free |= {match.end() for match in re.finditer(f"[、{FULL_WIDTH_STOPS}]+", run)}
    elif has_script(HAN, run):
        free = find_offsets(WordBreaker(run, "zh"))
    else:
        free = find_offsets(LineBreaker(run, "th" if is_unspaced(run) else "ko@lw=phrase"))
    choice = (Bond.PHRASE, Bond.FREE)
    return [choice[offset in free] for offset in accumulate(map(len, texts[:-1]))]


@cache
def _load_japanese_phrases() -> Any:
    import budoux

    return budoux.load_default_japanese_parser()
