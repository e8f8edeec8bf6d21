"""The keys of a preset and the values that each may take. The records in core/preset.py define the keys."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from captioner.config.word_lists import names_a_file, read_list, read_table
from captioner.core.colors import NAMED_COLORS
from captioner.core.errors import OptionError
from captioner.core.preset import Preset
from captioner.text.grammar import WORD_CLASSES

Settings = dict[str, Any]
"""Checked values by dotted key, such as "layout.max_chars". Times are in seconds, as in the files.

A table's key and one more part, such as "text.replace.,", stand for one entry of that table.
"""

_SECTIONS: dict[str, Any] = {field.name: field.type for field in fields(Preset) if is_dataclass(field.type)}
_TYPES: dict[str, Any] = {"singing": bool} | {
    f"{section}.{field.name.removesuffix('_ms')}": float if field.name.endswith("_ms") else field.type
    for section, record in _SECTIONS.items()
    for field in fields(record)
}
_HERE = Path()
_WORD_LISTS = ("text.mask", "text.fillers", "text.meant_repeats", "text.replace_words", "style.keywords")
# Any other number lies between 0 and an hour's seconds.
_RANGES = {
    "layout.max_chars": (1, 1000),
    "layout.max_lines": (1, 10),
    "layout.max_words": (0, 1000),
    "timing.max_pause": (0.05, 3600),
    "timing.min_gap": (0, 2),
    "timing.min_gap_frames": (0, 60),
    "timing.shot_window": (0, 2),
    "style.size": (1, 50),
    "style.outline": (0, 100),
    "style.shadow": (0, 100),
    "style.margin_vertical": (0, 90),
    "style.margin_landscape": (0, 90),
    "style.rows": (0, 6),
    "style.pop": (0, 100),
    "style.rounding": (0, 100),
    "style.margin_horizontal": (0, 45),
}


def check_settings(
    table: Mapping[str, object], origin: str, folder: Path = _HERE, prefix: str = ""
) -> Settings:
    """Flatten nested or dotted keys and check each value. Errors start with `origin`.

    A word list that is given as a file's name is read from `folder`.
    """
    settings: Settings = {}
    for name, value in table.items():
        if (section := _normalize(f"{prefix}{name}")) in _SECTIONS and isinstance(value, Mapping):
            settings |= check_settings(value, origin, folder, f"{section}.")
            continue
        key, entry = find_key(f"{prefix}{name}", origin)
        if value is None:
            continue
        given = {entry: value} if entry else value
        if key in _WORD_LISTS and names_a_file(given):
            given = (read_table if key == "text.replace_words" else read_list)(folder / str(given), origin)
        try:
            checked: Any = _check_value(key, given)
        except ValueError as expected:
            raise OptionError(f"{origin}: {key} must be {expected}, not {given!r:.80}.") from None
        settings |= {f"{key}.{name}": text for name, text in checked.items()} if entry else {key: checked}
    return settings


def find_key(name: str, origin: str) -> tuple[str, str]:
    """The key that a dotted name stands for, and the entry that it names in that key's table, if any."""
    parts = name.split(".", 2)
    key, entry = _normalize(".".join(parts[:2])), "".join(parts[2:])
    if key not in _TYPES or (len(parts) > 2 and not (entry and get_origin(_TYPES[key]) is dict)):
        raise OptionError(f"{origin}: unknown key '{name}'.{_suggest_key(key)}")
    return key, entry


def type_of(key: str, *, is_entry: bool = False) -> Any:
    return get_args(_TYPES[key])[1] if is_entry else _TYPES[key]


def make_preset(language: str, settings: Settings) -> Preset:
    sections: dict[str, Any] = {}
    for section, record in _SECTIONS.items():
        values = {}
        for field in fields(record):
            value = settings[f"{section}.{field.name.removesuffix('_ms')}"]
            values[field.name] = round(value * 1000) if field.name.endswith("_ms") else value
        sections[section] = record(**values)
    return Preset(language=language, singing=settings["singing"], **sections)


