"""Undoes roll-up captions, as YouTube makes them: each cue repeats the line before, above its new one."""

import re
from html import unescape
from itertools import pairwise

from captioner.formats.readers.blocks import Block

_SCROLL_MS = 50
"""A cue this short only moves a line up. Cues this close together follow on."""

_TAG = re.compile(r"<[^<>]*>")


def unroll(blocks: list[Block]) -> list[Block | None]:
    """Each block with only its new lines, or None if it has none. Other files stay as they are."""
    if not _rolls(blocks):
        return list(blocks)
    unrolled: list[Block | None] = []
    latest = 0
    for before, block in zip([None, *blocks], blocks, strict=False):
        lines = [line for line in block.body if _plain(line)]
        repeated = _count_repeated(before, block) if before else 0
        if lines[repeated:]:
            latest = len(unrolled)
            unrolled.append(block._replace(body=block.body[_after(block.body, repeated) :]))
            continue
        if lines and (held := unrolled[latest]):
            unrolled[latest] = held._replace(end_ms=max(held.end_ms, block.end_ms))
        unrolled.append(None)
    return unrolled


def _rolls(blocks: list[Block]) -> bool:
    """A song repeats whole cues, and a dialogue may add a line now and then. Roll-up does it throughout."""
    pairs = list(pairwise(blocks[:200]))
    scrolls = additions = 0
    for before, block in pairs:
        if repeated := _count_repeated(before, block):
            scrolls += block.end_ms - block.start_ms <= _SCROLL_MS
            additions += repeated < len(_lines(block))
    has_stamps = any(re.search(r"<\d\d:[\d:.]+><c>", line) for block in blocks[:200] for line in block.body)
    if scrolls or has_stamps:
        return 3 * (scrolls + additions) >= len(pairs) > 0
    return additions >= 2 and 4 * additions > 3 * len(pairs)


def _count_repeated(before: Block, block: Block) -> int:
    """How many of the block's first lines are the last lines of the one before."""
    # An empty first line is the row that the old text has left.
    if block.start_ms > before.end_ms + _SCROLL_MS or not any(block.body[:1]):
        return 0
    shown, lines = _lines(before), _lines(block)
    most = len(lines) - (len(lines) > 1 and block.end_ms - block.start_ms > _SCROLL_MS)
    return next((count for count in range(min(most, 4), 0, -1) if shown[-count:] == lines[:count]), 0)


def _after(body: list[str], count: int) -> int:
    return [index for index, line in enumerate(body) if _plain(line)][count]


def _lines(block: Block) -> list[str]:
    return [text for line in block.body if (text := _plain(line))]


def _plain(line: str) -> str:
    return " ".join(unescape(_TAG.sub("", line)).split())
