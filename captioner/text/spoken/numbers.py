"""The ways to say a number, likeliest first. The number words are Unicode's, from CLDR."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from typing import TYPE_CHECKING, Literal

from captioner.text.spoken.lexicon import DECIMAL_POINT, FRACTIONS, MONTHS, symbol_names

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

Forms = list[str]

MAX_FORMS = 8
_MAX_DIGITS = 15  # Longer numbers are read digit by digit.
_ALIASES = {"jw": "id", "tl": "fil"}
_POINTS = {"ja": "点", "ru": "целых", "uk": "цілих"}  # Where CLDR's reading of 1.1 does not show the word.


def join(*parts: Forms) -> Forms:
    """The likeliest ways to say the parts one after another."""
    ranked = [(0, "")]
    for part in filter(None, parts):
        pairs = product(ranked, enumerate(part))
        ranked = [(rank + own, f"{before} {form}".strip()) for (rank, before), (own, form) in pairs]
        ranked = sorted(ranked, key=lambda pair: pair[0])[:MAX_FORMS]
    return list(dict.fromkeys(form for _, form in ranked if form))


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine  # Most text has no digits, and this import takes a while.

    language = _ALIASES.get(language, language)
    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None


@lru_cache(maxsize=4096)
def spell(number: int | str, language: str, kind: Literal["CARDINAL", "ORDINAL", "YEAR"] = "CARDINAL") -> str:
    """The number in words. The plain number, or at worst its digits, stands in for what CLDR lacks."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    if engine := _engine(language):
        with suppress(RbnfError, ValueError, RecursionError):
            return engine.format_number(number, FormatPurpose[kind]).text
    return str(number) if kind == "CARDINAL" else spell(number, language)


def inflections(value: int, language: str) -> Forms:
    """The cardinal in each gender that CLDR has."""
    engine = _engine(language)
    return list(engine.format_number(value).text_by_ruleset.values()) if engine else []


def decimal_word(language: str) -> str:
    one = spell(1, language)
    return _POINTS.get(language) or spell("1.1", language).removeprefix(one).removesuffix(one).strip()


def digit_by_digit(digits: str, language: str) -> Forms:
    plain = " ".join(spell(int(digit), language) for digit in digits)
    return [plain, plain.replace("zero", "oh")] if language == "en" and "0" in digits else [plain]


def cardinal(value: int, language: str) -> Forms:
    plain = spell(value, language)
    if language != "en" or value < 100:
        return [plain]
    british = re.sub(r"(hundred|thousand(?= [\w-]+$)) (?!thousand|\w+illion)", r"\1 and ", plain)
    forms = [plain, british, re.sub(r"^one ", "a ", british)]
    if 1100 <= value < 10_000 and value // 100 % 10:
        forms.append(f"{spell(value // 100, 'en')} hundred {spell(value % 100, 'en') if value % 100 else ''}")
    return forms


def integer(digits: str, language: str, code: bool = False) -> Forms:
    """Bare digits: a count, a year or a code. `code` says that they are written against letters."""
    singly = digit_by_digit(digits, language)
    if len(digits) > _MAX_DIGITS or (len(digits) > 1 and int(digits[0]) == 0):
        return singly
    value = int(digits)
    forms = cardinal(value, language)
    if len(digits) == 4 and language != "ja":
        year = singly[0] if language in ("yue", "zh") else spell(value, language, "YEAR")
        forms = [year, *forms] if 1100 <= value < 2100 else [*forms, year]
    elif len(digits) == 3 and language == "en":
        forms.append(f"{spell(value // 100, 'en')} {_two_digits(digits[1:])}")
    if len(digits) < 3:
        return forms + singly
    return singly + forms if code or len(digits) > 6 else forms + singly


def _two_digits(digits: str) -> str:
    return f"oh {spell(int(digits), 'en')}" if int(digits[0]) == 0 else spell(int(digits), "en")


