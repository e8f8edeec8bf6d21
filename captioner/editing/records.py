"""Frozen records as JSON, with nothing rounded. A record is the list of its fields, in order."""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_Maker = Callable[[Any], Any]

_PLAIN_MAKERS: dict[object, _Maker] = {Fraction: Fraction, bytes: bytes.fromhex}


def dump(value: object) -> bytes:
    return _encode(value).encode("ascii")


def load(kind: type[T], value: object) -> T:
    """From parsed JSON. Fields that a later release has added at the end take their defaults."""
    return cast(T, cast(_Maker, _maker(cast(type, kind)))(value))


@cache
def _getter(kind: Any) -> _Maker:
    if kind is Fraction:
        return str
    if kind is bytes:
        return bytes.hex
    return attrgetter(*(each.name for each in fields(kind) if each.init))


_encode = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=lambda value: _getter(value.__class__)(value)
).encode


@cache
def _maker(kind: Any) -> _Maker | None:
    """None where the JSON value is right as it is."""
    if get_origin(kind) is UnionType:
        own = _maker(next(each for each in get_args(kind) if each is not NoneType))
        return own and (lambda value: None if value is None else own(value))
    if get_origin(kind) is tuple:
        item = _maker(get_args(kind)[0])
        return (lambda values: tuple(map(item, values))) if item else tuple
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return _PLAIN_MAKERS.get(kind)
    hints = get_type_hints(kind)
    makers = [(at, _maker(hints[each.name])) for at, each in enumerate(f for f in fields(kind) if f.init)]
    nested = [(at, maker) for at, maker in makers if maker]

    def make(values: list[Any]) -> object:
        for at, maker in nested:
            if at < len(values):
                values[at] = maker(values[at])
        return kind(*values)

    return make
