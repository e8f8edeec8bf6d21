"""Shows people who talk at once in cues that follow one another."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.runs import cut_at_gaps
from captioner.core.speakers import for_each_speaker
from captioner.core.types import Word
from captioner.cues.frames import FrameGrid
from captioner.cues.word_cleanup import order_words
from captioner.text.sentences import split_sentences
from captioner.text.width import measure_lines

Words = Sequence[Word]
LineMaker = Callable[[Words, Sequence[int]], list[Words]]
"""Breaks one speaker's words into lines, by preference at the given times."""

_YIELDING_PAUSE_MS = 700
"""Whoever speaks in a pause this long is shown there, even in the middle of another's sentence."""
_INTERJECTION_WORDS = 3
_FARTHEST_MS = 900
_SHORTEST_MS = 250
_ROUNDS = 12
_SKIMMING = 1.5
"""Where cues compete for time, each gets enough for this many times the reading speed."""


def untangle(words: Words, language: str, make_lines: LineMaker) -> list[Word]:
    """The words in the order in which they are shown: whole lines, by their starts.

    Each speaker's own words keep their order, and overlap none of that speaker's.
    """
    words = for_each_speaker([word for word in words if word.text.strip()], order_words)
    if len({word.speaker for word in words}) < 2:
        return words
    words.sort(key=lambda word: word.start_ms)
    places = {id(word): index for index, word in enumerate(words)}
    phrases: list[list[Word]] = []
    for sentence in split_sentences(words, language):
        phrases.append(sentence[:1])
        for before, word in pairwise(sentence):
            if (
                word.start_ms - before.end_ms >= _YIELDING_PAUSE_MS
                and places[id(word)] > places[id(before)] + 1
            ):
                phrases.append([])
            phrases[-1].append(word)
    phrases.sort(key=lambda phrase: places[id(phrase[0])])
    groups = cut_at_gaps(phrases, [(phrase[0].start_ms, phrase[-1].end_ms) for phrase in phrases])
    lines = [line for group in groups for line in _break_together(group, make_lines)]
    lines.sort(key=lambda line: places[id(line[0])])
    return [word for line in lines for word in line]


def share_time(cues: Sequence[Cue], preset: Preset) -> Sequence[Cue]:
    """Where one cue's speech starts before the last one's ends, move the starts so that each has time."""
    said_ms = list(accumulate((cue.end_ms for cue in cues), max))
    competes = [after.start_ms < end_ms for end_ms, after in zip(said_ms, cues[1:], strict=False)]
    if not any(competes):
        return cues
    wanted = [cues[0].start_ms]
    wanted += [max((b.start_ms + min(a.end_ms, b.end_ms)) // 2, b.start_ms) for a, b in pairwise(cues)]
    gap_ms, timing = FrameGrid.make(preset.timing, None).gap, preset.timing
    lengths = []
    for index, cue in enumerate(cues[:-1]):
        speed = _SKIMMING * timing.reading_speed
        reading_ms = int(1000 * measure_lines(cue.lines, preset.layout.counting) / speed) if speed else 0
        length = max(timing.min_duration_ms, min(reading_ms, cue.end_ms - cue.start_ms)) + gap_ms
        is_free = not any(competes[max(index - 1, 0) : index + 1])
        lengths.append(min(length, max(wanted[index + 1] - wanted[index], 0)) if is_free else length)
    starts = _space_out(wanted, lengths)
    for _ in range(_ROUNDS):
        # Where the talk is too dense for that, being on time matters more than being readable.
        are_far = [abs(start - ms) > _FARTHEST_MS for start, ms in zip(starts, wanted, strict=True)]
        if not any(are_far):
            break
        lengths = [
            max(int(length * 0.85), gap_ms + _SHORTEST_MS)
            if any(are_far[max(at - 2, 0) : at + 4])
            else length
            for at, length in enumerate(lengths)
        ]
        starts = _space_out(wanted, lengths)
    return [replace(cue, start_ms=start_ms) for cue, start_ms in zip(cues, starts, strict=True)]


def _break_together(phrases: Sequence[Words], make_lines: LineMaker) -> list[Words]:
    """The longest phrase breaks where it reads best, and the others near the same moments."""
    if len(phrases) == 1:
        return list(phrases)
    lines: list[Words] = []
    moments = sorted(phrase[0].start_ms for phrase in phrases if len(phrase) > _INTERJECTION_WORDS)
    for phrase in sorted(phrases, key=len, reverse=True):
        first, stop = bisect_right(moments, phrase[0].start_ms), bisect_left(moments, phrase[-1].end_ms)
        lines += (own := make_lines(phrase, moments[first:stop]))
        for line in own[1:]:
            insort(moments, line[0].start_ms)
    return lines


def _space_out(wanted: Sequence[int], lengths: Sequence[int]) -> list[int]:
    """The starts nearest to those wanted that lie `lengths` apart or more: isotonic regression."""
    offsets = [0, *accumulate(lengths)]
    pools: list[tuple[int, int]] = []
    for start, offset in zip(wanted, offsets, strict=True):
        total, count = start - offset, 1
        while pools and pools[-1][0] * count > total * pools[-1][1]:
            earlier, more = pools.pop()
            total, count = total + earlier, count + more
        pools.append((total, count))
    levels = [max(total // count, 0) for total, count in pools for _ in range(count)]
    return [level + offset for level, offset in zip(levels, offsets, strict=True)]
