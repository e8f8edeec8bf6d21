"""Splits a written word into numbers, letters and symbols, and says each."""

import re
import unicodedata
from collections.abc import Sequence

from captioner.core.types import Token
from captioner.text.spoken import numbers
from captioner.text.spoken.lexicon import (
    ABBREVIATIONS,
    CURRENCIES,
    MONTHS,
    PERCENT_FIRST,
    SCALES,
    UNITS,
    symbol_names,
)
from captioner.text.spoken.numbers import MAX_FORMS, Forms, join

_NUMBER = r"\d+(?:[.,]\d+)*"
_END = r"(?![^\W\d])"
_UNITS = "|".join(sorted(UNITS, key=len, reverse=True))
_PARTS = re.compile(
    rf"""
      (?P<currency>[{CURRENCIES}]) (?P<price>{_NUMBER}) (?:(?P<scale>(?i:bn|[kmbt])){_END})?
    | (?P<date>\d{{4}}-\d\d-\d\d | \d\d?/\d\d?/\d\d(?:\d\d)? | \d\d?\.\d\d?\.\d{{4}}) (?!\d)
    | (?P<hours>\d\d?) : (?P<minutes>\d\d) (?!\d)
    | (?P<above>\d\d?) / (?P<below>\d\d?) (?!\d)
    | (?P<nth>\d{{1,9}}) (?i:st|nd|rd|th|er|ère|ème|e|\.?[oa]) {_END}
    | (?P<decade>\d(?:\d\d)?0) '?s {_END}
    | (?P<number>{_NUMBER}) (?: (?P<sign>[%{CURRENCIES}]) | (?P<unit>(?i:{_UNITS})){_END} )?
    | (?P<letters>[^\W\d_]+ (?:'[^\W\d_]+)*)
    | (?P<other>.)
    """,
    re.VERBOSE,
)
_PLAIN_MARKS = str.maketrans("’ʼ⁄٫٬٪–", "''/.,%-")
_OUTER_MARKS = ".,;:!?…\"'“”‘«»„()[]¿¡"
_INNER_MARKS = {".": ["dot", ""], "/": ["", "slash"], "_": ["", "underscore"]}
_MAX_SPELLED = 5  # Longer runs of capitals are words.


def spoken_forms(tokens: Sequence[Token], language: str) -> list[tuple[str, ...]]:
    """The ways to say each token, likeliest first: lower case, with no marks but apostrophes.

    A token with nothing to say, such as a dash, has none. Digits remain only in a language whose number words
    are unknown. `language` is a bare code.
    """
    texts = [_normalize(token.text) for token in tokens]
    bare = ["", *(text.lower() for text in texts), ""]
    return [
        _tidy(_say(text, before, after, language))
        for text, before, after in zip(texts, bare, bare[2:], strict=False)
    ]


def _normalize(text: str) -> str:
    spaced = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text.replace("\u00ad", ""))
    grouped = re.sub(r"(?<=\d)[ \u00a0\u202f](?=\d{3}\b)", "", spaced)
    return unicodedata.normalize("NFKC", grouped).translate(_PLAIN_MARKS).strip(_OUTER_MARKS)


def _tidy(forms: Forms) -> tuple[str, ...]:
    def kept(letter: str) -> str:
        return letter if letter == "'" or unicodedata.category(letter)[0] in "LMN" else " "

    tidied = (" ".join("".join(map(kept, form.lower())).split()) for form in forms)
    return tuple(dict.fromkeys(filter(None, tidied)))[:MAX_FORMS]


