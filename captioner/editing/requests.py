"""The fields of a request from the page, checked."""

from collections.abc import Collection
from typing import Any

from captioner.editing.document import EditError
from captioner.formats.readers.word_times import MAX_TIME_MS

_LONGEST_TEXT = 20_000


class Request:
    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise EditError("The request must be a JSON object.")
        self._fields: dict[str, Any] = fields

    def has(self, name: str) -> bool:
        return self._fields.get(name) is not None

    def text(self, name: str, default: str | None = None) -> str:
        value = self._get(name, default)
        if not isinstance(value, str) or len(value) > _LONGEST_TEXT:
            raise EditError(f"'{name}' must be a text of up to {_LONGEST_TEXT:,} characters.")
        return value

    def number(self, name: str, default: int | None = None) -> int:
        """A count, an index or a time in milliseconds."""
        value = self._get(name, default)
        if type(value) not in (int, float) or not 0 <= value <= MAX_TIME_MS:
            raise EditError(f"'{name}' must be a number from 0 to {MAX_TIME_MS:,}.")
        return round(float(value))

    def flag(self, name: str, default: bool = False) -> bool:
        if not isinstance(value := self._get(name, default), bool):
            raise EditError(f"'{name}' must be true or false.")
        return value

    def direction(self) -> int:
        value = self._fields.get("by")
        if type(value) is not int or value not in (1, -1):
            raise EditError("'by' must be 1 or -1.")
        return value

    def choice(self, name: str, choices: Collection[str]) -> str:
        value = self._fields.get(name)
        if not isinstance(value, str) or value not in choices:
            raise EditError(f"'{name}' must be one of: {', '.join(choices)}.")
        return value

    def _get(self, name: str, default: object) -> Any:
        return self._fields[name] if self.has(name) else default
