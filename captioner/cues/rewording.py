"""Keeps an author's tags, karaoke and comments in place when a cue's words change, or the cue goes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from captioner.core.captions import Cue, CueSource, NonTextEvent, Syllable
from captioner.core.runs import cut_by_sizes
from captioner.core.times import moved
from captioner.core.types import Word
from captioner.text.words import split_dash


def refill_cue(cue: Cue, results: Sequence[list[Word]]) -> Cue:
    """The cue with each word replaced by its list in `results`. Its styling follows."""
    if all(new == [word] for word, new in zip(cue.words, results, strict=True)):
        return cue
    by_line = cut_by_sizes(results, map(len, cue.lines))
    left = [line for line in by_line if any(line)]
    if len(left) == 1 < len(by_line):  # One speaker is left, who needs no dash.
        first = next(new for new in results if new)
        first[0] = replace(first[0], text=split_dash(first[0].text)[1] or first[0].text)
    lines = [tuple(_within(word, cue) for new in line for word in new) for line in by_line]
    source = move_styling(cue.source, cue.words, results) if cue.source and left else cue.source
    return replace(cue, lines=tuple(filter(None, lines)), source=source)


def _within(word: Word, cue: Cue) -> Word:
    """A phrase that ran on into the next cue ends with this one."""
    return replace(word, end_ms=cue.end_ms) if word.start_ms < cue.end_ms < word.end_ms else word


def move_styling(source: CueSource, old: Sequence[Word], results: Sequence[list[Word]]) -> CueSource:
    """For a cue in which each old word is replaced by its list in `results`. One word at least is left."""
    firsts = list(accumulate(map(len, results), initial=0))
    texts = [word.text for new in results for word in new]

    def find_same(word: int) -> int | None:
        """Where the word is now, if it only gained neighbours."""
        return next((at for at in range(*firsts[word : word + 2]) if texts[at] == old[word].text), None)

    def place(word: int, offset: int, closes: bool) -> tuple[int, int]:
        first, stop = firsts[word], firsts[word + 1]
        if stop - first == 1:
            return first, _move_offset(offset, old[word].text, texts[first])
        if 0 < offset < len(old[word].text) and (same := find_same(word)) is not None:
            return same, offset
        # The tags of a dropped word go to the neighbour that they were meant for.
        index = stop - 1 if closes else first
        if index < 0:
            return 0, 0
        return (index, 0) if not closes and index < len(texts) else end_of(min(index, len(texts) - 1))

    def end_of(index: int) -> tuple[int, int]:
        return index, len(texts[index])

    tags, latest = [], (0, 0)
    for tag in source.tags:
        latest = max(latest, place(tag.word, tag.offset, tag.offset > 0))
        tags.append(replace(tag, word=latest[0], offset=latest[1]))
    syllables: dict[tuple[int, int], Syllable] = {}
    for syllable in source.syllables:
        first, stop = firsts[syllable.word], firsts[syllable.word + 1]
        if stop - first != 1:
            syllables |= {
                (index, 0): Syllable(index, 0, 0.0, syllable.effect) for index in range(first, stop)
            }
            if (same := find_same(syllable.word)) is not None:
                syllables[same, syllable.offset] = replace(syllable, word=same)
        elif (at := place(syllable.word, syllable.offset, False)) < end_of(first):
            syllables.setdefault(at, replace(syllable, word=first, offset=at[1]))
    return replace(source, tags=tuple(tags), syllables=tuple(syllables[at] for at in sorted(syllables)))


def _move_offset(offset: int, old: str, new: str) -> int:
    """A place in the part of a word that stayed the same keeps its neighbours."""
    if offset >= len(old):
        return len(new)
    if new.startswith(old[:offset]):
        return offset
    if new.endswith(old[offset:]):
        return len(new) - len(old) + offset
    return min(offset, len(new))


def with_events_of(heir: Cue, cues: Iterable[Cue]) -> Cue:
    events = [event for cue in cues for event in events_from(cue, heir.start_ms)]
    if not (events and heir.source):
        return heir
    return replace(heir, source=replace(heir.source, non_text_events=(*heir.source.non_text_events, *events)))


def events_from(cue: Cue, zero_ms: int) -> tuple[NonTextEvent, ...]:
    """The cue's drawings and comments, with times that count from this moment."""
    events = cue.source.non_text_events if cue.source else ()
    return tuple(moved(event, cue.start_ms - zero_ms) for event in events)
