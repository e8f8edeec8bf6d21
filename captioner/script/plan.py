"""Lays a script over timed words: what was spoken, in which order, and roughly when."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from captioner.core.times import divide, spread
from captioner.core.types import ESTIMATED, Span, Word
from captioner.script.anchors import Anchor, RecognizedText
from captioner.script.gaps import LEAST_WORD_MS, Block, Gaps, Role
from captioner.script.text import ScriptWord, letter_count

SPOKEN: tuple[Role, ...] = ("same", "changed")
ABSENT: tuple[Role, ...] = ("unspoken", "note")

LETTER_MS = 70
"""An ordinary pace."""
_REWORDED = 0.65  # With more of its letters different, a text is not a respelling.


class AlignedWord(NamedTuple):
    role: Role
    word: Word
    """For an ABSENT word, the times are those of the gap where it would have been."""
    source: ScriptWord | None = None


def match_script(script: Sequence[ScriptWord], anchors: Sequence[Anchor], gaps: Gaps) -> list[AlignedWord]:
    """Every word of the script, and the heard words that it lacks. All but the ABSENT are in time order."""
    recognized = gaps.recognized
    entries: list[AlignedWord] = []
    untimed: set[int] = set()
    for (left, left_heard), (right, heard) in pairwise(
        [(-1, -1), *anchors, (len(script), len(recognized.words))]
    ):
        after = script[right] if right < len(script) else None
        if right - left > 1 or heard - left_heard > 1:
            before = script[left] if left >= 0 else None
            for block in gaps.explain(script[left + 1 : right], range(left_heard + 1, heard), before, after):
                for entry in _entries(block, recognized):
                    if entry.role == "changed" and entry.word.end_ms <= entry.word.start_ms:
                        untimed.add(len(entries))
                    entries.append(entry)
        if after is not None:
            entries.append(AlignedWord("same", after.heard_as(recognized.words[heard]), after))
    _make_way(
        entries, [i for i, entry in enumerate(entries) if i not in untimed and entry.role not in ABSENT]
    )
    return fit_in(entries, untimed, gaps.duration_ms)


def _make_way(entries: list[AlignedWord], timed: Sequence[int]) -> None:
    """Shorten the heard words that were stretched over words that the recogniser missed."""
    for left, right in pairwise(timed):
        a, b = entries[left].word, entries[right].word
        if a.end_ms <= b.start_ms:
            continue
        if a.timed_by == ESTIMATED != b.timed_by and a.end_ms < b.end_ms:
            entries[right] = entries[right]._replace(word=replace(b, start_ms=a.end_ms))
        elif b.timed_by == ESTIMATED and a.start_ms < b.start_ms:
            entries[left] = entries[left]._replace(word=replace(a, end_ms=b.start_ms))


def keep_every_word(entries: Sequence[AlignedWord], duration_ms: int) -> list[AlignedWord]:
    """With estimated times for the ABSENT words, which then count as changed."""
    absent = {place for place, entry in enumerate(entries) if entry.role in ABSENT}
    fitted = fit_in(entries, absent, duration_ms)
    return [entry._replace(role="changed") if entry.role in ABSENT else entry for entry in fitted]


def matched_share(
    script: Sequence[ScriptWord], anchors: Sequence[Anchor], recognized: RecognizedText
) -> float:
    """How much of the shorter of the two texts is anchored."""
    shorter = min(letter_count(word for word in script if not word.is_note), recognized.offsets[-1])
    return letter_count(script[written] for written, _ in anchors) / max(shorter, 1)


def _entries(block: Block, recognized: RecognizedText) -> Iterator[AlignedWord]:
    role, words, heard, span = block
    if not words:
        return (AlignedWord(role, recognized.words[index]) for index in heard)
    if span and role in ABSENT:
        return (
            AlignedWord(role, word.at(span.start_ms, span.end_ms, ESTIMATED, 0.0), word) for word in words
        )
    if span and 2 * recognized.letters(heard) < letter_count(words) and span.duration_ms >= len(words):
        timed = _spread(words, span)
    elif recognized.letters(heard):
        timed = _transfer(words, heard, recognized)
    else:
        timed = [word.at(0, 0, ESTIMATED, 0.0) for word in words]
    return (AlignedWord(role, word, source) for word, source in zip(timed, words, strict=True))


def _spread(words: Sequence[ScriptWord], span: Span) -> list[Word]:
    untimed = [word.at(0, 0, ESTIMATED, 0.0) for word in words]
    return spread(untimed, span, [len(word.key) for word in words], LEAST_WORD_MS)


def _transfer(words: Sequence[ScriptWord], heard: range, recognized: RecognizedText) -> list[Word]:
    """The heard words' times, letter by letter. A word that matches no letters gets no length."""
    theirs = [recognized.words[index] for index in heard if recognized.keys[index]]
    keys = [recognized.keys[index] for index in heard if recognized.keys[index]]
    bounds = [0, *accumulate(map(len, keys))]
    written, letters = [word.key for word in words], "".join(keys)
    if Levenshtein.normalized_distance("".join(written), letters) <= _REWORDED:
        extents = _extents(written, letters, bounds)
    else:
        extents = list(pairwise(_in_proportion(written, bounds)))

    def moment(index: int, mark: int) -> int:
        word = theirs[index]
        return word.start_ms + (word.end_ms - word.start_ms) * (mark - bounds[index]) // len(keys[index])

    timed = []
    for word, (start, end) in zip(words, extents, strict=True):
        if start >= end:
            timed.append(word.at(0, 0, ESTIMATED, 0.0))
            continue
        first, last = bisect_right(bounds, start) - 1, bisect_left(bounds, end) - 1
        timed_by = theirs[first].timed_by if start == bounds[first] else ESTIMATED
        part = replace(
            theirs[first], start_ms=moment(first, start), end_ms=moment(last, end), timed_by=timed_by
        )
        timed.append(word.heard_as(part))
    return timed


