"""What each format asks of a job, so that it can be checked before the long work starts."""

from fractions import Fraction

from captioner.core.captions import Captions
from captioner.core.timecode import is_drop_frame
from captioner.formats.colors import palette

NEEDS_MEDIA = frozenset({"html"})
WITHOUT_NEW_CUES = frozenset({"html", "json", "md", "txt"})
MAX_CHARS = {"scc": 32, "stl": 37}


def frame_rate(captions: Captions, format: str) -> Fraction | None:
    """The rate to time cues by. STL has only 25 and 30, and gaps made for another would round badly."""
    fps, label = captions.fps, captions.start_timecode or "00"
    if format != "stl" or not label.endswith("00") or is_drop_frame(label):
        return fps
    return fps / round(fps) * 30 if fps and round(fps) % 30 == 0 else Fraction(25)


def is_too_wide(captions: Captions, format: str) -> bool:
    """Whether a line outgrows the format's row, as some marks are spelled out, or a colour takes a cell."""
    colors = palette(captions) if format == "stl" else {}
    for cue in captions.cues:
        is_colored = format == "stl" and bool(cue.source and any(tag.style.color for tag in cue.source.tags))
        for line, text in zip(cue.lines, cue.text.split("\n"), strict=False):
            code = is_colored or (bool(line) and line[0].speaker in colors)
            if len(text) + 2 * (text.count("…") + text.count("€")) + code > MAX_CHARS[format]:
                return True
    return False
