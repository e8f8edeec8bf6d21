"""Exact frame rates, SMPTE timecode and clock times."""

import re
from fractions import Fraction
from math import ceil

from captioner.core.errors import OptionError

MAX_FPS = 1000
NTSC = Fraction(30000, 1001)
SLOWEST_FPS = Fraction(24000, 1001)
"""Of the rates for which rules in frames were written."""

_NTSC_RATES = tuple(Fraction(nominal * 1000, 1001) for nominal in (24, 30, 48, 60, 120, 240))
STANDARD_RATES = tuple(sorted([*_NTSC_RATES, *map(Fraction, (12, 15, 24, 25, 30, 48, 50, 60, 100, 120))]))

_RATE = re.compile(r"\d{1,9}(?:\.\d{1,20}|/[1-9]\d{0,8})?")
_LABEL = re.compile(r"(\d{1,2})[:;.](\d\d)[:;.](\d\d)([:;.,])(\d{2,3})")


def parse_fps(text: str) -> Fraction:
    """An exact rate. The customary short forms, such as 23.976 and 29.97, stand for n/1001."""
    number = text.lower().replace(" ", "").removesuffix("fps").replace(",", ".")
    if not _RATE.fullmatch(number) or not 1 <= (rate := Fraction(number)) <= MAX_FPS:
        raise OptionError(
            f"'{text}' is not a frame rate from 1 to {MAX_FPS}. Write it like 25, 29.97 or 30000/1001."
        )
    return next((exact for exact in _NTSC_RATES if abs(exact - rate) < 0.005), rate)


def caption_rate(fps: Fraction | None) -> Fraction | None:
    """The rate that captions keep to over a picture. A slow one's frames are divided, or cues would wait."""
    return fps and fps * ceil(SLOWEST_FPS / fps)


def is_drop_frame(label: str) -> bool:
    """Whether a timecode has drop-frame's mark: any separator but a colon before the frames."""
    match = _LABEL.fullmatch(label.strip())
    return match is not None and match[4] != ":"


def parse_timecode(label: str, fps: Fraction) -> int:
    """The number of frames from 00:00:00:00 to the label."""
    match = _LABEL.fullmatch(label.strip())
    if match is None:
        raise OptionError(f"'{label}' is not a timecode. Write 01:00:00:00, or 01:00:00;00 for drop-frame.")
    hours, minutes, seconds, frames = (int(match[group]) for group in (1, 2, 3, 5))
    skipped = _skipped_labels(fps) if is_drop_frame(label) else 0
    if minutes > 59 or seconds > 59 or frames >= round(fps):
        raise OptionError(f"The timecode {label} does not exist at {float(fps):.5g} fps.")
    if minutes % 10 and seconds == 0 and frames < skipped:
        raise OptionError(f"The timecode {label} does not exist: drop-frame counting skips it.")
    minutes += hours * 60
    return (minutes * 60 + seconds) * round(fps) + frames - skipped * (minutes - minutes // 10)


def format_timecode(frame: int, fps: Fraction, drop_frame: bool = False) -> str:
    nominal = round(fps)
    if drop_frame:
        skipped = _skipped_labels(fps)
        tens, rest = divmod(frame, 600 * nominal - 9 * skipped)
        frame += skipped * (9 * tens + max(rest - skipped, 0) // (60 * nominal - skipped))
    seconds, frames = divmod(frame, nominal)
    return f"{format_clock(seconds * 1000)[:-4]}{';' if drop_frame else ':'}{frames:02}"


def _skipped_labels(fps: Fraction) -> int:
    """How many labels drop-frame counting skips at the start of nine minutes in ten."""
    if fps.denominator != 1001 or round(fps) % 30:
        raise OptionError(
            f"Drop-frame timecode (with ';') is for 29.97 and 59.94 fps, not {float(fps):.5g}. "
            "Write the timecode with colons, or give the right --fps."
        )
    return round(fps) // 15


def frame_at(ms: int, fps: Fraction) -> int:
    """The frame that starts nearest to the time."""
    return (2 * ms * fps.numerator + 1000 * fps.denominator) // (2000 * fps.denominator)


def frame_start_ms(frame: int, fps: Fraction) -> int:
    """Rounded down, since a cue that starts after its frame does shows a frame late."""
    return frame * 1000 * fps.denominator // fps.numerator


def format_clock(ms: int, separator: str = ".") -> str:
    """HH:MM:SS.mmm."""
    if ms < 0:
        return "-" + format_clock(-ms, separator)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{separator}{ms % 1000:03}"
