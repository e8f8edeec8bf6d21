"""Where sentences end."""

import re

SENTENCE_MARKS = ".!?。！？؟।॥។៕။།۔"

_CLOSED = re.compile(rf"[{SENTENCE_MARKS}…][\W_]*$")
_TITLE_OR_INITIAL = re.compile(r"[A-Z][a-z]{0,2}\.")


def ends_sentence(word: str) -> bool:
    return bool(_CLOSED.search(word[-6:])) and not _TITLE_OR_INITIAL.fullmatch(word)
