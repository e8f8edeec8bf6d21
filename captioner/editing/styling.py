"""Keeps an author's tags, karaoke and comments in place while cues are cut, joined and reworded."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from captioner.core.captions import Cue, CueSource, Tag, TextStyle, join_cues, slice_source
from captioner.core.types import Word
from captioner.cues.rewording import events_from, move_styling
from captioner.formats.markup import WORD_JOINER
from captioner.formats.srt import guard

Line = tuple[Word, ...]

_PLAIN = TextStyle()
_ELEMENT = re.compile(r"<(/?)([a-z]+)", re.IGNORECASE)


def reworded(cue: Cue, lines: Iterable[Iterable[Word]], results: Sequence[list[Word]] | None = None) -> Cue:
    """The cue with other words. `results` has those that take each old one's place, unless one each does."""
    new = replace(cue, lines=tuple(filter(None, map(tuple, lines))))
    if cue.source is None:
        return new
    results = [[word] for word in new.words] if results is None else results
    return replace(new, source=move_styling(cue.source, cue.words, results))


def guarded(cue: Cue, old: Cue) -> Cue:
    """An author's SRT cue is written as it stands, so what has been typed into it must not read as a tag."""
    if not (cue.source and cue.source.dialect == "srt") or len(places := _find_markup(cue)) <= len(
        _find_markup(old)
    ):
        return cue
    tags = [tag for tag in cue.source.tags if tag.raw != WORD_JOINER]
    for place in places:
        at = sum((tag.word, tag.offset) <= place for tag in tags)
        tags.insert(at, Tag(*place, WORD_JOINER, tags[at - 1].style if at else _PLAIN))
    return replace(cue, source=replace(cue.source, tags=tuple(tags)))


def retimed(cue: Cue, start_ms: int, end_ms: int) -> Cue:
    """Its drawings and comments stay where they are in the recording."""
    source = cue.source
    if source and source.non_text_events:
        source = replace(source, non_text_events=events_from(cue, start_ms))
    return Cue(start_ms, end_ms, cue.lines, source)


def source_of_part(cue: Cue, first: int, stop: int) -> CueSource | None:
    source = slice_source(cue, first, stop)
    if source is None or cue.source is None:
        return None
    tags = source.tags
    if source.dialect == "ass":  # Its tags need no closing.
        tags = tags[: sum(tag.word < stop for tag in cue.source.tags)]
    return replace(source, tags=_without_empty_elements(tags))


def joined(first: Cue, second: Cue) -> Cue:
    """With the lines of both, and the first one's place and style."""
    start_ms, end_ms = first.start_ms, max(first.end_ms, second.end_ms)
    source = first.source or second.source
    if source is None:
        return Cue(start_ms, end_ms, first.lines + second.lines)
    own = first.source.tags if first.source else ()
    # Where tags have no text of their own, or each speaker gets an ASS event, an empty tag parts the two.
    is_parted = source.dialect in ("ttml", "stl") or (
        source.dialect == "ass" and first.words[-1].speaker != second.words[0].speaker
    )
    if source.dialect == "ass" and own and not is_parted:
        second = _after_tags(second, own, source)
    whole = join_cues([retimed(cue, start_ms, end_ms) for cue in (first, second)], start_ms, end_ms)
    assert whole.source
    tags = whole.source.tags[:-1]
    tags = tags if is_parted else tags[: len(own)] + tags[len(own) + 1 :]
    moved = {name: getattr(whole.source, name) for name in ("syllables", "non_text_events")}
    return replace(whole, source=replace(source, tags=tags, **moved))


def lift_word(cue: Cue, index: int) -> tuple[Cue, CueSource | None]:
    """The cue without what styles only this word, and that styling."""
    source = cue.source
    if source is None:
        return cue, None
    own = [tag for tag in source.tags if tag.word == index]
    before = next((tag.style for tag in reversed(source.tags) if tag.word < index), _PLAIN)
    is_closed = bool(own) and own[-1].style == before and own[0].style != before
    rest = tuple(tag for tag in source.tags if not (is_closed and tag.word == index))
    syllables = tuple(each for each in source.syllables if each.word == index)
    lifted = replace(source, tags=tuple(own) * is_closed, syllables=syllables)
    return replace(cue, source=replace(source, tags=rest)), lifted


def with_lifted(cue: Cue, index: int, lifted: CueSource | None) -> Cue:
    if lifted is None or not (lifted.tags or lifted.syllables):
        return cue
    source = cue.source or replace(lifted, tags=(), syllables=(), identifier="", non_text_events=())
    # Inside any tags that the cue has at the word's ends.
    inner = sum((tag.word, tag.offset) <= (index, 0) for tag in source.tags)
    tags = [*source.tags[:inner], *(replace(tag, word=index) for tag in lifted.tags), *source.tags[inner:]]
    syllables = [each for each in source.syllables if each.word != index or not lifted.syllables]
    syllables += [replace(each, word=index) for each in lifted.syllables]
    syllables.sort(key=lambda each: each.word)
    return replace(cue, source=replace(source, tags=tuple(tags), syllables=tuple(syllables)))


def _find_markup(cue: Cue) -> list[tuple[int, int]]:
    """The word and offset of each place that needs a guard."""
    text = "\n".join(map(guard, cue.text.replace(WORD_JOINER, "_").split("\n")))
    sizes = [len("".join(part.split())) for part in text.split(WORD_JOINER)[:-1]]
    letters = [
        (n, at) for n, word in enumerate(cue.words) for at, c in enumerate(word.text) if not c.isspace()
    ]
    return [letters[size] for size in accumulate(sizes)]


def _after_tags(cue: Cue, earlier: Sequence[Tag], model: CueSource) -> Cue:
    """The ASS cue, made to look the same when it follows these tags in one event."""
    source = cue.source or replace(model, tags=(), syllables=(), non_text_events=())
    opening = [tag.raw for tag in source.tags if (tag.word, tag.offset) == (0, 0)]
    if opening[: len(earlier)] == [tag.raw for tag in earlier]:
        return replace(cue, source=replace(source, tags=source.tags[len(earlier) :]))
    return replace(cue, source=replace(source, tags=(Tag(0, 0, r"{\r}", _PLAIN), *source.tags)))


def _without_empty_elements(tags: Sequence[Tag]) -> tuple[Tag, ...]:
    kept: list[Tag] = []
    for tag in tags:
        closing, opening = _ELEMENT.match(tag.raw), _ELEMENT.match(kept[-1].raw) if kept else None
        is_pair = closing and opening and (opening[1], closing[1], opening[2]) == ("", "/", closing[2])
        if is_pair and (kept[-1].word, kept[-1].offset) == (tag.word, tag.offset):
            kept.pop()
        else:
            kept.append(tag)
    return tuple(kept)
