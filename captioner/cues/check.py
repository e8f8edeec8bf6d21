"""Finds where cues break a preset's limits."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from captioner.core.captions import Breach, Cue
from captioner.core.preset import Preset, Timing
from captioner.core.timecode import STANDARD_RATES, format_clock
from captioner.cues.frames import FrameGrid
from captioner.cues.readable import has_time_to_take, unreadable_speed
from captioner.text.width import measure
from captioner.text.words import is_unspaced, join_words

ERRORS = frozenset({"length", "lines", "words", "order", "overlap", "gap", "unreadable"})
"""The other rules, which speech itself can force a cue to break, give warnings."""

_LONGEST_WORD = 30
"""A real word may be longer than a narrow line, and then no break can help."""
_END_SLACK_MS = 250
"""Sound and picture end a little apart, and players round."""
_USUAL_FPS = Fraction(30)
_RATES = [rate for rate in STANDARD_RATES if 23 < rate <= 60]

_Found = Iterator[tuple[str, str]]


class Precision(NamedTuple):
    """How exact a file's times are."""

    slack_ms: int
    rate: Fraction


def find_precision(cues: Sequence[Cue], timing: Timing, fps: Fraction | None) -> Precision:
    # Times were rounded when they were written: in ASS and LRC to hundredths of a second.
    slack_ms = 10 if any(cue.source and cue.source.dialect in ("ass", "lrc") for cue in cues) else 1
    return Precision(slack_ms, fps or _infer_rate(cues, timing, slack_ms))


def check_cues(
    cues: Sequence[Cue],
    preset: Preset,
    fps: Fraction | None = None,
    shot_changes_ms: Sequence[int] = (),
    precision: Precision | None = None,
) -> tuple[Breach, ...]:
    """Breaches in the order of the cues, which are numbered from 1 and sorted by start.

    To check a part of a file, give the whole file's `precision`. A cue's breaches then depend only on its two
    neighbours, and on the last to end of the cues before it.
    """
    precision = precision or find_precision(cues, preset.timing, fps)
    checker = _Checker(cues, preset, fps, shot_changes_ms, precision)
    breaches = []
    latest: tuple[int, Cue] | None = None
    for number, cue in enumerate(cues, 1):
        texts = [join_words(line) for line in cue.lines]
        widths = [measure(text, preset.layout.counting) for text in texts]
        found = [*checker.check_text(cue, texts, widths), *checker.check_duration(number - 1, sum(widths))]
        if latest:
            found += checker.check_gap(*latest, cue)
        found += checker.check_shots(cue)
        breaches += [Breach(number, cue.start_ms, rule, message, rule in ERRORS) for rule, message in found]
        if latest is None or cue.end_ms >= latest[1].end_ms:
            latest = number, cue
    return tuple(breaches)


def past_the_end(cues: Sequence[Cue], duration_ms: int) -> tuple[Breach, ...]:
    """The cues that no player will reach. A duration of 0 is unknown."""
    message = f"starts after the recording ends, at {format_clock(duration_ms)}"
    return tuple(
        Breach(number, cue.start_ms, "past-end", message, True)
        for number, cue in enumerate(cues, 1)
        if 0 < duration_ms <= cue.start_ms
    )


def overruns(cues: Sequence[Cue], duration_ms: int) -> Iterator[Breach]:
    """The cues that the end of the recording cuts off."""
    for number, cue in enumerate(cues, 1):
        if cue.start_ms < duration_ms < cue.end_ms - _END_SLACK_MS:
            message = f"ends {(cue.end_ms - duration_ms) / 1000:g} s after the recording does"
            yield Breach(number, cue.start_ms, "past-end", message, True)


def as_advice(breaches: Sequence[Breach]) -> tuple[Breach, ...]:
    """For an author's cues under limits that nobody chose: no errors, and no house rules on gaps."""
    return tuple(
        replace(breach, is_error=breach.rule == "order")
        for breach in breaches
        if breach.rule not in ("gap", "chain")
    )


def summarize(breaches: Sequence[Breach]) -> str:
    """Such as "1 error (length 1), 5 warnings (speed 4, short 1)"."""
    parts = []
    for noun, is_error in (("error", True), ("warning", False)):
        rules = Counter(breach.rule for breach in breaches if breach.is_error == is_error)
        if total := rules.total():
            counts = ", ".join(f"{rule} {count}" for rule, count in rules.most_common())
            parts.append(f"{total} {noun}{'s' * (total > 1)} ({counts})")
    return ", ".join(parts) or "no breaches"


def _infer_rate(cues: Sequence[Cue], timing: Timing, slack_ms: int) -> Fraction:
    """The lowest common rate on whose frames every cue starts and ends, but never under _USUAL_FPS."""
    for grid in (FrameGrid.make(timing, rate) for rate in _RATES):
        times = (ms for cue in cues for ms in (cue.start_ms, cue.end_ms))
        if all(grid.to_ms(grid.ceil(ms - 1)) - ms < slack_ms for ms in times):
            return max(grid.rate, _USUAL_FPS)
    return _USUAL_FPS


