"""Where sentences end."""

import re

SENTENCE_MARKS = ".!?。！？؟।॥។៕။།۔"

_CLOSED = re.compile(rf"[{SENTENCE_MARKS}…][\W_]*$")
_TITLE_OR_INITIAL = re.compile(r"[A-Z][a-z]{0,2}\.")


def has_sentence_mark(word: str) -> bool:
    """Whether the word ends in a mark that can end a sentence, before any quotes or brackets."""
    return bool(_CLOSED.search(word[-6:]))


def ends_sentence(word: str) -> bool:
    """A short capitalised word with a full stop is taken for a title or an initial."""
    return has_sentence_mark(word) and not _TITLE_OR_INITIAL.fullmatch(word)
