"""Cues too fast for anyone to read: which of them could have more time, and giving it to them."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.cues.frames import FrameGrid
from captioner.text.width import measure_lines

_UNREADABLE = {"characters": 35, "marks-free": 35, "korean": 25, "full-width": 18}
"""Characters a second. It does not follow a delivery limit, which verbatim speech can exceed twice over."""
_FLASH = 1.5
"""At this multiple of that speed, it is worth ending the cue before early."""
_USEFUL_MS = 300
"""Less spare time than this may be only a gap between cues, or rounding."""
_LATER_MARKS = 4
"""Room for what is added after timing, such as dashes, or the notes around a line of a song."""
_ROUNDING_MS = 20


def unreadable_speed(preset: Preset) -> float:
    return max(_UNREADABLE[preset.layout.counting], 1.5 * preset.timing.reading_speed)


def has_time_to_take(cues: Sequence[Cue], index: int, preset: Preset) -> bool:
    """False for an unreadable cue that `make_readable` has dealt with: the speech itself is that fast."""
    cue, least = cues[index], _USEFUL_MS + preset.timing.min_gap_ms

    def can_spare(other: Cue) -> bool:
        kept_ms = max(_find_needed_ms(other, preset, _LATER_MARKS), preset.timing.min_duration_ms)
        return other.end_ms - other.start_ms - kept_ms >= _USEFUL_MS

    if cue.start_ms - (cues[index - 1].end_ms if index else 0) >= least:
        return True
    is_flash = _FLASH * (cue.end_ms - cue.start_ms + _ROUNDING_MS) < _find_needed_ms(cue, preset, 0)
    if index and is_flash and can_spare(cues[index - 1]):
        return True
    if index + 1 == len(cues):  # The recording may end here.
        return len(cues) == 1
    return cues[index + 1].start_ms - cue.end_ms >= least or can_spare(cues[index + 1])


def make_readable(cues: Sequence[Cue], preset: Preset, grid: FrameGrid, end_ms: int) -> list[Cue]:
    """An unreadable cue takes the free time beside it, and then what its neighbours can spare.

    The cues are in order and apart. `end_ms` is the recording's end, or 0.
    """
    done = list(cues)
    if not preset.timing.reading_speed:  # Such cues follow the speech, and are not meant to be read in full.
        return done
    needs_ms = [_find_needed_ms(cue, preset, _LATER_MARKS) + _ROUNDING_MS for cue in cues]

    def kept(index: int) -> int:
        return grid.ceil(max(needs_ms[index], preset.timing.min_duration_ms))

    for index, needed_ms in enumerate(needs_ms):
        cue = done[index]
        if cue.end_ms - cue.start_ms >= needed_ms:
            continue
        start, end, needed = grid.nearest(cue.start_ms), grid.nearest(cue.end_ms), grid.ceil(needed_ms)
        is_last = index + 1 == len(done)
        if is_last:
            latest = grid.floor(end_ms) if index and end_ms > cue.start_ms else start + needed
        else:
            latest = grid.nearest(done[index + 1].start_ms) - grid.gap
        end = max(end, min(start + needed, latest))
        start = min(start, max(end - needed, grid.nearest(done[index - 1].end_ms) + grid.gap if index else 0))
        if not is_last:
            later = min(start + needed + grid.gap, grid.nearest(done[index + 1].end_ms) - kept(index + 1))
            if later > latest + grid.gap:
                end, done[index + 1] = later - grid.gap, replace(done[index + 1], start_ms=grid.to_ms(later))
        if index:
            sooner = end - ceil(needed / _FLASH) - grid.gap
            sooner = max(sooner, grid.nearest(done[index - 1].start_ms) + kept(index - 1))
            if sooner + grid.gap < start:
                start = sooner + grid.gap
                done[index - 1] = replace(done[index - 1], end_ms=grid.to_ms(sooner))
        done[index] = replace(cue, start_ms=grid.to_ms(start), end_ms=grid.to_ms(end))
    return done


def _find_needed_ms(cue: Cue, preset: Preset, extra: int) -> int:
    return ceil(1000 * (measure_lines(cue.lines, preset.layout.counting) + extra) / unreadable_speed(preset))
