"""Chooses the language of a file, and of a passage in it."""

from collections import Counter
from collections.abc import Mapping, Sequence

VOTERS = 8
"""How many windows, spread over the file, vote on its language."""

# Identifiers confuse the members of each group with confidence.
_RELATIVES = [
    {"zh", "yue"},
    {"hi", "ur", "pa", "mr", "ne", "sa"},
    {"es", "gl"},
    {"pt", "gl"},
    {"no", "nn", "da", "sv"},
    {"id", "ms", "jv", "su"},
    {"sr", "hr", "bs", "sl"},
    {"ru", "be"},
    {"bg", "mk"},
    {"cs", "sk"},
    {"nl", "af"},
    {"de", "lb", "yi"},
    {"th", "lo"},
    # What Whisper often says of accented English, or of no speech at all.
    {"en", "cy", "la", "haw", "nn", "mi"},
]
_FOREIGN_SHARE = 0.7
_HOME_SHARE = 0.1
_SHORTEST_FOREIGN_MS = 1500


def voters(windows: int) -> list[int]:
    count = min(windows, VOTERS)
    return [(2 * index + 1) * windows // (2 * count) for index in range(count)]


def elect(votes: Sequence[tuple[Mapping[str, float], float]]) -> str:
    """The language with the most probability over all votes, each with its weight."""
    totals: Counter[str] = Counter()
    for shares, weight in votes:
        totals.update({language: share * weight for language, share in shares.items()})  # type: ignore[misc]
    return totals.most_common(1)[0][0]


def related(first: str, second: str) -> bool:
    return first == second or any({first, second} <= group for group in _RELATIVES)


def foreign_language(shares: Mapping[str, float], home: str, duration_ms: int) -> str | None:
    """The passage's language, if it clearly is not the file's."""
    best = max(shares, key=shares.__getitem__)
    clear = shares[best] >= _FOREIGN_SHARE and shares.get(home, 0) <= _HOME_SHARE
    return best if clear and duration_ms >= _SHORTEST_FOREIGN_MS and not related(best, home) else None
