"""A word in capitals, or without its punctuation, as its language writes it."""

import re
import unicodedata

from captioner.text.languages import base_language
from captioner.text.sentences import DOTTED
from captioner.text.words import split_marks

_PUNCTUATION = '.,;:!?…‥¡¿"“”„«»‹›‘‚—–、。，．！？：；「」『』،؛؟।॥။។'
# Signs that only look like letters, and Georgian, which has no capitals in running text.
_CASELESS = re.compile("([\u00b5\u10d0-\u10ff]+)")
_IRISH_PREFIX = re.compile(r"\b((?:mb|gc|nd|bh|ng|bp|dt|[bdghmnt])(?=[A-ZÁÉÍÓÚ]))")
_GREEK_HIATUS = re.compile("(?<=[αεου])\u0301([ιυ])(?!\u0308)", re.IGNORECASE)
_GREEK_ACCENTS = re.compile("(?<=[Α-Ω\u0308])[\u0300\u0301\u0313\u0314\u0342]+")


def upper_case(text: str, language: str) -> str:
    base = base_language(language)
    if text.isascii() and base not in ("tr", "az", "ga"):
        return text.upper()
    if base in ("tr", "az"):
        text = text.replace("i", "İ")
    elif base == "el" and split_marks(text)[1] not in ("ή", "Ή"):  # That word keeps its accent.
        # An accent that parted two vowels becomes a diaeresis on the second.
        text = _GREEK_HIATUS.sub("\\1\u0308", unicodedata.normalize("NFD", text)).upper()
        text = unicodedata.normalize("NFC", _GREEK_ACCENTS.sub("", text))
    parts = (_IRISH_PREFIX if base == "ga" else _CASELESS).split(text)
    parts[::2] = map(str.upper, parts[::2])
    return "".join(parts)


def without_punctuation(text: str, *, is_ordinal: bool = False) -> str:
    """What is part of the word stays, as in U.S., .5, 50%, don't, f*** and [Music]. It may leave nothing."""
    before, word, after = split_marks(text)
    point = "." * (before.endswith(".") and not before.endswith("..") and word[:1].isdigit())
    dot = "." * (after.startswith(".") and (is_ordinal or bool(DOTTED.fullmatch(word))))
    is_quoted = any(mark in before for mark in "‘‚") or re.search(r"[.,!?…]['’]", after)
    if is_quoted:  # The mark after it is then no apostrophe.
        after = after.replace("’", "").replace("'", "")
    kept = [
        "".join(char for char in side.replace("--", "") if char not in _PUNCTUATION)
        for side in (before, after)
    ]
    return (kept[0] + point + word + dot + kept[1]).strip()
