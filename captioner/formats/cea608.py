"""The CEA-608 codes that load one pop-on caption, on channel 1."""

import unicodedata
from collections.abc import Sequence
from struct import unpack
from typing import TypeAlias

Unit: TypeAlias = tuple[int, ...]
"""Byte pairs for consecutive frames: two characters, or a code and the repeat that guards against loss."""

COLUMNS = 32
MAX_ROWS = 4

ERASE_HIDDEN, LOAD_HIDDEN, SHOW, ERASE_SHOWN = 0x142E, 0x1420, 0x142F, 0x142C
_ITALICS, _UPRIGHT, _TAB = 0x112E, 0x1120, 0x1720

# Each row's address code, from the top of the 15.
_ROWS = unpack(
    ">15H", bytes.fromhex("1140 1160 1240 1260 1540 1560 1640 1660 1740 1760 1040 1340 1360 1440 1460")
)

_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_BASIC = {
    char: code for code, char in enumerate(_ASCII.translate(str.maketrans("*\\^_`{|}~", "áéíóúç÷Ññ")), 0x20)
}
_BASIC["’"] = _BASIC["'"]  # The set has one apostrophe.
_SPECIAL = {char: code for code, char in enumerate("®°½¿™¢£♪à èâêîôû", 0x1130) if char != " "}
_EXTENDED = {
    char: code
    for first, chars in (
        (0x1220, "ÁÉÓÚÜü‘¡*'—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»"),
        (0x1320, "ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤│ÅåØø┌┐└┘"),
    )
    for code, char in enumerate(chars, first)
}
_SAME_TEXT = str.maketrans({"…": "...", "\xa0": " ", "\u2007": " ", "\u202f": " "})


def spell(text: str) -> str:
    """The same text in the form that CEA-608 has for it: composed letters, plain spaces, three stops."""
    return unicodedata.normalize("NFC", text).translate(_SAME_TEXT)


def find_unsupported(text: str) -> str | None:
    return next((c for c in text if c not in _BASIC and c not in _SPECIAL and c not in _EXTENDED), None)


def encode_caption(lines: Sequence[Sequence[tuple[str, bool]]], row_name: str) -> list[Unit]:
    """Load centred lines, each given as characters with whether they are italic."""
    first_row = {"top": 0, "middle": (15 - len(lines)) // 2, "bottom": 15 - len(lines)}[row_name]
    units: list[Unit] = [(ERASE_HIDDEN,) * 2, (LOAD_HIDDEN,) * 2]
    for address, line in zip(_ROWS[first_row:], lines, strict=False):
        codes = _address(address, (COLUMNS - len(line)) // 2, line[0][1]) + _characters(line)
        for code in codes:
            if code > 0xFF:
                units.append((code, code))
            elif len(units[-1]) == 1 and units[-1][0] & 0xFF == 0:
                units[-1] = (units[-1][0] | code,)
            else:
                units.append((code << 8,))
    return units


def without_repeats(units: list[Unit]) -> list[Unit]:
    """Each code once, to save frames. Two like codes in a row keep theirs, or they would count as one."""
    padded = [(), *units, ()]
    return [unit if unit in (padded[i], padded[i + 2]) else unit[:1] for i, unit in enumerate(units)]


def _address(row: int, column: int, is_italic: bool) -> list[int]:
    if is_italic and column == 0:
        return [row + 0x0E]
    # The italics code takes a column of its own, and addresses reach only every fourth.
    fours, rest = divmod(column - is_italic, 4)
    return [row + 0x10 + 2 * fours] + [_TAB + rest] * bool(rest) + [_ITALICS] * is_italic


def _characters(line: Sequence[tuple[str, bool]]) -> list[int]:
    codes, is_italic = [], line[0][1]
    for index, (char, _) in enumerate(line):
        # A change of style shows as a space, so it can only stand in for one.
        if char == " " and index + 1 < len(line) and line[index + 1][1] != is_italic:
            is_italic = not is_italic
            codes.append(_ITALICS if is_italic else _UPRIGHT)
        elif code := _BASIC.get(char) or _SPECIAL.get(char):
            codes.append(code)
        else:
            # An extended character replaces the one before it, which older decoders show instead.
            stand_in = {"“": '"', "”": '"', "«": '"', "»": '"', "‘": "'", "ß": "s"}.get(char)
            codes += [
                _BASIC.get(stand_in or unicodedata.normalize("NFD", char)[0], ord("-")),
                _EXTENDED[char],
            ]
    return codes


def format_pair(pair: int) -> str:
    """Four hexadecimal digits, each byte with odd parity."""
    return bytes(byte | (byte.bit_count() % 2 == 0) << 7 for byte in pair.to_bytes(2)).hex()
