"""Where each word of a cue stands in the frame, by measured text. Lengths are the frame's pixels."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from captioner.core.types import Word
from captioner.formats.direction import RIGHT_TO_LEFT
from captioner.formats.fonts.widths import Width

_UNNOTICED = 0.94
"""Nobody sees that a line has shrunk this far."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def grown(self, x: float, y: float) -> "Box":
        """On each side."""
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)


class Spacing(NamedTuple):
    """In shares of the font size."""

    between_words: float
    """Added to any space."""
    between_lines: float
    around: float
    """Kept free on each side, for an outline or a box."""


class PlacedWord(NamedTuple):
    box: Box
    """Its height is the font size."""
    is_right_to_left: bool


PlacedLine = list[PlacedWord]
"""In spoken order."""


def place_lines(
    lines: Sequence[Sequence[Word]],
    width: Width,
    size: float,
    spacing: Spacing,
    area: Box,
    placement: int,
    *,
    is_right_to_left: bool,
) -> list[PlacedLine]:
    """At a keypad position in the area. A line that is too wide for it shrinks alone."""
    rows = [_Row(line, width, spacing, is_right_to_left) for line in lines]
    sizes = [min(size, area.width / (row.width + 2 * spacing.around)) for row in rows]
    height = sum(sizes) + size * (spacing.between_lines * (len(rows) - 1) + 2 * spacing.around)
    scale = min(area.height / height, 1)
    row_share, column_share = 1 - (placement - 1) // 3 / 2, (placement - 1) % 3 / 2
    top = area.top + (area.height - height * scale) * row_share + size * scale * spacing.around
    placed = []
    for row, own in zip(rows, (own * scale for own in sizes), strict=True):
        slack = area.width - (row.width + 2 * spacing.around) * own
        left = area.left + slack * column_share + spacing.around * own
        words = [
            PlacedWord(Box(left + start * own, top, left + (start + wide) * own, top + own), direction)
            for start, wide, direction in zip(row.starts, row.widths, row.directions, strict=True)
        ]
        placed.append(words)
        top += own + size * scale * spacing.between_lines
    return placed


def halved_to_fit(
    line: tuple[Word, ...], width: Width, spacing: Spacing, room: float
) -> tuple[tuple[Word, ...], ...]:
    """Two even lines at full size in place of one that would have to shrink. `room` is in font sizes."""

    def needed(words: Sequence[Word]) -> float:
        return _Row(words, width, spacing, False).width + 2 * spacing.around

    halves = [(line[:at], line[at:]) for at, word in enumerate(line[:-1], 1) if word.space_after]
    if not halves or needed(line) * _UNNOTICED <= room:
        return (line,)
    return min(halves, key=lambda pair: max(map(needed, pair)))


class _Row:
    """A line at a font size of 1."""

    def __init__(self, line: Sequence[Word], width: Width, spacing: Spacing, is_right_to_left: bool) -> None:
        self.widths = [width(word.text) for word in line]
        self.directions = _directions(line, is_right_to_left)
        order = _visual_order(self.directions, is_right_to_left)
        gaps = [
            spacing.between_words + width(" ") * (line[min(a, b)].space_after or abs(a - b) > 1)
            for a, b in pairwise(order)
        ]
        lefts = accumulate((self.widths[at] + gap for at, gap in zip(order, gaps, strict=False)), initial=0.0)
        self.starts = [left for _, left in sorted(zip(order, lefts, strict=True))]
        self.width = sum(self.widths) + sum(gaps)


def _directions(line: Sequence[Word], base: bool) -> list[bool]:
    """Unicode's bidirectional rules, for whole words. True is right to left."""
    letters = (next(filter(str.isalpha, word.text[len(word.mark) :]), "") for word in line)
    strong = [bool(RIGHT_TO_LEFT.match(letter)) if letter else None for letter in letters]
    directions, before = [], base
    for index, (word, own) in enumerate(zip(line, strong, strict=True)):
        if own is None:  # A number goes with the word before it, and a sign with both neighbours or the line.
            after = next((other for other in strong[index:] if other is not None), base)
            own = before if before == after or any(map(str.isdigit, word.text)) else base
        directions.append(before := own)
    return directions


def _visual_order(directions: Sequence[bool], base: bool) -> list[int]:
    """The words' indices from the left."""
    runs = [
        list(run)[:: -1 if own else 1] for own, run in groupby(range(len(directions)), directions.__getitem__)
    ]
    return [index for run in runs[:: -1 if base else 1] for index in run]
