"""Reads SubRip as people save it: with or without counters, blank lines or milliseconds."""

import re
from dataclasses import replace
from itertools import pairwise

from captioner.core.captions import CueSource
from captioner.formats.direction import EMBED, without_embeddings
from captioner.formats.markup import WORD_JOINER
from captioner.formats.readers.ass_text import apply_overrides
from captioner.formats.readers.blocks import Block, damaged_timing, split_blocks
from captioner.formats.readers.cue_builder import CueBuilder, SubtitleFile
from captioner.formats.readers.html_text import TagStack
from captioner.formats.readers.roll_up import unroll

# Only what players agree on is markup, so "a < b > c" and "{laughs}" stay text.
MARKUP = re.compile(
    rf"(</?(?:[bius]|font(?:\s[^<>\n]*)?|br ?/?)>|\{{\\(?!{WORD_JOINER})[^{{}}\n]*\}}"
    rf"|(?<=[<\\{{]){WORD_JOINER}|^{WORD_JOINER})",
    re.IGNORECASE | re.MULTILINE,
)
_COUNTER = re.compile(r"#?(\d{1,9})\.?")
_TIME_LIKE = re.compile(r"\d+:\d\d:|\d\d:\d?\d?$|.*-->")


def read(text: str) -> SubtitleFile:
    head, blocks = split_blocks(text)
    counter = _take_counter(head, 0) if blocks else None
    _refuse_lost_cue(head, 0, 1)
    for block in blocks:
        expected = None if counter is None else counter + 1
        if block is not blocks[-1]:
            counter = _take_counter(block.body, expected)
        _refuse_lost_cue(block.body, block.line, expected)
    builders = [_make_builder(block) for block in unroll(blocks) if block]
    return SubtitleFile(builders, skipped_lines=[number for number, line in enumerate(head, 1) if line])


def _take_counter(body: list[str], expected: int | None) -> int | None:
    """Remove the next cue's counter from the end of a cue's lines, unless that number is its text."""
    last = next((index for index in reversed(range(len(body))) if body[index]), None)
    if last is None or not (match := _COUNTER.fullmatch(body[last])):
        return None
    touches_timing, stands_apart = last == len(body) - 1, last > 0 and not body[last - 1]
    if expected is None:
        is_counter = touches_timing and stands_apart
    else:
        is_counter = expected == 0 or stands_apart or (touches_timing and int(match[1]) == expected)
    if not is_counter:
        return None
    del body[last:]
    return int(match[1])


def _refuse_lost_cue(body: list[str], first_line: int, expected: int | None) -> None:
    """A counter in the middle of a cue's text opens a cue whose timing line is damaged or missing."""
    for index, (line, following) in enumerate(pairwise([*body, ""])):
        opens_block = not body[index - 1] if index else first_line == 0
        if not (opens_block and line.isdigit()):
            continue
        if _TIME_LIKE.match(following) or (line == str(expected) and any(body[:index])):
            raise damaged_timing(first_line + index + 2, following)


def _make_builder(block: Block) -> CueBuilder:
    builder = CueBuilder(block.start_ms, block.end_ms, CueSource("srt", block.line, settings=block.settings))
    stack, lines = TagStack(), without_embeddings(block.body)
    if lines != block.body:
        builder.add_tag(EMBED)
    for index, piece in enumerate(MARKUP.split("\n".join(lines))):
        if index % 2 == 0:
            builder.add_text(piece)
        elif piece.lower().startswith("<br"):
            builder.add_text("\n")
        elif piece.startswith("<"):
            builder.add_tag(piece, stack.apply(piece, builder.style))
        else:
            style, place = apply_overrides(piece, builder.style)
            builder.source = replace(builder.source, placement=builder.source.placement or place)
            builder.add_tag(piece, style)
    return builder
