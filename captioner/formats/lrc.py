"""Writes LRC lyrics, enhanced with a time for each word or syllable under karaoke."""

import re
from dataclasses import replace
from itertools import pairwise

from captioner.core.captions import Captions, Cue, Transcript
from captioner.core.errors import OutputError
from captioner.formats.direction import embed_lines
from captioner.formats.markup import (
    WORD_JOINER,
    Mark,
    compose,
    karaoke_steps,
    own_marks,
    turns,
    wants_karaoke,
)
from captioner.formats.song_tags import song_tags
from captioner.formats.timeline import centisecond_spans, clocked_cues, name_cue
from captioner.text.words import join_words

REST_CS = 50
"""A word gets a closing stamp before a pause this long. Players stretch it over a shorter one."""
BLINK_CS = 20
"""A gap this short gets no empty line, which would make a lyrics display jump."""

_LEAST_MS = 400
_ROUND_BRACKETS = str.maketrans("[]", "()")
_LIKE_A_STAMP = re.compile(r"[\[<]\d+:\d\d(?:[.:]\d+)?[\]>]")


def write(captions: Captions) -> str:
    cues, transcript, timing = clocked_cues(captions), captions.transcript, captions.preset.timing
    is_own = transcript.cue_times == "authored" and any(c.source and c.source.dialect == "lrc" for c in cues)
    if timing.lead_in_ms and not is_own:
        cues = _without_lead_in(cues)
    cues = sorted((part for cue in cues for part in _lines(cue)), key=lambda cue: cue.start_ms)
    spans = centisecond_spans(cues)
    lines = [_header(transcript)]
    for number, (cue, (start_cs, end_cs)) in enumerate(zip(cues, spans, strict=True), 1):
        if stamp := _LIKE_A_STAMP.search(join_words(cue.words)):
            raise OutputError(
                f"LRC has no escapes, and would take {stamp[0]} in {name_cue(number, cue)} for a time."
            )
        stamps = _stamps(cue, start_cs, end_cs, wants_karaoke(captions))
        own = own_marks(cue, "lrc")
        stamps = embed_lines(cue, stamps + (own or []), captions.transcript.language, is_own=own is not None)
        (text,) = compose(cue, stamps, str)
        # Players take every bracket that touches the line's time for another tag.
        lines.append(f"[{_clock(start_cs)}]{WORD_JOINER * text.startswith('[')}{text}\n")
        # A line has no end of its own: an empty one clears it.
        if number == len(cues) or spans[number][0] - end_cs > BLINK_CS:
            lines.append(f"[{_clock(end_cs)}]\n")
    return "".join(lines)


def _header(transcript: Transcript) -> str:
    header = transcript.file_header
    own = header.text if header and header.dialect == "lrc" else ""
    # Players end a tag at its first closing bracket.
    tags = zip(("ti", "ar"), (text.translate(_ROUND_BRACKETS) for text in song_tags(transcript)), strict=True)
    return "".join(f"[{key}:{text}]\n" for key, text in tags if text and f"[{key}:" not in own) + own


def _without_lead_in(cues: list[Cue]) -> list[Cue]:
    """A player shows the coming lines anyway, and lights each at its time."""
    starts = [min(max(cue.start_ms, min(w.start_ms for w in cue.words)), cue.end_ms - 1) for cue in cues]
    ends = [cue.end_ms for cue in cues]
    for index, following in enumerate(cues[1:]):
        if following.start_ms - ends[index] <= BLINK_CS * 10:
            ends[index] = max(ends[index], starts[index + 1])
    return [replace(cue, start_ms=a, end_ms=b) for cue, a, b in zip(cues, starts, ends, strict=True)]


def _lines(cue: Cue) -> list[Cue]:
    """One for each turn, from its first word. A line replaces the one before, so each gets a moment."""
    parts = [replace(part, lines=(part.words,)) for _, part in turns(cue, at_dashes=True)]
    least_ms, starts = min(_LEAST_MS, (cue.end_ms - cue.start_ms) // len(parts)), [cue.start_ms]
    for left, part in zip(range(len(parts) - 1, 0, -1), parts[1:], strict=True):
        starts.append(min(max(part.words[0].start_ms, starts[-1] + least_ms), cue.end_ms - left * least_ms))
    spans = pairwise([*starts, cue.end_ms])
    return [replace(part, start_ms=a, end_ms=b) for part, (a, b) in zip(parts, spans, strict=True)]


def _stamps(cue: Cue, start_cs: int, end_cs: int, every_word: bool) -> list[Mark]:
    steps, words = karaoke_steps(cue, every_word), cue.words
    stamps, cursor = [], start_cs
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        cursor = min(max((step.start_ms + 5) // 10, cursor), end_cs)
        stamps.append(Mark(step.word, step.offset, f"<{_clock(cursor)}>"))
        if following is None or following.start_ms - step.end_ms >= REST_CS * 10:
            last = len(words) - 1 if following is None else following.word - 1
            cursor = min(max((step.end_ms + 5) // 10, cursor), end_cs)
            stamps.append(Mark(last, len(words[last].text), f"<{_clock(cursor)}>"))
    return stamps


def _clock(cs: int) -> str:
    return f"{cs // 6000:02}:{cs // 100 % 60:02}.{cs % 100:02}"
