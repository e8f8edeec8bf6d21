"""How long work reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Step:
    """The state of one task. The label identifies it; done == total ends it."""

    label: str
    done: float
    total: float | None
    unit: Literal["bytes", "ms", "items"] = "items"


Progress = Callable[[Step], None]
"""May be called from any thread."""


def no_progress(step: Step) -> None:
    """The default Progress."""
