"""The shortest path through a text's line and cue breaks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import inf
from typing import NamedTuple

from captioner.core.preset import Preset
from captioner.cues.break_features import find_mark_kind
from captioner.cues.break_scores import score_pause
from captioner.cues.frames import FrameGrid
from captioner.cues.lines import score_lines
from captioner.cues.units import Unit, running_widths

# Costs are in log odds, as the fitted weights are.
BREAK_THRESHOLD = 0.3
"""A break with a greater probability than this lowers a layout's cost."""
CUE_END = (1.8, 0.0, -0.6)
"""By the punctuation there: none, within a sentence, a sentence's end."""
MARK = 1.9
"""What the fitted line lengths, and not the gap's own score, give for a mark within a sentence."""
SCRAP = 4.0
"""A cue of very few words is not a whole sentence."""
FRAGMENT = 1.5
"""Any part of a sentence, by how much of one line it leaves empty."""
STRADDLE = 4.0
"""A cue holds the end of one sentence and only part of the next, or part of one and all of the next."""
NEEDLESS_LINE = 2.0
LONE_WORD = 4.0
"""A line holds one word, which no punctuation parts from the other line."""
IMBALANCE = 3.0
TOP_HEAVY = 0.5
PAUSE_INSIDE = 0.8
BREATH_MS = 500
"""Inside a sentence, this much of a pause is no reason to end a cue."""
TOO_SHORT = 9.0
"""For any cue under the minimum duration, and again for each third of it that is missing."""
TOO_FAST = 3.0
"""For each second more that reading would take."""
BREACH = 1.5
"""For any cue that is too fast."""
ACROSS_SHOT = 3.0
NEAR_SHOT = 6.0
"""A cue changes near a cut, where the words on either side leave no room to move the change."""
TWO_SPEAKERS = 1.0
"""For each change of speaker in a cue."""
OVERLAP = 5.0
"""For each second in which a cue's speech goes on after the next one's has begun."""
KEEP_WHOLE = 15.0
"""For each break in a line or cue that its author wrote as one."""

FEW_WORDS = 6
"""A limit of this many words or fewer makes short-form captions."""


class _Tuning(NamedTuple):
    consensus: float
    """The pull towards breaks that most good layouts share, over those that only the likeliest has."""
    break_bonus: float
    good_gap: float
    weak_end: float
    """For each point by which a cue's last gap scores under `good_gap`. Worse breaks belong between lines."""
    scrap_units: int


_SUBTITLES = _Tuning(consensus=22, break_bonus=0, good_gap=0, weak_end=0.8, scrap_units=3)
# The weights know only full lines. Here a phrase matters more, and a cue's end more than its line break.
_SHORT_FORM = _Tuning(consensus=2, break_bonus=3.5, good_gap=-0.5, weak_end=2, scrap_units=1)

_BEAM = 4
_SHOT_SLACK_MS = 250

Breaks = tuple[int, ...]
"""The positions where a cue starts, where its lines break and where it ends."""


def find_cues(
    units: Sequence[Unit],
    scores: Sequence[float],
    preset: Preset,
    shots_ms: Sequence[int],
    keep_whole: bool,
    fits: Callable[[Breaks], bool],
) -> list[Breaks]:
    """With `keep_whole`, the text between two forced breaks gets as few lines and cues as will hold it.

    `scores` are those of the gaps. `fits` says whether a cue of several speakers has room for their dashes.
    """
    has_few_words = 0 < preset.layout.max_words <= FEW_WORDS
    tuning = _SHORT_FORM if has_few_words else _SUBTITLES
    scores = [score + tuning.break_bonus for score in scores]
    costs = _CueCosts(units, scores, preset, tuning, shots_ms, fits)
    if keep_whole:
        scores = [score - KEEP_WHOLE for score in scores]
    probabilities, lines = score_lines(units, scores, preset)
    max_lines = preset.layout.max_lines
    best: dict[int, tuple[float, Breaks]] = {0: (0.0, ())}
    # At each position, the cheapest cues that end a line there and have room for another.
    unfinished: dict[int, list[tuple[float, Breaks]]] = {0: []}
    for stop, starts in lines.items():
        gain = tuning.consensus * (probabilities[stop] - BREAK_THRESHOLD)
        earliest = costs.find_earliest_start(stop)
        paths: list[tuple[float, Breaks]] = []
        for start, score in starts:
            if start in best:
                paths.append((best[start][0] - score - gain, (start, stop)))
                for cost, breaks in unfinished[start]:
                    if breaks[0] >= earliest:
                        paths.append((cost - score - gain, (*breaks, stop)))
        if not paths:
            continue
        paths.sort()
        cheapest, chosen = inf, paths[0][1]
        for cost, breaks in paths:
            if cost >= cheapest:
                break
            if (cost := cost + costs.cue_cost(breaks)) < cheapest:
                cheapest, chosen = cost, breaks
        best[stop] = (cheapest + costs.end_cost(stop) + KEEP_WHOLE * keep_whole, chosen)
        room = 0 if units[stop - 1].ends_cue else max_lines
        unfinished[stop] = [path for path in paths if len(path[1]) <= room][:_BEAM]

    cues, position = [], len(units)
    while position:
        cues.append(best[position][1])
        position = cues[-1][0]
    return cues[::-1]


