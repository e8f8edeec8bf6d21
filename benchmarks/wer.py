"""Word error rate: lower case, without punctuation, and by character where words have no spaces."""

import unicodedata

from rapidfuzz.distance import Levenshtein

BY_CHARACTER = ("zh", "yue", "ja", "th")


def units(text: str, language: str) -> list[str]:
    """The words, or characters, that are compared. A dash parts words; other marks just go."""
    kept = []
    for character in unicodedata.normalize("NFKC", text).lower():
        category = unicodedata.category(character)
        kept.append(" " if category == "Pd" else "" if category.startswith("P") else character)
    words = "".join(kept).split()
    return list("".join(words)) if language in BY_CHARACTER else words


def count_errors(reference: str, heard: str, language: str) -> tuple[int, int]:
    """Substitutions, deletions and insertions together, and the reference's length."""
    expected = units(reference, language)
    return Levenshtein.distance(expected, units(heard, language)), len(expected)


def error_rate(reference: str, heard: str, language: str) -> float:
    """In percent."""
    errors, length = count_errors(reference, heard, language)
    return 100 * errors / length
