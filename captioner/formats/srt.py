"""Writes SubRip."""

import re

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.context import get_logger
from captioner.core.timecode import format_clock
from captioner.core.wording import list_some
from captioner.formats.colors import Palette, palette
from captioner.formats.direction import embed_lines
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import WORD_JOINER, Element, compose, emphasis, html_marks, own_marks
from captioner.formats.timeline import clocked_cues

logger = get_logger(__name__)

# SRT has no escapes. These are the openings of what players take for a tag, an ASS code or a timing line.
_MARKUP_OPENING = re.compile(r"<(?=/|\s*[A-Za-z][^<>]*>)|\\(?=[nNh{}])|\{(?=\\|[A-Za-z]:)")
_TIMING_ARROW = re.compile(r"^(\s*-?\d+:\d[\d:,.]*)(?=\s*(?:[-–—]+ ?>|→))")
_BRACES = re.compile(r"\{[^{}\\]*\}")


def write(captions: Captions) -> str:
    blocks, braced, language = [], [], captions.transcript.language
    colors = palette(captions)
    for number, cue in enumerate(clocked_cues(captions), 1):
        timing = f"{format_clock(cue.start_ms, ',')} --> {format_clock(cue.end_ms, ',')}"
        marks = own_marks(cue, "srt", colors)
        if marks is not None and cue.source:
            marks = embed_lines(cue, marks, language, is_own=True)
            timing, text = f"{timing} {cue.source.settings}".rstrip(), "\n".join(compose(cue, marks, str))
        else:
            text = _convert(cue, language, colors)
            if _BRACES.search(text):
                braced.append(number)
        blocks.append(f"{number}\n{timing}\n{text}\n\n")
    warn_of_losses(captions, "SRT", ruby=True, drawings=True)
    if braced:
        logger.warning(
            "SRT cannot escape braces, and some players hide what is between them (cue %s). "
            "VTT and ASS show them everywhere.",
            list_some(braced),
        )
    return "".join(blocks)


def _convert(cue: Cue, language: str, colors: Palette) -> str:
    marks = embed_lines(cue, html_marks(cue, _elements, colors), language, is_own=False)
    text = "\n".join(compose(cue, marks, guard))
    place = cue.source.placement if cue.source else None
    return text if place in (None, 2) else f"{{\\an{place}}}{text}"


def guard(text: str) -> str:
    """The line with a WORD_JOINER in whatever would read as markup."""
    text = _MARKUP_OPENING.sub(lambda found: found[0] + WORD_JOINER, text)
    return _TIMING_ARROW.sub(lambda found: WORD_JOINER + found[0], text)


def _elements(style: TextStyle) -> list[Element]:
    font = Element.named("font", f' color="{style.color}"')
    return [font] * bool(style.color) + [Element.named(letter) for letter in emphasis(style)]
