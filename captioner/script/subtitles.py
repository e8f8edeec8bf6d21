"""Gives an author's cues the times of their words."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from statistics import median

from captioner.core.captions import Cue, slice_source
from captioner.core.types import ESTIMATED, Finding, Span, Word, middle_ms
from captioner.script.findings import ad_libs, quote
from captioner.script.plan import ABSENT, SPOKEN, AlignedWord, fit_in

_STEADY_MS = 700  # Cues on both sides that moved alike, within this and some drift, have no edit between.
_DRIFT = 0.05
_LONGEST_PAUSE_MS = 4000  # Beyond the cue's own length. More means that something was cut into it.
_NEIGHBOURS = 3
_LEAST_LETTERS = 12  # A recogniser may miss fewer than this, and may make them up.


@dataclass(frozen=True, slots=True)
class Retimed:
    pairs: list[tuple[Cue, Cue]]
    """Each cue as it was, and as it is now."""
    findings: list[Finding]


@dataclass(slots=True)
class _CuePart:
    """A cue, or the part of one that stayed together, and where its words are among the entries."""

    cue: Cue
    index: int
    places: list[int]


def retime_cues(
    cues: Sequence[Cue], entries: Sequence[AlignedWord], end_ms: int, *, keep_all: bool
) -> Retimed:
    """A cue that was heard spans its words. One that was not moves with its neighbours, or is left out."""
    cue_parts = list(_cue_parts(cues, entries))
    is_heard = [any(entries[place].role in SPOKEN for place in each.places) for each in cue_parts]
    heard = [each for each, flag in zip(cue_parts, is_heard, strict=True) if flag]
    findings = [] if keep_all else [f for each in heard for f in _cut_words(each, entries)]
    entries = _with_every_word_timed(entries, heard, end_ms)
    moved = [spanning(each.cue, [entries[place].word for place in each.places]) for each in heard]
    clock = _Clock(heard, moved, len(cues))
    extras = [entry.word for entry in entries if entry.source is None]
    pairs = [
        (each.cue, _over_condensed(cue, clock.usual(each), extras))
        for each, cue in zip(heard, moved, strict=True)
    ]
    for each in (each for each, flag in zip(cue_parts, is_heard, strict=True) if not flag):
        own = [entries[place] for place in each.places]
        span = _place_unheard(each, own, clock, extras, end_ms, cues, keep_all)
        if span:
            pairs.append((each.cue, shifted(each.cue, span)))
        if not span or not (keep_all or all(entry.role == "note" for entry in own)):
            findings.append(_unheard_finding(each.cue, span, own[0].word))
    pairs.sort(key=lambda pair: pair[1].start_ms)
    return Retimed(pairs, findings)


def _cue_parts(cues: Sequence[Cue], entries: Sequence[AlignedWord]) -> Iterator[_CuePart]:
    firsts = list(accumulate((sum(map(len, cue.lines)) for cue in cues), initial=0))
    numbers = {place: entry.source.number for place, entry in enumerate(entries) if entry.source}
    for index, group in groupby(numbers, key=lambda place: bisect_right(firsts, numbers[place]) - 1):
        places, cue = list(group), cues[index]
        cuts, last_ms = [0], None
        longest_ms = max(cue.end_ms - cue.start_ms, 0) + _LONGEST_PAUSE_MS
        for step, place in enumerate(places):
            role, word, _ = entries[place]
            is_late = role in SPOKEN and last_ms is not None and word.start_ms - last_ms > longest_ms
            if step and (is_late or numbers[place] != numbers[places[step - 1]] + 1):
                cuts.append(step)
            last_ms = word.end_ms if role in SPOKEN else last_ms
        for first, last in pairwise([*cuts, len(places)]):
            start = numbers[places[first]] - firsts[index]
            is_whole = last - first == firsts[index + 1] - firsts[index]
            yield _CuePart(
                cue if is_whole else _part(cue, start, start + last - first), index, places[first:last]
            )


def _part(cue: Cue, first: int, last: int) -> Cue:
    words = cue.words[first:last]
    return Cue(
        words[0].start_ms, words[-1].end_ms, cue.lines_between(first, last), slice_source(cue, first, last)
    )


def _cut_words(cue_part: _CuePart, entries: Sequence[AlignedWord]) -> Iterator[Finding]:
    if words := [entries[place].word for place in cue_part.places if entries[place].role == "unspoken"]:
        message = f"Not heard, but kept with the rest of its cue: {quote(words)}"
        yield Finding("unspoken", words[0].start_ms, words[-1].end_ms, message, _line(cue_part.cue))


def _with_every_word_timed(
    entries: Sequence[AlignedWord], heard: Sequence[_CuePart], end_ms: int
) -> list[AlignedWord]:
    entries, untimed = list(entries), set()
    for cue_part in heard:
        absent = [place for place in cue_part.places if entries[place].role in ABSENT]
        untimed.update(absent)
        # As one sentence, so that the words stay beside the rest of their cue.
        for place in cue_part.places if absent else ():
            if source := entries[place].source:
                entries[place] = entries[place]._replace(source=source._replace(sentence=-1 - cue_part.index))
    return fit_in(entries, untimed, end_ms)


def spanning(cue: Cue, words: Sequence[Word]) -> Cue:
    """With these words in place of its own, and their times."""
    return replace(cue.with_words(words), start_ms=words[0].start_ms, end_ms=words[-1].end_ms)


def shifted(cue: Cue, span: Span) -> Cue:
    def at(time_ms: int) -> int:
        return span.start_ms + (time_ms - cue.start_ms) * span.duration_ms // max(
            cue.end_ms - cue.start_ms, 1
        )

    words = [replace(w, start_ms=at(w.start_ms), end_ms=at(w.end_ms), timed_by=ESTIMATED) for w in cue.words]
    return replace(cue.with_words(words), start_ms=span.start_ms, end_ms=span.end_ms)


class _Clock:
    """How far the cues that were heard have moved, in the author's order."""

    def __init__(self, heard: Sequence[_CuePart], moved: Sequence[Cue], count: int) -> None:
        self._count = count
        rows = sorted(zip(heard, moved, strict=True), key=lambda row: row[0].index)
        self._indices = [cue_part.index for cue_part, _ in rows]
        self._old = [cue_part.cue for cue_part, _ in rows]
        self._new = [cue for _, cue in rows]
        self._shifts = [new.start_ms - old.start_ms for old, new in zip(self._old, self._new, strict=True)]

    def usual(self, cue_part: _CuePart) -> Span:
        """Where the cue would be had it moved like those around it."""
        place = bisect_left(self._indices, cue_part.index)
        return _moved(
            cue_part.cue, round(median(self._shifts[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS + 1]))
        )

    def steady(self, cue_part: _CuePart) -> Span | None:
        """Where the cue belongs, if nothing was cut or added around it."""
        before, after = self._sides(cue_part)
        first, last = self._old[before].start_ms, self._old[after].start_ms
        change = self._shifts[after] - self._shifts[before]
        if abs(change) > _STEADY_MS + _DRIFT * (last - first):
            return None
        share = min(max((cue_part.cue.start_ms - first) / max(last - first, 1), 0), 1)
        return _moved(cue_part.cue, self._shifts[before] + round(change * share))

    def beside(self, cue_part: _CuePart) -> Span | None:
        """Next to an edit: where the cue is if it follows a neighbour, and so stays clear of the other."""
        before, after = self._sides(cue_part)
        start_ms = cue_part.cue.start_ms
        for side in sorted((before, after), key=lambda side: abs(self._old[side].start_ms - start_ms)):
            span = _moved(cue_part.cue, self._shifts[side])
            is_next = abs(self._indices[side] - cue_part.index) <= 1
            if (
                is_next
                and self._new[before].start_ms < span.start_ms < self._new[after].start_ms - _STEADY_MS
            ):
                return span
        return None

    def is_among_heard(self, cue_part: _CuePart) -> bool:
        """Many cues in a row that were not heard belong to a scene that was replaced."""
        place = bisect_left(self._indices, cue_part.index)
        before = self._indices[place - 1] if place else -1
        after = self._indices[place] if place < len(self._indices) else self._count
        return after - before - 1 <= _NEIGHBOURS

    def _sides(self, cue_part: _CuePart) -> tuple[int, int]:
        place = bisect_left(self._indices, cue_part.index)
        return max(place - 1, 0), min(place, len(self._indices) - 1)


