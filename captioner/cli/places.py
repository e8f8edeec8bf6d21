"""The files, folders and pipes that a command's arguments name."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from captioner.core.job import Output, Place


def source_named(name: str) -> Place:
    if name != "-":
        return Path(name)
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("- reads a pipe, and there is none.")
    return sys.stdin.buffer


def target_named(name: str) -> Place:
    if name not in ("-", "/dev/stdout"):
        return Path(name)
    if sys.stdout is None:
        raise click.UsageError(f"{name} writes to standard output, which is closed.")
    return sys.stdout.buffer


def names_a_folder(name: str) -> bool:
    return name.endswith(("/", os.sep)) or (name != "-" and Path(name).is_dir())


def named_outputs(
    names: Sequence[str], formats: Sequence[str], default: str, overwrite: bool
) -> list[Output]:
    """An extension decides the format. --format serves the outputs that have none which is known."""
    from captioner import registry
    from captioner.core.files import is_stream
    from captioner.core.job import Output

    outputs, unused = [], list(formats)
    for name in names:
        extension = Path(name).suffix[1:].lower()
        chosen = extension if extension in registry.names("writers") else None
        if chosen is None and formats:
            chosen = (unused or formats)[0]
        elif chosen is None and is_stream(target_named(name)):
            chosen = default
        unused = [each for each in unused if each != chosen]
        outputs.append(Output(target_named(name), chosen, overwrite=overwrite))
    if unused:
        raise click.UsageError(f"No output takes --format {unused[0]}. Add -o FILE.{unused[0]} instead.")
    return outputs
