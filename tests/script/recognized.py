"""Timed words made from text, and a script laid over them."""

from itertools import groupby

from captioner.core.types import Word
from captioner.script.anchors import RecognizedText
from captioner.script.gaps import Gaps
from captioner.script.order import performed_order
from captioner.script.plan import match_script
from captioner.script.text import words_of_text
from captioner.text.words import join_words, split_words

LINES = [
    "The morning train left the station a little after seven.",
    "We watched the green hills and the river go by.",
    "Nobody said a word until the city came into view.",
    "Then everyone began to talk at once.",
    "A porter carried our bags across the crowded square.",
    "By noon it was raining, and the market had closed.",
]


def heard(*lines, language="en"):
    """Each word takes 300 ms, and each line is followed by 600 ms of pause. A number is a longer pause."""
    words, clock = [], 1000
    for line in lines:
        if isinstance(line, int):
            clock += line
            continue
        for token in split_words(line, language):
            words.append(Word(token.text, clock, clock + 300, token.space_after, 0.9, "ctc"))
            clock += 300
        clock += 600
    return words


def finds_none(room, sentences):
    return [None] * len(sentences)


def lay(script, words, language="en", find_lines=finds_none, repeats=False):
    recognized = RecognizedText.of(words, language)
    if isinstance(script, list | tuple) and isinstance(script[0], str):
        script = words_of_text("\n".join(script), language)
    performed, anchors = performed_order(script, recognized, repeats=repeats)
    return match_script(performed, anchors, Gaps(recognized, words[-1].end_ms + 1000, find_lines))


def runs(entries, *roles):
    """The text of each run of words that have one of the roles."""
    groups = groupby(entries, key=lambda entry: entry.role in roles)
    return [join_words(entry.word for entry in group) for chosen, group in groups if chosen]


def spoken(entries):
    return [entry.word for entry in entries if entry.role in ("same", "changed")]