def _moved(cue: Cue, shift_ms: int) -> Span:
    return Span(cue.start_ms + shift_ms, max(cue.end_ms, cue.start_ms + 1) + shift_ms)


def _under(span: Span, words: Sequence[Word]) -> Sequence[Word]:
    return words[
        bisect_left(words, span.start_ms, key=middle_ms) : bisect_left(words, span.end_ms, key=middle_ms)
    ]


def _over_condensed(cue: Cue, usual: Span, extras: Sequence[Word]) -> Cue:
    """The cue, drawn out over the speech that its author covered but left out of the text."""
    under = _under(usual, extras)
    if not under or cue.start_ms < usual.start_ms - _STEADY_MS or cue.end_ms > usual.end_ms + _STEADY_MS:
        return cue
    return replace(
        cue, start_ms=min(cue.start_ms, under[0].start_ms), end_ms=max(cue.end_ms, under[-1].end_ms)
    )


def _place_unheard(
    cue_part: _CuePart,
    own: Sequence[AlignedWord],
    clock: _Clock,
    extras: Sequence[Word],
    end_ms: int,
    cues: Sequence[Cue],
    keep_all: bool,
) -> Span | None:
    letters = sum(len(entry.source.key) for entry in own if entry.source and entry.role != "note")
    is_speech = letters > 0 and not _is_sign(cue_part, cues)
    span = clock.steady(cue_part)
    if keep_all:
        span = span or clock.usual(cue_part)
    elif not is_speech:
        span = span or clock.beside(cue_part)
    elif span:
        is_plausible = letters < _LEAST_LETTERS or bool(_under(span, extras))  # Missed, or else reworded.
        span = span if is_plausible and clock.is_among_heard(cue_part) else None
    if span is None or span.end_ms <= 0 or (span.start_ms >= end_ms and not keep_all):
        return None
    return Span(max(span.start_ms, 0), span.end_ms)


