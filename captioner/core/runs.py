"""Cuts a sequence into runs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TypeVar, cast

S = TypeVar("S", bound=Sequence[object])


def cut_after(items: S, ends: Iterable[object]) -> list[S]:
    """A run ends at each item whose flag is true, and at the last item, which needs no flag."""
    cuts = [stop for stop, is_end in zip(range(1, len(items)), ends, strict=False) if is_end]
    return [cast(S, items[first:stop]) for first, stop in pairwise([0, *cuts, len(items)]) if first < stop]
