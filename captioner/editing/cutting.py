"""Splits and merges cues, and moves their breaks and edges."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, chain, groupby, pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.runs import cut_after
from captioner.core.types import ESTIMATED, MediaInfo, Span, Word
from captioner.cues.build import fits_layout
from captioner.cues.frames import FrameGrid
from captioner.cues.timing import find_speech, time_cues
from captioner.cues.wrapping import LineWrapper
from captioner.editing import styling
from captioner.editing.document import EditError
from captioner.editing.retyping import retype
from captioner.editing.styling import Line
from captioner.formats.readers.word_times import remove_overlaps
from captioner.formats.spacing import usually_spaced
from captioner.script.subtitles import shifted
from captioner.text.width import measure_lines
from captioner.text.words import NON_STARTERS, find_offsets, is_unspaced, split_dash, split_graphemes


class Cutter:
    def __init__(self, preset: Preset, fps: Fraction | None, media: MediaInfo) -> None:
        self._preset, self._fps, self._media = preset, fps, media
        self._grid = FrameGrid.make(preset.timing, fps)

    def snap(self, ms: int) -> int:
        return self._grid.to_ms(self._grid.nearest(ms))

    def end_before(self, ms: int) -> int:
        return self._grid.to_ms(self._grid.nearest(ms) - self._grid.gap)

    def start_after(self, ms: int) -> int:
        return self._grid.to_ms(self._grid.nearest(ms) + self._grid.gap)

    def split(self, cue: Cue, at: int) -> tuple[Cue, Cue]:
        """The word at this index starts the second cue."""
        if not 0 < at < len(cue.words):
            raise EditError("A cue can be split only between two of its words.")
        if cue.end_ms - cue.start_ms < 2:
            raise EditError("This cue is too short to split. Lengthen it first.")
        starts, parts = list(accumulate(map(len, cue.lines), initial=0)), []
        for first, stop in ((0, at), (at, starts[-1])):
            source = styling.source_of_part(cue, first, stop)
            part = replace(cue, lines=cue.lines_between(first, stop), source=source)
            parts.append(part if at in starts or len(part.lines) == 1 else self.break_lines(part))
        return self._share(parts[0], parts[1]) or _halve(parts[0], parts[1])

    def merge(self, first: Cue, second: Cue) -> Cue:
        whole = _in_order(styling.joined(first, second))
        keeps_lines = self._preset.layout.keep_lines or _has_dash(whole)
        return whole if keeps_lines else self.break_lines(whole)

    def move_line_break(self, cue: Cue, line: int, by: int) -> Cue:
        """The break after this line, one word later or earlier."""
        if line >= max(len(cue.lines) - 1, 1):
            raise EditError(f"This cue has no break after line {line + 1}.")
        if len(cue.lines) == 1:
            if by > 0 or len(cue.words) == 1:
                raise EditError("This cue has no line break to move.")
            return replace(cue, lines=(cue.words[:-1], cue.words[-1:]))
        moved = _pass_word(cue.lines[line], cue.lines[line + 1], by)
        return _in_order(styling.reworded(cue, (*cue.lines[:line], *moved, *cue.lines[line + 2 :])))

    def move_cue_break(self, first: Cue, second: Cue, by: int) -> tuple[Cue, ...]:
        """The break between two cues, one word later or earlier. A cue that gives its last word is gone."""
        if len((second if by > 0 else first).words) == 1:
            return (self.merge(first, second),)
        upper, lower = _pass_word(first.lines[-1], second.lines[0], by)
        lines = (*first.lines[:-1], upper), (lower, *second.lines[1:])
        one, other = ([[word] for line in own for word in line] for own in lines)
        if by > 0:
            is_same = upper[-1].text == second.words[0].text
            second, lifted = styling.lift_word(second, 0)
            one[-2:], other = [one[-2] + one[-1]], [[], *other]
        else:
            is_same = lower[0].text == first.words[-1].text
            first, lifted = styling.lift_word(first, len(first.words) - 1)
            one, other[:2] = [*one, []], [other[0] + other[1]]
        pair = [styling.reworded(first, lines[0], one), styling.reworded(second, lines[1], other)]
        grown = styling.with_lifted(pair[by < 0], len(one) if by > 0 else 0, lifted if is_same else None)
        grown = _in_order(grown)
        pair[by < 0] = grown if fits_layout(grown, self._preset.layout) else self.break_lines(grown)
        return self._share(pair[0], pair[1]) or tuple(pair)

    def with_times(self, cue: Cue, start_ms: int, end_ms: int) -> Cue:
        """Words that were timed by their sound stay, unless the cue leaves them all."""
        _check_order(start_ms, end_ms)
        said_from, said_to = find_speech(cue.lines)
        is_left = end_ms <= said_from or said_to <= start_ms
        if is_left or all(word.timed_by == ESTIMATED for word in cue.words):
            whole = Cue(min(cue.start_ms, said_from), max(cue.end_ms, said_to), cue.lines)
            cue = _in_order(replace(cue, lines=shifted(whole, Span(start_ms, end_ms)).lines))
        return styling.retimed(cue, start_ms, end_ms)

    def new_cue(self, text: str, start_ms: int, end_ms: int, language: str, speaker: str) -> Cue:
        _check_order(start_ms, end_ms)
        blank = Word("\ufffc", start_ms, end_ms, timed_by=ESTIMATED, speaker=speaker)
        cue = retype(Cue(start_ms, end_ms, ((blank,),)), text, language)
        return cue if len(cue.lines) > 1 else self.break_lines(cue)

    def break_lines(self, cue: Cue) -> Cue:
        """The same words, broken where the preset would if they had to be one cue."""
        turns = [tuple(run) for _, run in groupby(cue.words, lambda word: word.speaker)]
        if _has_dash(cue):
            return cue
        lines = turns if len(turns) > 1 else self._find_lines(turns[0])
        closed = {id(a): _closed_up(a, b) for line in lines for a, b in pairwise(line)}
        return replace(cue, lines=tuple(tuple(closed.get(id(w), w) for w in line) for line in lines))

    def _find_lines(self, words: Line) -> list[list[Word]]:
        layout = self._preset.layout
        room = max(layout.max_chars, measure_lines([words], layout.counting) / layout.max_lines)
        wider = replace(self._preset, layout=replace(layout, max_chars=room))
        return LineWrapper(wider).wrap(words, layout.max_lines)

    def _share(self, first: Cue, second: Cue) -> tuple[Cue, Cue] | None:
        """With the edges between them timed by the preset's rules. None if their words leave no room."""
        spans = [Cue(*find_speech(cue.lines), cue.lines) for cue in (first, second)]
        upper, lower = time_cues(spans, self._preset, self._fps, self._media)
        if not first.start_ms < upper.end_ms <= lower.start_ms < second.end_ms:
            return None
        return replace(first, end_ms=upper.end_ms), styling.retimed(second, lower.start_ms, second.end_ms)


