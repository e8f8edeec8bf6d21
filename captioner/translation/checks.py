"""Signs that a translator has dropped, merged or shifted sentences, or has not translated them."""

import re
import unicodedata
from collections.abc import Sequence
from math import log, sqrt
from statistics import median

from rapidfuzz import fuzz

from captioner.text.language_id import guess_language, language_probability, language_shares
from captioner.text.languages import UNDETERMINED, base_language, language_name
from captioner.text.loops import is_repetitive
from captioner.text.related_languages import WIDELY_TRAINED, neighbours, sound_the_same
from captioner.text.terms import TermFinder
from captioner.text.words import HAN, HANGUL, KANA, fold_letters, has_script

NO_TEXT = "the translator gave no text"

# What SRT would read as a tag or a timing line. It has no escapes.
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|\{\\[^{}]*\}|\\[Nnh]|-->")
_QUESTION = re.compile(r"[?？؟]")
_ENDING = re.compile(r"[.!?]\s+[A-ZÀ-ÞА-Я¿¡]|[。！？].")
_SURE_LETTERS = 20
"""Language ID is a guess on fewer."""
_SURE, _SURE_IF_SHORT, _ODDS = 0.5, 0.8, 30
_ODD = 3.2
"""In standard deviations of a translation's length."""
_CHATTER = 6.0
_SHIFT_EVIDENCE = 7.0
"""In nats."""


def tidy(text: object, source: str) -> str:
    """On one line, and without markup or control characters that the source lacks. Empty if it is no text."""
    if not isinstance(text, str):
        return ""
    text = _MARKUP.sub(lambda found: found[0] if found[0] in source else " " * (found[0][0] in "\\-"), text)
    text = re.sub(r"[^\S\xa0\u202f]+", " ", unicodedata.normalize("NFC", text))
    text = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cs") and c not in "\ufffe\uffff")
    return text.strip() if any(map(str.isalnum, text)) else ""


class TranslationChecker:
    def __init__(self, source: str, target: str, glossary: Sequence[str] = ()) -> None:
        self._source, self._target = base_language(source), base_language(target)
        self._names = TermFinder(glossary, source)

    def find_fault(self, source: str, text: str) -> str | None:
        """What rules out this translation, whatever its neighbours are."""
        if not text:
            return NO_TEXT
        if fold_letters(text) == fold_letters(source):
            return None if self._may_stay(source) else "it came back unchanged"
        if other := self._other_language(text):
            return f"it came back in {language_name(other)}"
        if is_repetitive(map(ord, text)) and not is_repetitive(map(ord, source)):
            return "the translator repeated itself"
        return "the reply was far too long for it" if _deviation(source, text, 1.0) > _CHATTER else None

    def _may_stay(self, source: str) -> bool:
        """A name, a word such as "OK", or something that was said in the target language."""
        rest = source
        for found in reversed(list(self._names.find(source))):
            rest = rest[: found.start] + rest[found.end :]
        if not fold_letters(rest):
            return True
        if self._source != self._target and self._source != UNDETERMINED:
            if sound_the_same(self._source, self._target):
                return True
            if language_shares(source, (self._source, self._target))[self._target] > 0.5:
                return True
        words = re.findall(r"\w+", rest)
        is_name = len(set(words)) == 1 or (len(words) == 2 and all(map(str.istitle, words)))
        return (is_name and rest != rest.lower()) or guess_language(source) == self._target

    def _other_language(self, text: str) -> str | None:
        target, is_long = self._target, _size(text) >= _SURE_LETTERS
        if target in ("zh", "yue", "ja") and has_script(HAN + KANA, text):
            # Language ID confuses these on short texts.
            return (
                "ja" if target != "ja" and guess_language(text) == "ja" and has_script(KANA, text) else None
            )
        # The model knows some languages badly or not at all, and takes them for a larger one.
        is_varied = len(set(re.findall(r"\w+", text.lower()))) > 3
        rivals = [
            self._source,
            "en",
            guess_language(text) if is_varied and target in WIDELY_TRAINED else None,
        ]
        for rival in filter(None, dict.fromkeys(rivals)):
            if rival != target and rival not in neighbours(target):
                least = max(_SURE if is_long else _SURE_IF_SHORT, _ODDS * language_probability(text, target))
                if language_probability(text, rival) >= least and (is_long or len(text.split()) > 2):
                    return rival
        return None


def find_odd(sources: Sequence[str], texts: Sequence[str]) -> set[int]:
    """The translations that may hold a neighbour's words, or lack some of their own."""
    ratio = _usual_ratio(sources, texts)
    odd, keys = set(), list(map(fold_letters, texts))
    for at, (source, text) in enumerate(zip(sources, texts, strict=True)):
        deviation = _deviation(source, text, ratio)
        has_more = len(_ENDING.findall(text)) > len(_ENDING.findall(source))
        if abs(deviation) > _ODD or (has_more and deviation > _ODD / 2):
            odd.add(at)
        for other in {at - 1, at + 1} - {-1, len(texts)}:
            is_copy = (has_more or len(keys[other]) > 3) and keys[other] in keys[at]
            if is_copy and fold_letters(sources[other]) not in fold_letters(source):
                odd |= {at, other}
    return odd


def agree(first: str, second: str) -> bool:
    """Whether two translations are of the same sentence, and of nothing more."""
    shorter, longer = sorted(map(_size, (first, second)))
    return longer <= 1.3 * shorter and fuzz.ratio(fold_letters(first), fold_letters(second)) >= 50


def is_shifted(sources: Sequence[str], texts: Sequence[str]) -> bool:
    """Whether a run of translations fits the sentences beside their own much better."""
    ratio = _usual_ratio(sources, texts)
    own = [_misfit(source, text, ratio) for source, text in zip(sources, texts, strict=True)]
    for shift in (-1, 1):
        evidence = 0.0
        for at in range(max(-shift, 0), len(texts) - max(shift, 0)):
            evidence = max(evidence + own[at] - _misfit(sources[at + shift], texts[at], ratio), 0)
            if evidence > _SHIFT_EVIDENCE:
                return True
    return False


def _misfit(source: str, text: str, ratio: float) -> float:
    """Roughly the negative log-likelihood that one translates the other, as in Gale and Church's aligner."""
    asks = bool(_QUESTION.search(source)) != bool(_QUESTION.search(text))
    numbers = set(re.findall(r"\d+", source)) != set(re.findall(r"\d+", text))
    return min(_deviation(source, text, ratio) ** 2 / 2, 4) + 2.5 * asks + 1.5 * numbers


def _usual_ratio(sources: Sequence[str], texts: Sequence[str]) -> float:
    return median([1.0, 1.0, *(_size(b) / _size(a) for a, b in zip(sources, texts, strict=True))])


def _deviation(source: str, text: str, ratio: float) -> float:
    """Short sentences vary more."""
    size = _size(source)
    return log(_size(text) / size / ratio) / sqrt(0.03 + 1.2 / size)


def _size(text: str) -> float:
    """In letters of an alphabet, so that the scripts compare."""
    dense = 0 if text.isascii() else sum(2 * has_script(HAN, c) + has_script(KANA + HANGUL, c) for c in text)
    return len(text) + dense + 1
