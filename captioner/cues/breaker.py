"""Breaks words into lines and cues."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from captioner.core.captions import Cue, slice_source
from captioner.core.types import Word
from captioner.cues.bad_breaks import BreakJudge
from captioner.cues.break_scores import score_gaps
from captioner.cues.search import Breaks, find_cues
from captioner.cues.timing import find_speech
from captioner.cues.turns import Cast, Turns, with_marked_lines
from captioner.cues.units import UnitMaker, running_widths
from captioner.cues.word_cleanup import order_words, split_long_words
from captioner.text.width import measure

_TOGETHER = 4.0
"""The worth of a break at the moment when another speaker's line changes. It fades out over _REACH_MS."""
_REACH_MS = 700


class LineBreaker:
    def __init__(self, cast: Cast, shots_ms: Sequence[int]) -> None:
        self._cast, self._preset, self._shots_ms = cast, cast.preset, shots_ms
        self._units = UnitMaker(cast.preset)
        self.judge = BreakJudge(cast.preset, self._units)

    def break_words(self, words: Sequence[Word], keep_whole: bool) -> list[Cue]:
        """Cues that span exactly their words."""
        turns = Turns(split_long_words(words, self._preset), self._cast, may_strip=True)
        return self._break_turns(turns, keep_whole)

    def make_lines(self, words: Sequence[Word], moments_ms: Sequence[int]) -> list[Sequence[Word]]:
        """One speaker's words in lines that leave room for a dash and a label, to share cues."""
        layout = self._preset.layout
        label = self._cast.make_label(words[0].speaker, layout.max_chars / 2)
        room = max(layout.max_chars - self._cast.dash_width - measure(label, layout.counting), 1)
        preset = replace(self._preset, layout=replace(layout, max_chars=room, max_lines=1))
        units = self._units.group(words)
        scores = score_gaps(units, preset)
        for index, unit in enumerate(units[1:], 1):
            at = bisect_left(moments_ms, unit.start_ms)
            near = moments_ms[max(at - 1, 0) : at + 1]
            distance_ms = min((abs(ms - unit.start_ms) for ms in near), default=_REACH_MS)
            scores[index] += _TOGETHER * max(1 - distance_ms / _REACH_MS, 0)
        cues = find_cues(units, scores, preset, (), False, lambda breaks: True)
        return [words[units[first].first : units[stop - 1].stop] for first, stop in cues]

    def refit(self, cue: Cue, previous: str) -> list[Cue]:
        """Break an author's cue again, within its own time, keeping its styling. `previous` spoke last."""
        words = split_long_words(order_words(cue.words), self._preset)
        turns = Turns(words, self._cast, may_strip=False, previous=previous)
        parts = self._break_turns(turns, keep_whole=not self._preset.layout.max_words)
        if not parts:
            return [cue]
        keeps_words = sum(len(part.words) for part in parts) == len(cue.words)
        if keeps_words:
            cue = with_marked_lines(cue, [[word for part in parts for word in part.words]])
        refitted, first = [], 0
        for index, part in enumerate(parts):
            stop = first + len(part.words)
            start_ms, end_ms = part.start_ms if index else min(cue.start_ms, part.start_ms), cue.end_ms
            if index + 1 < len(parts):
                end_ms = parts[index + 1].start_ms - self._preset.timing.min_gap_ms
            # Tags are tied to words, so they cannot follow a word that was cut in two.
            source = (
                slice_source(cue, first, stop)
                if keeps_words
                else cue.source and replace(cue.source, tags=(), syllables=())
            )
            refitted.append(self.judge.mend(Cue(start_ms, max(end_ms, start_ms + 1), part.lines, source)))
            first = stop
        return refitted

    def _break_turns(self, turns: Turns, keep_whole: bool) -> list[Cue]:
        units = self._units.group(turns.words, turns.starts, turns.labels)
        if not units:
            return []
        offsets = running_widths(units)
        room = self._preset.layout.max_chars - self._cast.dash_width

        def fits(breaks: Breaks) -> bool:
            dashed = turns.find_dashes([units[at].first for at in breaks[:-1]])
            lines = ((a, b) for a, b in pairwise(breaks) if units[a].first in dashed)
            return all(offsets[b] - offsets[a] - units[b - 1].space <= room for a, b in lines)

        cues = []
        scores = score_gaps(units, self._preset)
        for breaks in find_cues(units, scores, self._preset, self._shots_ms, keep_whole, fits):
            lines = turns.make_lines([(units[a].first, units[b - 1].stop) for a, b in pairwise(breaks)])
            cues.append(Cue(*find_speech(lines), lines))
        return cues
