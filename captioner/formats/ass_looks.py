"""Looks that place each word themselves, so that it can pop, appear or get a box and move no other.

Each word is an event. The cue itself stays in the file as a comment, from which it is read back.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from captioner.core.captions import Captions, Cue, slice_source
from captioner.core.preset import Style
from captioner.formats import ass_styles
from captioner.formats.ass_events import AssContext, event, event_text, styling_marks
from captioner.formats.ass_karaoke import Colors, held_until, karaoke_colors, karaoke_marks, word_colors
from captioner.formats.ass_shapes import filled, number, rounded_box
from captioner.formats.ass_styles import color_code, parse_color
from captioner.formats.direction import RIGHT_TO_LEFT, RIGHT_TO_LEFT_MARK
from captioner.formats.markup import Mark, karaoke_steps, placement, style_changes
from captioner.formats.overlaps import one_at_a_time
from captioner.formats.word_layout import Box, PlacedLine, PlacedWord, Spacing, halved_to_fit, place_lines
from captioner.text.languages import is_right_to_left

# In shares of the font size.
_PLATE_PADDING = (0.3, 0.1)
_BOX_PADDING, _BOX_RISE = 0.14, 0.03
_POP_ROOM = 0.14
"""How far a word may grow on each side. A long word therefore pops less than a short one."""

_POP_MS, _SETTLE_MS = 70, 90
_SETTLED = 0.6
"""The share of its growth that a word keeps while it is said."""
_PLATE, _BOX, _OUTLINE, _TEXT = range(4)
"""Layers."""
_LEFT_TO_RIGHT_MARK = "\N{LEFT-TO-RIGHT MARK}"


class _Times(NamedTuple):
    """In centiseconds."""

    start: int
    """When the word is first drawn."""
    lit: int
    unlit: int
    end: int


class _Room(NamedTuple):
    """What a word needs on each side, in shares of the font size."""

    pop: float
    box: float
    edge: float
    """How far its outline or box reaches."""
    between: float
    """What is added between words."""
    is_tight: bool
    """The text has no spaces, and wide gaps would read as some."""

    @classmethod
    def of(cls, cue: Cue, look: Style) -> "_Room":
        is_tight = not all(word.space_after for line in cue.lines for word in line[:-1])
        share, outline = 0.5 if is_tight else 1, look.outline / 100 * (not look.background)
        pop, box = share * _POP_ROOM * bool(look.pop), share * _BOX_PADDING * bool(look.highlight_background)
        edge = _PLATE_PADDING[0] if look.background else max(outline + look.shadow / 100, box)
        # Part of a space can be spared.
        between = pop + box if is_tight or not pop + box else max(pop + box + outline - 0.14, 0)
        return cls(pop, box, edge, between, is_tight)


def screens(cues: Sequence[Cue], captions: Captions) -> list[list[Cue]]:
    """For each place in the frame, cues that do not overlap. Renderers move no placed event aside."""
    by_place = defaultdict(list)
    for cue in cues:
        by_place[placement(cue, captions)].append(cue)
    return [one_at_a_time(own) for own in by_place.values()]


def draw(cue: Cue, start_cs: int, end_cs: int, context: AssContext) -> Iterator[str]:
    look, words = context.captions.preset.style, cue.words
    room = _Room.of(cue, look)
    lines, times = _place(cue, room, context), _time_words(cue, start_cs, end_cs, look.reveal)
    if look.background:
        yield from _plates(lines, times, context)
    placed = [word for line in lines for word in line]
    for index, ((box, _), own) in enumerate(zip(placed, times, strict=True)):
        reach = box.width + 2 * (room.edge + room.pop) * box.height
        # A word that has no neighbours may grow up to the margins.
        spare = (_area(context).width - reach) * (len(words) == 1) + 2 * room.pop * box.height
        growth = min(look.pop / 100, spare / (box.width + 2 * room.edge * box.height or 1))
        if look.highlight_background and own.lit < own.unlit:
            yield _current_box(box.grown(room.box * box.height, _BOX_RISE * box.height), own, growth, context)
        alone = Cue(cue.start_ms, cue.end_ms, ((words[index],),), slice_source(cue, index, index + 1))
        mark = _direction_mark(placed, index, context.captions.transcript.language)
        yield from _word_events(alone, box, own, growth, mark, room.is_tight, context)


def _direction_mark(words: Sequence[PlacedWord], index: int, language: str) -> str:
    """The full stop after a foreign name belongs to the sentence, unless more of the name follows."""
    own, base = words[index].is_right_to_left, is_right_to_left(language)
    if not (own or base):
        return ""
    goes_on = index + 1 < len(words) and words[index + 1].is_right_to_left == own
    return RIGHT_TO_LEFT_MARK if (own if goes_on else base) else _LEFT_TO_RIGHT_MARK


def _area(context: AssContext) -> Box:
    (width, height), style = ass_styles.play_size(context.document), context.document.styles["Default"]
    margin = min(style.marginv, 0.95 * height - style.fontsize)
    # A high margin is meant for the side that the captions stand on.
    far = min(margin, 0.05 * height)
    top, bottom = {2: (far, margin), 8: (margin, far)}.get(int(style.alignment), (far, far))
    return Box(style.marginl, top, width - style.marginr, height - bottom)


def _place(cue: Cue, room: _Room, context: AssContext) -> list[PlacedLine]:
    assert context.fitter
    spacing = Spacing(room.between, 2 * _BOX_RISE * bool(room.box), room.edge + room.pop)
    size, place = context.document.styles["Default"].fontsize, placement(cue, context.captions)
    lines = cue.lines
    if len(lines) == 1 < context.captions.preset.layout.max_lines:
        lines = halved_to_fit(lines[0], context.fitter.width, spacing, _area(context).width / size)
    base = is_right_to_left(context.captions.transcript.language)
    return place_lines(
        lines, context.fitter.width, size, spacing, _area(context), place, is_right_to_left=base
    )


def _time_words(cue: Cue, start_cs: int, end_cs: int, reveal: bool) -> list[_Times]:
    """Each speaker's words follow one another. Two speakers' may be lit at once."""
    words, times = cue.words, []
    starts = [min(max((word.start_ms + 5) // 10, start_cs), end_cs - 1) for word in words]
    for index, (word, lit) in enumerate(zip(words, starts, strict=True)):
        goes_on = index + 1 < len(words) and words[index + 1].speaker == word.speaker
        following = max(starts[index + 1], lit) if goes_on else end_cs
        unlit = held_until(min(max((word.end_ms + 5) // 10, lit + 1), following), following)
        if word.end_ms <= cue.start_ms:  # It was said while an earlier screen showed it.
            unlit = lit
        times.append(_Times(lit if reveal and index else start_cs, lit, unlit, end_cs))
    return times


def _drawn(layer: int, speaker: str, text: str, start_cs: int, end_cs: int, context: AssContext) -> str:
    return event(f"Dialogue: {context.drawn_fields(speaker, layer)},{text}", start_cs, end_cs)


def _plates(lines: list[PlacedLine], times: list[_Times], context: AssContext) -> Iterator[str]:
    """One drawing for all lines, so that a clear colour is not doubled. It grows as words appear."""
    look, remaining = context.captions.preset.style, iter(times)
    shown = [[(word.box, next(remaining).start) for word in line] for line in lines]
    changes = sorted({own.start for own in times})
    for start_cs, end_cs in zip(changes, [*changes[1:], times[0].end], strict=True):
        shapes = []
        for boxes in filter(None, ([box for box, since in row if since <= start_cs] for row in shown)):
            size = boxes[0].height
            box = boxes[0]._replace(left=min(b.left for b in boxes), right=max(b.right for b in boxes))
            shapes.append(
                rounded_box(box.grown(*(size * pad for pad in _PLATE_PADDING)), size * look.rounding / 100)
            )
        tags = f"\\an7\\pos(0,0){filled(parse_color(look.background))}"
        yield _drawn(_PLATE, "", f"{{{tags}}}{' '.join(shapes)}", start_cs, end_cs, context)


def _current_box(box: Box, times: _Times, growth: float, context: AssContext) -> str:
    look = context.captions.preset.style
    shape = rounded_box(Box(0, 0, box.width, box.height), box.height * look.rounding / 100)
    own = times._replace(start=times.lit, end=times.unlit)
    tags = _centered(box) + _pop(own, growth) + filled(parse_color(look.highlight_background))
    return _drawn(_BOX, "", f"{{{tags}}}{shape}", own.start, own.end, context)


def _centered(box: Box) -> str:
    return f"\\an5\\pos({','.join(map(number, box.center))})"


def _pop(times: _Times, growth: float) -> str:
    on_ms, off_ms = (times.lit - times.start) * 10, (times.unlit - times.start) * 10
    if not growth or on_ms == off_ms:
        return ""
    peak_ms = min(on_ms + _POP_MS, off_ms)
    steps = [(on_ms, peak_ms, growth), (peak_ms, min(peak_ms + _SETTLE_MS, off_ms), growth * _SETTLED)]
    steps += [(off_ms, off_ms + _POP_MS // 2, 0)] * (times.unlit < times.end)
    scales = ((start, end, number(100 + 100 * own)) for start, end, own in steps if start < end)
    return "".join(f"\\t({start},{end},\\fscx{scale}\\fscy{scale})" for start, end, scale in scales)


def _word_events(
    cue: Cue, box: Box, times: _Times, growth: float, mark: str, is_tight: bool, context: AssContext
) -> Iterator[str]:
    """The cue is one word. `mark` gives its direction, and a tight word has no space beside it."""
    word = cue.words[0]
    style = context.document.styles[context.style_of(word.speaker)]
    if mark:
        style.encoding = ass_styles.DETECT_DIRECTION
    tags, share = _centered(box), box.height / style.fontsize
    if share < 0.999:
        sizes = {"fs": style.fontsize, "bord": style.outline, "shad": style.shadow}
        tags += "".join(f"\\{tag}{number(size * share)}" for tag, size in sizes.items())
    tags += _pop(times, growth)
    marks = styling_marks(cue, context.colors)
    # libass centres on a word's first glyph as it is drawn, which in Arabic may be a dot that is set inwards.
    padding = "\\h" if RIGHT_TO_LEFT.search(word.text) else ""
    layers = [(_TEXT, tags, _lighting(cue, marks, times, context))]
    if is_tight and style.outline:  # Or else each word's outline would bite into the word before.
        layers = [(_OUTLINE, f"{tags}\\1a&HFE&", marks), (_TEXT, f"{tags}\\bord0\\shad0", layers[0][2])]
    for layer, own_tags, own_marks in layers:
        text = f"{{{own_tags}}}{mark}{padding}{event_text(cue, own_marks)}{padding}"
        yield _drawn(layer, word.speaker, text, times.start, times.end, context)


def _lighting(cue: Cue, marks: list[Mark], times: _Times, context: AssContext) -> list[Mark]:
    """The marks of a cue of one word, with its colours."""
    word, effect = cue.words[0], context.captions.preset.style.effect
    style = context.document.styles[context.style_of(word.speaker)]
    usual = Colors(style.primarycolor, style.secondarycolor)
    if not context.karaoke:
        own = word_colors(word, usual, context)
        return [*marks, Mark(0, 0, f"{{{color_code(1, own.lit)}}}")] if own != usual else marks
    marks = karaoke_colors(cue, marks, style, context)[0]
    if authored := next((after.color for _, at, _, after in style_changes(cue) if not at), None):
        usual = usual._replace(unlit=parse_color(authored))
    colors = word_colors(word, usual, context)
    if effect == "word":
        on_ms, off_ms = (times.lit - times.start) * 10, (times.unlit - times.start) * 10
        lit, unlit = color_code(1, colors.lit), color_code(1, colors.unlit)
        codes = lit if 0 == on_ms < off_ms else unlit + f"\\t({on_ms},{on_ms},{lit})" * (on_ms < off_ms)
        codes += f"\\t({off_ms},{off_ms},{unlit})" * (times.lit < times.unlit < times.end)
        return [*marks, Mark(0, 0, f"{{{codes}}}")]
    effect = "switch" if RIGHT_TO_LEFT.search(word.text) else effect
    steps = [step._replace(effect=None) for step in karaoke_steps(cue, True)]
    marks += [Mark(0, 0, f"{{{colors.codes}}}")] * (colors != usual)
    return [*marks, *karaoke_marks(cue, steps, times.start, times.end, effect, [colors])]
