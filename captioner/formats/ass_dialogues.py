"""A cue as events that the renderer lays out: one for each speaker."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from pysubs2 import SSAStyle

from captioner.core.captions import Cue
from captioner.core.runs import cut_after
from captioner.formats import ass_styles
from captioner.formats.ass_events import AssContext, event, event_text, name_field, styling_marks
from captioner.formats.ass_karaoke import Colors, karaoke_colors, karaoke_marks, word_colors
from captioner.formats.ass_styles import color_code, parse_color
from captioner.formats.direction import RIGHT_TO_LEFT, direction_marks
from captioner.formats.font_size import Fitter
from captioner.formats.markup import PLAIN, Mark, karaoke_steps, own_marks, placement, turns

_MOST_SHRINKING = 0.75
"""A line that would have to be smaller than this is wrapped instead."""


def dialogues(cue: Cue, start_cs: int, end_cs: int, context: AssContext, effect: str = "") -> Iterator[str]:
    """An event has one name, so each of a cue's speakers gets their own. `effect` is for that field."""
    if context.is_authored and cue.source and cue.source.dialect == "ass":
        yield from _own_dialogues(cue, cue.source.settings, start_cs, end_cs, context)
        return
    parts, style = turns(cue), ass_styles.find_style(context.document, context.usual_style)
    for (speaker, part), margin in zip(parts, _margins(cue, parts, style, context), strict=True):
        if len(parts) > 1 and part.source:  # Pinned events are drawn over one another.
            part = replace(part, source=replace(part.source, position=None))
        fields = f"0,{context.style_of(speaker)},{name_field(speaker)},0,0,{margin},{effect}"
        yield dialogue(part, fields, list(_converted_marks(part, context)), start_cs, end_cs, context)


def _own_dialogues(cue: Cue, settings: str, start_cs: int, end_cs: int, context: AssContext) -> Iterator[str]:
    """The author's event, under the speakers that its words have now."""
    layer, own_style, written, left, right, own_margin, effect = settings.split(",")
    parts = turns(cue)
    margins = _margins(cue, parts, ass_styles.find_style(context.document, own_style), context)
    is_personal = own_style == (ass_styles.style_name(written) or "Default")
    for (speaker, part), margin in zip(parts, margins, strict=True):
        theirs = ass_styles.style_name(speaker) or "Default"
        style = theirs if is_personal and theirs in context.document.styles else own_style
        marks = _event_marks(part)
        if own_marks(part, "ass", context.colors) is None:
            marks.insert(0, Mark(0, 0, "{" + color_code(1, parse_color(context.colors[speaker])) + "}"))
        fields = f"{layer},{style},{name_field(speaker)},{left},{right},{margin or own_margin},{effect}"
        yield dialogue(part, fields, marks, start_cs, end_cs, context)


def _margins(cue: Cue, parts: list[tuple[str, Cue]], style: SSAStyle, context: AssContext) -> list[int]:
    line_counts = [len(part.lines) for _, part in parts]
    return ass_styles.stacked_margins(style, line_counts, placement(cue, context.captions))


def _event_marks(part: Cue) -> list[Mark]:
    """The author's tags, without those of the other events that were read into the same cue."""
    marks: list[Mark] = []
    for tag in part.source.tags if part.source else ():
        if tag.raw or tag.style != PLAIN:
            marks.append(Mark(tag.word, tag.offset, tag.raw))
        elif tag.word or tag.offset:
            break
        else:
            marks = []
    return marks


def dialogue(
    cue: Cue, fields: str, marks: list[Mark], start_cs: int, end_cs: int, context: AssContext
) -> str:
    """One event, with the cue's karaoke. `fields` are all but the times and the text."""
    style = ass_styles.find_style(context.document, fields.split(",")[1])
    effect, words = context.captions.preset.style.effect, cue.words
    steps = karaoke_steps(cue, context.karaoke, by_syllable=effect != "word")
    leading = [] if context.is_authored else direction_marks(cue, context.captions.transcript.language)
    is_right_to_left = bool(leading or RIGHT_TO_LEFT.search("".join([word.text for word in words])))
    if is_right_to_left and (steps or context.keywords or not context.is_authored):
        style.encoding = ass_styles.DETECT_DIRECTION
    usual = Colors(style.primarycolor, style.secondarycolor)
    if steps:
        marks, usual = karaoke_colors(cue, marks, style, context)
    colors = (
        [word_colors(word, usual, context) for word in words] if context.keywords else [usual] * len(words)
    )
    for index, (before, own) in enumerate(pairwise([usual, *colors]) if context.keywords else ()):
        if own != before:
            marks.append(Mark(index, 0, "{" + (own.codes if steps else color_code(1, own.lit)) + "}"))
    if steps:
        if is_right_to_left and effect == "sweep":
            effect = "switch"  # Renderers sweep from the left, whatever the script.
        if not context.is_authored:
            steps = [step._replace(effect=None) if step.effect else step for step in steps]
        marks += karaoke_marks(cue, steps, start_cs, end_cs, effect, colors)
    kind = "Comment" if fields.endswith(f",{ass_styles.SOURCE_EFFECT}") else "Dialogue"
    return event(f"{kind}: {fields},{event_text(cue, marks + leading)}", start_cs, end_cs)


def _converted_marks(cue: Cue, context: AssContext) -> Iterator[Mark]:
    if cue.source and (point := cue.source.position):
        width, height = ass_styles.play_size(context.document)
        x, y = point.x * width / 100, point.y * height / 100
        yield Mark(0, 0, f"{{\\an{point.anchor}\\pos({x:.0f},{y:.0f})}}")
    elif cue.source and cue.source.placement not in (None, 2):
        yield Mark(0, 0, f"{{\\an{placement(cue, context.captions)}}}")
    if context.fitter:
        yield from _fitting_marks(cue, context.fitter, context.document.styles["Default"].fontsize - 0.1)
    yield from styling_marks(cue, context.colors)


def _fitting_marks(cue: Cue, fitter: Fitter, size: float) -> Iterator[Mark]:
    """A line that is too wide shrinks alone. One that is far too wide is wrapped first, at its spaces."""
    index, current = 0, size
    for line in cue.lines:
        whole = largest = fitter.largest_size(line)
        if whole < _MOST_SHRINKING * size:
            largest = min(map(fitter.largest_size, cut_after(line, (word.space_after for word in line))))
        own = max(int(largest), 1) if largest < size else size
        if whole < size or own != current:
            yield Mark(index, 0, "{\\q0" + ("\\fs" + f"{own}" * (own < size)) * (own != current) + "}")
        index, current = index + len(line), own
