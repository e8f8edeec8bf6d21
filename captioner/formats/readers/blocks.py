"""Finds the cues of SRT and WebVTT by their timing lines, since counters and blank lines are unreliable."""

import re
from typing import NamedTuple

from captioner.formats.markup import WORD_JOINER
from captioner.formats.readers.clock import file_clock
from captioner.formats.readers.cue_builder import LineError

_TIME = r"-?\d{1,9}: ?\d{1,9}(?:[:.,;] ?\d{1,9}){0,3}"
_ARROW = r"(?:[-–—]{1,3} ?(?:>|&gt;)|→)"
TIMING = re.compile(rf"(?:\d{{1,9}}\s+)?({_TIME})\s*{_ARROW}\s*({_TIME})(?:\s+(.*))?")
# Too like a timing line to be anyone's words.
_DAMAGED = re.compile(
    r"\S{0,3}\d:\S{1,3}:\S{1,9}\s*-->|\S{0,14}\s*-->\s*\S{1,3}:\d\d:\d|\d\d:\d\d:\d\d,\d{3}\b"
)


class Block(NamedTuple):
    line: int
    """The number of the timing line."""
    start_ms: int
    end_ms: int
    settings: str
    body: list[str]
    """Every line up to the next timing line, stripped. It ends with the next cue's counter or name."""


def split_blocks(text: str) -> tuple[list[str], list[Block]]:
    """The lines before the first cue, and the cues."""
    head: list[str] = []
    blocks, body = [], head
    clock = file_clock(text)
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if timing := TIMING.fullmatch(line):
            body = []
            start_ms, end_ms = clock(timing[1], number), clock(timing[2], number)
            blocks.append(Block(number, start_ms, end_ms, timing[3] or "", body))
        elif _DAMAGED.match(line) and not line.startswith(WORD_JOINER):
            raise damaged_timing(number, line)
        else:
            body.append(line)
    return head, blocks


def damaged_timing(number: int, line: str) -> LineError:
    return LineError(number, f"expected a start and an end time with --> between, but found '{line[:60]}'.")
