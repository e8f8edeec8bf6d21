"""Writes plain text: a cue a line, and a blank line at each long pause."""

from captioner.core.captions import Captions
from captioner.formats.timeline import visible_cues
from captioner.text.words import join_words

PARAGRAPH_PAUSE_MS = 2000


def write(captions: Captions) -> str:
    lines, last_end_ms = [], None
    for cue in visible_cues(captions):
        if last_end_ms is not None and cue.words[0].start_ms - last_end_ms >= PARAGRAPH_PAUSE_MS:
            lines.append("\n")
        lines.append(join_words(cue.words) + "\n")
        last_end_ms = cue.words[-1].end_ms
    return "".join(lines)
