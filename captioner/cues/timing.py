"""Decides when each cue appears and disappears."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.types import MediaInfo, Word, middle_ms
from captioner.cues.frames import FrameGrid
from captioner.cues.readable import make_readable
from captioner.text.width import measure_lines

_LONGEST_EXTENSION_MS = 2000
"""How far past its speech a cue may stay for the sake of reading speed."""
_LEEWAY_MS = 125
"""How far a cue's start may leave its first word's, if that brings a cue within the reading speed."""
_SHORTEST_LEAD_IN_MS = 200
_NEVER = 1 << 62


def time_cues(cues: Sequence[Cue], preset: Preset, fps: Fraction | None, media: MediaInfo) -> list[Cue]:
    """Apply the timing rules to ordered cues. The results have positive length and keep the minimum gap.

    A cue comes with the span that it should cover. Only the gap, a shot change and the next cue's
    lead-in can take from that.
    """
    rules = _Rules(preset, FrameGrid.make(preset.timing, fps), media)
    to_ms = rules.grid.to_ms
    starts: list[int] = []
    for index, cue in enumerate(cues):
        earliest = starts[-1] + 1 + rules.grid.gap if starts else 0
        starts.append(max(rules.find_start(cue, cues[index - 1] if index else None), earliest))
    readings = list(map(rules.find_reading_time, cues))
    starts = rules.ease(cues, [*starts, _NEVER], readings)
    timed = [
        Cue(to_ms(start), to_ms(rules.find_end(cue, start, following, reading)), cue.lines, cue.source)
        for cue, (start, following), reading in zip(cues, pairwise(starts), readings, strict=True)
    ]
    return make_readable(timed, preset, rules.grid, media.duration_ms)


def find_speech(lines: Sequence[Sequence[Word]]) -> tuple[int, int]:
    start_ms, end_ms = lines[0][0].start_ms, lines[0][-1].end_ms
    for line in lines[1:]:
        start_ms, end_ms = min(start_ms, line[0].start_ms), max(end_ms, line[-1].end_ms)
    return start_ms, end_ms


class _Rules:
    """Times here are frames unless their names say otherwise."""

    def __init__(self, preset: Preset, grid: FrameGrid, media: MediaInfo) -> None:
        timing = preset.timing
        self.grid, self._timing = grid, timing
        self._counting, self._media_ms = preset.layout.counting, media.duration_ms
        self._longest = max(grid.floor(timing.max_duration_ms), 1) if timing.max_duration_ms else _NEVER
        self._chain = grid.nearest(timing.chain_ms)
        self._window = grid.nearest(timing.shot_window_ms)
        self._shots = (
            sorted({grid.nearest(ms) for ms in media.shot_changes_ms}) if timing.snap_to_shots else []
        )

    def find_start(self, cue: Cue, previous: Cue | None) -> int:
        grid = self.grid
        speech_start_ms, speech_end_ms = find_speech(cue.lines)
        due, speech_end = grid.floor(cue.start_ms), grid.ceil(speech_end_ms)
        # A cue comes early only into silence, and not so early that its end would be cut off.
        silence = grid.ceil(find_speech(previous.lines)[1]) if previous else 0
        earliest = min(due, max(silence, speech_end - self._longest))
        lead_in = grid.floor(max(speech_start_ms, cue.start_ms) - self._timing.lead_in_ms)
        start = min(due, max(lead_in, earliest + (grid.gap if previous else 0)))
        if previous and self._timing.lead_in_ms:
            # A singer must see the line coming, even if that takes the tail of the note before.
            note = previous.lines[-1][-1]
            warning_ms = min(self._timing.lead_in_ms, _SHORTEST_LEAD_IN_MS)
            sung_ms = note.end_ms - (note.end_ms - note.start_ms) // 3
            start = min(start, grid.floor(max(speech_start_ms - warning_ms, sung_ms)))
        # Neither a cut nor the gap may keep a word off the screen for half the time that it takes to say.
        latest = max(grid.floor(min([middle_ms(line[0]) for line in cue.lines])), start)
        said = self._find_earliest_end(previous) + grid.gap if previous else 0
        if start < said <= latest and not self._timing.lead_in_ms:
            start = said
        if not self._shots:
            return start
        earliest = max(earliest, min(said, start))
        for shot in sorted(self._find_shots_near(start), key=lambda shot: abs(shot - start)):
            can_wait = start < shot <= latest and speech_end - shot >= self._window
            if earliest <= shot <= start or (can_wait and shot - start <= self._window * 2 / 3):
                return shot
            if shot > start and shot - self._window >= max(min(said, start), speech_end - self._longest):
                return shot - self._window
            if can_wait:
                return shot
        return self._clear_of_shot(start, latest, speech_end, previous) if previous else start

    def _clear_of_shot(self, start: int, latest: int, speech_end: int, previous: Cue) -> int:
        """Where speech runs across a cut, change cue on it or well past it, whichever is nearer."""
        grid, last_word = self.grid, previous.lines[-1][-1]
        index = bisect_left(self._shots, start)
        if not index or (index < len(self._shots) and self._shots[index] == start):
            return start
        shot = self._shots[index - 1]
        clear = shot + self._window + grid.gap  # The earlier cue's end must keep its distance too.
        if start >= clear or grid.ceil(last_word.end_ms) <= shot:
            return start
        options, end = [], shot - grid.gap
        # The earlier cue must stay long enough.
        shortest_end = grid.floor(previous.start_ms) + grid.ceil(self._timing.min_duration_ms)
        if end >= max(self._find_earliest_end(previous), shortest_end):
            options.append(shot)
        if clear <= latest and speech_end - clear >= self._window and not self._find_shots_near(clear):
            options.append(clear)
        return min(options, key=lambda frame: abs(frame - start), default=start)

    def find_reading_time(self, cue: Cue) -> int:
        if not (speed := self._timing.reading_speed):
            return 0
        return self.grid.ceil(int(min(1000 * measure_lines(cue.lines, self._counting) / speed, _NEVER)) + 1)

    def ease(self, cues: Sequence[Cue], starts: Sequence[int], readings: Sequence[int]) -> list[int]:
        """Move the edges of a cue that is only just too fast, where its neighbours can spare the time."""
        grid, starts = self.grid, list(starts)
        leeway, shortest = grid.floor(_LEEWAY_MS), grid.ceil(self._timing.min_duration_ms)
        needs = [max(reading, shortest) + grid.gap for reading in readings]
        # The last cue's end is not known yet, so nothing is taken from it.
        for at in range(1, len(cues) - 2):
            start, following = starts[at : at + 2]
            lack = readings[at] + grid.gap - (following - start)
            if not 0 < lack <= 2 * leeway or readings[at] > self._longest:
                continue
            said = grid.ceil(find_speech(cues[at - 1].lines)[1]) + grid.gap
            early = start - max(said, starts[at - 1] + needs[at - 1], grid.floor(cues[at].start_ms) - leeway)
            due = grid.floor(min(middle_ms(line[0]) for line in cues[at + 1].lines))
            late = min(due, starts[at + 2] - needs[at + 1], following + leeway) - following
            early = max(early, 0) if self._is_far_from_shots(start, leeway) else 0
            late = max(late, 0) if self._is_far_from_shots(following, leeway) else 0
            if lack <= early + late:
                starts[at] -= min(lack, early)
                starts[at + 1] += max(lack - early, 0)
        return starts

    def _is_far_from_shots(self, frame: int, leeway: int) -> bool:
        return not (
            self._find_shots_near(frame - leeway - self.grid.gap) or self._find_shots_near(frame + leeway)
        )

    def find_end(self, cue: Cue, start: int, following: int, reading: int) -> int:
        grid, timing = self.grid, self._timing
        speech_start_ms, speech_end_ms = find_speech(cue.lines)
        speech_end = grid.ceil(speech_end_ms)
        latest = following - grid.gap
        if speech_end_ms - speech_start_ms <= timing.max_duration_ms:
            latest = min(latest, start + self._longest)
        elif timing.max_duration_ms:
            latest = min(latest, speech_end)
        if self._media_ms and self._media_ms >= speech_end_ms - timing.lead_out_ms:
            latest = min(latest, max(grid.floor(self._media_ms), speech_end))
        needed = start + grid.ceil(timing.min_duration_ms)
        readable = max(needed, min(start + reading, speech_end + grid.ceil(_LONGEST_EXTENSION_MS)))
        wanted = grid.floor(max(cue.end_ms, speech_end_ms + timing.lead_out_ms))
        end = min(max(wanted, speech_end, readable), latest)
        if following - end < self._chain and following - grid.gap <= latest:
            end = following - grid.gap
        if self._shots and end < following - grid.gap:
            end = self._avoid_shots(
                end, max(speech_end - grid.gap, self._find_earliest_end(cue), needed), latest
            )
        if grid.gap < following - end < self._chain:
            if following - grid.gap <= latest:
                end = following - grid.gap
            elif following - self._chain >= max(speech_end, needed):
                end = following - self._chain
        return max(end, start + 1)

    def _find_earliest_end(self, cue: Cue) -> int:
        """A cue may lose only the tail of its last word."""
        middle = self.grid.ceil(max([middle_ms(line[-1]) for line in cue.lines]))
        return max(
            middle, self.grid.ceil(find_speech(cue.lines)[1]) - max(self._window * 2 // 3, self.grid.gap)
        )

    def _avoid_shots(self, end: int, earliest: int, latest: int) -> int:
        """End just before a cut that is near, or well after it."""
        for shot in self._find_shots_near(end, reach_back=1):
            if earliest <= shot - self.grid.gap <= latest:
                return shot - self.grid.gap
        for shot in reversed(self._find_shots_near(end)):
            if shot + self._window <= latest:
                return shot + self._window
        return end

    def _find_shots_near(self, frame: int, reach_back: int = 0) -> list[int]:
        first = bisect_right(self._shots, frame - self._window - reach_back)
        return self._shots[first : bisect_left(self._shots, frame + self._window)]
