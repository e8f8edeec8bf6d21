"""What a job tells its caller while it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Task = Literal[
    "download",
    "convert",
    "read",
    "vad",
    "screen",
    "transcribe",
    "align",
    "speakers",
    "translate",
    "shots",
    "mux",
    "burn",
    "copy",
    "files",
    "other",
]


@dataclass(frozen=True, slots=True)
class Step:
    """How far one task has come. done == total ends it."""

    label: str
    """The task in words, for people."""
    done: float
    total: float | None
    unit: Literal["bytes", "ms", "items"] = "items"
    task: Task = "other"
    job: int = 0
    """The same for all the steps of one job."""


@dataclass(frozen=True, slots=True)
class Notice:
    """A choice that was made for the user, or trouble that did not stop the job."""

    message: str
    is_warning: bool


Progress = Callable[[Step], None]
"""May be called from any thread."""


def no_progress(step: Step) -> None:
    """The default Progress."""
