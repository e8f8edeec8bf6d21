"""Chooses the phrases that need the aligner again, and packs them into clips."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from captioner.core.clip import MAX_CLIP_MS
from captioner.core.runs import cut_after
from captioner.core.types import Span
from captioner.script.plan import AlignedWord

_FIRM_PAUSE_MS = 150  # Enough to cut at, between two words that were both heard as they are written.
_LONG_PAUSE_MS = 1500
_LONGEST_PHRASE_MS = 15_000
_MARGIN_MS, _UNSURE_MARGIN_MS = 250, 700


class Passage(NamedTuple):
    places: list[int]
    """Of its entries."""
    pieces: list[Span]


def find_passages(
    entries: Sequence[AlignedWord], is_stale: Callable[[AlignedWord], bool], end_ms: int
) -> list[Passage]:
    """The phrases that have a stale word. `entries` are in time order."""
    passages: list[Passage] = []
    filled_ms = 0
    for phrase in _phrases(entries):
        if not any(is_stale(entries[index]) for index in phrase):
            continue
        span = _extent(entries, phrase, end_ms)
        if not 0 < span.duration_ms <= MAX_CLIP_MS:
            continue
        if not passages or filled_ms + span.duration_ms > MAX_CLIP_MS:
            passages.append(Passage([], []))
            filled_ms = 0
        places, pieces = passages[-1]
        filled_ms += span.duration_ms
        places += phrase
        if pieces and pieces[-1].end_ms >= span.start_ms:
            span = Span(pieces.pop().start_ms, span.end_ms)
        pieces.append(span)
    return passages


def _pause_ms(entries: Sequence[AlignedWord], index: int) -> int:
    return entries[index].word.start_ms - entries[index - 1].word.end_ms


def _is_firm(entries: Sequence[AlignedWord], index: int) -> bool:
    return "changed" not in (entries[index - 1].role, entries[index].role)


def _phrases(entries: Sequence[AlignedWord]) -> Iterator[range]:
    ends = (
        _pause_ms(entries, index) >= (_FIRM_PAUSE_MS if _is_firm(entries, index) else _LONG_PAUSE_MS)
        for index in range(1, len(entries))
    )
    for run in cut_after(range(len(entries)), ends):
        first, last = run.start, run.stop
        while (
            last - first > 1
            and entries[last - 1].word.end_ms > entries[first].word.start_ms + _LONGEST_PHRASE_MS
        ):
            cut = _best_cut(entries, first, last)
            yield range(first, cut)
            first = cut
        yield range(first, last)


def _best_cut(entries: Sequence[AlignedWord], first: int, last: int) -> int:
    stop = first + 2
    while stop < last and entries[stop].word.start_ms <= entries[first].word.start_ms + _LONGEST_PHRASE_MS:
        stop += 1
    choices = range((first + stop + 1) // 2, stop)
    return max(choices, key=lambda index: (_is_firm(entries, index), _pause_ms(entries, index), index))


def _extent(entries: Sequence[AlignedWord], phrase: range, end_ms: int) -> Span:
    """With a margin, which stops halfway to the next phrase."""
    first, last = entries[phrase.start], entries[phrase.stop - 1]
    lead, tail = (_UNSURE_MARGIN_MS if e.role == "changed" else _MARGIN_MS for e in (first, last))
    if phrase.start:
        lead = min(lead, (_pause_ms(entries, phrase.start) + 1) // 2)
    if phrase.stop < len(entries):
        tail = min(tail, _pause_ms(entries, phrase.stop) // 2)
    return Span(max(first.word.start_ms - lead, 0), min(last.word.end_ms + tail, end_ms))
