"""Breaks words into the lines of one cue, however many there are."""

from collections.abc import Sequence
from dataclasses import replace

from captioner.core.preset import Preset
from captioner.core.runs import cut_by_sizes
from captioner.core.types import Word, join_words
from captioner.cues.breaker import LineBreaker
from captioner.cues.turns import Cast
from captioner.text.width import measure

_WIDENING = 1.1


class LineWrapper:
    """Breaks lines as the line breaker does, but widens them where it would start another cue."""

    def __init__(self, preset: Preset) -> None:
        self.max_lines = preset.layout.max_lines
        self._preset = replace(
            preset,
            timing=replace(preset.timing, max_duration_ms=0, reading_speed=0),
            text=replace(preset.text, house_style=False),
        )
        self._breakers: dict[tuple[float, int], LineBreaker] = {}

    def wrap(self, words: Sequence[Word], most_lines: int) -> list[list[Word]]:
        layout = self._preset.layout
        width, max_chars = measure(join_words(words), layout.counting), layout.max_chars
        # Without their pauses, which would draw a break between cues. A word this short is never cut.
        plain = [Word(word.text, at, at + 1, word.space_after) for at, word in enumerate(words)]
        while most_lines > 1 and max_chars < width:
            if max_chars * most_lines >= width - most_lines:
                cues = self._breaker(max_chars, most_lines).break_words(plain, keep_whole=True)
                counts = [len(line) for cue in cues for line in cue.lines]
                if len(counts) <= most_lines and sum(counts) == len(words):
                    return cut_by_sizes(list(words), counts)
            max_chars *= _WIDENING
        return [list(words)]

    def _breaker(self, max_chars: float, max_lines: int) -> LineBreaker:
        if (max_chars, max_lines) not in self._breakers:
            layout = replace(self._preset.layout, max_chars=max_chars, max_lines=max_lines, max_words=0)
            self._breakers[max_chars, max_lines] = LineBreaker(
                Cast((), replace(self._preset, layout=layout)), ()
            )
        return self._breakers[max_chars, max_lines]
