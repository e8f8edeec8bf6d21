"""A validated preset. The values live in presets/*.toml."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Layout:
    max_chars: float
    max_lines: int
    keep_lines: bool
    """Break where the author's text does (Word.ends_line)."""


@dataclass(frozen=True, slots=True)
class Timing:
    snap_to_shots: bool


@dataclass(frozen=True, slots=True)
class Style:
    font: str
    size: float
    """Percent of the frame's shorter side."""
    bold: bool
    color: str
    """#RRGGBB or #RRGGBBAA: plain captions, and karaoke words that are not lit."""
    highlight_color: str
    outline_color: str
    outline: float
    """Percent of the font size, as is the shadow."""
    shadow: float
    position: Literal["bottom", "middle", "top"]
    margin_vertical: float
    """Percent of the frame's height."""
    margin_horizontal: float
    """Percent of the frame's width, on each side."""
    effect: Literal["sweep", "switch", "word"]
    karaoke: bool
    """Highlight words even without --karaoke, in formats that can."""


@dataclass(frozen=True, slots=True)
class Preset:
    language: str
    singing: bool
    """The recording is a song, so speech detection must not decide what is dropped."""
    layout: Layout
    timing: Timing
    style: Style
