"""Keeps the folders of the user's machine, whose names may identify them, out of files that get shared."""

import re
from functools import lru_cache

_OUTSIDE = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|file:|(.*[/\\])?\.\.[/\\]")


@lru_cache(maxsize=64)  # Every word of a word file names its aligner.
def without_folders(path: str) -> str:
    """The last name of a path that leads out of its folder, on any system. Hub ids stay as they are."""
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] if _OUTSIDE.match(path) else path


def display_name(name: str) -> str:
    """A file's name as text. Bytes in it that are not UTF-8 show as U+FFFD."""
    return re.sub("[\ud800-\udfff]", "\ufffd", name)
