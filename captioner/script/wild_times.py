"""Mends mistyped cue times before retiming, since old times decide the cues' order and what is an edit."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence

from captioner.core.captions import Cue
from captioner.core.runs import longest_increasing
from captioner.core.times import spread
from captioner.core.types import Span
from captioner.script.anchors import RecognizedText, find_anchors
from captioner.script.gaps import LEAST_WORD_MS
from captioner.script.plan import LETTER_MS
from captioner.script.subtitles import spanning
from captioner.script.text import words_of_cues

_SHORTEST_MS = 1000
_LINGER_MS = 15_000  # No dialogue stays up for this much longer than it takes to say.


def mend_times(
    cues: Sequence[Cue], recognized: RecognizedText, language: str
) -> tuple[tuple[Cue, ...], frozenset[Cue]]:
    """All the cues in time order, and those among them whose times now come from their place in the file.

    A sign may rightly be long or stand out of order, so such a cue is mended only if its words show the need.
    """
    filed = sorted(cues, key=lambda cue: cue.source.line if cue.source else 0)
    reversed_ = {i for i, cue in enumerate(filed) if cue.end_ms < cue.start_ms}
    lingering = {
        i
        for i, cue in enumerate(filed)
        if (spare_ms := cue.end_ms - cue.start_ms - _LINGER_MS) > 0 and spare_ms > _needs_ms(cue)
    }
    starts = {i: cue.start_ms for i, cue in enumerate(filed) if i not in reversed_ and i not in lingering}
    # Of two cues that changed places either may be the stray, and each direction picks another.
    backwards = {i: -starts[i] for i in reversed(starts)}
    sound = sorted(set(longest_increasing(starts)) & set(longest_increasing(backwards)))
    mended: dict[int, Cue] = {}
    for i in sorted(set(range(len(filed))).difference(sound)):
        mended[i] = _between(filed, i, sound, mended[i - 1].start_ms if i - 1 in mended else 0)
    if mended.keys() - reversed_:
        before, after = (_heard_words(filed, changes, recognized, language) for changes in ({}, mended))
        mended = {
            i: cue
            for i, cue in mended.items()
            if i in reversed_
            or sum(after[near] - before[near] for near in (i - 1, i, i + 1)) > 0
            or (i in lingering and 2 * after[i] > len(cue.words))
        }
    if not mended:
        return tuple(cues), frozenset()
    return tuple(cue for _, cue in _in_time_order(filed, mended)), frozenset(mended.values())


def _needs_ms(cue: Cue) -> int:
    return max(LETTER_MS * sum(len(word.text.encode()) for line in cue.lines for word in line), _SHORTEST_MS)


def _between(cues: Sequence[Cue], index: int, sound: Sequence[int], not_before_ms: int) -> Cue:
    """The cue between its sound neighbours. It keeps whichever of its own times lies there."""
    cue, place = cues[index], bisect_right(sound, index)
    previous = cues[sound[place - 1]] if place else None
    earliest = previous.start_ms if previous else 0
    latest = cues[sound[place]].start_ms if place < len(sound) else max(cue.start_ms, cue.end_ms, earliest)
    free = min(previous.end_ms, latest) if previous else 0
    if earliest <= cue.start_ms < latest:
        start = cue.start_ms
    else:
        start = max(free, (cue.end_ms if free < cue.end_ms <= latest else free) - _needs_ms(cue))
    start = max(start, not_before_ms)
    end = start + _needs_ms(cue)
    span = Span(start, min(end, latest) if latest > start else end)
    return spanning(cue, spread(cue.words, span, [len(word.text) for word in cue.words], LEAST_WORD_MS))


def _in_time_order(cues: Sequence[Cue], changes: Mapping[int, Cue]) -> list[tuple[int, Cue]]:
    return sorted(((i, changes.get(i, cue)) for i, cue in enumerate(cues)), key=lambda row: row[1].start_ms)


def _heard_words(
    cues: Sequence[Cue], changes: Mapping[int, Cue], recognized: RecognizedText, language: str
) -> Counter[int]:
    """How many of each cue's words are anchored, with these changes."""
    rows = _in_time_order(cues, changes)
    owners = [index for index, cue in rows for _ in cue.words]
    anchors = find_anchors(words_of_cues((cue for _, cue in rows), language), recognized)
    return Counter(owners[written] for written, _ in anchors)
