"""The HTML-like tags that SRT and WebVTT share."""

import re
from dataclasses import replace

from captioner.core.captions import TextStyle
from captioner.formats.vtt import COLOR_CLASSES

_NAME = re.compile(r"</?([a-z]*)")
_COLOR = re.compile(r"""(?:color\s*=\s*["']?|\.)(#?\w+)""")
_NAMED_COLORS = COLOR_CLASSES | {
    "aqua": "#00FFFF",
    "fuchsia": "#FF00FF",
    "gray": "#808080",
    "green": "#008000",
    "maroon": "#800000",
    "navy": "#000080",
    "olive": "#808000",
    "orange": "#FFA500",
    "purple": "#800080",
    "silver": "#C0C0C0",
    "teal": "#008080",
}


def find_color(name: str) -> str | None:
    """#RRGGBB from a CSS name or hexadecimal digits, which YouTube writes as a class: colorE5E5E5."""
    digits = re.fullmatch(r"(?:#|color)?([0-9a-f]{6})(?:[0-9a-f]{2})?", name.lower())
    return f"#{digits[1].upper()}" if digits else _NAMED_COLORS.get(name.lower())


class TagStack:
    """Follows one cue's tags. They may be left open or closed out of order."""

    def __init__(self) -> None:
        self._outer_colors: list[str | None] = []

    def apply(self, tag: str, style: TextStyle) -> TextStyle:
        tag = tag.lower()
        opens = not tag.startswith("</")
        match _NAME.findall(tag)[0]:
            case "b":
                return replace(style, bold=opens)
            case "i":
                return replace(style, italic=opens)
            case "u":
                return replace(style, underline=opens)
            case "s":
                return replace(style, strike=opens)
            case "font" | "c" if opens:
                self._outer_colors.append(style.color)
                color = next(filter(None, map(find_color, _COLOR.findall(tag))), None)
                return replace(style, color=color) if color else style
            case "font" | "c" if self._outer_colors:
                color = self._outer_colors.pop()
                return style if color == style.color else replace(style, color=color)
        return style
