"""Chooses the language of a file, and of a passage in it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from captioner.text.related_languages import related

VOTERS = 8
"""How many windows, spread over the file, vote on its language."""

_SUSPECT_SHARE = 0.6
_SPOKEN_SHARE = 0.6
_SUNG_SHARE = 0.9  # Singing misleads an identifier, so it must be surer, and for longer.
_MAIN_SHARE = 0.15
_SHORTEST_SPOKEN_MS = 1000
_SHORTEST_SUNG_MS = 8000


def voting_windows(windows: int) -> list[int]:
    count = min(windows, VOTERS)
    return [(2 * index + 1) * windows // (2 * count) for index in range(count)]


def count_votes(votes: Sequence[tuple[Mapping[str, float], float]]) -> tuple[str, float]:
    """The language with the most probability over all votes, each with its weight, and its share."""
    totals: defaultdict[str, float] = defaultdict(float)
    for shares, weight in votes:
        for language, share in shares.items():
            totals[language] += share * weight
    winner = max(totals, key=totals.__getitem__)
    return winner, totals[winner] / sum(weight for _, weight in votes)


def foreign_language(
    shares: Mapping[str, float], main_language: str, duration_ms: int, speech_ms: int
) -> str | None:
    """The passage's language, if it clearly is not the file's."""
    best = max(shares, key=shares.__getitem__)
    spoken = speech_ms >= max(_SHORTEST_SPOKEN_MS, duration_ms // 2)
    if not spoken and duration_ms < _SHORTEST_SUNG_MS:
        return None
    clear = (
        shares[best] >= (_SPOKEN_SHARE if spoken else _SUNG_SHARE)
        and shares.get(main_language, 0) <= _MAIN_SHARE
    )
    return best if clear and not related(best, main_language) else None


def label_passages(passages: Sequence[Mapping[str, float]], main_language: str) -> list[str]:
    """A language for each passage of a window. Those other than `main_language` have yet to be confirmed."""
    bests = [max(shares, key=shares.__getitem__) for shares in passages]
    labels = [
        best if shares[best] >= _SUSPECT_SHARE and not related(best, main_language) else main_language
        for shares, best in zip(passages, bests, strict=True)
    ]
    # An unclear passage goes with a neighbour whose language suits it better.
    for index, shares in enumerate(passages):
        if labels[index] == main_language:
            near = [main_language, *labels[max(index - 1, 0) : index + 2]]
            labels[index] = max(near, key=lambda language: shares.get(language, 0))
    return labels
