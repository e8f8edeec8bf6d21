"""Writes EBU-TT-D (EBU Tech 3380), with the font, size, regions and boxes that the BBC's player requires.

Every look is a named style, and all text stands in spans, which do not nest.
"""

from html import escape

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.timecode import format_clock
from captioner.formats.colors import Palette, palette
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import row_name, side_name, turns
from captioner.formats.timeline import clocked_cues, frame_size
from captioner.formats.ttml_document import (
    BREAK,
    Attributes,
    Head,
    agent_ids,
    document,
    regions,
    span_style,
    turn_runs,
)
from captioner.text.languages import is_right_to_left

BOX = {"ebutts:linePadding": "0.5c", "itts:fillLineGap": "true"}

_STANDARDS = ("urn:ebu:tt:distribution:2018-04", "http://www.w3.org/ns/ttml/profile/imsc1/text")
_FONTS = "ReithSans, Arial, Roboto, proportionalSansSerif, default"
_MARGIN = 5


def write(captions: Captions) -> str:
    cues, look, language = clocked_cues(captions), captions.preset.style, captions.transcript.language
    width, height = frame_size(captions.transcript.media)
    is_from_right, colors = is_right_to_left(language), palette(captions, look.color)
    # A cell is a fifteenth of the height, so lines take 8% of it, or 4.5% in upright video.
    body = {"fontFamily": _FONTS, "fontSize": "100%" if width >= height else "56%", "lineHeight": "120%"}
    styles: dict[str, Attributes] = {"normal": body | {"textAlign": "center"}}
    agents, paragraphs = agent_ids(cues), []
    ids: dict[TextStyle, str] = {}

    def style_id(own: TextStyle) -> str:
        if own not in ids:
            ids[own] = f"text{len(ids) + 1}"
            styles[ids[own]] = span_style(own) | {
                "textDecoration": "underline" * own.underline,
                "color": own.color or look.color,
                "backgroundColor": look.background or "#000000",
            }
        return ids[own]

    for number, cue in enumerate(cues, 1):
        side = side_name(cue, captions)
        named = {"lines": BOX} | ({side: {"textAlign": side}} if side else {})
        named |= {"fromRight": {"direction": "rtl", "unicodeBidi": "embed"}} if is_from_right else {}
        styles |= named
        text = ""
        for piece, own, speaker in _spans(cue, colors, language):
            agent = f' ttm:agent="{agents[speaker]}"' if speaker else ""
            text += (
                f'<span style="{style_id(own)}"{agent}>{escape(piece, quote=False)}</span>'
                if piece
                else BREAK
            )
        times = f'begin="{format_clock(cue.start_ms)}" end="{format_clock(cue.end_ms)}"'
        style = f' style="{" ".join(named)}"'
        paragraphs.append(
            f'<p xml:id="cue{number}" {times} region="{row_name(cue, captions)}"{style}>{text}</p>'
        )
    warn_of_losses(captions, "EBU-TT-D", ruby=True, drawings=True)
    rows = {row_name(cue, captions) for cue in cues} or {look.position}
    area = {"overflow": "visible", "writingMode": "rltb" * is_from_right}
    layout = regions(rows, max(look.margin_horizontal, _MARGIN), max(look.margin_vertical, _MARGIN), area)
    head = Head({"timeBase": "media", "cellResolution": "32 15"}, styles, layout, agents, _STANDARDS)
    return document(language, head, paragraphs, needs_body=False)  # Its schema has no empty <div>.


def _spans(cue: Cue, colors: Palette, language: str) -> list[tuple[str, TextStyle, str]]:
    """Each run with its look and speaker. One with no text is a line break."""
    spans: list[tuple[str, TextStyle, str]] = []
    for gap, speaker, lines in turn_runs(
        cue, turns(cue), colors, language, has_direction=is_right_to_left(language)
    ):
        for row, runs in enumerate(lines):
            if row or gap == BREAK:
                spans.append(("", TextStyle(), ""))
            elif gap:
                spans[-1] = (spans[-1][0] + gap, *spans[-1][1:])
            spans += [(text, own, speaker) for text, own in runs]
    return spans
