"""Tells Parakeet's languages apart in a transcript."""

import re
import tomllib
from importlib.resources import files

_LISTS = tomllib.loads((files(__package__) / "common_words.toml").read_text(encoding="utf-8"))
_COMMON_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}

_WORD = re.compile(r"\w+(?:'\w*)?")
_LEAST_SHARE = 0.15
_LEAST_LEAD = 3


def common_words(text: str) -> dict[str, frozenset[str]]:
    """For each language, those of its common words that the text has."""
    words = _WORD.findall(text.lower())
    return {language: known.intersection(words) for language, known in _COMMON_WORDS.items()}


def written_language(text: str) -> str | None:
    """The text's language, when its common words leave no doubt."""
    found = common_words(text)
    best = max(found, key=lambda language: len(found[language]))
    ours = found.pop(best)
    leads = all(len(ours - theirs) >= _LEAST_LEAD + 2 * len(theirs - ours) for theirs in found.values())
    return best if leads and len(ours) >= _LEAST_SHARE * len(set(_WORD.findall(text.lower()))) else None