def _in_proportion(keys: Sequence[str], bounds: Sequence[int]) -> list[int]:
    """Bounds for the keys by their lengths. They are the heard words' own, if there are enough of those."""
    ends = list(accumulate(map(len, keys)))
    marks = [end * bounds[-1] // max(ends[-1], 1) for end in ends]
    if len(keys) >= len(bounds):
        return [0, *marks]
    places = [0]
    for left, mark in zip(range(len(keys) - 1, -1, -1), marks, strict=True):
        nearest = bisect_left(bounds, mark)
        nearest -= nearest > 0 and mark - bounds[nearest - 1] < bounds[nearest] - mark
        places.append(min(max(nearest, places[-1] + 1), len(bounds) - 1 - left))
    return [bounds[place] for place in places]


def _extents(keys: Sequence[str], heard: str, bounds: Sequence[int]) -> list[tuple[int, int]]:
    """Where each key starts and ends among the heard letters. A heard word that no key touches is skipped."""
    places: list[int] = []
    for step in Levenshtein.opcodes("".join(keys), heard):
        size = step.src_end - step.src_start
        places += (step.dest_start + (step.dest_end - step.dest_start) * i // size for i in range(size))
    extents, done = [], 0
    for first, last in pairwise(accumulate(map(len, keys), initial=0)):
        if first == last:
            extents.append((done, done))
            continue
        start = max(done, bounds[bisect_right(bounds, places[first]) - 1])
        end = bounds[bisect_left(bounds, min(places[last - 1] + 1, len(heard)))]
        if last < len(places) and places[last] < end:  # The next key starts in the same heard word.
            mark = places[last]
            # Spelling moves a boundary by a letter or so. It is still the same boundary.
            near = [at for at in (bounds[bisect_right(bounds, mark) - 1], end) if start < at < len(heard)]
            end = next((at for at in near if abs(at - mark) <= 1), mark)
        done = max(end, start)
        extents.append((start, done))
    return extents


def fit_in(entries: Sequence[AlignedWord], untimed: set[int], duration_ms: int) -> list[AlignedWord]:
    """Estimate times for the entries at these places, beside the rest of their sentence.

    Where there is no room, the word before gives up its end, so that the starts of other words stay.
    """
    entries = list(entries)
    order = (
        [i for i, entry in enumerate(entries) if i in untimed or entry.role not in ABSENT] if untimed else []
    )
    pending = set(untimed)
    for is_untimed, group in groupby(range(len(order)), key=lambda place: order[place] in untimed):
        if is_untimed:
            for run in _by_side(list(group), order, entries):
                if order[run[0]] in pending:
                    _fit_run(entries, order, range(run[0], run[-1] + 1), pending, duration_ms)
    return entries


def _by_side(run: list[int], order: Sequence[int], entries: Sequence[AlignedWord]) -> list[list[int]]:
    """The words that end the sentence before, and the rest."""
    before = entries[order[run[0] - 1]] if run[0] else None
    tail = sum(_sentence(entries[order[place]]) == _sentence(before) for place in run)
    return [part for part in (run[:tail], run[tail:]) if part]


def _sentence(entry: AlignedWord | None) -> int | None:
    return entry.source.sentence if entry and entry.source else None


def _size(entry: AlignedWord) -> int:
    if entry.source is None:
        return len(entry.word.text)
    return 0 if entry.role == "note" else len(entry.source.key)


def _fit_run(
    entries: list[AlignedWord], order: Sequence[int], run: range, pending: set[int], end_ms: int
) -> None:
    def room(first: int, last: int) -> Span:
        following = next((place for place in range(last, len(order)) if order[place] not in pending), None)
        start = entries[order[first - 1]].word.end_ms if first else 0
        if following is None:
            return Span(start, max(end_ms, start + LEAST_WORD_MS * (last - first)))
        return Span(start, entries[order[following]].word.start_ms - LEAST_WORD_MS * (following - last))

    first, last = run.start, run.stop
    span = room(first, last)
    wanted_ms = sum(max(_size(entries[order[place]]) * LETTER_MS, LEAST_WORD_MS) for place in run)
    if span.duration_ms > wanted_ms:
        trails = first and _sentence(entries[order[first]]) == _sentence(entries[order[first - 1]])
        start = span.start_ms if trails or last == len(order) else span.end_ms - wanted_ms
        span = Span(start, start + wanted_ms)
    while span.duration_ms < LEAST_WORD_MS * (last - first) and (first or last < len(order)):
        if first:
            first -= 1
            span = Span(entries[order[first]].word.start_ms, span.end_ms)
        else:
            last += 1
            is_timed = order[last - 1] not in pending and last < len(order)
            span = Span(0, entries[order[last - 1]].word.end_ms) if is_timed else room(0, last)
    own = order[first:last]
    parts = divide(span, [_size(entries[index]) for index in own], LEAST_WORD_MS)
    for index, part in zip(own, parts, strict=True):
        word = entries[index].word
        timed_by = word.timed_by if part.start_ms == word.start_ms else ESTIMATED
        word = replace(word, start_ms=part.start_ms, end_ms=part.end_ms, timed_by=timed_by)
        entries[index] = entries[index]._replace(word=word)
    pending.difference_update(own)
