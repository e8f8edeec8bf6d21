"""Keeps lines inside the frame. The font is unknown until a player draws it, so widths are estimates."""

import unicodedata
from collections.abc import Iterable
from functools import cache

from captioner.core.captions import Captions
from captioner.core.types import Word
from captioner.formats.timeline import frame_size
from captioner.text.width import measure
from captioner.text.words import join_words


def fitted_size(captions: Captions) -> float:
    """The preset's font size in pixels, or less if a line that keeps to its limit would leave the margins."""
    layout = captions.preset.layout
    size = min(frame_size(captions.transcript.media)) * captions.preset.style.size / 100
    for cue in captions.cues:
        for line in cue.lines:
            largest = largest_size(line, captions)
            if largest < size and measure(join_words(line), layout.counting) <= layout.max_chars:
                size = largest
    return size


def largest_size(line: Iterable[Word], captions: Captions) -> float:
    """The font size, in pixels, at which the line just fits between the margins."""
    style = captions.preset.style
    room = frame_size(captions.transcript.media)[0] * max(100 - 2 * style.margin_horizontal, 10) / 100
    return room / max(sum(map(_advance, join_words(line))) * (1.07 if style.bold else 1), 0.1)


@cache
def _advance(char: str) -> float:
    """A character's width in Arial or Noto, as a share of the font size, which in ASS is a line's height."""
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(char) in "WF":
        return 0.7
    if char in " \xa0.,:;!'’|()-fijlrtI" or unicodedata.bidirectional(char) == "AL":
        return 0.27
    if char in "mwMW@%…—жмшщюЖМШЩЮ":
        return 0.73
    return 0.6 if char.isupper() else 0.48 if unicodedata.category(char) not in ("Lo", "Mc") else 0.4
