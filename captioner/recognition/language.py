"""Chooses the language of a file, and of a passage in it."""

from collections import defaultdict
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
_SUSPECT_SHARE = 0.6
_SPOKEN_SHARE = 0.6
_SUNG_SHARE = 0.9  # Singing misleads an identifier, so it must be surer, and for longer.
_HOME_SHARE = 0.15
_SHORTEST_SPOKEN_MS = 1000
_SHORTEST_SUNG_MS = 8000


def voters(windows: int) -> list[int]:
    count = min(windows, VOTERS)
    return [(2 * index + 1) * windows // (2 * count) for index in range(count)]


def elect(votes: Sequence[tuple[Mapping[str, float], float]]) -> tuple[str, float]:
    """The language with the most probability over all votes, each with its weight, and its share."""
    totals: defaultdict[str, float] = defaultdict(float)
    for shares, weight in votes:
        for language, share in shares.items():
            totals[language] += share * weight
    winner = max(totals, key=totals.__getitem__)
    return winner, totals[winner] / sum(weight for _, weight in votes)


def related(first: str, second: str) -> bool:
    return first == second or any({first, second} <= group for group in _RELATIVES)


def foreign_language(shares: Mapping[str, float], home: str, duration_ms: int, speech_ms: int) -> str | None:
    """The passage's language, if it clearly is not the file's."""
    best = max(shares, key=shares.__getitem__)
    spoken = speech_ms >= max(_SHORTEST_SPOKEN_MS, duration_ms // 2)
    if not spoken and duration_ms < _SHORTEST_SUNG_MS:
        return None
    clear = shares[best] >= (_SPOKEN_SHARE if spoken else _SUNG_SHARE) and shares.get(home, 0) <= _HOME_SHARE
    return best if clear and not related(best, home) else None


def suspects(passages: Sequence[Mapping[str, float]], home: str) -> list[str]:
    """A language for each passage of a window. Those other than `home` have yet to be confirmed."""
    bests = [max(shares, key=shares.__getitem__) for shares in passages]
    labels = [
        best if shares[best] >= _SUSPECT_SHARE and not related(best, home) else home
        for shares, best in zip(passages, bests, strict=True)
    ]
    # An unclear passage goes with a neighbour whose language suits it better.
    for index, shares in enumerate(passages):
        if labels[index] == home:
            near = [home, *labels[max(index - 1, 0) : index + 2]]
            labels[index] = max(near, key=lambda language: shares.get(language, 0))
    return labels
