"""Sorts words into the classes that a preset's word lists define."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from captioner.core.types import Token, Word
from captioner.text.sentences import SENTENCE_MARKS, Stop, find_stops, load_usage
from captioner.text.words import KANA, has_script, is_opening, split_marks

WORD_CLASSES = (
    "article",
    "determiner",
    "preposition",
    "conjunction",
    "subordinator",
    "relative",
    "subject",
    "object",
    "clitic",
    "auxiliary",
    "negation",
    "intensifier",
    "adverb",
    "particle",
    "opener",
    "closer",
    "postposition",
    "inverted",
    "adjective",
    "verb",
    "participle",
    "gerund",
    "noun",
    "number",
    "unit",
    "title",
)

SENTENCE, CLAUSE, COMMA, ELLIPSIS, BRACKET = ".", ":", ",", "…", ")"

BOUND = ("bound",)

# The class of the word before and a word's own class, and what the word then is.
_IN_CONTEXT = {
    **{("article", name): ("noun",) for name in ("verb", "auxiliary", "negation", "unit")},
    **{("article", name): ("adjective",) for name in ("participle", "gerund")},
    **{(one, name): ("verb",) for one in ("subject", "clitic") for name in ("word", "noun", "adjective")},
    **{(one, "article"): ("clitic",) for one in ("subject", "clitic")},
}
_MARKS = {
    **dict.fromkeys(SENTENCE_MARKS, SENTENCE),
    **dict.fromkeys(":;：；؛—–-♪", CLAUSE),
    **dict.fromkeys(",，、،၊", COMMA),
    **dict.fromkeys("…⋯‥", ELLIPSIS),
}
_CLOSERS = ')]"”»」』）》'
_INFLECTED = {"determiner", "adjective", "verb", "participle", "noun", "number", "unit"}
NAME_CLASSES = ("word", "noun", "adjective", "verb", "participle", "gerund")
"""What the lists may take a name for."""
_FINITE = ("auxiliary", "verb", "word")
_ELISION = re.compile(r"(\w{1,7}')(\w.*)")
_LONGEST_ENDING = 8
_LONGEST_ABBREVIATION = 4
"""A longer title, such as "Monsieur", is a word, and a full stop after it ends a sentence."""


class Shape(NamedTuple):
    """What the line breaker sees of a word. The French "l'eau" starts as an article and ends as a noun."""

    head: str
    head_classes: tuple[str, ...]
    tail: str
    tail_classes: tuple[str, ...]
    opening: str
    """ "-" after a speaker's dash, "(" after a bracket or a quotation mark, or empty."""
    mark: str
    """The kind of punctuation that ends the word, or empty."""
    is_capital: bool
    """False for a word such as "I" or "Sie", whose capital says nothing."""


class Lexicon:
    def __init__(self, words: Mapping[str, str], language: str, fillers: Iterable[str] = ()) -> None:
        self._fillers = frozenset(map(_fold, fillers))
        self._language, self._capitals = language, load_usage(language).capitals
        self._titles = frozenset(
            w for w in _fold(words.get("title", "")).split() if len(w) <= _LONGEST_ABBREVIATION
        )
        self._classes: dict[str, tuple[str, ...]] = {}
        self._inverted = frozenset(_fold(words.get("inverted", "")).split())
        for name in (name for name in WORD_CLASSES if name != "inverted"):
            for word in set(_fold(words.get(name, "")).split()):
                self._classes[word] = (*self._classes.get(word, ()), name)
        self.describe = cache(self._analyse)
        self._expressions: dict[tuple[str, str], list[list[str]]] = {}
        for parts in sorted(
            (word.split("_") for word in self._classes if "_" in word), key=len, reverse=True
        ):
            self._expressions.setdefault((parts[0], parts[1]), []).append(parts)

    def is_title(self, shape: Shape) -> bool:
        """Whether it would be one before a name."""
        return "title" in self._classes.get(shape.tail, ())

    def find_stops(self, words: Sequence[Token | Word]) -> list[Stop]:
        return find_stops(words, self._language, self._titles)

    def settle(self, shapes: Sequence[Shape]) -> list[Shape]:
        """Correct each word's classes by its context: "use" is a noun after "the", a verb after "we"."""
        settled = list(shapes)
        for index in range(1, len(settled)):
            before, shape = settled[index - 1], settled[index]
            if before.mark:
                continue
            if shape.head in self._fillers:  # "By uh" leads on as "by" does.
                settled[index] = shape._replace(tail_classes=before.tail_classes)
                continue
            if shape.is_capital and self.is_title(before) and shape.head_classes[0] in NAME_CLASSES:
                settled[index - 1] = before._replace(tail_classes=("title",))
                continue
            if (before.tail, shape.head) in self._expressions and self._join(settled, index - 1):
                continue
            if shape.head in self._inverted and _follows_its_verb(before, shape):
                settled[index] = shape._replace(head_classes=BOUND, tail_classes=("object",))
                continue
            classes = _IN_CONTEXT.get((before.tail_classes[-1], shape.head_classes[0]))
            if classes and "object" not in before.tail_classes:
                tail_classes = classes if shape.head == shape.tail else shape.tail_classes
                settled[index] = shape._replace(head_classes=classes, tail_classes=tail_classes)
        return settled

    def _join(self, shapes: list[Shape], first: int) -> bool:
        """Make an expression such as "as well as" one word of its class, with BOUND at its inner edges."""
        for parts in self._expressions[shapes[first].tail, shapes[first + 1].head]:
            last = first + len(parts) - 1
            if [shape.head for shape in shapes[first + 1 : last + 1]] != parts[1:]:
                continue
            classes = self._classes["_".join(parts)]
            for index, shape in enumerate(shapes[first : last + 1], first):
                head, tail = classes if index == first else BOUND, classes if index == last else BOUND
                if shape.head != shape.tail:
                    head, tail = (shape.head_classes, tail) if index == first else (head, shape.tail_classes)
                shapes[index] = shape._replace(head_classes=head, tail_classes=tail)
            return True
        return False

    def _analyse(self, text: str) -> Shape:
        before, core, after = split_marks(text)
        if not core:  # Marks alone may open as well as close.
            before = after = text
        head = tail = _fold(core)
        if "'" in head and head not in self._classes:
            elision = _ELISION.fullmatch(head)
            if elision and elision[1] in self._classes:
                head, tail = elision.groups()
        tail_classes = self._classify(tail)
        mark = _find_mark(after) if after not in ("", "-") else ""
        if "title" in tail_classes:  # It is one only before a name: see `settle`.
            tail_classes = tuple(name for name in tail_classes if name != "title") or ("word",)
        opening = "-" if before[:1] in tuple("-–—>") and not core[:1].isdigit() else ""
        opening = opening or ("(" if any(char == '"' or is_opening(char) for char in before) else "")
        head_classes = tail_classes if head is tail else self._classify(head)
        is_capital = core[:1].isupper() and head.partition("'")[0] not in self._capitals
        return Shape(head, head_classes, tail, tail_classes, opening, mark, is_capital)

    def _classify(self, word: str) -> tuple[str, ...]:
        if classes := self._classes.get(word):
            return classes
        if word[-1:].isdigit():
            return ("number",)
        # In the languages where a final s is an inflection, the lists give only the plain form.
        stem = word.removesuffix("s")
        if classes := tuple(name for name in self._classes.get(stem, ()) if name in _INFLECTED):
            return classes
        for form in (word, stem):
            for start in range(max(len(form) - _LONGEST_ENDING, 2 if form.isascii() else 1), len(form)):
                if classes := self._classes.get("-" + form[start:]):
                    return classes
        return ("word",)


def _follows_its_verb(before: Shape, pronoun: Shape) -> bool:
    """As in "sollten Sie" and "dan gaan we". A capital may start a sentence whose stop was lost."""
    return before.tail_classes[0] in _FINITE and not (
        pronoun.is_capital or pronoun.opening or before.is_capital
    )


def with_stop(shape: Shape, stop: Stop, text: str) -> Shape:
    """The shape of a word whose stop has been judged in its sentence."""
    if stop is Stop.BINDS:
        return shape._replace(mark="", tail_classes=("title",))
    if stop is Stop.GOES_ON and shape.mark == SENTENCE:
        return shape._replace(mark="" if text.endswith(".") and shape.tail != "etc" else COMMA)
    is_unmarked = shape.mark == CLAUSE or (not shape.mark and has_script(KANA, text[-1]))
    return shape._replace(mark=SENTENCE) if stop is Stop.ENDS and is_unmarked else shape


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).lower().replace("’", "'")


def _find_mark(punctuation: str) -> str:
    if ".." in punctuation:
        return ELLIPSIS
    mark = next((_MARKS[char] for char in reversed(punctuation) if char in _MARKS), "")
    return mark or (BRACKET if any(char in _CLOSERS for char in punctuation) else "")
