"""Lays tags into a cue's text: the author's own, their equivalents in another format, and karaoke."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from captioner.core.captions import Captions, Cue, Effect, TextStyle, slice_source
from captioner.core.syllables import syllable_starts
from captioner.core.types import Word
from captioner.formats.colors import Palette
from captioner.text.words import split_dash

WORD_JOINER = "\u2060"
"""Invisible. It keeps literal text from reading as markup in formats that have no escapes."""

PLAIN = TextStyle()
ROW_PLACEMENTS = {"bottom": 2, "middle": 5, "top": 8}

Run = tuple[str, TextStyle]

_NO_COLORS: Palette = {}


class Mark(NamedTuple):
    """Markup to put before a character of one of a cue's words."""

    word: int
    offset: int
    markup: str


class Element(NamedTuple):
    opening: str
    closing: str

    @classmethod
    def named(cls, name: str, rest: str = "") -> "Element":
        return cls(f"<{name}{rest}>", f"</{name}>")


class KaraokeStep(NamedTuple):
    """Text that karaoke lights at once, from this character to the next step's."""

    word: int
    offset: int
    start_ms: int
    end_ms: int
    effect: Effect | None
    """None where the author chose none."""


def wants_karaoke(captions: Captions) -> bool:
    return captions.karaoke or captions.preset.style.karaoke


def karaoke_steps(cue: Cue, every_word: bool, *, by_syllable: bool = True) -> list[KaraokeStep]:
    """The author's own karaoke on the words' present times, and if asked a step for every other word.

    Where the author gave none, a sung word has a step for each of its syllables.
    """
    words = cue.words
    syllables = cue.source.syllables if cue.source else ()
    if not syllables:
        lit = words if every_word else ()
        return [step for at, word in enumerate(lit) for step in _word_steps(at, word, by_syllable)]
    places: dict[tuple[int, int], tuple[float, Effect | None]] = {}
    if every_word:
        places = {(index, len(word.mark)): (0.0, None) for index, word in enumerate(words)}
    places |= {(s.word, s.offset): (s.share, s.effect) for s in syllables if s.word < len(words)}
    steps: list[KaraokeStep] = []
    end_ms = words[-1].end_ms
    for (index, offset), (share, effect) in sorted(places.items(), reverse=True):
        word = words[index]
        start_ms = word.start_ms + round(share * (word.end_ms - word.start_ms))
        steps.append(KaraokeStep(index, offset, start_ms, end_ms, effect))
        end_ms = start_ms if offset > len(word.mark) else words[index - 1].end_ms
    return steps[::-1]


def _word_steps(index: int, word: Word, by_syllable: bool) -> list[KaraokeStep]:
    if not (by_syllable and word.syllables):
        return [KaraokeStep(index, len(word.mark), word.start_ms, word.end_ms, None)]
    starts = pairwise([*syllable_starts(word), (0, word.end_ms)])
    return [KaraokeStep(index, offset, start_ms, end_ms, None) for (offset, start_ms), (_, end_ms) in starts]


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


def own_marks(cue: Cue, dialect: str, colors: Palette = _NO_COLORS) -> list[Mark] | None:
    """The author's tags as written. None if the cue came from another format, or needs a speaker's colour."""
    if cue.source is None or cue.source.dialect != dialect:
        return None
    if colors and list(style_changes(cue, colors)) != list(style_changes(cue)):
        return None
    return [Mark(tag.word, tag.offset, tag.raw) for tag in cue.source.tags]