class _CueCosts:
    """The costs of a cue beyond those of its lines."""

    def __init__(
        self,
        units: Sequence[Unit],
        scores: Sequence[float],
        preset: Preset,
        tuning: _Tuning,
        shots_ms: Sequence[int],
        fits: Callable[[Breaks], bool],
    ) -> None:
        self._units, self._shots_ms = units, shots_ms
        self._layout, self._timing = preset.layout, preset.timing
        self._offsets = running_widths(units)
        self._kinds = [
            2,
            *(2 if unit.ends_cue else find_mark_kind(unit.shape.mark) for unit in units[:-1]),
            2,
        ]
        self._sentences = [0, *accumulate(kind == 2 for kind in self._kinds)]
        # Where speakers overlap, times go back at a turn. These two lists never do.
        self._ends_ms = list(accumulate((unit.end_ms for unit in units), max))
        starts_ms = [unit.start_ms for unit in units] + [self._ends_ms[-1] + 60_000]
        self._starts_ms = list(accumulate(reversed(starts_ms), min))[::-1]
        self._turns, self._fits = [0, *accumulate(unit.ends_turn for unit in units)], fits
        self._gap_ms = FrameGrid.make(preset.timing, None).gap
        self._scores, self._tuning = scores, tuning
        self._firsts = [unit.first for unit in units]

    def find_earliest_start(self, stop: int) -> int:
        last, earliest = self._units[stop - 1], 0
        if self._timing.max_duration_ms:
            earliest = bisect_left(self._starts_ms, self._ends_ms[stop - 1] - self._timing.max_duration_ms)
        if self._layout.max_words:
            earliest = max(earliest, bisect_left(self._firsts, last.stop - self._layout.max_words))
        return earliest

    def end_cost(self, stop: int) -> float:
        """A pause is better spent between two cues than inside one."""
        pause_ms = self._starts_ms[stop] - self._ends_ms[stop - 1]
        kind = self._kinds[stop]
        cost = CUE_END[kind] - PAUSE_INSIDE * score_pause(pause_ms - BREATH_MS * (kind != 2))
        if kind != 2:
            strength = self._scores[stop] + MARK * kind
            cost += self._tuning.weak_end * max(self._tuning.good_gap - strength, 0)
        if self._shots_ms and stop < len(self._units) and self._is_stuck_near_shot(stop):
            cost += NEAR_SHOT
        return cost + OVERLAP * max(-pause_ms, 0) / 1000

    def cue_cost(self, breaks: Breaks) -> float:
        """Never negative, so that the search can skip paths that already cost too much."""
        first, stop, timing, kinds = breaks[0], breaks[-1], self._timing, self._kinds
        width = self._offsets[stop] - self._offsets[first] - self._units[stop - 1].space
        start_ms = self._starts_ms[first]
        available = (self._starts_ms[stop] - start_ms - self._gap_ms) / 1000
        missing = 1 - 1000 * available / timing.min_duration_ms if timing.min_duration_ms else 0
        cost = TOO_SHORT * (1 + 3 * missing) if missing > 0 else 0.0
        if timing.reading_speed and width > timing.reading_speed * available:
            # Spaces at line breaks are not read.
            read = width - sum(self._units[at - 1].space for at in breaks[1:-1])
            if (lacking := read / timing.reading_speed - available) > 0:
                cost += BREACH + TOO_FAST * lacking
        has_sentence_end = self._sentences[stop] > self._sentences[first + 1]
        if kinds[first] != 2 or kinds[stop] != 2:
            fill = width / self._layout.max_chars
            cost += FRAGMENT * max(1 - fill, 0) + SCRAP * (
                stop - first <= self._tuning.scrap_units and fill < 0.7
            )
        if changes := self._turns[stop - 1] - self._turns[first]:
            cost += TWO_SPEAKERS * changes if self._fits(breaks) else inf
        if has_sentence_end:
            cost += STRADDLE * ((kinds[stop] != 2) + (kinds[first] != 2) / 2)
        elif len(breaks) > 2:
            cost += self._shape_cost(breaks, width)
        if self._shots_ms:
            next_shot = bisect_right(self._shots_ms, start_ms + _SHOT_SLACK_MS)
            if next_shot < bisect_left(self._shots_ms, self._units[stop - 1].end_ms - _SHOT_SLACK_MS):
                cost += ACROSS_SHOT
        return cost

    def _is_stuck_near_shot(self, stop: int) -> bool:
        """The change of cue can move from the middle of one word to the middle of the next."""
        before, after, window_ms = self._units[stop - 1], self._units[stop], self._timing.shot_window_ms
        index = bisect_right(self._shots_ms, after.start_ms - window_ms - self._gap_ms)
        if index == len(self._shots_ms) or (shot_ms := self._shots_ms[index]) >= after.start_ms + window_ms:
            return False
        earliest = (before.start_ms + before.end_ms) // 2 + self._gap_ms
        latest = (after.start_ms + after.end_ms) // 2
        places = (shot_ms - window_ms, shot_ms, shot_ms + window_ms + self._gap_ms)
        return not any(earliest <= ms <= latest for ms in places)

    def _shape_cost(self, breaks: Breaks, width: float) -> float:
        offsets, limit = self._offsets, self._layout.max_chars
        upper, lower = offsets[breaks[1]] - offsets[breaks[0]], offsets[breaks[-1]] - offsets[breaks[-2]]
        lean = (upper - lower) / limit
        cost = IMBALANCE * lean * lean + TOP_HEAVY * max(lean, 0)
        if self._tuning is _SUBTITLES and not self._kinds[breaks[1]] and self._units[breaks[1] - 1].space:
            cost += LONE_WORD * (min(breaks[1] - breaks[0], breaks[2] - breaks[1]) == 1)
        return cost + NEEDLESS_LINE if width <= limit * (len(breaks) - 2) else cost
