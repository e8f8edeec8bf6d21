"""Cuts a sequence into runs, or finds the longest that is in order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar, cast

S = TypeVar("S", bound=Sequence[object])


def cut_after(items: S, ends: Iterable[object]) -> list[S]:
    """A run ends at each item whose flag is true, and at the last item, which needs no flag."""
    cuts = [stop for stop, is_end in zip(range(1, len(items)), ends, strict=False) if is_end]
    return [cast(S, items[first:stop]) for first, stop in pairwise([0, *cuts, len(items)]) if first < stop]


def cut_by_sizes(items: S, sizes: Iterable[int]) -> list[S]:
    return [cast(S, items[first:stop]) for first, stop in pairwise(accumulate(sizes, initial=0))]


def cut_at_gaps(items: S, spans: Sequence[tuple[int, int]], least_gap: int = 0) -> list[S]:
    """Runs that overlap, or nearly. Each item has its start and end in `spans`, and the starts rise."""
    reaches = accumulate((end for _, end in spans), max)
    gaps = (start - reach for (start, _), reach in zip(spans[1:], reaches, strict=False))
    return cut_after(items, (gap >= least_gap for gap in gaps))


def longest_increasing(values: Mapping[int, int]) -> list[int]:
    """The keys of the longest subsequence that never goes back. On a tie, the earliest."""
    # Patience sorting: pile n holds the keys that end a run of n + 1. Its values fall as its keys rise.
    piles: list[list[int]] = []
    previous: dict[int, int] = {}
    for key, value in values.items():
        place = bisect_right(piles, value, key=lambda pile: values[pile[-1]])
        if place:
            below = piles[place - 1]
            previous[key] = below[bisect_left(below, -value, key=lambda earlier: -values[earlier])]
        if place == len(piles):
            piles.append([])
        piles[place].append(key)
    chain = [piles[-1][0]] if piles else []
    while chain and chain[-1] in previous:
        chain.append(previous[chain[-1]])
    return chain[::-1]
