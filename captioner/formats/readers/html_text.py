"""The HTML-like tags that SRT and WebVTT share."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace

from captioner.core.captions import TextStyle
from captioner.core.colors import NAMED_COLORS

_NAME = re.compile(r"</?([a-z]*)")
_COLOR = re.compile(r"""(?:color\s*=\s*["']?|\.)(#?\w+)""")
_CLASS = re.compile(r"\.([\w-]+)")
_CSS_COLOR = re.compile(r"(?<![\w-])color\s*:\s*([^;]*[^;\s])")


def find_color(name: str) -> str | None:
    """#RRGGBB from a CSS name or hexadecimal digits, which YouTube writes as a class: colorE5E5E5."""
    if rgb := re.match(r"rgba?\(\s*(\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})", name):
        return "#" + bytes(min(int(part), 255) for part in rgb.groups()).hex().upper()
    if re.fullmatch(r"#[0-9a-f]{3}", name.lower()):
        name = "".join(digit * 2 for digit in name[1:])
    digits = re.fullmatch(r"(?:#|color)?([0-9a-f]{6})(?:[0-9a-f]{2})?", name.lower())
    return f"#{digits[1].upper()}" if digits else NAMED_COLORS.get(name.lower())


class TagStack:
    """Follows one cue's tags. They may be left open or closed out of order."""

    def __init__(self, classes: Mapping[str, str] | None = None) -> None:
        """`classes` has the CSS declarations of each class that the file defines."""
        self._classes = classes or {}
        self._outer_styles: list[tuple[TextStyle, TextStyle]] = []

    def apply(self, tag: str, style: TextStyle) -> TextStyle:
        css = ";".join(self._classes.get(name, "") for name in _CLASS.findall(tag)).lower()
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
                color = next(
                    filter(None, map(find_color, _CSS_COLOR.findall(css) + _COLOR.findall(tag))), None
                )
                inner = replace(
                    style,
                    color=color or style.color,
                    italic=style.italic or "italic" in css,
                    bold=style.bold or "bold" in css,
                    underline=style.underline or "underline" in css,
                )
                self._outer_styles.append((style, inner))
                return inner
            case "font" | "c" if self._outer_styles:
                outer, inner = self._outer_styles.pop()
                if outer != inner:
                    return replace(
                        style, **{k: v for k, v in asdict(outer).items() if v != getattr(inner, k)}
                    )
        return style
