"""Writes Scenarist SCC: pop-on CEA-608 captions at 29.97 fps, each loaded ahead of its time."""

from captioner.core.captions import Captions, Cue
from captioner.core.context import get_logger
from captioner.core.errors import OutputError
from captioner.core.timecode import NTSC, format_timecode, frame_start_ms
from captioner.core.wording import list_some
from captioner.formats import cea608
from captioner.formats.cea608 import Pen, Unit
from captioner.formats.colors import Palette, basic_color, palette
from captioner.formats.markup import row_name, styled_runs
from captioner.formats.overlaps import one_at_a_time
from captioner.formats.timeline import FrameClock, frame_clock, frame_spans, name_cue, visible_cues

logger = get_logger(__name__)

MAX_DELAY_FRAMES = 90
_LEAST_SHOWN_FRAMES = 30
"""A caption that has to start late stays this long, unless it was shorter anyway."""


def write(captions: Captions) -> str:
    clock, colors = _clock(captions), palette(captions)
    cues = one_at_a_time(visible_cues(captions), cea608.MAX_ROWS)
    sent: dict[int, Unit] = {}
    free_from, erase_at, delays = 0, None, {}
    for number, (cue, (start, end)) in enumerate(zip(cues, frame_spans(cues, clock), strict=True), 1):
        units = cea608.encode_caption(_checked_lines(number, cue, colors), row_name(cue, captions))
        if erase_at is not None and start < erase_at + 2:
            erase_at = None  # No room for a gap: the new caption replaces the old one.
        if min(_load_before(units, start, erase_at)) < free_from:
            units = cea608.without_repeats(units)
        show_at = start
        while min(load := _load_before(units, show_at, erase_at)) < free_from:
            show_at += 1
        if show_at - start > MAX_DELAY_FRAMES:
            raise OutputError(
                f"SCC sends 60 characters a second, too few to show {name_cue(number, cue)} "
                "within 3 s of its time."
            )
        if show_at > start:
            delays[number] = show_at - start
        if erase_at is not None:
            sent[erase_at] = (cea608.ERASE_SHOWN,) * 2
        sent |= load
        sent[show_at] = (cea608.SHOW,) * 2
        free_from, erase_at = show_at + 2, max(end, show_at + max(min(end - start, _LEAST_SHOWN_FRAMES), 2))
    if erase_at is not None:
        sent[erase_at] = (cea608.ERASE_SHOWN,) * 2
    if delays:
        logger.warning(
            "SCC needs time to send a caption before it shows, so cue %s starts late, by up to %d ms.",
            list_some(list(delays)),
            frame_start_ms(max(delays.values()), NTSC),
        )
    return "Scenarist_SCC V1.0" + _format_lines(sent, clock) + "\n\n"


def _clock(captions: Captions) -> FrameClock:
    """The video's start at 29.97 fps. Non-drop labels run slow, so only a video that has them gets them."""
    video = frame_clock(captions, "SCC", NTSC)
    has_timecode = bool(captions.start_timecode or captions.transcript.media.timecode)
    runs_slow = has_timecode and video.fps.denominator == 1001 and not video.drop_frame
    return FrameClock(NTSC, round(video.first_frame / video.fps * NTSC), not runs_slow)


def _checked_lines(number: int, cue: Cue, colors: Palette) -> list[list[tuple[str, Pen]]]:
    lines = [
        [
            (char, Pen(basic_color(style.color), style.italic))
            for text, style in line
            for char in cea608.spell(text)
        ]
        for line in styled_runs(cue, colors)
    ]
    where = name_cue(number, cue)
    if char := cea608.find_unsupported("".join(char for line in lines for char, _ in line)):
        raise OutputError(f"SCC has no character '{char}' (U+{ord(char):04X}), which is in {where}.")
    if (longest := max(map(len, lines))) > cea608.COLUMNS:
        raise OutputError(
            f"SCC lines hold {cea608.COLUMNS} characters, but {where} has one of {longest}. "
            "Give a lower --max-chars."
        )
    if len(lines) > cea608.MAX_ROWS:
        raise OutputError(
            f"SCC shows {cea608.MAX_ROWS} lines, but {where} has {len(lines)}. Give --max-lines."
        )
    return lines


def _load_before(units: list[Unit], frame: int, erase_at: int | None) -> dict[int, Unit]:
    """The latest frames for sending the units, around the code that erases the caption before."""
    load = {}
    for unit in reversed(units):
        frame -= len(unit)
        if erase_at is not None and erase_at - len(unit) < frame < erase_at + 2:
            frame = erase_at - len(unit)
        load[frame] = unit
    return load


def _format_lines(sent: dict[int, Unit], clock: FrameClock) -> str:
    """Codes that change the screen open a line, since some readers time a whole line by its timecode."""
    parts, next_frame = [], None
    for frame, unit in sorted(sent.items()):
        changes_screen = unit[0] in (cea608.SHOW, cea608.ERASE_SHOWN)
        if frame != next_frame or changes_screen:
            parts.append(f"\n\n{format_timecode(frame, NTSC, clock.drop_frame)}\t")
        else:
            parts.append(" ")
        parts.append(" ".join(map(cea608.format_pair, unit)))
        next_frame = None if changes_screen else frame + len(unit)
    return "".join(parts)
