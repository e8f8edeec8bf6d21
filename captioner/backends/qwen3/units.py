"""Cuts displayed words into the units that the aligner was trained to time."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from captioner.core.types import Token
from captioner.text.words import HAN, HANGUL, has_script

# A long dash or an ellipsis parts two words. A hyphen does not: training saw "well-known" as "wellknown".
_GAP = re.compile(r"\s+|[\u2012-\u2015…]|--+|\.\.+")
_BY_CHARACTER = re.compile(f"[{HAN}]|[^{HAN}]+")
_VARIATION_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_KOREAN_STEM = 2


@dataclass(frozen=True, slots=True)
class Unit:
    text: str
    word: int
    """The index of the displayed word that it is, or is a part of."""


def split_units(words: Sequence[Token], language: str) -> list[Unit]:
    """A word with nothing to say, such as "♪", has no unit."""
    units = []
    for index, word in enumerate(words):
        for part in map(_clean, _GAP.split(word.text)):
            units += [Unit(piece, index) for piece in _cut(part, language) if any(map(str.isalnum, piece))]
    return units


def _cut(word: str, language: str) -> list[str]:
    if language == "ko" and has_script(HANGUL, word):
        # Qwen cuts once, after the shortest stem of two syllables or more that is in its word list, or else
        # after the second. So nearly every cut is there: 친구 와, 학생 입니다.
        return [word[:_KOREAN_STEM], word[_KOREAN_STEM:]]
    return [word] if language == "ja" else _BY_CHARACTER.findall(word)


def _clean(text: str) -> str:
    """Letters, numbers and apostrophes, and the combining marks without which नमस्ते is another word."""
    text = _VARIATION_SELECTOR.sub("", unicodedata.normalize("NFC", text)).replace("’", "'")
    return "".join(char for char in text if char == "'" or unicodedata.category(char)[0] in "LNM")
