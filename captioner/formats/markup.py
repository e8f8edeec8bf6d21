"""Lays tags into a cue's text: the author's own, their equivalents in another format, and karaoke."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from captioner.core.captions import Captions, Cue, Effect, Look

WORD_JOINER = "\u2060"
"""Invisible. It keeps literal text from reading as markup in formats that have no escapes."""

PLAIN = Look()
PLACES = {"bottom": 2, "middle": 5, "top": 8}


class Mark(NamedTuple):
    """Markup to put before a character of one of a cue's words."""

    word: int
    offset: int
    markup: str


class Beat(NamedTuple):
    """Text that karaoke lights at once, from this character to the next beat's."""

    word: int
    offset: int
    start_ms: int
    end_ms: int
    effect: Effect | None
    """None where the author chose none."""


def wants_karaoke(captions: Captions) -> bool:
    return captions.karaoke or captions.preset.style.karaoke


def find_beats(cue: Cue, every_word: bool) -> list[Beat]:
    """The author's own karaoke on the words' present times, and if asked a beat for every other word."""
    words = cue.words
    syllables = cue.source.syllables if cue.source else ()
    if not syllables:
        lit = words if every_word else ()
        return [Beat(index, 0, word.start_ms, word.end_ms, None) for index, word in enumerate(lit)]
    places: dict[tuple[int, int], tuple[float, Effect | None]] = {}
    if every_word:
        places = {(index, 0): (0.0, None) for index in range(len(words))}
    places |= {(s.word, s.offset): (s.share, s.effect) for s in syllables if s.word < len(words)}
    beats: list[Beat] = []
    end_ms = words[-1].end_ms
    for (index, offset), (share, effect) in sorted(places.items(), reverse=True):
        word = words[index]
        start_ms = word.start_ms + round(share * (word.end_ms - word.start_ms))
        beats.append(Beat(index, offset, start_ms, end_ms, effect))
        end_ms = start_ms if offset else words[index - 1].end_ms
    return beats[::-1]


def _pieces(cue: Cue, marks: Iterable[Mark]) -> Iterator[list[str]]:
    """For each line, text and markup by turns, beginning and ending with text."""
    pending = sorted(marks, key=lambda mark: mark[:2])[::-1]
    index = 0
    for line in filter(None, cue.lines):
        pieces: list[str] = []
        text: list[str] = []
        for place, word in enumerate(line, 1):
            done = 0
            while pending and pending[-1].word == index:
                mark = pending.pop()
                pieces += ["".join(text) + word.text[done : mark.offset], mark.markup]
                text, done = [], mark.offset
            text.append(word.text[done:] + " " * (word.space_after and place < len(line)))
            index += 1
        yield [*pieces, "".join(text)]


def compose(cue: Cue, marks: Iterable[Mark], escape: Callable[[str], str]) -> list[str]:
    """The cue's lines, escaped, with the marks in place. Marks at one place keep their order."""
    lines = []
    for pieces in _pieces(cue, marks):
        pieces[::2] = map(escape, pieces[::2])
        lines.append("".join(pieces))
    return lines


def own_marks(cue: Cue, dialect: str) -> list[Mark] | None:
    """The author's tags as written, or None unless the cue came from this same format."""
    if cue.source is None or cue.source.dialect != dialect:
        return None
    return [Mark(tag.word, tag.offset, tag.raw) for tag in cue.source.tags]


def look_changes(cue: Cue) -> Iterator[tuple[int, int, Look, Look]]:
    """Each word and offset where the look changes, with the looks before and after."""
    before = PLAIN
    for (word, offset), tags in groupby(cue.source.tags if cue.source else (), lambda t: (t.word, t.offset)):
        *_, last = tags
        if last.look != before:
            yield word, offset, before, last.look
            before = last.look


def html_marks(cue: Cue, elements: Callable[[Look], list[str]]) -> list[Mark]:
    """Well-nested tags for the cue's looks. `elements` gives the insides of a look's opening tags."""
    marks: list[Mark] = []
    opened: list[str] = []

    def change(word: int, offset: int, wanted: list[str]) -> None:
        while any(element not in wanted for element in opened):
            marks.append(Mark(word, offset, f"</{opened.pop().split()[0].split('.')[0]}>"))
        for element in wanted:
            if element not in opened:
                opened.append(element)
                marks.append(Mark(word, offset, f"<{element}>"))

    for word, offset, _, look in look_changes(cue):
        change(word, offset, elements(look))
    if opened:
        change(len(cue.words) - 1, len(cue.words[-1].text), [])
    return marks


def styled_runs(cue: Cue) -> list[list[tuple[str, Look]]]:
    """Each line as runs of unescaped text with one look."""
    changes = list(look_changes(cue))
    looks = iter([after for *_, after in changes])
    lines, look = [], PLAIN
    for pieces in _pieces(cue, [Mark(word, offset, "") for word, offset, *_ in changes]):
        runs = []
        for place, text in enumerate(pieces[::2]):
            look = next(looks) if place else look
            if text:
                runs.append((text, look))
        lines.append(runs)
    return lines


def emphasis(look: Look) -> list[str]:
    """The letters that SRT, VTT and ASS all use for the look's emphasis."""
    flags = (look.bold, look.italic, look.underline, look.strike)
    return [letter for letter, is_on in zip("bius", flags, strict=True) if is_on]


def placement(cue: Cue, captions: Captions) -> int:
    """The cue's place in the frame, as on a numeric keypad: the author's, or else the preset's."""
    authored = cue.source.placement if cue.source else None
    return authored or PLACES[captions.preset.style.position]


def row_name(cue: Cue, captions: Captions) -> str:
    """Bottom, middle or top."""
    return list(PLACES)[(placement(cue, captions) - 1) // 3]
