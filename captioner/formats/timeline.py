"""Puts cues on an output's clock: the start timecode added once, and nothing that a player rejects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from captioner.core.captions import Captions, Cue
from captioner.core.context import get_logger
from captioner.core.errors import OptionError, OutputError
from captioner.core.speakers import shown_speakers
from captioner.core.timecode import (
    NTSC,
    format_clock,
    frame_at,
    frame_start_ms,
    is_drop_frame,
    parse_timecode,
)
from captioner.core.times import moved
from captioner.core.types import MediaInfo
from captioner.core.wording import list_some
from captioner.formats.names import tidy_name

logger = get_logger(__name__)


# Controls, line breaks, halves of surrogate pairs and non-characters: no format can hold them in a word.
_NOT_TEXT = re.compile("[\x00-\x08\x0a-\x1f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class FrameClock:
    fps: Fraction
    first_frame: int
    drop_frame: bool


def frame_clock(captions: Captions, purpose: str, usual_fps: Fraction | None = None) -> FrameClock:
    """The rate and start that the captions count frames by. The purpose names what needs them."""
    label, media = captions.start_timecode, captions.transcript.media
    fps = captions.fps or media.fps or (NTSC if label and is_drop_frame(label) else usual_fps)
    if fps is None:
        raise OptionError(f"{purpose} needs the video's frame rate. Give it with --fps, such as --fps 25.")
    # With no timecode to say otherwise, count drop-frame where it exists: its labels keep up with the clock.
    stated = label or media.timecode
    drop_frame = fps in (NTSC, 2 * NTSC) and (stated is None or is_drop_frame(stated))
    return FrameClock(fps, parse_timecode(label, fps) if label else 0, drop_frame)


def frame_size(media: MediaInfo) -> tuple[int, int]:
    return (media.width, media.height) if media.width and media.height else (1920, 1080)


def name_cue(number: int, cue: Cue) -> str:
    """How a message points at a cue."""
    source = f", from line {cue.source.line}" if cue.source and cue.source.line else ""
    return f"cue {number} ({format_clock(cue.start_ms)}{source})"


def visible_cues(captions: Captions, offset_ms: int = 0) -> list[Cue]:
    """The cues moved by the offset, in order, each with text, a positive length and no negative time."""
    cues, dropped = [], []
    names = {word.speaker for cue in captions.cues for line in cue.lines for word in line}
    shown = {name: tidy_name(name) for name in names}
    if (
        len(names - {""}) == 1
        and not captions.transcript.cues
        and not shown_speakers(captions.transcript.words)
    ):
        shown = dict.fromkeys(names, "")
    is_renamed = any(name != new for name, new in shown.items())
    for number, cue in enumerate(captions.cues, 1):
        if is_renamed:
            cue = cue.with_words(replace(word, speaker=shown[word.speaker]) for word in cue.words)
        text = "".join([word.text for word in cue.words])
        if bad := _NOT_TEXT.search(text):
            raise OutputError(
                f"Captions cannot hold the control character U+{ord(bad[0]):04X} in {name_cue(number, cue)}."
            )
        if cue.end_ms < cue.start_ms and cue.source:
            raise OutputError(f"The times of {name_cue(number, cue)} are wrong: it ends before it starts.")
        if cue.end_ms <= max(cue.start_ms, -offset_ms) or not text.strip():
            dropped.append(name_cue(number, cue))
        else:
            cues.append(moved_cue(cue, offset_ms) if offset_ms or cue.start_ms < 0 else cue)
    if dropped:
        logger.warning(
            "Left out what no player would show, having no length or text or ending before zero: %s.",
            list_some(dropped),
        )
    return sorted(cues, key=lambda cue: cue.start_ms)


def moved_cue(cue: Cue, by_ms: int) -> Cue:
    cue = cue.with_words(moved(word, by_ms) for word in cue.words)
    return replace(cue, start_ms=max(cue.start_ms + by_ms, 0), end_ms=cue.end_ms + by_ms)


def start_offset_ms(captions: Captions) -> int:
    """What the start timecode adds to each time."""
    if captions.start_timecode is None:
        return 0
    clock = frame_clock(captions, "A start timecode")
    return frame_start_ms(clock.first_frame, clock.fps)


def clocked_cues(captions: Captions) -> list[Cue]:
    """The visible cues for a format that counts seconds, with the start timecode added."""
    return visible_cues(captions, start_offset_ms(captions))


def _round_spans(cues: Sequence[Cue], starts: Sequence[int], ends: Sequence[int]) -> list[tuple[int, int]]:
    """Mend cue times that were rounded to a coarser unit: none is empty, and no new overlap appears."""
    spans: list[tuple[int, int]] = []
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if index:
            apart = cues[index - 1].end_ms <= cues[index].start_ms
            start = max(start, spans[-1][1 if apart else 0])
        spans.append((start, max(end, start + 1)))
    return spans


def centisecond_spans(cues: Sequence[Cue]) -> list[tuple[int, int]]:
    """Rounded down: a cue that starts a moment after its frame does would show a frame late."""
    return _round_spans(cues, [cue.start_ms // 10 for cue in cues], [cue.end_ms // 10 for cue in cues])


def frame_spans(cues: Sequence[Cue], clock: FrameClock) -> list[tuple[int, int]]:
    """Each cue's first frame and the frame after its last, with the start timecode added."""
    starts = [clock.first_frame + frame_at(cue.start_ms, clock.fps) for cue in cues]
    return _round_spans(cues, starts, [clock.first_frame + frame_at(cue.end_ms, clock.fps) for cue in cues])
