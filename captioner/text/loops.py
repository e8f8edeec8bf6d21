"""Text from a decoder that has begun to repeat itself."""

import re
import zlib
from collections.abc import Iterable

_COMPRESSION = 2.4  # The ratio at which Whisper's own decoder tries again.
_REPEATS = re.compile(r"(.{1,200}?)(?:\s*\1){3,}", re.DOTALL)
_KEPT_REPEATS = 2


def is_repetitive(codes: Iterable[int]) -> bool:
    """For characters' codes or tokens. Speech can repeat too, so this only asks for a closer look."""
    data = bytes(code % 251 for code in codes)  # Scripts with long encodings would always compress well.
    return len(data) > _COMPRESSION * len(zlib.compress(data))


def without_loop(text: str) -> str:
    """The text of a decoder that never stopped, up to its second repetition."""
    longest = max(_REPEATS.finditer(text), key=lambda match: len(match[0]), default=None)
    if longest is None or len(longest[0]) < len(text) / 4:
        return text
    end = longest.start()
    for _ in range(_KEPT_REPEATS):
        end = text.index(longest[1], end) + len(longest[1])
    return text[:end].strip()