def _say(text: str, before: str, after: str, language: str) -> Forms:
    """`before` and `after` are the neighbouring words, in lower case."""
    word = text.lower()
    if word in UNITS and before[-1:].isdecimal():
        return UNITS[word].split("|")
    if word in ABBREVIATIONS.get(language, {}):
        return ABBREVIATIONS[language][word].split("|") + _letters(text)[1:]
    if language == "en":
        if word.isdecimal() and len(word) <= 2 and (before in MONTHS or after in MONTHS):
            nth = numbers.spell(int(word), "en", "ORDINAL")
            return [nth, f"the {nth}", f"{nth} of", numbers.spell(int(word), "en")]
        # In "$5 million" the currency is said last.
        if after in SCALES.values() and re.fullmatch(f"[{CURRENCIES}]{_NUMBER}", word):
            return numbers.number(word[1:], "en")
        if word in SCALES.values() and re.fullmatch(f"[{CURRENCIES}]{_NUMBER}", before):
            return join([word], [*symbol_names(before[0], "en"), ""])
    if text.isalpha():
        return _letters(text)
    if re.fullmatch(r"[^\W\d](\.[^\W\d])+", text):
        return [text]  # Initials, whose stops are not said.
    return join(*(_part(part, language) for part in _PARTS.finditer(text)))


def _letters(letters: str) -> Forms:
    """Capitals may be an acronym, said as a word or letter by letter."""
    if not letters.isupper() or not 1 < len(letters) <= _MAX_SPELLED:
        return [letters]
    spelled = " ".join(letters)
    return [spelled, letters] if re.fullmatch("[B-DF-HJ-NP-TV-XZ]+", letters) else [letters, spelled]


def _part(part: re.Match[str], language: str) -> Forms:
    text, (start, end) = part.string, part.span()
    if part["letters"]:
        # Combining marks are not letters to the pattern, so words that have them are taken whole.
        word = _marked_word(text, start, end)
        return _letters(word) if word else []
    if part["other"]:
        return _mark(part["other"], text[start - 1 : start], text[end : end + 1], language)
    if part["scale"]:
        scale = [SCALES[part["scale"].lower()]]
        return join(
            numbers.number(part["price"], language), scale, [*symbol_names(part["currency"], language), ""]
        )
    if part["price"]:
        return numbers.money(part["price"], part["currency"], language)
    if part["date"]:
        return numbers.date(part["date"], language)
    if part["hours"]:
        return numbers.clock(part["hours"], part["minutes"], language)
    if part["above"]:
        return numbers.fraction(part["above"], part["below"], language)
    if part["nth"]:
        value = int(part["nth"])
        return [
            numbers.spell(value, language, "ORDINAL"),
            f"{numbers.spell(value, language)} {text[end - 1]}",
        ]
    if part["decade"]:
        return (
            numbers.decade(part["decade"]) if language == "en" else numbers.integer(part["decade"], language)
        )
    return _quantity(part, language)


def _marked_word(text: str, start: int, end: int) -> str:
    """The letters from `start` on with their marks; nothing if they belong to the word before."""

    def is_mark(index: int) -> bool:
        return unicodedata.category(text[index])[0] == "M"

    if start and is_mark(start - 1):
        return ""
    while end < len(text) and (is_mark(end) or text[end].isalpha()):
        end += 1
    return text[start:end]


def _quantity(part: re.Match[str], language: str) -> Forms:
    written, sign, start = part["number"], part["sign"], part.start()
    if sign and sign != "%":
        return numbers.money(written, sign, language)
    before = part.string[start - 1 : start]
    amount = numbers.number(written, language, code=before.isascii() and before.isalpha())
    if sign:
        percent = symbol_names(sign, language)
        return join(percent, amount) if language in PERCENT_FIRST else join(amount, percent)
    return join(amount, UNITS[part["unit"].lower()].split("|")) if part["unit"] else amount


def _mark(mark: str, before: str, after: str, language: str) -> Forms:
    if language == "en" and mark == "-" and after.isdecimal() and not before.isalpha():
        return ["", "to"] if before else ["minus", "negative", ""]
    if language == "en" and mark in _INNER_MARKS and before.isalnum() and after.isalnum():
        return _INNER_MARKS[mark]
    return symbol_names(mark, language)
