"""Writes TTML in the IMSC 1.1 text profile. The parts of the document serve iTT too."""

from html import escape
from itertools import accumulate, groupby

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.timecode import format_clock
from captioner.formats.markup import ROW_PLACEMENTS, emphasis, placement, row_name, styled_runs, turns
from captioner.formats.timeline import clocked_cues, frame_size, warn_of_losses
from captioner.text.languages import is_right_to_left

_ALIGNS = {"top": "before", "middle": "center", "bottom": "after"}
_CELL_PERCENT = 100 / 15
"""A font size of 100% is one cell, and a frame is 15 cells high unless the document says otherwise."""
_EM_PER_LINE = 0.8
"""A preset's size is the height of a line, as in ASS. TTML's is the em."""


def write(captions: Captions) -> str:
    cues, preset_style = clocked_cues(captions), captions.preset.style
    width, height = frame_size(captions.transcript.media)
    size = preset_style.size * min(width, height) / height * _EM_PER_LINE / _CELL_PERCENT * 100
    family = preset_style.font.replace("\\", "\\\\").replace("'", "\\'")
    style = {
        "fontFamily": f"'{family}', proportionalSansSerif",
        "fontSize": f"{size:.0f}%",
        "lineHeight": "125%",
        "fontWeight": "bold" if preset_style.bold else "normal",
        "color": preset_style.color,
        # IMSC allows an outline of a tenth of the font size at most.
        "textOutline": f"{preset_style.outline_color} {min(preset_style.outline, 10):g}%"
        if preset_style.outline
        else "none",
        "textAlign": "center",
        "direction": "rtl" if is_right_to_left(captions.transcript.language) else "ltr",
    }
    rows = [row_name(cue, captions) for cue in cues]
    names = dict.fromkeys(speaker for cue in cues for speaker, _ in turns(cue) if speaker)
    agents = {name: f"speaker{number}" for number, name in enumerate(names, 1)}
    paragraphs = []
    for cue, row in zip(cues, rows, strict=True):
        side = (' tts:textAlign="left"', "", ' tts:textAlign="right"')[(placement(cue, captions) - 1) % 3]
        paragraphs.append(
            paragraph(cue, format_clock(cue.start_ms), format_clock(cue.end_ms), row, side, agents)
        )
    warn_of_losses(captions, "TTML", drawings=True)
    profile = {"timeBase": "media", "contentProfiles": "http://www.w3.org/ns/ttml/profile/imsc1.1/text"}
    return document(
        captions, profile, style, _regions(captions, set(rows) or {preset_style.position}), paragraphs, agents
    )


def _regions(captions: Captions, used: set[str]) -> dict[str, dict[str, str]]:
    """IMSC forbids overlapping regions, so when several rows are used each gets a third of the safe area."""
    style = captions.preset.style
    side, edge = min(style.margin_horizontal, 40), min(style.margin_vertical, 40)
    band = (100 - 2 * edge) // (1 if len(used) == 1 else 3)
    tops = {"top": edge, "middle": 50 - band / 2, "bottom": 100 - edge - band}
    return {
        row: {
            "origin": f"{side:g}% {tops[row]:g}%",
            "extent": f"{100 - 2 * side:g}% {band:g}%",
            "displayAlign": _ALIGNS[row],
        }
        for row in ROW_PLACEMENTS
        if row in used
    }


def paragraph(
    cue: Cue, begin: str, end: str, region: str, attributes: str = "", agents: dict[str, str] | None = None
) -> str:
    """`agents` has the id of each speaker. It is None for iTT, which has neither speakers nor ruby."""
    text, count = "", 0
    line_ends = set(accumulate(map(len, cue.lines)))
    parts = turns(cue) if agents else [("", cue)]
    if agents and len(parts) == 1 and parts[0][0]:
        attributes, parts = f'{attributes} ttm:agent="{agents[parts[0][0]]}"', [("", cue)]
    for speaker, part in parts:
        runs = "<br/>".join(_line(line, is_imsc=agents is not None) for line in styled_runs(part))
        text += "<br/>" if count in line_ends else " " * (count > 0 and cue.words[count - 1].space_after)
        text += f'<span ttm:agent="{agents[speaker]}">{runs}</span>' if agents and speaker else runs
        count += len(part.words)
    return f'<p begin="{begin}" end="{end}" region="{region}"{attributes}>{text}</p>'


def _line(runs: list[tuple[str, TextStyle]], *, is_imsc: bool) -> str:
    line = ""
    for reading, group in groupby(runs, lambda run: run[1].ruby):
        text = "".join(_span(*run) for run in group)
        if reading and is_imsc:
            gloss = f'<span tts:ruby="text">{escape(reading, quote=False)}</span>'
            text = f'<span tts:ruby="container"><span tts:ruby="base">{text}</span>{gloss}</span>'
        line += text
    return line


def _span(text: str, text_style: TextStyle) -> str:
    if not (text_style.color or emphasis(text_style)):
        return escape(text, quote=False)
    style = {
        "fontStyle": "italic" * text_style.italic,
        "fontWeight": "bold" * text_style.bold,
        "textDecoration": " ".join(
            ["underline"] * text_style.underline + ["lineThrough"] * text_style.strike
        ),
        "color": text_style.color or "",
    }
    return f"<span{_attributes('tts', style)}>{escape(text, quote=False)}</span>"


def _attributes(prefix: str, values: dict[str, str]) -> str:
    return "".join(f' {prefix}:{name}="{escape(value)}"' for name, value in values.items() if value)


def document(
    captions: Captions,
    parameters: dict[str, str],
    style: dict[str, str],
    regions: dict[str, dict[str, str]],
    paragraphs: list[str],
    agents: dict[str, str] | None = None,
) -> str:
    people = [
        f'      <ttm:agent xml:id="{key}" type="character">'
        f'<ttm:name type="alias">{escape(name)}</ttm:name></ttm:agent>'
        for name, key in (agents or {}).items()
    ]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<tt xmlns="http://www.w3.org/ns/ttml"',
        '    xmlns:ttp="http://www.w3.org/ns/ttml#parameter"',
        '    xmlns:tts="http://www.w3.org/ns/ttml#styling"',
        *['    xmlns:ttm="http://www.w3.org/ns/ttml#metadata"'] * bool(people),
        f'    xml:lang="{escape(captions.transcript.language)}"{_attributes("ttp", parameters)}>',
        "  <head>",
        *["    <metadata>", *people, "    </metadata>"] * bool(people),
        "    <styling>",
        f'      <style xml:id="normal"{_attributes("tts", style)}/>',
        "    </styling>",
        "    <layout>",
        *(f'      <region xml:id="{name}"{_attributes("tts", area)}/>' for name, area in regions.items()),
        "    </layout>",
        "  </head>",
        '  <body style="normal">',
        "    <div>",
        *(f"      {text}" for text in paragraphs),
        "    </div>",
        "  </body>",
        "</tt>",
    ]
    return "\n".join(lines) + "\n"