def _is_sign(cue_part: _CuePart, cues: Sequence[Cue]) -> bool:
    """Whether the cue stands for something other than dialogue, such as a title or music."""
    cue, index = cue_part.cue, cue_part.index
    text = "".join(word.text for word in cue.words)
    others = [*cues[max(index - 2, 0) : index], *cues[index + 1 : index + 3]]
    overlaps = any(min(o.end_ms, cue.end_ms) - max(o.start_ms, cue.start_ms) > _STEADY_MS for o in others)
    is_placed = cue.source is not None and (
        cue.source.placement not in (None, 2) or any("\\pos" in tag.raw for tag in cue.source.tags)
    )
    shouts = text.isupper() and not all(other.words[0].text.isupper() for other in others)
    return overlaps or is_placed or shouts or "♪" in text


def _unheard_finding(cue: Cue, span: Span | None, gap: Word) -> Finding:
    if span:
        message = f"Not heard, so moved with the cues around it: {quote(cue.words)}"
        return Finding("unspoken", span.start_ms, span.end_ms, message, _line(cue))
    return Finding(
        "unspoken", gap.start_ms, gap.end_ms, f"Not heard, so left out: {quote(cue.words)}", _line(cue)
    )


def _line(cue: Cue) -> int | None:
    return cue.source.line if cue.source else None


def uncovered_ad_libs(
    entries: Sequence[AlignedWord], cues: Sequence[Cue]
) -> list[tuple[int | None, list[Word]]]:
    """Each with the line before it. The cues are in time order."""
    starts, ends = [cue.start_ms for cue in cues], list(accumulate((cue.end_ms for cue in cues), max))

    def is_covered(word: Word) -> bool:
        place = bisect_right(starts, middle_ms(word))
        return place > 0 and ends[place - 1] > middle_ms(word)

    found = []
    for line, words in ad_libs(entries):
        runs = [list(run) for hidden, run in groupby(words, is_covered) if not hidden]
        # A scrap at the edge of a cue belongs to what the cue condensed, unless it is most of what was said.
        long = [run for run in runs if sum(len(word.text.encode()) for word in run) >= _LEAST_LETTERS]
        is_apart = len(runs) == 1 and 2 * len(runs[0]) >= len(words) and not is_covered(words[-1])
        found += [(line, run) for run in long or ([words] if is_apart else [])]
    return found
