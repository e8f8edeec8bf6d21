"""Writes WebVTT, with a time stamp before each word for karaoke."""

from html import escape

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.timecode import format_clock
from captioner.formats.markup import (
    Mark,
    compose,
    emphasis,
    html_marks,
    karaoke_steps,
    own_marks,
    placement,
    wants_karaoke,
)
from captioner.formats.timeline import clocked_cues

COLOR_CLASSES = {
    "white": "#FFFFFF",
    "lime": "#00FF00",
    "cyan": "#00FFFF",
    "red": "#FF0000",
    "yellow": "#FFFF00",
    "magenta": "#FF00FF",
    "blue": "#0000FF",
    "black": "#000000",
}
"""The classes that WebVTT defines. Other colours need a STYLE block, which ffmpeg 5 cannot read past."""


def write(captions: Captions) -> str:
    file_header = captions.transcript.file_header
    blocks = [file_header.text if file_header and file_header.dialect == "vtt" else "WEBVTT"]
    for cue in clocked_cues(captions):
        heading = f"{format_clock(cue.start_ms)} --> {format_clock(cue.end_ms)}"
        marks, notes = own_marks(cue, "vtt"), []
        if marks is not None and cue.source:
            heading = f"{cue.source.identifier}\n{heading} {cue.source.settings}".strip("\n").rstrip()
            blocks += [note.raw for note in cue.source.non_text_events if note.line < cue.source.line]
            notes = [note.raw for note in cue.source.non_text_events if note.line > cue.source.line]
        else:
            heading += _settings(placement(cue, captions))
            marks = html_marks(cue, _elements)
            if cue.source and cue.source.speaker:
                marks.insert(0, Mark(0, 0, f"<v {_escape(cue.source.speaker)}>"))
        lines = compose(cue, _add_stamps(cue, marks, wants_karaoke(captions)), _escape)
        blocks += ["\n".join([heading, *lines]), *notes]
    return "\n\n".join(blocks) + "\n"


def _add_stamps(cue: Cue, marks: list[Mark], every_word: bool) -> list[Mark]:
    """Stamps must rise strictly and lie strictly inside the cue, so a word may share the one before it."""
    stamps, last_ms = [], cue.start_ms
    for step in karaoke_steps(cue, every_word):
        if last_ms < step.start_ms < cue.end_ms:
            last_ms = step.start_ms
            stamps.append(Mark(step.word, step.offset, f"<{format_clock(last_ms)}>"))
    if not every_word or (cue.source and cue.source.dialect == "vtt" and cue.source.syllables):
        return stamps + marks
    # Browsers match :past and :future on elements only, so each word that no tag splits gets one.
    words = cue.words
    split = {mark.word for mark in stamps + marks if 0 < mark.offset < len(words[mark.word].text)}
    whole = [(index, word) for index, word in enumerate(words) if index not in split]
    closing = [Mark(index, len(word.text), "</c>") for index, word in whole]
    return closing + stamps + marks + [Mark(index, 0, "<c>") for index, _ in whole]


def _escape(text: str) -> str:
    return escape(text, quote=False)


def _elements(style: TextStyle) -> list[str]:
    colors = [f"c.{name}" for name, color in COLOR_CLASSES.items() if color == style.color]
    return colors + [letter for letter in emphasis(style) if letter != "s"]


def _settings(place: int) -> str:
    row, column = divmod(place - 1, 3)
    return ("", " line:50%,center", " line:0")[row] + (" align:left", "", " align:right")[column]
