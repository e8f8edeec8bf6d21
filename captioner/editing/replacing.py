"""Find and replace in a cue's text."""

import re
import unicodedata
from itertools import pairwise

from captioner.editing.document import EditError
from captioner.text.words import is_unspaced


def make_pattern(text: str, *, match_case: bool, whole_words: bool) -> re.Pattern[str]:
    """For literal text, wherever the line breaks in it."""
    text = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text))
    if not text.strip():
        raise EditError("Type the text to find.")
    parts = [re.escape(text[0]) if text[0] != " " else r"\s"]
    for before, char in pairwise(text):
        may_break = " " not in before + char and (is_unspaced(before + char) or not before.isalnum())
        parts.append(r"\s" if char == " " else r"\n?" * may_break + re.escape(char))
    opens, closes = (whole_words and char.isalnum() and not is_unspaced(char) for char in (text[0], text[-1]))
    return re.compile(r"(?<!\w)" * opens + "".join(parts) + r"(?!\w)" * closes, 0 if match_case else re.I)


def replace_in(text: str, pattern: re.Pattern[str], new: str) -> tuple[str, int]:
    """The text, with its line breaks near where they were, and how often the pattern was found."""

    def substitute(found: re.Match[str]) -> str:
        old, own = found[0], new
        for at in (at for at, char in enumerate(old) if char == "\n"):
            wanted = at * len(own) // len(old)
            spaces = [place for place, char in enumerate(own) if char == " "]
            if spaces:
                place = min(spaces, key=lambda place: abs(place - wanted))
                own = f"{own[:place]}\n{own[place + 1 :]}"
            else:
                own += "\0"
        return own

    replaced, count = pattern.subn(substitute, text)
    # A break that had no place in the new text comes after it, and after what clings to it.
    return re.sub(r"\0+([^\s\0]*)", _break_after, replaced), count


def _break_after(found: re.Match[str]) -> str:
    rest = found[1]
    cut = next((at for at, char in enumerate(rest) if is_unspaced(char)), len(rest))
    return f"{rest[:cut]}\n{rest[cut:]}" if found.string[found.end() :][:1] != "\n" or rest[cut:] else rest
