"""Spells Serbian and Bosnian in either of their two alphabets."""

import re

LANGUAGES = frozenset({"sr", "bs"})

_CYRILLIC = "абвгдђежзијклмнопрстћуфхцчшљњџ"
_LATIN = [*"abvgdđežzijklmnoprstćufhcčš", "lj", "nj", "dž"]
_TO_LATIN = dict(zip(_CYRILLIC, _LATIN, strict=True))
_TO_CYRILLIC = dict(zip(_LATIN, _CYRILLIC, strict=True))
# In these words the letters of a digraph belong to a prefix and a stem, and stay two.
_TWO_LETTERS = re.compile(
    r"(?:nad(?=živ|žnj)|od(?=žal|živ)|pod(?=žanr|žup)|(?:in|van)(?=je[kz])|kon(?=ju[gn]))"
)
# Foreign spellings, addresses and Roman numerals keep their Latin letters in Cyrillic text.
_STAYS_LATIN = re.compile(r"(?i:[qwxy]|[a-z]{2}[.@/][a-z]{2})|^\W*(?:I{2,3}|IV|VII+)\W*$")


def spell(word: str, alphabet: str) -> list[str]:
    """What each character becomes in the "latin" or "cyrillic" alphabet. A digraph's second becomes ""."""
    if alphabet == "latin":
        is_capitals = word.isupper() and sum(map(str.isalpha, word)) > 1
        return [_cased(char, _TO_LATIN.get(char.lower()), is_capitals) for char in word]
    if _STAYS_LATIN.search(word):
        return list(word)
    lower = [char.lower() for char in word]
    seams = {prefix.end() for prefix in _TWO_LETTERS.finditer("".join(lower))}
    letters: list[str] = []
    while (at := len(letters)) < len(word):
        pair = "".join(lower[at : at + 2])
        source = pair if pair in _TO_CYRILLIC and at + 1 not in seams else lower[at]
        letters += [_cased(word[at], _TO_CYRILLIC.get(source), True)] + [""] * (source in _LATIN[-3:])
    return letters


def _cased(char: str, spelling: str | None, is_capitals: bool) -> str:
    if spelling is None:
        return char
    return spelling if char.islower() else spelling.upper() if is_capitals else spelling.title()
