"""Cuts words into the syllables that they are sung in."""

import re
import unicodedata
from functools import cache
from itertools import groupby, pairwise
from typing import Any

from captioner.text.languages import base_language
from captioner.text.words import HAN, HANGUL, KANA, NON_STARTERS, has_script, split_graphemes

_BY_CHARACTER = HAN + KANA + HANGUL
_CUT = "\0"


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


_RULES = _table(
    "bs:bos de:deu el:ell en:eng es:spa fi:fin fr:fra hr:hrv hu:hun hy:hye ka:kat kk:kaz ky:kir la:lat "
    "lv:lav nl:nld pl:pol pt:por ro:ron ru:rus sr:srp-latn sv:swe sw:swh tr:tur"
)
"""The library's rules, by language."""
_BORROWED_RULES = _table(
    "af:nld az:tur be:rus bg:rus ca:por cs:hrv da:swe et:fin gl:por id:tur it:por mk:srp-cyrl ms:tur nb:swe "
    "nn:swe no:swe sk:hrv sl:hrv uk:rus"
)
"""For languages with none of their own. These count vowels in much the same way, once accents are off."""
_PLAIN_LETTERS = str.maketrans("іїєґъўəøæy", "ииегавeoai")

# The rules take any run of vowels for one, as in "going" and "anyone".
_HIATUS = re.compile(r"(?<=[aeiouy])(?=(?:ings?|in['’])$)|(?<=[ey])(?=one(?:['’]s)?$)")
# They give English's silent e a syllable in "times", "lonely" and "every".
_SILENT_E = re.compile(
    r"(?:(?<=[^aeiou][aeiouy])|(?<=^[aeiouy])|(?<=[aeiou]{2}))\0(?:"
    r"(?=(?:[bdfklmnprtvy]|th)e'?s$)|(?=[^aeiou\0]e\0(?:ly|ful|less|ness|ment|thing|time|times|how|where|day|fore)$))"
    r"|(?<=^e)\0(?=ve\0ry)|(?<=^so)\0(?=me\0)",
)


def split_syllables(word: str, language: str) -> list[str]:
    """Parts that spell the word, each with a letter. It stays whole where no rules are known for it."""
    if has_script(_BY_CHARACTER, word):
        parts = split_graphemes(word)
        marked = "".join(_CUT * _starts_mora(before, part) + part for before, part in pairwise(["", *parts]))
    else:
        runs = ("".join(run) for _, run in groupby(word, lambda char: _is_letter(char) or char in "'’"))
        marked = "".join(_cut_run(run, base_language(language)) for run in runs)
    syllables: list[str] = []
    for part in marked.split(_CUT):
        if syllables and not (any(map(str.isalnum, part)) and any(map(str.isalnum, syllables[-1]))):
            syllables[-1] += part
        else:
            syllables.append(part)
    return syllables if "".join(syllables) == word else [word]


def _is_letter(char: str) -> bool:
    return unicodedata.category(char)[0] in "LM"


def _starts_mora(before: str, part: str) -> bool:
    """Small kana and the long mark go with the kana before. Latin letters and digits stay together."""
    is_own = has_script(_BY_CHARACTER, part) or (part.isalnum() and has_script(_BY_CHARACTER, before))
    return is_own and part[0].isalnum() and (part[0] not in NON_STARTERS or part[0] in "々ゝゞヽヾ")


def _cut_run(run: str, language: str) -> str:
    if not any(map(_is_letter, run)):
        return run + _CUT * run.endswith("-")
    if not (rules := _RULES.get(language) or _BORROWED_RULES.get(language)):
        return run
    if language == "sr" and has_script("\u0400-\u04ff", run):
        rules = "srp-cyrl"
    # The rules see one plain character for each grapheme, so their cuts fit the word however it is encoded.
    graphemes = list(run) if run.isascii() else split_graphemes(run)
    letters = "".join(_stand_in(grapheme, language in _RULES) for grapheme in graphemes)
    marked: str = _load_rules().syllabify(letters, rules)
    if language == "en":
        marked = _SILENT_E.sub("", _HIATUS.sub(_CUT, marked))
    rest = iter(graphemes)
    return "".join(_CUT if char == _CUT else next(rest, "") for char in marked)


def _stand_in(grapheme: str, keeps_accent: bool) -> str:
    letter = unicodedata.normalize("NFC", grapheme.lower())[0]
    if keeps_accent or letter == "й":
        return letter
    return unicodedata.normalize("NFD", letter.translate(_PLAIN_LETTERS))[0].translate(_PLAIN_LETTERS)


@cache
def _load_rules() -> Any:
    from syllabreak import Syllabreak

    return Syllabreak(_CUT)
