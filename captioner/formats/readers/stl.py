"""Reads EBU-STL. Its times count from the programme's start, and a cue's "line" is its place in the file.

ttconv's reader would mend overlaps and drop empty cues, which a check has to see.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

from captioner.core.captions import CueSource
from captioner.core.colors import BASIC_COLORS
from captioner.core.errors import InputError, OptionError
from captioner.core.timecode import NTSC, frame_start_ms, parse_timecode
from captioner.core.types import MediaInfo
from captioner.formats import tech3264
from captioner.formats.markup import PLAIN
from captioner.formats.readers.cue_builder import CueBuilder, SubtitleFile
from captioner.formats.tech3264 import GSI, LAST_BLOCK, TTI, Block, Header

_NTSC_RATES = {23: Fraction(24000, 1001), 29: NTSC, 30: NTSC}
_CONTROL = re.compile(rb"([\x00-\x1f\x80-\x9f])")
_COLORS = [None if name == "white" else color for name, color in BASIC_COLORS.items()]
_FIRST_RESERVED = 0xF0


def read(data: bytes) -> SubtitleFile:
    if len(data) < GSI.size or (len(data) - GSI.size) % TTI.size:
        raise InputError("this STL file is cut short: it ends in the middle of a block.")
    header = Header._make(GSI.unpack_from(data))
    if header.code_table not in tech3264.CODE_TABLES:
        raise InputError(
            f"its code table, {header.code_table.decode('latin-1')!r}, is none of STL's 00 to 04."
        )
    nominal = int(header.disk_format[3:5])
    fps, subtitles = _NTSC_RATES.get(nominal, Fraction(nominal or 25)), list(_subtitles(data))
    digits = header.programme_start if header.programme_start.isdigit() else b"0" * 8
    start = bytes(int(digits[at : at + 2]) for at in range(0, 8, 2))
    # Some files state a start that their cues ignore. In others, a first subtitle before it is a slate.
    if 2 * sum(block.start < start for block in subtitles) > len(subtitles):
        start = bytes(4)
    # The file does not say how it counts. Drop-frame never has these labels.
    times = [start, *(time for block in subtitles for time in (block.start, block.end))]
    drops = fps == NTSC and not any(time[1] % 10 and not time[2] and time[3] < 2 for time in times)

    def label(time: bytes) -> str:
        return "{:02}:{:02}:{:02}{mark}{:02}".format(*time, mark=";" if drops else ":")

    def to_ms(time: bytes, where: str) -> int:
        try:
            return frame_start_ms(parse_timecode(label(time), fps) - parse_timecode(label(start), fps), fps)
        except OptionError as error:
            raise InputError(f"{where} has a bad time. {error}") from error

    rows = (
        int(header.rows) if header.display_standard not in b"12" and header.rows.isdigit() else tech3264.ROWS
    )
    builders = []
    for number, block in enumerate(subtitles, 1):
        if block.start < start and block.end <= start and number == 1:
            continue
        where = f"subtitle {number}"
        source = CueSource("stl", number, placement=_placement(block, rows))
        builders.append(CueBuilder(to_ms(block.start, where), to_ms(block.end, where), source))
        _add_text(block.text, builders[-1], tech3264.decoder(header.code_table))
    language = tech3264.LANGUAGES.get(header.language.upper(), "und")
    media = MediaInfo(fps=fps, timecode=label(start))
    return SubtitleFile(builders, language="" if language == "und" else language, media=media)


def _subtitles(data: bytes) -> Iterator[Block]:
    """Each with the text of its extension blocks. Comments and users' data are not shown."""
    text = b""
    for block in map(Block._make, TTI.iter_unpack(data[GSI.size :])):
        if block.is_comment or _FIRST_RESERVED <= block.extension < LAST_BLOCK:
            continue
        text += block.text.partition(bytes([tech3264.UNUSED]))[0]
        if block.extension == LAST_BLOCK:
            yield block._replace(text=text)
            text = b""
    if text:
        raise InputError("this STL file is cut short: its last subtitle has no last block.")


def _placement(block: Block, rows: int) -> int | None:
    middle = (block.row + block.text.count(tech3264.NEW_ROW) / 2) / max(rows, 1)
    place = 3 * ((middle < 0.3) + (middle < 0.65)) + (
        block.justification if 0 < block.justification < 4 else 2
    )
    return None if place == 2 else place


def _add_text(text: bytes, builder: CueBuilder, decode: Callable[[bytes], str]) -> None:
    """Teletext's codes show as spaces and last for their row. Italics and underlining do neither."""
    style, gap = PLAIN, ""
    for index, piece in enumerate(_CONTROL.split(text)):
        code = piece[0] if index % 2 else -1
        if code < 0 and (words := decode(piece)).strip():
            if builder.style not in (style, PLAIN):
                builder.add_tag("", PLAIN)
            builder.add_text(gap or " " * words.startswith(" "))
            if style != builder.style:
                builder.add_tag("", style)
            builder.add_text(words.strip(" "))
            gap = " " * words.endswith(" ")
        elif code == tech3264.NEW_ROW:
            style, gap = replace(style, color=None), "\n"
        elif code in (0x80, 0x81):
            style = replace(style, italic=code == 0x80)
        elif code in (0x82, 0x83):
            style = replace(style, underline=code == 0x82)
        elif piece and code < 0x20:
            gap = gap or " "
            if 0 <= code < len(_COLORS):
                style = replace(style, color=_COLORS[code])
