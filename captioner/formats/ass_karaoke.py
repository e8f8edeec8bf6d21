"""Karaoke tags that do not drift, and the colours that they turn between."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pysubs2 import Color, SSAStyle

from captioner.core.captions import Cue, Effect
from captioner.core.types import Word
from captioner.formats.ass_events import AssContext
from captioner.formats.ass_styles import color_code, find_style, parse_color
from captioner.formats.markup import KaraokeStep, Mark

HOLD_CS = 25
"""The current word stays lit through a pause this short, so that the highlight does not flicker."""

_KARAOKE_TAGS = {"sweep": "kf", "switch": "k", "word": "k", "outline": "ko"}
_FILL_COLOR = re.compile(r"\\1?c(?![a-z])")
_RESET = re.compile(r"\\r([^\\}]*)")


class Colors(NamedTuple):
    lit: Color
    unlit: Color

    @property
    def codes(self) -> str:
        return color_code(1, self.lit) + color_code(2, self.unlit)


def word_colors(word: Word, usual: Colors, context: AssContext) -> Colors:
    """A keyword's colour is the one that it is left in, once it has been said."""
    if word not in context.keywords:
        return usual
    own = parse_color(context.keywords[word])
    if context.karaoke and context.captions.preset.style.effect == "word":
        return usual._replace(unlit=own)
    return usual._replace(lit=own)


def karaoke_colors(
    cue: Cue, marks: list[Mark], style: SSAStyle, context: AssContext
) -> tuple[list[Mark], Colors]:
    """The cue's marks made fit for karaoke, and its colours. Styles made for karaoke are left alone."""
    if context.is_authored and cue.source and cue.source.syllables:
        return marks, Colors(style.primarycolor, style.secondarycolor)
    marks = [mark._replace(markup=_color_unlit(mark.markup, context)) for mark in marks]
    if not context.is_authored:
        return marks, Colors(style.primarycolor, style.secondarycolor)
    colors = Colors(parse_color(context.captions.preset.style.highlight_color), style.primarycolor)
    return [Mark(0, 0, f"{{{colors.codes}}}"), *marks], colors


def _color_unlit(markup: str, context: AssContext) -> str:
    """Make tags that colour plain text colour the words that karaoke has not reached."""
    markup = _FILL_COLOR.sub(r"\\2c", markup)
    if not context.is_authored:
        return markup
    lit = parse_color(context.captions.preset.style.highlight_color)
    return _RESET.sub(
        lambda reset: reset[0] + Colors(lit, find_style(context.document, reset[1]).primarycolor).codes,
        markup,
    )


def karaoke_marks(
    cue: Cue, steps: list[KaraokeStep], start_cs: int, end_cs: int, default: Effect, colors: Sequence[Colors]
) -> Iterator[Mark]:
    """Each boundary is rounded once and durations are their differences, so errors never add up.

    `colors` are those of each of the cue's words.
    """
    steps = _with_marks_timed(cue, steps)
    starts, cursor = [], start_cs
    for step in steps:
        cursor = min(max((step.start_ms + 5) // 10, cursor), end_cs)
        starts.append(cursor)
    cursor = start_cs
    for step, start, following in zip(steps, starts, [*starts[1:], end_cs], strict=True):
        end = min(max((step.end_ms + 5) // 10, start + 1), following)
        effect = step.effect or default
        pause = f"{{\\k{start - cursor}}}" if start > cursor else ""
        codes = f"\\{_KARAOKE_TAGS[effect]}{end - start}"
        if effect == "word":
            # A transform that ends at 0 would last the whole event.
            off_ms = max((held_until(end, following) - start_cs) * 10, 1)
            lit, unlit = colors[step.word]
            codes += f"{color_code(1, lit)}\\t({off_ms},{off_ms},{color_code(1, unlit)})"
        yield Mark(step.word, step.offset, f"{pause}{{{codes}}}")
        cursor = end


def held_until(end_cs: int, following_cs: int) -> int:
    return following_cs if following_cs - end_cs <= HOLD_CS else end_cs


def _with_marks_timed(cue: Cue, steps: list[KaraokeStep]) -> list[KaraokeStep]:
    """A dash or label would belong to the step before it, so it gets one of no length."""
    timed, words = [], cue.words
    for step in steps:
        if 0 < step.offset == len(words[step.word].mark):
            timed.append(step._replace(offset=0, end_ms=step.start_ms))
        timed.append(step)
    return timed