def _split_decimal(written: str, language: str) -> tuple[str, str] | None:
    """The whole digits and the decimals. None for what is not one number, such as 1.2.3."""
    point = "." if language in DECIMAL_POINT else ","
    groups, marks = re.split("[.,]", written), re.findall("[.,]", written)
    decimals = (
        groups.pop() if marks and (len(groups[-1]) != 3 or marks[-1:] == [point] != marks[-2:-1]) else ""
    )
    whole = "".join(groups)
    return (
        None if len(whole) > _MAX_DIGITS or (len(groups) > 1 and len(groups[-1]) != 3) else (whole, decimals)
    )


def number(written: str, language: str, code: bool = False) -> Forms:
    """Digits, with or without marks between them."""
    if written.isdecimal():
        return integer(written, language, code)
    point = decimal_word(language)
    split = _split_decimal(written, language)
    if split is None:
        groups = [integer(group, language) for group in re.split("[.,]", written)]
        between = ["", "point", "dot"] if language == "en" else [""]
        return join(groups[0], *(join(between, group) for group in groups[1:]))
    whole, decimals = split
    if not decimals:
        return cardinal(int(whole), language)
    fraction = join([point], digit_by_digit(decimals, language) + integer(decimals, language))
    forms = join(cardinal(int(whole), language), fraction)
    return forms + (
        join(cardinal(int(whole), language), integer(decimals, language)) if int(whole) else fraction
    )


def money(written: str, currency: str, language: str) -> Forms:
    names = symbol_names(currency, language)
    whole, cents = _split_decimal(written, language) or ("", "")
    if not whole or len(cents) not in (0, 2):
        return join(number(written, language), names)
    amount = cardinal(int(whole), language)
    named = join(amount, names[::-1] if int(whole) == 1 else names[:1])
    if not cents or not int(cents):
        return named + amount
    small = cardinal(int(cents), language)
    if language != "en":
        return join(named, small) + join(number(written, language), names)
    change = join(small, ["pence" if currency == "£" else "cents"])
    if not int(whole):
        return change
    full = join(named, ["and"], change)
    return [full[0], *join(named[:1], small), *join(amount[:1], small), *full[1:], *join(named, change)]


def clock(hours: str, minutes: str, language: str) -> Forms:
    hour = spell(int(hours), language)
    if language != "en":
        return [f"{hour} {spell(int(minutes), language)}" if int(minutes) else hour]
    if int(minutes):
        return [f"{hour} {_two_digits(minutes)}"]
    return [hour, f"{hour} o'clock", f"{hour} hundred"]


def date(written: str, language: str) -> Forms:
    """Three numbers with marks between them: the year is first or last."""
    fields = re.split(r"\D", written)
    forms = []
    if language == "en":
        year, first, second = fields if len(fields[0]) == 4 else (fields[2], *fields[:2])
        for month, day in ((int(first), int(second)), (int(second), int(first))):
            if 1 <= month <= 12 and 1 <= day <= 31:
                name, nth = MONTHS[month - 1], spell(day, "en", "ORDINAL")
                forms += join([f"{name} {nth}", f"the {nth} of {name}"], integer(year, "en")[:1])
    return forms + join(*(integer(field.lstrip("0") or "0", language)[:1] for field in fields))


def fraction(above: str, below: str, language: str) -> Forms:
    """Two small numbers around a slash, which may also be a date or a pair such as 24/7."""
    plain = f"{spell(int(above), language)} {spell(int(below), language)}"
    if language != "en" or not 0 < int(above) < int(below) <= 10:
        return [plain]
    named = f"{spell(int(above), 'en')} {spell(int(below), 'en', 'ORDINAL')}{'s' * (int(above) > 1)}"
    return [*FRACTIONS.get(f"{above}/{below}", named).split("|"), plain]


def decade(digits: str) -> Forms:
    """In English, such as 1990s."""
    return [re.sub("y$", "ie", integer(digits, "en")[0]) + "s"]
