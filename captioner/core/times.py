"""Moves records in time, and divides a span among words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TypeVar

from captioner.core.captions import NonTextEvent
from captioner.core.types import Span, Word

Timed = TypeVar("Timed", Word, NonTextEvent)


def moved(record: Timed, by_ms: int) -> Timed:
    return replace(record, start_ms=record.start_ms + by_ms, end_ms=record.end_ms + by_ms)


def divide(span: Span, sizes: Sequence[int], least_ms: int = 1) -> list[Span]:
    """The span in parts of these sizes. Each gets `least_ms` first, as far as there is room."""
    least_ms, sizes = min(least_ms, span.duration_ms // len(sizes)), sizes if any(sizes) else [1] * len(sizes)
    spare_ms, total = span.duration_ms - least_ms * len(sizes), sum(sizes)
    marks = enumerate(accumulate(sizes, initial=0))
    edges = (span.start_ms + least_ms * index + spare_ms * mark // total for index, mark in marks)
    return [Span(start_ms, end_ms) for start_ms, end_ms in pairwise(edges)]


def spread(words: Sequence[Word], span: Span, sizes: Sequence[int], least_ms: int = 1) -> list[Word]:
    """The words one after another, each with its part of the span."""
    parts = zip(words, divide(span, sizes, least_ms), strict=True)
    return [replace(word, start_ms=part.start_ms, end_ms=part.end_ms) for word, part in parts]
