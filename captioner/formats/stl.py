"""Writes EBU-STL (Tech 3264): boxed, double-height teletext subtitles, at 25 or 30 frames a second."""

from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from captioner.core.captions import Captions, Cue
from captioner.core.colors import BASIC_COLORS
from captioner.core.errors import OutputError
from captioner.core.timecode import NTSC, format_timecode, parse_timecode
from captioner.formats import tech3264
from captioner.formats.colors import Palette, basic_color, palette
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import placement, styled_runs
from captioner.formats.overlaps import one_at_a_time
from captioner.formats.tech3264 import (
    COLUMNS,
    END_BOX,
    LAST_BLOCK,
    ROWS,
    START_BOX,
    TEXT_BYTES,
    Block,
    Header,
)
from captioner.formats.timeline import FrameClock, frame_clock, frame_spans, name_cue, visible_cues
from captioner.text.languages import base_language

_PAL = Fraction(25)
_WHITE = 7
_MOST_LINES = ROWS // 2
_MOST_SUBTITLES = 0xFFFF

_Line = list[tuple[str, int]]
"""Characters with the code of their colour."""


def write(captions: Captions) -> bytes:
    clock, cues, colors = _clock(captions), one_at_a_time(visible_cues(captions)), palette(captions)
    if len(cues) > _MOST_SUBTITLES:
        raise OutputError(f"STL holds {_MOST_SUBTITLES:,} subtitles, not {len(cues):,}.")
    texts = [_lines(cue, colors) for cue in cues]
    table, blocks = _choose_table(cues, texts), []
    spans = frame_spans(cues, clock)
    for number, (cue, lines, span) in enumerate(zip(cues, texts, spans, strict=True), 1):
        where = name_cue(number, cue)
        if len(lines) > _MOST_LINES:
            raise OutputError(
                f"STL shows {_MOST_LINES} lines, but {where} has {len(lines)}. Give --max-lines."
            )
        band, column = divmod(placement(cue, captions) - 1, 3)
        spare = ROWS - 2 * len(lines)  # A line of double height takes two rows.
        row = 1 + (spare, spare // 2, 0)[band]
        start, end = (bytes(_timecode(frame, clock, where)) for frame in span)
        cells = [
            cell for line in lines for cell in (*_row(line, table, where), *[bytes([tech3264.NEW_ROW])] * 2)
        ]
        for extension, text in _text_fields(cells[:-2]):
            blocks.append(Block(0, number, extension, 0, start, end, row, column + 1, 0, text))
    warn_of_losses(captions, "STL", ruby=True, drawings=True, italics=True)
    header = _header(captions, clock, table, len(blocks), spans)
    return tech3264.GSI.pack(*header) + b"".join(tech3264.TTI.pack(*block) for block in blocks)


def _clock(captions: Captions) -> FrameClock:
    """The format has two rates. Any other video's start keeps its label, and its cues their seconds."""
    video = frame_clock(captions, "STL", _PAL)
    is_ntsc = round(video.fps) % 30 == 0
    if is_ntsc and video.fps.denominator == 1 and captions.start_timecode:
        fps, drop_frame = Fraction(30), False
    else:
        fps, drop_frame = (NTSC, video.drop_frame or video.fps.denominator == 1) if is_ntsc else (_PAL, False)
    label = format_timecode(video.first_frame, video.fps, video.drop_frame)
    label = f"{label[:9]}{int(label[9:]) * round(fps) // round(video.fps):02}"
    return FrameClock(fps, parse_timecode(label, fps), drop_frame)


def _timecode(frame: int, clock: FrameClock, where: str) -> list[int]:
    parts = list(map(int, format_timecode(frame, clock.fps, clock.drop_frame).replace(";", ":").split(":")))
    if parts[0] > 23:
        raise OutputError(f"STL's timecodes end at 24 hours, and {where} comes later.")
    return parts


def _lines(cue: Cue, colors: Palette) -> list[_Line]:
    codes = list(BASIC_COLORS)
    return [
        [
            (char, code)
            for text, look in runs
            for code in [codes.index(basic_color(look.color))]
            for char in tech3264.spell(text)
        ]
        for runs in styled_runs(cue, colors)
    ]


def _choose_table(cues: Sequence[Cue], texts: Sequence[list[_Line]]) -> bytes:
    """A file has one code table."""
    used = [char for lines in texts for line in lines for char, _ in line]
    distinct = set(used)
    for table in tech3264.CODE_TABLES:
        if distinct <= tech3264.encodings(table).keys():
            return table
    best = max(tech3264.CODE_TABLES, key=lambda table: sum(map(tech3264.encodings(table).__contains__, used)))
    index, char = next(
        (index, char)
        for index, lines in enumerate(texts)
        for line in lines
        for char, _ in line
        if char not in tech3264.encodings(best)
    )
    raise OutputError(
        f"STL's {tech3264.CODE_TABLES[best]} code table has no character '{char}' (U+{ord(char):04X}), which "
        f"is in {name_cue(index + 1, cues[index])}. EBU-TT-D has every character."
    )


def _row(line: _Line, table: bytes, where: str) -> list[bytes]:
    """The bytes of each cell. A code takes a cell too, so a colour can change only in place of a space."""
    color, encodings = line[0][1] if line else _WHITE, tech3264.encodings(table)
    codes = [tech3264.DOUBLE_HEIGHT, *[color] * (color != _WHITE), START_BOX, START_BOX]
    cells = [bytes([code]) for code in codes]
    for index, (char, _) in enumerate(line, 1):
        if char == " " and index < len(line) and line[index][1] != color:
            cells.append(bytes([color := line[index][1]]))
        else:
            cells += encodings[char]
    if len(cells) > COLUMNS:
        raise OutputError(
            f"A teletext row holds {COLUMNS - len(codes)} characters, but {where} has a line of "
            f"{len(cells) - len(codes)}. Give a lower --max-chars."
        )
    return cells + [bytes([END_BOX])] * min(COLUMNS - len(cells), 2)  # The row's end closes a box too.


def _text_fields(cells: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each block's number and text. The last ends in unused space. An accent stays with its letter."""
    fields = [b""]
    for cell in (*cells, bytes([tech3264.UNUSED])):
        if len(fields[-1]) + len(cell) > TEXT_BYTES:
            fields.append(b"")
        fields[-1] += cell
    for number, text in enumerate(fields):
        yield (
            LAST_BLOCK if number + 1 == len(fields) else number,
            text.ljust(TEXT_BYTES, bytes([tech3264.UNUSED])),
        )


def _header(
    captions: Captions, clock: FrameClock, table: bytes, blocks: int, spans: Sequence[tuple[int, int]]
) -> Header:
    language = base_language(captions.transcript.language).replace("nn", "no")
    today = date.today().strftime("%y%m%d").encode()
    start, first_cue = (
        b"%02d%02d%02d%02d" % tuple(_timecode(frame, clock, "the start"))
        for frame in (clock.first_frame, spans[0][0] if spans else clock.first_frame)
    )
    return Header(
        code_page=b"850",
        disk_format=b"STL%d.01" % round(clock.fps),
        display_standard=b"1",  # Level 1 teletext.
        code_table=table,
        language=next((code for code, tag in tech3264.LANGUAGES.items() if tag == language), b"00"),
        titles=b" " * 208,
        created=today,
        revised=today,
        revision=b"00",
        blocks=b"%05d" % blocks,
        subtitles=b"%05d" % len(spans),
        groups=b"001",
        columns=b"%d" % COLUMNS,
        rows=b"%d" % ROWS,
        timecode_status=b"1",
        programme_start=start,
        first_cue=first_cue,
        disks=b"1",
        disk=b"1",
        rest=b" " * 750,
    )