def _normalize(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _find_close(typed: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(get_close_matches(typed.lower(), list(choices), n=1))


def _did_you_mean(typed: object, choices: Iterable[str]) -> str:
    close = _find_close(str(typed), choices)
    return f" (perhaps {close})" if close else ""


def _suggest_key(key: str) -> str:
    if key in _SECTIONS:
        names = ", ".join(known.partition(".")[2] for known in _TYPES if known.startswith(f"{key}."))
        return f" Write it as a section, [{key}], or name one of its keys: {names}."
    section, _, name = key.rpartition(".")
    # Where two sections share a name, the one that was typed comes last and wins.
    known_keys = sorted([*_SECTIONS, *_TYPES], key=lambda known: known.startswith(f"{section}."))
    by_name = {known.rpartition(".")[2]: known for known in known_keys}
    close = _find_close(name, by_name)
    return f" Did you mean '{by_name[close]}'?" if close else " `captioner presets general` shows every key."


def _check_value(key: str, value: object) -> object:
    """The value in its canonical form. A ValueError says what was expected."""
    kind = _TYPES[key]
    if kind is bool:
        if not isinstance(value, bool):
            raise ValueError("true or false")
        return value
    if kind in (int, float):
        return _check_number(value, kind is int, *_RANGES.get(key, (0, 3600)))
    if get_origin(kind) is Literal:
        if str(value).lower() not in get_args(kind):
            raise ValueError(f"one of {', '.join(get_args(kind))}{_did_you_mean(value, get_args(kind))}")
        return str(value).lower()
    if get_origin(kind) is dict:
        return _check_table(key, value)
    if get_origin(kind) is tuple:
        return _check_list(value)
    if not isinstance(value, str):
        raise ValueError("text in quotes")
    if key in ("text.drop_at_line_end", "text.space_before") and any(map(str.isalnum, value)):
        raise ValueError("punctuation only")
    if key == "style.keyword_colors" and not value.strip(", "):
        raise ValueError("one colour or more")
    if key in ("speakers.colors", "style.keyword_colors"):
        return " ".join(map(_check_color, value.replace(",", " ").split()))
    if key == "speakers.dash" and (not value.isprintable() or any(map(str.isalnum, value))):
        raise ValueError("punctuation only")
    if key == "speakers.label" and value and not (value.isprintable() and re.search("{name}|{NAME}", value)):
        raise ValueError("one line with {name} or {NAME} in it")
    if key == "text.mask_with" and not (value.strip() and value.isprintable()):
        raise ValueError("a character such as *, or a text such as [bleep]")
    if key == "text.lyric_mark" and not (value.isprintable() and len(value) <= 2):
        raise ValueError("a mark such as ♪ or #")
    if key == "text.quotes" and (len(value) not in (0, 2) or any(map(str.isalnum, value))):
        raise ValueError("an opening and a closing mark, such as «»")
    if key.endswith("background"):
        return "" if value.strip().lower() in ("", "none") else _check_color(value)
    if key.endswith("color"):
        return _check_color(value)
    # ASS separates a style's fields with commas and has no way to escape one.
    if key == "style.font" and not (value.strip() and value.isprintable() and "," not in value):
        raise ValueError("the name of one font family")
    return value


def _check_number(value: object, whole: bool, low: float, high: float) -> float:
    number = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not low <= number <= high or (whole and number != int(number)):
        raise ValueError(f"a {'whole ' if whole else ''}number from {low} to {high}")
    return int(number) if number == int(number) else number


def _check_list(value: object) -> tuple[str, ...]:
    """One text with commas is a list too."""
    items = re.split("[,，、]", value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError("a list of texts in quotes")
    return tuple(filter(None, map(str.strip, items)))


def _check_table(key: str, value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or not all(isinstance(text, str) for text in value.values()):
        raise ValueError("a table of texts in quotes")
    if key == "grammar.words" and (unknown := sorted(set(value) - set(WORD_CLASSES))):
        close = _did_you_mean(unknown[0], WORD_CLASSES)
        raise ValueError(f"a table with keys from {', '.join(WORD_CLASSES)}{close}")
    if key == "text.replace" and not all(
        old and not any(map(str.isalnum, old)) and not re.search(r"[\n\r]", new) for old, new in value.items()
    ):
        raise ValueError("a table from punctuation to its replacement (text.replace_words takes words)")
    if key == "text.replace_words" and not all(
        any(map(str.isalnum, old)) and not re.search(r"[\n\r]", new) for old, new in value.items()
    ):
        raise ValueError("a table from words to their replacements, each on one line")
    return dict(value)


def _check_color(value: str) -> str:
    digits = NAMED_COLORS.get(value.strip().lower(), value.strip()).removeprefix("#").upper()
    if not re.fullmatch(r"[0-9A-F]{3}|[0-9A-F]{6}|[0-9A-F]{8}", digits):
        raise ValueError(f"a colour such as #FFD700, #FFD70080 or yellow{_did_you_mean(value, NAMED_COLORS)}")
    return "#" + ("".join(digit * 2 for digit in digits) if len(digits) == 3 else digits)
