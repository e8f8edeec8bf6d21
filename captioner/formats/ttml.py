"""Writes TTML: IMSC 1.1 in the preset's look, or as the preset's broadcaster takes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from itertools import groupby
from typing import Any

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.timecode import format_clock
from captioner.formats import ebu_tt_d
from captioner.formats.colors import Palette, palette
from captioner.formats.fonts.families import player_family
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import Run, row_name, side_name, styled_runs, turns
from captioner.formats.timeline import clocked_cues, frame_size
from captioner.formats.ttml_document import (
    BREAK,
    Head,
    agent_ids,
    attributes,
    document,
    regions,
    span_style,
    turn_runs,
)
from captioner.text.languages import base_language, is_right_to_left

_IMSC = "http://www.w3.org/ns/ttml/profile/imsc1.1/text"
_CELL_PERCENT = 100 / 15
"""A font size of 100% is one cell, and a frame is 15 cells high unless the document says otherwise."""
_EM_PER_LINE = 0.8
"""A preset's size is the height of a line, as in ASS. TTML's is the em."""
_NETFLIX_STYLE = {"fontFamily": "proportionalSansSerif", "fontSize": "100%", "color": "white"}
_NETFLIX_LOOK: dict[str, Any] = {
    "color": "#FFFFFF",
    "background": "",
    "margin_horizontal": 10,
    "margin_vertical": 10,
}
_NETFLIX_SHEAR = "16.67%"


@dataclass(frozen=True, slots=True)
class TextWriter:
    """Writes a paragraph's content, with the features that its dialect has."""

    language: str
    colors: Palette
    agents: Mapping[str, str] = field(default_factory=dict)
    has_direction: bool = False
    """The document says that its text runs from the right."""
    has_ruby: bool = False
    shears: bool = False
    """Japanese is slanted, not set in italics."""
    background: str = ""

    def paragraph(self, cue: Cue, begin: str, end: str, region: str, style: str = "") -> str:
        parts = turns(cue) if self.agents else [("", cue)]
        if len(parts) == 1 and parts[0][0]:
            style, parts = f'{style} ttm:agent="{self.agents[parts[0][0]]}"', [("", cue)]
        if self.shears and all(look.italic for line in styled_runs(cue, {}) for _, look in line):
            style += attributes({"shear": _NETFLIX_SHEAR})
        text = ""
        for gap, speaker, lines in turn_runs(
            cue, parts, self.colors, self.language, has_direction=self.has_direction
        ):
            runs = BREAK.join(map(self._line, lines))
            text += gap + (f'<span ttm:agent="{self.agents[speaker]}">{runs}</span>' if speaker else runs)
        return f'<p begin="{begin}" end="{end}" region="{region}"{style}>{text}</p>'

    def _line(self, runs: list[Run]) -> str:
        line = ""
        for reading, group in groupby(runs, lambda run: run[1].ruby):
            text = "".join(self._span(*run) for run in group)
            if reading and self.has_ruby:
                gloss = f'<span tts:ruby="text">{escape(reading, quote=False)}</span>'
                text = f'<span tts:ruby="container"><span tts:ruby="base">{text}</span>{gloss}</span>'
            line += text
        return line

    def _span(self, text: str, look: TextStyle) -> str:
        values = span_style(look) | {"backgroundColor": self.background}
        style = attributes(values | {"fontStyle": ""} if self.shears else values)
        return f"<span{style}>{escape(text, quote=False)}</span>" if style else escape(text, quote=False)


def write(captions: Captions) -> str:
    look, language = captions.preset.style, captions.transcript.language
    if (profile := captions.preset.delivery.ttml) == "ebu-tt-d":
        return ebu_tt_d.write(captions)
    cues, is_from_right = clocked_cues(captions), is_right_to_left(language)
    # Netflix takes IMSC 1.1 for Japanese alone, and TTML 1 for the rest.
    is_japanese = profile == "netflix" and base_language(language) == "ja"
    is_imsc = profile == "imsc" or is_japanese
    area = {"writingMode": "rltb" if is_from_right else "lrtb" * is_japanese}
    if profile == "netflix":
        look, style = replace(look, **_NETFLIX_LOOK), dict(_NETFLIX_STYLE)
        area["textAlign"] = "center"
    else:
        style = _preset_style(captions)
    styles = {"normal": style | {"textAlign": "center", "direction": "rtl" * is_from_right}}
    if lines := ebu_tt_d.BOX if look.background else {"ebutts:multiRowAlign": "start"} if is_japanese else {}:
        styles["lines"] = lines
    agents, colors = agent_ids(cues), palette(captions, look.color)
    writer = TextWriter(language, colors, agents, is_from_right, is_imsc, is_japanese, look.background)
    rows, paragraphs = [row_name(cue, captions) for cue in cues], []
    for cue, row in zip(cues, rows, strict=True):
        side = side_name(cue, captions)
        own = ' style="lines"' * bool(lines)
        own += attributes({"textAlign": side, "unicodeBidi": "embed" * is_from_right})
        paragraphs.append(
            writer.paragraph(cue, format_clock(cue.start_ms), format_clock(cue.end_ms), row, own)
        )
    warn_of_losses(captions, "TTML", ruby=not is_imsc, drawings=True)
    parameters = {"timeBase": "media", "contentProfiles": _IMSC * is_imsc}
    layout = regions(set(rows) or {look.position}, look.margin_horizontal, look.margin_vertical, area)
    return document(language, Head(parameters, styles, layout, agents), paragraphs)


def _preset_style(captions: Captions) -> dict[str, str]:
    look = captions.preset.style
    width, height = frame_size(captions.transcript.media)
    size = look.size * min(width, height) / height * _EM_PER_LINE / _CELL_PERCENT * 100
    family = player_family(look).replace("\\", "\\\\").replace("'", "\\'")
    # IMSC allows an outline of a tenth of the font size at most.
    outline = f"{look.outline_color} {min(look.outline, 10):g}%"
    return {
        "fontFamily": f"'{family}', proportionalSansSerif",
        "fontSize": f"{size:.0f}%",
        "lineHeight": "125%",
        "fontWeight": "bold" if look.bold else "normal",
        "color": look.color,
        "textOutline": outline if look.outline and not look.background else "none",
    }