def style_changes(cue: Cue, colors: Palette = _NO_COLORS) -> Iterator[tuple[int, int, TextStyle, TextStyle]]:
    """Each word and offset where the look changes, with the looks before and after.

    Text to which the author gave no colour takes its speaker's.
    """
    looks = {(tag.word, tag.offset): tag.style for tag in cue.source.tags} if cue.source else {}
    tints: dict[tuple[int, int], str | None] = {}
    words = cue.words if colors else ()
    for index, word in enumerate(words):
        tints[index, 0] = colors.get(word.speaker)
        if index + 1 == len(words) or words[index + 1].speaker != word.speaker:
            tints[index, len(word.text)] = None
    before, look, tint = PLAIN, PLAIN, None
    for place in sorted(looks.keys() | tints.keys()):
        look, tint = looks.get(place, look), tints.get(place, tint)
        after = replace(look, color=tint) if tint and not look.color else look
        if after != before:
            yield *place, before, after
            before = after


def html_marks(cue: Cue, elements: Callable[[TextStyle], list[Element]], colors: Palette) -> list[Mark]:
    """Well-nested tags for the cue's looks. `elements` gives those of a look, outermost first."""
    marks: list[Mark] = []
    opened: list[Element] = []

    def change(word: int, offset: int, wanted: list[Element]) -> None:
        while any(element not in wanted for element in opened):
            marks.append(Mark(word, offset, opened.pop().closing))
        for element in wanted:
            if element not in opened:
                opened.append(element)
                marks.append(Mark(word, offset, element.opening))

    for word, offset, _, style in style_changes(cue, colors):
        change(word, offset, elements(style))
    if opened:
        change(*cue.text_end, [])
    return marks


def styled_runs(cue: Cue, colors: Palette) -> list[list[Run]]:
    """Each line as runs of unescaped text with one look."""
    changes = list(style_changes(cue, colors))
    looks = iter([after for *_, after in changes])
    lines, style = [], PLAIN
    for pieces in _pieces(cue, [Mark(word, offset, "") for word, offset, *_ in changes]):
        runs = []
        for place, text in enumerate(pieces[::2]):
            style = next(looks) if place else style
            if text:
                runs.append((text, style))
        lines.append(runs)
    return lines


def emphasis(style: TextStyle) -> list[str]:
    """The letters that SRT, VTT and ASS all use for the look's emphasis."""
    flags = (style.bold, style.italic, style.underline, style.strike)
    return [letter for letter, is_on in zip("bius", flags, strict=True) if is_on]


def placement(cue: Cue, captions: Captions) -> int:
    """The cue's place in the frame, as on a numeric keypad: the author's, or else the preset's."""
    authored = cue.source.placement if cue.source else None
    return authored or ROW_PLACEMENTS[captions.preset.style.position]


def nearest_placement(x: float, y: float) -> int:
    """The keypad position for a point, in percent of the frame."""
    return 3 * ((y < 33) + (y < 67)) + 1 + (x > 33) + (x > 67)


def row_name(cue: Cue, captions: Captions) -> str:
    """Bottom, middle or top."""
    return list(ROW_PLACEMENTS)[(placement(cue, captions) - 1) // 3]


def side_name(cue: Cue, captions: Captions) -> str:
    """Left or right, or empty in the centre."""
    return ("left", "", "right")[(placement(cue, captions) - 1) % 3]


def _opens_turn(text: str) -> bool:
    dash, rest = split_dash(text)
    return bool(dash) and any(map(str.isalnum, rest))


def turns(cue: Cue, *, at_dashes: bool = False) -> list[tuple[str, Cue]]:
    """The cue cut where its speaker changes, with each part's speaker. The parts keep the cue's times.

    With `at_dashes`, it is also cut before a line whose dash stands for a speaker who has no name.
    """
    words, line_starts = cue.words, list(accumulate(map(len, cue.lines), initial=0))
    dashed = {at for at in line_starts[1:-1] if _opens_turn(words[at].text)} if at_dashes else ()
    starts = [
        at for at, word in enumerate(words) if not at or word.speaker != words[at - 1].speaker or at in dashed
    ]
    if len(starts) == 1:
        return [(words[0].speaker, cue)]
    parts = []
    for first, stop in pairwise([*starts, len(words)]):
        part = replace(cue, lines=cue.lines_between(first, stop), source=slice_source(cue, first, stop))
        parts.append((words[first].speaker, part))
    return parts
