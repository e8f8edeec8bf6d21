"""Signs in a recogniser's text that it has gone wrong."""

import math
import re
import zlib
from collections.abc import Sequence

from rapidfuzz import fuzz

from captioner.core.clip import Recognition

# The limits at which Whisper's own decoder tries again.
_LOW_CONFIDENCE = math.exp(-1)
_LOOP_COMPRESSION = 2.4

_CLEARLY_SURER = 0.1
_REPEATS = re.compile(r"(.{1,200}?)(?:\s*\1){3,}", re.DOTALL)
_KEPT_REPEATS = 2
_SAME_SPEECH = 60  # Percent of characters in common.


def loops(result: Recognition) -> bool:
    """Whether the text repeats itself suspiciously. Speech can too, so this only asks for a closer look."""
    # One byte a character, or scripts with long encodings would always compress well.
    text = bytes(ord(character) % 251 for character in result.text)
    return result.cut_off or len(text) > _LOOP_COMPRESSION * len(zlib.compress(text))


def unsure(result: Recognition) -> bool:
    return result.confidence < _LOW_CONFIDENCE


def reads_better(first: Recognition, second: Recognition) -> bool:
    """Whether the first is clearly the more fluent reading, without being a stub of the second."""
    whole = len(first.text.encode()) >= len(second.text.encode()) / 3 and not loops(first)
    return whole and first.confidence > second.confidence + _CLEARLY_SURER


def without_loop(text: str) -> str:
    """The text of a decoder that never stopped, up to where it began to go round."""
    longest = max(_REPEATS.finditer(text), key=lambda match: len(match[0]), default=None)
    if longest is None or len(longest[0]) < len(text) / 4:
        return text
    end = longest.start()
    for _ in range(_KEPT_REPEATS):
        end = text.index(longest[1], end) + len(longest[1])
    return text[:end].strip()


def uses_hints(text: str, vocabulary: Sequence[str]) -> bool:
    return any(term.casefold() in text.casefold() for term in vocabulary)


def echoes_hints(hinted: str, plain: str, vocabulary: Sequence[str]) -> bool:
    """Whether hints brought in words, or pushed them out, instead of only respelling what was heard."""
    hinted, plain = _letters(hinted), _letters(plain)
    shortest = min(len(_letters(term)) for term in vocabulary)
    grown = abs(len(hinted) - len(plain)) > max(shortest, 6, len(plain) // 20)
    return grown or fuzz.ratio(hinted, plain) < _SAME_SPEECH


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
