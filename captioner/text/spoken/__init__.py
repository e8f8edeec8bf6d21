"""How written words are said."""

from collections.abc import Sequence

from captioner.core.types import Token


def spoken_forms(tokens: Sequence[Token], language: str) -> list[tuple[str, ...]]:
    forms = ["".join(c if c.isalnum() or c == "'" else " " for c in t.text.lower()).strip() for t in tokens]
    return [(form,) if form else () for form in forms]
