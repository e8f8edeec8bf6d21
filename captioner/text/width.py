"""The length of caption text, as delivery specifications count it."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from captioner.core.preset import Counting
from captioner.core.types import Word
from captioner.text.words import join_words


def measure(text: str, counting: Counting) -> float:
    """Spaces and punctuation count. Invisible format characters do not."""
    if text.isascii():
        return len(text) * (0.5 if counting in ("full-width", "korean") else 1)
    return sum([_measure_char(char, counting) for char in unicodedata.normalize("NFC", text)])


def measure_lines(lines: Iterable[Iterable[Word]], counting: Counting) -> float:
    """What a viewer must read: all the lines of a cue, without the breaks between them."""
    return sum([measure(join_words(line), counting) for line in lines])


@cache
def _measure_char(char: str, counting: Counting) -> float:
    category = unicodedata.category(char)
    if category == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return 0
    if category in ("Mn", "Me") and counting != "characters":
        return 0
    east_asian = unicodedata.east_asian_width(char)
    if counting == "full-width":
        # Chinese and Japanese fonts draw the marks of ambiguous width, such as … “ and ♪, a full square wide.
        return 1 if east_asian in ("W", "F") or (east_asian == "A" and not char.isalpha()) else 0.5
    if counting == "korean":
        return 1 if east_asian in ("W", "F") and char.isalpha() else 0.5
    # A Chinese passage in an English file must still fit the frame.
    return 2 if east_asian in ("W", "F") and category[0] != "S" else 1
