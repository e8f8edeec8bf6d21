"""Clock times as subtitle files write them, tidily or not."""

import re
from collections.abc import Callable
from functools import partial

from captioner.formats.readers.cue_builder import LineError
from captioner.formats.readers.word_times import MAX_HOURS

# Hours and the fraction are optional. After a colon, only three digits are surely not a count of frames.
_CLOCK = re.compile(r"(-)?(?:(\d{1,9}):)?(\d{1,5}):(\d{1,2})(?:[.,](\d{1,9})|:(\d{3}))?")
_FRACTION = re.compile(r":\d\d([.,])(\d+)")

Clock = Callable[[str, int], int]


def file_clock(text: str) -> Clock:
    """`parse_clock` for the times of this file, whose other times show how to take an odd fraction."""
    found = _FRACTION.findall(text, 0, 20_000)
    # A script that prints milliseconds without padding writes 50 ms as ",50", and never ",050" or ",000".
    is_unpadded = any(len(digits) == 3 for _, digits in found) and not any(
        mark == "." or (len(digits) > 1 and digits[0] == "0") for mark, digits in found
    )
    sizes = [len(digits) for _, digits in found if digits not in ("100", "1000")]
    return partial(parse_clock, digits=max(sizes, default=3), is_unpadded=is_unpadded)


def parse_clock(text: str, line: int, digits: int = 0, is_unpadded: bool = False) -> int:
    """Milliseconds. `digits` is the usual length of a fraction.

    Tools that round without carrying write 3 s as "02,1000", and a minute as "00:60,000".
    """
    match = _CLOCK.fullmatch(text.replace(" ", ""))
    sign, hours, minutes, seconds, fraction, milliseconds = match.groups(default="") if match else [""] * 6
    fraction = fraction or milliseconds
    if not match or int(seconds) > 59 + (not fraction.strip("0")) or (hours and int(minutes) > 59):
        raise LineError(line, f"'{text.strip()[:40]}' is not a time in hours, minutes and seconds.")
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    if whole > MAX_HOURS * 3600:
        raise LineError(line, f"the time {text.strip()} is past the limit of {MAX_HOURS} hours.")
    if len(fraction) == digits + 1 > 2 and int(fraction) == 10**digits:
        time_ms = (whole + 1) * 1000
    else:
        time_ms = whole * 1000 + int((fraction.zfill(3) if is_unpadded else fraction.ljust(3, "0"))[:3])
    return -time_ms if sign else time_ms
