"""Draws a screen to sing from: lines in alternating rows, countdowns, instrumentals and a title card."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from captioner.core.captions import Cue, slice_source
from captioner.core.types import Span, Word
from captioner.formats import ass_styles
from captioner.formats.ass_dialogues import dialogue
from captioner.formats.ass_events import AssContext, escape, event, styling_marks
from captioner.formats.ass_shapes import number
from captioner.formats.ass_styles import color_code, parse_color
from captioner.formats.direction import RIGHT_TO_LEFT
from captioner.formats.font_size import Fitter
from captioner.formats.karaoke_screen import COUNTDOWN_MS, Slot, empty_spans, plan_rows
from captioner.formats.markup import Mark, turns
from captioner.formats.names import tidy_name
from captioner.formats.song_tags import song_tags

# In shares of the font size.
_ROW_STEP = 1.1
_DOTS_SIZE = 0.6
_TITLE_SIZE, _ARTIST_SIZE = 1.15, 0.7
_SMALL_CARD = 0.5
_MOST_SHRINKING = 0.7

_MOST_ROWS = 8
_DOT = "\N{BLACK CIRCLE}"
_BEAT_MS = 1000
_TITLE_MS, _SHORTEST_TITLE_MS = 6000, 2500
_SHORTEST_INSTRUMENTAL_MS = 4000
_MOST_TITLE_CHARS = 80
_FADE = "\\fad(250,250)"


def draw(cues: Sequence[Cue], context: AssContext) -> Iterator[str]:
    assert context.fitter
    lines = sorted(
        (line for cue in cues for line in _lines(cue, context.fitter)), key=lambda line: line.start_ms
    )
    if not lines:
        return
    look, screen = context.captions.preset.style, _Screen(context, context.fitter, lines)
    sung = [Span(line.start_ms, line.end_ms) for line in lines]
    slots = plan_rows(sung, min(look.rows, screen.most_rows), screen.most_rows)
    rows = screen.row_middles(max(look.rows, *(slot.row + 1 for slot in slots)))
    rests = empty_spans(slots, context.captions.transcript.media.duration_ms)
    if look.title_card and (card := screen.title_card(rests[0], rows)):
        rests[0] = Span(_TITLE_MS, rests[0].end_ms)
        yield from card
    for line, slot in zip(lines, slots, strict=True):
        if slot.follows_rest and look.countdown:
            yield from screen.countdown(line, rows[0])
        yield screen.line(line, slot, rows[slot.row])
    for rest in rests if look.instrumental_mark else ():
        if rest.duration_ms >= _SHORTEST_INSTRUMENTAL_MS:
            yield screen.instrumental(rest, (rows[0] + rows[-1]) / 2)


def _lines(cue: Cue, fitter: Fitter) -> Iterator[Cue]:
    """Each of one singer, for one row, and spanning just its words."""
    for _, part in turns(cue):
        counts = [count for line in part.lines if line for count in _row_lengths(line, fitter)]
        for first, stop in pairwise(accumulate(counts, initial=0)):
            words = part.words[first:stop]
            start_ms, end_ms = words[0].start_ms, max(word.end_ms for word in words)
            yield Cue(start_ms, max(end_ms, start_ms + 10), (words,), slice_source(part, first, stop))


def _row_lengths(line: Sequence[Word], fitter: Fitter) -> list[int]:
    """In words. A line is halved until its parts fit at a good size, as it must be in an upright frame."""
    if len(line) == 1 or fitter.largest_size(line) >= _MOST_SHRINKING * fitter.wanted:
        return [len(line)]
    offsets = list(accumulate(fitter.width(word.text) for word in line))
    cut = min(range(1, len(line)), key=lambda at: abs(2 * offsets[at - 1] - offsets[-1]))
    return _row_lengths(line[:cut], fitter) + _row_lengths(line[cut:], fitter)


class _Screen:
    """Lengths are the frame's pixels. Everything is centred between the side margins."""

    def __init__(self, context: AssContext, fitter: Fitter, lines: Sequence[Cue]) -> None:
        self._context, self._fitter, self._look = context, fitter, context.captions.preset.style
        self._style = context.document.styles["Default"]
        self._width, self._height = ass_styles.play_size(context.document)
        # The rows have one size. Only a word that is too long for any row shrinks alone.
        sizes = (fitter.largest_size(line.words) for line in lines if len(line.words) > 1)
        self._size = min(self._style.fontsize, min(sizes, default=self._style.fontsize))
        self._step = _ROW_STEP * self._size + 2 * self._style.outline
        self._margin = min(self._style.marginv, max(self._height / 2 - self._step, 0))
        room = self._height - 2 * self._margin - _DOTS_SIZE * self._size
        self.most_rows = min(max(int(room / self._step), 1), _MOST_ROWS)

    def row_middles(self, count: int) -> list[float]:
        """The rows keep their places throughout, with room above them for the countdown."""
        count = min(count, self.most_rows)
        highest = self._margin + _DOTS_SIZE * self._size
        lowest = self._height - self._margin - count * self._step
        middle = max((self._height - count * self._step) / 2, highest)
        top = {"top": highest, "middle": middle, "bottom": lowest}[self._look.position]
        return [top + (row + 0.5) * self._step for row in range(count)]

    def line(self, line: Cue, slot: Slot, y: float) -> str:
        marks = [Mark(0, 0, "{" + self._placed(line.words, y, self._size) + "}")]
        marks += styling_marks(line, self._context.colors)
        fields = self._context.drawn_fields(line.words[0].speaker)
        return dialogue(
            line, fields, marks, slot.shown.start_ms // 10, slot.shown.end_ms // 10, self._context
        )

    def countdown(self, line: Cue, first_row: float) -> Iterator[str]:
        """A dot goes out each second, and the last as the line begins. They have its singer's colour."""
        size = _DOTS_SIZE * self._size
        color = self._context.colors.get(line.words[0].speaker, self._look.color)
        count = COUNTDOWN_MS // _BEAT_MS
        tags = self._placed([_word(" ".join(_DOT * count))], first_row - (self._step + size) / 2, size)
        for left in range(count, 0, -1):
            end_ms = line.start_ms - (left - 1) * _BEAT_MS
            if end_ms >= 10:
                # The dots that are out keep their room, so that the others do not move.
                hidden = "{\\alpha&HFF&}" + f" {_DOT}" * (count - left)
                text = " ".join(_DOT * left) + hidden * (left < count)
                shown = Span(max(end_ms - _BEAT_MS, 0), end_ms)
                yield self._drawn(tags + color_code(1, parse_color(color)), text, shown)

    def instrumental(self, rest: Span, y: float) -> str:
        """The mark fills as the rest runs out."""
        mark = _word(tidy_name(self._look.instrumental_mark))
        tags = f"{self._placed([mark], y, self._size)}{_FADE}\\kf{rest.duration_ms // 10}"
        return self._drawn(tags, self._text(mark), rest)

    def title_card(self, intro: Span, rows: Sequence[float]) -> list[str]:
        """In the middle during an intro. Without one, it is small and at the edge, if the rows leave room."""
        title, artist = song_tags(self._context.captions.transcript)
        parts = [(title, _TITLE_SIZE, self._look.highlight_color), (artist, _ARTIST_SIZE, self._look.color)]
        parts = [part for part in parts if part[0]]
        shown, size = Span(0, min(intro.end_ms, _TITLE_MS)), self._size
        height = size * sum(share for _, share, _ in parts)
        top = (self._height - height) / 2
        if shown.duration_ms < _SHORTEST_TITLE_MS:
            shown, size, height = Span(0, _TITLE_MS), size * _SMALL_CARD, height * _SMALL_CARD
            top = self._height / 25
            if top + height > rows[0] - self._step / 2 - _DOTS_SIZE * self._size:
                top = self._height - top - height
                if top < rows[-1] + self._step / 2:
                    return []
        events = []
        for text, share, color in parts:
            word = _word(text if len(text) <= _MOST_TITLE_CHARS else text[: _MOST_TITLE_CHARS - 1] + "…")
            tags = self._placed([word], top + share * size / 2, share * size) + _FADE
            events.append(self._drawn(tags + color_code(1, parse_color(color)), self._text(word), shown))
            top += share * size
        return events

    def _drawn(self, tags: str, text: str, shown: Span) -> str:
        untimed = f"Dialogue: {self._context.drawn_fields()},{{{tags}}}{text}"
        return event(untimed, shown.start_ms // 10, shown.end_ms // 10)

    def _text(self, word: Word) -> str:
        if RIGHT_TO_LEFT.search(word.text):
            self._style.encoding = ass_styles.DETECT_DIRECTION
        return escape(word.text)

    def _placed(self, words: Sequence[Word], y: float, size: float) -> str:
        """Text that is too wide shrinks, since a second line would run into the next row."""
        size = min(size, self._fitter.largest_size(words))
        tags = f"\\an5\\pos({number(self._width / 2)},{number(y)})"
        if abs(size - self._style.fontsize) > 0.1:
            tags += f"\\fs{number(size)}\\bord{number(self._style.outline * size / self._style.fontsize)}"
        return tags


def _word(text: str) -> Word:
    return Word(text, 0, 0)
