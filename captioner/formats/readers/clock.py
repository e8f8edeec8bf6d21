"""Clock times as subtitle files write them, tidily or not."""

import re

from captioner.formats.readers.cue_builder import LineError
from captioner.formats.readers.word_times import MAX_HOURS

# Hours and the fraction are optional. After a colon, only three digits are surely not a count of frames.
_CLOCK = re.compile(r"(-)?(?:(\d{1,9}):)?(\d{1,5}):(\d{1,2})(?:[.,](\d{1,9})|:(\d{3}))?")


def parse_clock(text: str, line: int) -> int:
    """Milliseconds."""
    match = _CLOCK.fullmatch(text.replace(" ", ""))
    if match is None or int(match[4]) > 59 or (match[2] and int(match[3]) > 59):
        raise LineError(line, f"'{text.strip()[:40]}' is not a time in hours, minutes and seconds.")
    sign, hours, minutes, seconds, fraction, milliseconds = match.groups(default="")
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    if whole > MAX_HOURS * 3600:
        raise LineError(line, f"the time {text.strip()} is past the limit of {MAX_HOURS} hours.")
    time_ms = whole * 1000 + int((fraction or milliseconds).ljust(3, "0")[:3])
    return -time_ms if sign else time_ms
