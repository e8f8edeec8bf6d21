"""Parts of messages."""

from collections.abc import Sequence


def list_some(names: Sequence[object], most: int = 5) -> str:
    """The first few of what may be thousands."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest
