"""Writes numbers as subtitlers do: small ones in words, and the rest in figures.

Where the words could be read in two ways, they stay words.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from captioner.core.preset import Preset
from captioner.cues.text_options.draft import Draft
from captioner.text.languages import base_language
from captioner.text.sentences import find_sentence_ends
from captioner.text.spoken.lexicon import symbol_names
from captioner.text.spoken.numbers import decimal_word
from captioner.text.spoken.reading import read_cardinal
from captioner.text.words import split_marks

_NO_BREAK = "\u00a0"
_LONGEST_NUMBER = 11
"""In words, as in "nine hundred and ninety nine thousand nine hundred and ninety nine"."""
_LONGEST_LINK = 4
"""In letters, of the word inside a range: "to", "and", "oder", "till"."""
_GROUP_MARKS = {"en": ",", "fr": _NO_BREAK, "sv": _NO_BREAK}
_SPACED_PERCENT = ("de", "es", "fr", "sv")
_PERCENT = {"en": ["per cent"], "sv": ["procent"]}
_FIGURES = re.compile(r"\d+(?:[.,]\d+)*")


class Rewrite(NamedTuple):
    """What takes the place of the words from `first` up to `stop`, between their outer punctuation."""

    first: int
    stop: int
    text: str | None
    """None leaves the words as they are."""


class Amount(NamedTuple):
    stop: int
    figures: str
    value: int | None = None
    """Of a whole number that is written in words."""


class NumberStyle:
    """The rules that languages share."""

    def __init__(self, draft: Draft, preset: Preset) -> None:
        self._draft, self._language = draft, base_language(preset.language)
        self._most_in_words = preset.text.numbers_in_words
        self._openings, self._cores, self._closings = zip(*map(split_marks, draft.texts), strict=True)
        self._opens_sentence = [True, *find_sentence_ends(draft.words, preset.language)]
        self._is_cased = not draft.text.isupper()

    def apply(self) -> None:
        starts = self._draft.starts
        for first, stop, text in reversed(list(self._find_rewrites())):
            if text is not None:
                end = starts[stop - 1] + len(self._openings[stop - 1]) + len(self._cores[stop - 1])
                self._draft.rewrite(starts[first] + len(self._openings[first]), end, text)

    def _find_rewrites(self) -> Iterator[Rewrite]:
        at = 0
        while at < len(self._cores):
            if self._cores[at] and (rewrite := self._skip_range(at) or self._rewrite(at)):
                yield rewrite
                at = rewrite.stop
            else:
                at += 1

    def _rewrite(self, at: int) -> Rewrite | None:
        if not (amount := self._read_amount(at)):
            return self._skip_numbers(at)
        names = symbol_names("%", self._language) + _PERCENT.get(self._language, [])
        if stop := max(self._find_phrase(amount.stop, name) for name in names):
            return Rewrite(at, stop, amount.figures + _NO_BREAK * (self._language in _SPACED_PERCENT) + "%")
        return Rewrite(at, amount.stop, None if self._stays_words(at, amount) else amount.figures)

    def _stays_words(self, at: int, amount: Amount) -> bool:
        if amount.value is None:
            return False
        # Alone, "cent" and "a thousand" are seldom exact, and a word for one is often an article.
        is_vague = amount.value in (1, 100, 1000) and (amount.stop - at == 1 or self._word(at) == "a")
        is_name = self._is_cased and self._cores[at][0].isupper() and not self._opens_sentence[at]
        # "vingt et unième"
        is_ordinal = "ième" in self._next(amount.stop) + self._next(amount.stop + 1) * (
            self._next(amount.stop) == "et"
        )
        is_first = self._opens_sentence[at] and amount.value < 100
        return amount.value <= self._most_in_words or is_vague or is_name or is_ordinal or is_first

    def _skip_range(self, at: int) -> Rewrite | None:
        """In "twenty to thirty thousand", the thousand belongs to both, and figures would deny that."""
        low = self._read_whole(at)
        if not low or not 0 < len(self._next(low.stop)) <= _LONGEST_LINK or not self._joins(low.stop + 1):
            return None
        if not (high := self._read_whole(low.stop + 1)) or not (low.value and high.value):
            return None
        is_shared = any(
            high.value % scale == 0 and 1 < low.value < high.value // scale < min(scale, 1000)
            for scale in (100, 1000, 10**6)
        )
        return Rewrite(at, high.stop, None) if is_shared else None

    def _read_amount(self, at: int) -> Amount | None:
        """A number in figures or in words, with its decimals."""
        if _FIGURES.fullmatch(self._cores[at]):
            return Amount(at + 1, self._cores[at])
        if not (whole := self._read_whole(at)) or (self._joins(at) and self._cores[at - 1][-1:].isdigit()):
            return None
        stop, digits = whole.stop + 1, ""
        if self._next(whole.stop) == decimal_word(self._language).lower() and self._joins(stop):
            if decimals := self._read_whole(stop):
                stop, digits = decimals.stop, str(decimals.value)
            else:
                stop, digits = self._read_digits(stop)
        point = "." if self._language == "en" else ","
        return Amount(stop, whole.figures + point + digits) if digits else whole

    def _read_whole(self, at: int) -> Amount | None:
        """The longest number from here that no other number word follows."""
        if self._read_word(at) is None and self._word(at) != "a":
            return None
        last = next(
            stop for stop in range(at + 1, at + 99) if not self._joins(stop) or stop - at == _LONGEST_NUMBER
        )
        for stop in range(last, at, -1):
            value = read_cardinal(self._cores[at:stop], self._language)
            if value is not None and not self._continues_number(stop):
                return Amount(stop, self._group(value), value)
        return None

    def _read_digits(self, at: int) -> tuple[int, str]:
        """Single digits, one after another."""
        stop, digits = at, ""
        while stop == at or self._joins(stop):
            value = 0 if self._word(stop) == "oh" and self._language == "en" else self._read_word(stop)
            if value is None or value > 9:
                break
            stop, digits = stop + 1, f"{digits}{value}"
        return stop, digits

    def _skip_numbers(self, at: int) -> Rewrite | None:
        """Number words that make no one number, such as "twenty four seven"."""
        if self._read_word(at) is None:
            return None
        return Rewrite(
            at, next(s for s in range(at + 1, len(self._cores) + 1) if not self._continues_number(s)), None
        )

    def _continues_number(self, at: int) -> bool:
        # After a number, "un" or "een" is an article, and "om twaalf een..." has one number.
        value = read_cardinal([self._next(at).partition("-")[0]], self._language)
        return value is not None and (value != 1 or self._language == "en")

    def _group(self, value: int) -> str:
        if value < (1000 if self._language == "en" else 10_000):
            return str(value)
        return f"{value:,}".replace(",", _GROUP_MARKS.get(self._language, "."))

    def _read_word(self, at: int) -> int | None:
        return read_cardinal([self._word(at)], self._language)

    def _find_phrase(self, at: int, phrase: str) -> int:
        """Where the phrase stops if it follows here, or 0."""
        words = phrase.split()
        return (at + len(words)) * all(self._next(at + n) == word for n, word in enumerate(words))

    def _word(self, at: int) -> str:
        return self._cores[at].lower() if 0 <= at < len(self._cores) else ""

    def _next(self, at: int) -> str:
        """The word, if it runs on from the one before."""
        return self._word(at) if self._joins(at) else ""

    def _joins(self, at: int) -> bool:
        return 0 < at < len(self._cores) and not (
            self._closings[at - 1] or self._openings[at] or self._draft.pauses_after(at - 1)
        )