def find_gap(cue: Cue, offset: int) -> tuple[Cue, int]:
    """The word that starts nearest to this place in the cue's text, other than the first.

    Where text has no spaces, the user knows better than a segmenter where a word ends. The cue then comes
    back with the word cut there.
    """
    words, ends_line = cue.words, [at + 1 == len(line) for line in cue.lines for at in range(len(line))]
    sizes = (len(word.text) + (word.space_after or ends) for word, ends in zip(words, ends_line, strict=True))
    starts = list(accumulate(sizes, initial=0))[:-1]
    index = bisect_right(starts, offset) - 1
    if not (halves := _cut_word(words[index], offset - starts[index])):
        return cue, min(range(1, len(starts)), key=lambda at: abs(starts[at] - 0.5 - offset), default=0)
    results = [halves if at == index else [word] for at, word in enumerate(words)]
    lines = (chain.from_iterable(line) for line in cut_after(results, ends_line))
    return styling.reworded(cue, lines, results), index + 1


def _cut_word(word: Word, at: int) -> list[Word]:
    head, tail = word.text[:at], word.text[at:]
    is_between_letters = len(head) > len(word.mark) and tail[:1].isalnum() and is_unspaced(head[-1] + tail[0])
    if (
        not is_between_letters
        or tail[0] in NON_STARTERS
        or at not in find_offsets(split_graphemes(word.text))
    ):
        return []
    middle = word.start_ms + (word.end_ms - word.start_ms) * at // len(word.text)
    if not word.start_ms < middle < word.end_ms:
        return []
    return [
        replace(word, text=head, end_ms=middle, space_after=False, ends_line=False),
        replace(word, text=tail, start_ms=middle, timed_by=ESTIMATED, mark=""),
    ]


def _check_order(start_ms: int, end_ms: int) -> None:
    if end_ms <= start_ms:
        raise EditError("A cue must end after it starts.")


def _halve(first: Cue, second: Cue) -> tuple[Cue, Cue]:
    middle = (first.start_ms + second.end_ms) // 2
    return replace(first, end_ms=middle), styling.retimed(second, middle, second.end_ms)


def _has_dash(cue: Cue) -> bool:
    return any(split_dash(line[0].text)[0] for line in cue.lines[1:])


def _in_order(cue: Cue) -> Cue:
    return cue.with_words(remove_overlaps(cue.words))


def _closed_up(word: Word, following: Word) -> Word:
    """In Chinese, Japanese and Thai, the end of an author's line is no space."""
    is_closed = word.ends_line and not usually_spaced(word.text, following.text)
    return replace(word, space_after=False) if is_closed else word


def _pass_word(upper: Line, lower: Line, by: int) -> tuple[Line, Line]:
    """One word changes lines, and takes its new line's speaker. A dash or label stays at its line's start."""
    marks = [_opening(line[0]) for line in (upper, lower)]
    one, other = ([_reopened(line[0], ""), *line[1:]] for line in (upper, lower))
    one[-1] = _closed_up(one[-1], other[0])
    if by > 0:
        one.append(replace(other.pop(0), speaker=upper[-1].speaker))
    else:
        other.insert(0, replace(one.pop(), speaker=lower[0].speaker))
    if not (one and other) and all(split_dash(mark)[0] for mark in marks):  # One speaker needs no dash.
        marks = [split_dash(mark)[1] for mark in marks]
    elif not one:
        marks[1] = marks[1] or marks[0]
    return _opened(one, marks[0]), _opened(other, marks[1])


def _opening(word: Word) -> str:
    mark = word.mark or split_dash(word.text)[0]
    return mark if word.text[len(mark) :] else ""


def _reopened(word: Word, mark: str) -> Word:
    own = _opening(word)
    return replace(word, text=mark + word.text[len(own) :], mark=mark) if mark or own else word


def _opened(line: Sequence[Word], mark: str) -> Line:
    return (_reopened(line[0], mark), *line[1:]) if line else ()
