"""Writes iTunes Timed Text: TTML with frame timecodes, a fixed look and two regions."""

from captioner.core.captions import Captions
from captioner.core.timecode import format_timecode
from captioner.formats import ttml
from captioner.formats.markup import row_name
from captioner.formats.timeline import frame_clock, frame_spans, refuse_overlaps, visible_cues

_STYLE = {
    "fontFamily": "sansSerif",
    "fontWeight": "normal",
    "fontStyle": "normal",
    "color": "white",
    "fontSize": "100%",
}
_REGIONS = {
    "top": {"origin": "0% 0%", "extent": "100% 15%", "textAlign": "center", "displayAlign": "before"},
    "bottom": {"origin": "0% 85%", "extent": "100% 15%", "textAlign": "center", "displayAlign": "after"},
}


def write(captions: Captions) -> str:
    clock, cues = frame_clock(captions, "iTT"), visible_cues(captions)
    refuse_overlaps(cues, "iTT")
    nominal = round(clock.fps)
    multiplier = clock.fps / nominal
    parameters = {
        "timeBase": "smpte",
        "frameRate": str(nominal),
        "frameRateMultiplier": f"{multiplier.numerator} {multiplier.denominator}",
        "dropMode": "dropNTSC" if clock.drop_frame else "nonDrop",
    }
    paragraphs = []
    for cue, span in zip(cues, frame_spans(cues, clock), strict=True):
        # TTML states the drop mode once, and writes every timecode with colons.
        begin, end = (format_timecode(frame, clock.fps, clock.drop_frame).replace(";", ":") for frame in span)
        paragraphs.append(
            ttml.paragraph(cue, begin, end, "top" if row_name(cue, captions) == "top" else "bottom")
        )
    return ttml.document(captions, parameters, _STYLE, _REGIONS, paragraphs)
