"""Reduces words to the letters that they are compared by."""

import re
from collections.abc import Sequence

from anyascii import anyascii

from captioner.core.types import Token, Word
from captioner.text.spoken import spoken_forms

# Hebrew and Arabic vowel marks, which a writer may put in or leave out.
_OPTIONAL_MARKS = re.compile("[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]")
_NOT_LETTERS = re.compile("[^a-z0-9]+")


def phonetic_keys(words: Sequence[Token | Word], language: str) -> list[str]:
    """Each word as it is said, in Latin letters. Empty for a word with nothing to say.

    So "20" meets "twenty", traditional Chinese meets simplified, and katakana meets hiragana. A key's length
    also tells roughly how long the word takes to say, in any script.
    """
    texts = list(dict.fromkeys(word.text for word in words))
    # A neutral word between them, since a neighbour can change how a word is said.
    tokens = [token for text in texts for token in (Token(text), Token("-"))]
    keys = {
        text: _letters(forms[0]) if forms else ""
        for text, forms in zip(texts, spoken_forms(tokens, language)[::2], strict=True)
    }
    return [keys[word.text] for word in words]


def _letters(spoken: str) -> str:
    if spoken.isascii():
        return _NOT_LETTERS.sub("", spoken)
    return _NOT_LETTERS.sub("", anyascii(_OPTIONAL_MARKS.sub("", spoken)).lower()) or spoken
