"""Turns a transcript into cues."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from captioner.core.captions import Cue, Transcript
from captioner.core.preset import Layout, Preset
from captioner.core.timecode import caption_rate
from captioner.cues.breaker import LineBreaker
from captioner.cues.house_style import finish_line, punctuate
from captioner.cues.overlap import share_time, untangle
from captioner.cues.sung_lines import with_sung_lines
from captioner.cues.timing import time_cues
from captioner.cues.turns import Cast, fill_speakers, with_turns_marked
from captioner.cues.writing_system import unify_script
from captioner.text.width import measure
from captioner.text.words import join_words


def build_cues(transcript: Transcript, preset: Preset, fps: Fraction | None = None) -> tuple[Cue, ...]:
    """Cues that hold every word once, and each speaker's in order. `fps` defaults to the video's own rate.

    New cues never overlap. An author's cues (`transcript.cues`) keep their lines unless the preset asks to
    refit them, and their times unless it asks to retime them or the words were timed from sound.
    """
    fps = fps or caption_rate(transcript.media.fps)
    shots_ms = sorted(transcript.media.shot_changes_ms) if preset.timing.snap_to_shots else []
    cast = Cast(transcript.words, preset)
    breaker = LineBreaker(cast, shots_ms)
    transcript = punctuate(unify_script(transcript, preset.text, for_cues=True), preset.text)
    if transcript.cues:
        return _keep_cues(transcript, preset, fps, breaker, cast)
    has_lines = any(word.ends_line for word in transcript.words)
    words = untangle(fill_speakers(transcript.words, preset.language), preset.language, breaker.make_lines)
    if preset.singing and preset.layout.keep_lines and not has_lines:
        words, has_lines = with_sung_lines(words, preset), True
    cues = _finish(breaker.break_words(words, has_lines and preset.layout.keep_lines), preset)
    cues = list(map(breaker.judge.mend, cues))
    return tuple(time_cues(share_time(cues, preset), preset, fps, transcript.media))


def _keep_cues(
    transcript: Transcript, preset: Preset, fps: Fraction | None, breaker: LineBreaker, cast: Cast
) -> tuple[Cue, ...]:
    cues, previous = [], ""
    for cue in transcript.cues:
        cue = replace(cue, lines=tuple(filter(None, cue.lines)))
        if cue.lines:
            kept = _keep_lines(cue, cast, previous)
            cues += [kept] if kept else breaker.refit(cue, previous)
            previous = cue.lines[-1][-1].speaker
    cues = _finish(cues, preset)
    if preset.timing.retime or transcript.cue_times == "aligned":
        dialogue, signs = _separate_signs(cues)
        if transcript.cue_times == "authored":
            # Without the sound, all that is known is the author's times, and those include a lead-out.
            preset = replace(preset, timing=replace(preset.timing, lead_in_ms=0, lead_out_ms=0))
        cues = time_cues(dialogue, preset, fps, transcript.media) + signs
    return tuple(sorted(cues, key=lambda cue: cue.start_ms))


def _keep_lines(cue: Cue, cast: Cast, previous: str) -> Cue | None:
    """An author's cue with the marks that it needs, or None if it must be broken again."""
    layout = cast.preset.layout
    if cast.names and any(a.speaker != b.speaker for line in cue.lines for a, b in pairwise(line)):
        return None
    if cast.names and (layout.refit or cast.preset.speakers.label):
        cue = with_turns_marked(cue, cast, previous)
    return cue if not layout.refit or fits_layout(cue, layout) else None


def fits_layout(cue: Cue, layout: Layout) -> bool:
    return (
        len(cue.lines) <= layout.max_lines
        and not 0 < layout.max_words < len(cue.words)
        and all(measure(join_words(line), layout.counting) <= layout.max_chars for line in cue.lines)
    )


def _separate_signs(cues: Sequence[Cue]) -> tuple[list[Cue], list[Cue]]:
    """Cues that follow one another, and those that are meant to show beside another, such as signs."""
    dialogue: list[Cue] = []
    signs: list[Cue] = []
    for cue in sorted(cues, key=lambda cue: cue.start_ms):
        last = dialogue[-1] if dialogue else None
        if last is None or 2 * cue.start_ms > last.start_ms + last.lines[-1][-1].end_ms:
            dialogue.append(cue)
        elif last.end_ms > cue.end_ms:
            signs.append(last)
            dialogue[-1] = cue
        else:
            signs.append(cue)
    return dialogue, signs


def _finish(cues: list[Cue], preset: Preset) -> list[Cue]:
    if not preset.text.house_style:
        return cues
    return [replace(cue, lines=tuple(finish_line(line, preset.text) for line in cue.lines)) for cue in cues]
