"""Turns a transcript into cues."""

from fractions import Fraction

from captioner.core.captions import Cue, Transcript
from captioner.core.preset import Preset
from captioner.core.types import Word
from captioner.text.words import join_words


def build_cues(transcript: Transcript, preset: Preset, fps: Fraction | None = None) -> tuple[Cue, ...]:
    if transcript.cues:
        return transcript.cues
    lines: list[list[Word]] = []
    for word in transcript.words:
        fits = lines and len(join_words([*lines[-1], word])) <= preset.layout.max_chars
        if fits and word.start_ms - lines[-1][-1].end_ms < preset.timing.max_pause_ms:
            lines[-1].append(word)
        else:
            lines.append([word])
    return tuple(Cue(line[0].start_ms, line[-1].end_ms, (tuple(line),)) for line in lines)
