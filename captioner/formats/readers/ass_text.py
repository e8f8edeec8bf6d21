"""The text of an ASS event: override tags, escapes and karaoke."""

import re
from collections.abc import Callable
from dataclasses import replace

from captioner.core.captions import Effect, TextStyle
from captioner.formats.markup import PLAIN, WORD_JOINER
from captioner.formats.readers.cue_builder import CueBuilder

_PIECES = re.compile(rf"(\\[Nnh{{}}{WORD_JOINER}]|\{{[^{{}}]*\}})")
_LITERALS = {"\\N": "\n", "\\h": "\xa0", "\\{": "{", "\\}": "}", "\\" + WORD_JOINER: "\\"}
_ANIMATION = re.compile(r"\\t\([^()]*(?:\([^()]*\)[^()]*)?\)")
_OVERRIDE = re.compile(r"\\(an|1?c|[abius]|r[^\\}]*)(?:&?[Hh]([0-9A-Fa-f]{1,8})&?|(\d{1,4}))?\s*(?=[\\}])")
# The last part is what the "word" effect adds to put the word out again.
_KARAOKE = re.compile(
    r"\\(k[fot]?|K)\s*(\d{1,9}(?:\.\d+)?)(\\1c&H[0-9A-F]{6}&\\t\((\d+),\4,\\1c&H[0-9A-F]{6}&\))?"
)
_EFFECTS: dict[str, Effect] = {"k": "switch", "kf": "sweep", "K": "sweep", "ko": "outline"}
_DRAWING = re.compile(r"\\p(\d+)")
_SSA_PLACES = {1: 1, 2: 2, 3: 3, 5: 7, 6: 8, 7: 9, 9: 4, 10: 5, 11: 6}

Look = Callable[[str], TextStyle]
"""The look of a style, by its name."""


def apply_overrides(
    block: str, style: TextStyle, base: TextStyle = PLAIN, look: Look | None = None
) -> tuple[TextStyle, int | None]:
    """The look after a {block}, and the keypad position that it asks for. The base is the style's look."""
    place = None
    for name, color, digits in _OVERRIDE.findall(_ANIMATION.sub("", block)):
        value = int(digits or 0)
        match name:
            case "an" | "a":
                place = place or (_SSA_PLACES.get(value) if name == "a" else value if value < 10 else None)
            case "b":
                style = replace(style, bold=(value == 1 or value >= 600) if digits else base.bold)
            case "i":
                style = replace(style, italic=bool(value) if digits else base.italic)
            case "u":
                style = replace(style, underline=bool(value) if digits else base.underline)
            case "s":
                style = replace(style, strike=bool(value) if digits else base.strike)
            case "c" | "1c":
                rgb = bytes.fromhex(color.zfill(8))[:0:-1].hex().upper()
                style = replace(style, color=f"#{rgb}" if color else base.color)
            case _:
                style = look(name[1:]) if look and name[1:] else base
    return style, place or None


def read_event_text(text: str, builder: CueBuilder, look: Look, soft_break: str) -> None:
    """Add the text to the cue. The soft break is what \\n stands for under the file's wrap style."""
    base = look(builder.source.style_name)
    if base != PLAIN:
        builder.add_tag("", base)
    karaoke_ms: float | None = None
    place, is_drawing = None, False
    for index, piece in enumerate(_PIECES.split(text)):
        if index % 2 == 0 and is_drawing:
            builder.add_tag(piece)
        elif index % 2 == 0:
            builder.add_text(piece)
        elif piece in ("\\N", "\\h") and not builder.size:
            builder.add_tag(piece)  # Before any word, these only push the text along.
        elif piece[0] == "\\":
            builder.add_text(_LITERALS.get(piece, soft_break))
        else:
            for name, length, puts_out, _ in _KARAOKE.findall(piece):
                if name == "kt":
                    karaoke_ms = float(length) * 10
                    continue
                builder.add_timestamp(
                    builder.start_ms + round(karaoke_ms or 0), "word" if puts_out else _EFFECTS[name]
                )
                karaoke_ms = (karaoke_ms or 0) + float(length) * 10
            if (rest := _KARAOKE.sub("", piece)) != "{}":
                style, asked = apply_overrides(rest, builder.style, base, look)
                place = place or asked
                builder.add_tag(rest, style)
                for scale in _DRAWING.findall(rest):
                    is_drawing = scale.strip("0") != ""
    if karaoke_ms is not None:
        builder.add_timestamp(builder.start_ms + round(karaoke_ms))
    if place:
        builder.source = replace(builder.source, placement=place)
