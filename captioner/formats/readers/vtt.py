"""Reads WebVTT. Where a browser would drop a sloppy cue, this keeps it or names the line."""

import re
from dataclasses import replace
from html import unescape
from itertools import groupby

from captioner.core.captions import CueSource, FileHeader, NonTextEvent
from captioner.formats.readers.blocks import Block, damaged_timing, split_blocks
from captioner.formats.readers.clock import parse_clock
from captioner.formats.readers.cue_builder import CueBuilder, SubtitleFile
from captioner.formats.readers.html_text import TagStack

# Ruby text glosses the words and is not spoken, so it is kept whole as markup.
_MARKUP = re.compile(
    r"(<rt\b[^<>\n]*>.{0,300}?(?:</rt>|(?=</ruby>))"
    r"|</?(?:[biucv]|font|lang|ruby)(?:[. \t][^<>\n]*)?>|<\d+:[\d:.,]+>)",
    re.IGNORECASE,
)
_VOICE = re.compile(r"<v(?:\.\S*)?[ \t]+(.*)>")
_NOT_CUE_TEXT = re.compile(r"NOTE(\s|$)|(STYLE|REGION)$|WEBVTT|X-TIMESTAMP-MAP")
_TIME_LIKE = re.compile(r"\d+:\d\d[:.]\d|\d\d:\d?\d?$")
_LANGUAGE = re.compile(r"^Language: *(\S+)", re.MULTILINE | re.IGNORECASE)


def read(text: str) -> SubtitleFile:
    head, blocks = split_blocks(text.split("\n"))
    name = _take_name(head) if blocks else ""
    _split_text(["", *head], -1)
    header = re.sub(r"\n{3,}", "\n\n", "WEBVTT" + "\n".join(head).strip()[len("WEBVTT") :])
    builders = []
    for block in blocks:
        next_name = _take_name(block.body) if block is not blocks[-1] else ""
        builders.append(_make_builder(block, name))
        name = next_name
    language = _LANGUAGE.search(header)
    return SubtitleFile(builders, FileHeader("vtt", header), language[1] if language else "")


def _take_name(body: list[str]) -> str:
    """Remove the next cue's identifier: one line between a blank line and the timing line."""
    return body.pop() if len(body) > 1 and body[-1] and not body[-2] else ""


def _split_text(body: list[str], first_line: int) -> tuple[list[str], list[NonTextEvent]]:
    """A cue's text and the comments after it. Text after a stray blank line is still the cue's."""
    text: list[str] = []
    notes = []
    for has_text, group in groupby(enumerate(body, first_line + 1), lambda entry: bool(entry[1])):
        numbers, lines = zip(*group, strict=True)
        if has_text and numbers[0] > first_line + 1:
            if _NOT_CUE_TEXT.match(lines[0]):
                notes += [NonTextEvent("\n".join(lines), numbers[0])] * lines[0].startswith("NOTE")
                continue
            for number, line in zip(numbers[:2], lines, strict=False):
                if _TIME_LIKE.match(line):
                    raise damaged_timing(number, line)
        text += lines
    return text, notes


def _make_builder(block: Block, name: str) -> CueBuilder:
    text, notes = _split_text(block.body, block.line)
    source = CueSource(
        "vtt",
        block.line,
        identifier="" if "-->" in name else name,
        settings=block.settings,
        placement=_placement(block.settings),
        non_text_events=tuple(notes),
    )
    builder, stack = CueBuilder(block.start_ms, block.end_ms, source), TagStack()
    for index, piece in enumerate(_MARKUP.split("\n".join(text))):
        if index % 2 == 0:
            builder.add_text(unescape(piece))
        elif piece[1].isdigit():
            builder.add_timestamp(parse_clock(piece[1:-1], block.line + 1))
        else:
            builder.add_tag(piece, stack.apply(piece, builder.style))
            if not builder.source.speaker and (voice := _VOICE.fullmatch(piece)):
                builder.source = replace(builder.source, speaker=" ".join(unescape(voice[1]).split()))
    return builder


def _placement(settings: str) -> int | None:
    """The nearest keypad position. `align:start` is left alone, since YouTube puts it on every cue."""
    row = 0
    if line := re.search(r"\bline:(-?\d{1,9}(?:\.\d+)?)(%?)", settings):
        # A frame holds about 15 lines, and negative ones count from its foot.
        percent = float(line[1]) if line[2] else float(line[1]) * 100 / 15 % 100
        row = (percent < 33) + (percent < 67)
    column = 0 if "align:left" in settings else 2 if "align:right" in settings else 1
    return None if (row, column) == (0, 1) else row * 3 + column + 1
