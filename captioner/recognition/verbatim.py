"""Puts back the fillers, repeats and short replies that a recogniser tidies away.

Asked for a verbatim reading, it writes them, but then skips or mishears other words. So that reading only
adds to the first.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from captioner.core.activity import Activity
from captioner.core.clip import Recognition
from captioner.core.types import Token, Word, join_words
from captioner.recognition.coverage import has_bare_speech
from captioner.recognition.decoding_faults import loops
from captioner.speech.windows import Window
from captioner.text.sentences import ends_sentence
from captioner.text.words import split_words

_MARKS = '.,?!;:…"-–—'
_SIGNS = re.compile(r"[$€£¥%]")
_AMOUNT_WORDS = 2  # As in "$5 billion".


def seems_tidied(words: Sequence[Word], window: Window, activity: Activity) -> bool:
    """Whether the speaker breaks off, or some speech has no word."""
    breaks_off = any(word.text.endswith(("...", "…")) for word in words[:-1])
    return breaks_off or (bool(words) and has_bare_speech(words, window, activity))


def with_additions(plain: Recognition, verbatim: Recognition, language: str) -> Recognition | None:
    """None if the verbatim reading adds nothing."""
    ours, theirs = split_words(plain.text, language), split_words(verbatim.text, language)
    # Unlike an edit distance, this finds no insertion beside a disagreement, where it may be a respelling.
    changes = SequenceMatcher(None, _keys(ours), _keys(theirs), autojunk=False).get_opcodes()
    additions = [
        (place, first, last)
        for kind, place, _, first, last in changes
        if kind == "insert" and not _may_name_a_sign(ours[:place])
    ]
    if not additions or loops(verbatim):
        return None
    for place, first, last in reversed(additions):
        added = theirs[first:last]
        if place < len(ours):
            ours[place] = _with_initial(ours[place], theirs[last].text[0])
        if place and ends_sentence(ours[place - 1].text, language=language):
            added[0] = _with_initial(added[0], added[0].text[0].upper())
        elif place:  # It takes the mark that leads into the addition.
            ours[place - 1] = _with_initial(theirs[first - 1], ours[place - 1].text[0])
        ours[place:place] = added
    return replace(plain, text=join_words(ours), decoder_pass=verbatim.decoder_pass)


def _may_name_a_sign(before: list[Token]) -> bool:
    """A reading can have both, as in "$5 dollars"."""
    return any(_SIGNS.search(word.text) for word in before[-_AMOUNT_WORDS:])


def _keys(words: list[Token]) -> list[str]:
    return [word.text.strip(_MARKS).lower() for word in words]


def _with_initial(word: Token, letter: str) -> Token:
    """In that letter's case, if the word starts with it."""
    return replace(word, text=letter + word.text[1:]) if letter.lower() == word.text[0].lower() else word