class _Checker:
    def __init__(
        self,
        cues: Sequence[Cue],
        preset: Preset,
        fps: Fraction | None,
        shots_ms: Sequence[int],
        precision: Precision,
    ) -> None:
        self._cues, self._preset = cues, preset
        self._timing = timing = preset.timing
        self._slack, self._frame_ms = precision.slack_ms, float(1000 / precision.rate)
        self._gap_ms = max(timing.min_gap_ms, timing.min_gap_frames * self._frame_ms)
        # Without a frame rate, a gap counts as closed if it is closed at any rate.
        grid = FrameGrid.make(timing, fps)
        self._closed_ms = grid.to_ms(grid.gap) + self._slack + (0 if fps else self._frame_ms / 2)
        self._shots_ms = sorted(shots_ms) if timing.snap_to_shots else []

    def check_text(self, cue: Cue, texts: list[str], widths: list[float]) -> _Found:
        layout, rules = self._preset.layout, self._preset.text
        if len(texts) > layout.max_lines:
            yield "lines", f"has {len(texts)} lines; the limit is {layout.max_lines}"
        if 0 < layout.max_words < len(cue.words):
            yield "words", f"has {len(cue.words)} words; the limit is {layout.max_words}"
        for number, (line, text, width) in enumerate(zip(cue.lines, texts, widths, strict=True), 1):
            if width > layout.max_chars:
                is_one_word = len(line) == 1 and len(text) <= _LONGEST_WORD and " " not in text
                rule = "long-word" if is_one_word and not is_unspaced(text) else "length"
                yield rule, f"line {number} has {width:g} characters; the limit is {layout.max_chars:g}"
            # "…and" and ".NET" may start a line.
            if text and text[0] in rules.never_first and text[0] not in ".…":
                yield "break", f"line {number} starts with {text[0]}"
            if text and text[-1] in rules.never_last:
                yield "break", f"line {number} ends with {text[-1]}"

    def check_duration(self, index: int, width: float) -> _Found:
        cue = self._cues[index]
        timing, duration_ms = self._timing, cue.end_ms - cue.start_ms
        if duration_ms <= 0:
            yield "order", "ends before it starts" if duration_ms else "has no duration"
            return
        if duration_ms + self._slack < timing.min_duration_ms:
            yield "short", f"lasts {duration_ms / 1000:g} s; the minimum is {timing.min_duration_ms / 1000:g}"
        if 0 < timing.max_duration_ms < duration_ms - self._slack:
            yield "long", f"lasts {duration_ms / 1000:g} s; the maximum is {timing.max_duration_ms / 1000:g}"
        if 0 < timing.reading_speed < (least := 1000 * width / (duration_ms + self._slack)):
            speed = f"runs at {1000 * width / duration_ms:.2f} characters a second"
            message = f"{speed}; the limit is {timing.reading_speed:g}"
            if least <= unreadable_speed(self._preset):
                yield "speed", message
            elif has_time_to_take(self._cues, index, self._preset):
                yield "unreadable", message
            else:
                yield "crowded", f"{speed}, which nobody can read, and no cue beside it has time to give"

    def check_gap(self, number: int, earlier: Cue, cue: Cue) -> _Found:
        gap_ms, chain_ms = cue.start_ms - earlier.end_ms, self._timing.chain_ms
        if gap_ms < 0:
            yield "overlap", f"starts {-gap_ms} ms before cue {number} ends"
        elif gap_ms + self._slack < self._gap_ms:
            yield "gap", f"starts {gap_ms} ms after cue {number} ends; the minimum is {self._gap_ms:.0f}"
        elif self._closed_ms < gap_ms < chain_ms - self._frame_ms * 3 / 4 - self._slack:
            yield (
                "chain",
                f"starts {gap_ms} ms after cue {number} ends; close the gap or widen it to {chain_ms}",
            )

    def check_shots(self, cue: Cue) -> _Found:
        shots_ms, reach = self._shots_ms, self._timing.shot_window_ms - self._frame_ms * 3 / 4 - self._slack
        for verb, ms, allowed in (("starts", cue.start_ms, 0.0), ("ends", cue.end_ms, self._closed_ms)):
            near = shots_ms[bisect_right(shots_ms, ms - reach) : bisect_left(shots_ms, ms + reach)]
            if near and not any(
                -self._frame_ms / 2 <= shot - ms <= allowed + self._frame_ms / 2 for shot in near
            ):
                distance = min((ms - shot for shot in near), key=abs)
                yield (
                    "shot",
                    f"{verb} {abs(distance)} ms {'after' if distance > 0 else 'before'} a shot change",
                )
