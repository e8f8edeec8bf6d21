"""The blocks, codes and tables of EBU Tech 3264, for writing and reading STL."""

import unicodedata
from collections.abc import Callable
from functools import cache
from struct import Struct
from typing import NamedTuple

from ttconv.stl import iso6937

GSI = Struct("3s8sc2s2s208s6s6s2s5s5s3s2s2sc8s8scc750s")
TTI = Struct("<BHBB4s4sBBB112s")

TEXT_BYTES = 112
LAST_BLOCK = 0xFF
END_BOX, START_BOX, DOUBLE_HEIGHT, NEW_ROW, UNUSED = 0x0A, 0x0B, 0x0D, 0x8A, 0x8F
COLUMNS, ROWS = 40, 23


class Header(NamedTuple):
    """The General Subtitle Information block. Its numbers are decimal digits."""

    code_page: bytes
    disk_format: bytes
    display_standard: bytes
    code_table: bytes
    language: bytes
    titles: bytes
    created: bytes
    revised: bytes
    revision: bytes
    blocks: bytes
    subtitles: bytes
    groups: bytes
    columns: bytes
    rows: bytes
    timecode_status: bytes
    programme_start: bytes
    first_cue: bytes
    disks: bytes
    disk: bytes
    rest: bytes


class Block(NamedTuple):
    """A Text and Timing Information block. A timecode is hours, minutes, seconds and frames, a byte each."""

    group: int
    number: int
    extension: int
    cumulative: int
    start: bytes
    end: bytes
    row: int
    justification: int
    is_comment: int
    text: bytes


CODE_TABLES = {b"00": "Latin", b"01": "Cyrillic", b"02": "Arabic", b"03": "Greek", b"04": "Hebrew"}
_CODECS = {b"01": "iso8859_5", b"02": "iso8859_6", b"03": "iso8859_7", b"04": "iso8859_8"}

# Europe's languages count up from 1, and the others down from 7F. Those with no two-letter tag are "und".
_EUROPEAN = """sq br ca hr cy cs da de en es eo et eu fo fr fy ga gd gl is it se la lv lb lt hu mt nl no oc
pl pt ro rm sr sk sl fi sv tr nl wa"""
_OTHERS = """am ar hy as az bm be bn bg my zh cv und ff ka el gu gn ha he hi id ja kn kk km ko lo mk mg ms
und mr nd ne or und fa pa ps qu ru und und sn si so und sw tg ta tt te th uk ur uz vi zu"""
LANGUAGES = {b"%02X" % code: tag for code, tag in enumerate(["und", *_EUROPEAN.split()])} | {
    b"%02X" % (0x7F - step): tag for step, tag in enumerate(_OTHERS.split())
}

# What a table that lacks a mark has for it. Teletext subtitles mark song with "#".
_STAND_INS = {
    **dict.fromkeys("‘’‚ʼ′׳‹›", "'"),
    **dict.fromkeys("“”„«»″״", '"'),
    **dict.fromkeys("‐‑‒–—―−־", "-"),
    **dict.fromkeys("♪♫", "#"),
    **dict(zip("șȘțȚĐΩ", "şŞţŢÐ\u2126", strict=True)),
    **{digit: str(value) for value, digit in enumerate("٠١٢٣٤٥٦٧٨٩")},
    "…": "...",
    "€": "EUR",
    "٪": "%",
}


def spell(text: str) -> str:
    """Composed letters and plain spaces, without the invisible controls."""
    visible = (char for char in unicodedata.normalize("NFC", text) if unicodedata.category(char) != "Cf")
    return "".join(" " if char.isspace() else char for char in visible)


def decoder(table: bytes) -> Callable[[bytes], str]:
    if table in _CODECS:
        return lambda data: data.decode(_CODECS[table], "replace")
    # The first edition of ISO 6937 has the dollar at A4, and later ones at 24. Files have both.
    return lambda data: iso6937.decode(data.replace(b"\xa4", b"$"), "ignore")[0]


@cache
def encodings(table: bytes) -> dict[str, list[bytes]]:
    """For each character, the bytes of each cell that it takes. In Latin, an accent precedes its letter."""
    codes = [bytes([code]) for code in (*range(0x20, 0x7F), *range(0xA1, 0x100))]
    if table not in _CODECS:
        codes += [bytes([accent, letter]) for accent in range(0xC1, 0xD0) for letter in range(0x41, 0x7B)]
    decode = decoder(table)
    own = {decode(code): [code] for code in reversed(codes)}
    own = {char: cells for char, cells in own.items() if len(char) == 1 and char != "\ufffd"}
    spelled = {char: text for char, text in _STAND_INS.items() if all(each in own for each in text)}
    return {char: [own[each][0] for each in text] for char, text in spelled.items()} | own
