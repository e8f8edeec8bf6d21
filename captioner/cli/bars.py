"""Progress bars with the time left."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from captioner.cli.phrases import clock, printable, size
from captioner.core.progress import Step

_LONGEST_LABEL = 40


@dataclass(slots=True)
class TimeLeft:
    """Counts down at the whole task's mean speed. Windows end in bursts, so a recent speed misleads."""

    first: Step
    started: float
    last: Step | None = None
    ends: float | None = None

    def note(self, step: Step, now: float) -> None:
        gained = step.done - self.first.done
        if step != self.last and step.total and gained > 0:
            self.ends = now + (step.total - step.done) * (now - self.started) / gained
        self.last = step

    def __str__(self) -> str:
        return "" if self.ends is None else f"{clock(1000 * max(1, self.ends - time.monotonic()))} left"


class Bars:
    def __init__(self) -> None:
        self._tasks: dict[tuple[int, str], tuple[TaskID, TimeLeft]] = {}
        self._display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[amount]}"),
            TextColumn("{task.fields[left]}", style="progress.remaining"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._display.start()

    def show(self, steps: Mapping[tuple[int, str], Step]) -> None:
        now = time.monotonic()
        for key in self._tasks.keys() - steps.keys():
            self._display.remove_task(self._tasks.pop(key)[0])
        for key, step in steps.items():
            if key not in self._tasks:
                left = TimeLeft(step, now)
                task = self._display.add_task(
                    _shortened(step.label), total=step.total, amount=_amount(step), left=left
                )
                self._tasks[key] = task, left
            task, left = self._tasks[key]
            left.note(step, now)
            self._display.update(task, total=step.total, completed=step.done, amount=_amount(step))

    def print(self, text: str) -> None:
        self._display.console.out(text, highlight=False)

    def stop(self) -> None:
        self._display.stop()


def _shortened(label: str) -> str:
    """The verb and the end of a long path say the most."""
    head = _LONGEST_LABEL // 3
    fits = len(label) <= _LONGEST_LABEL
    return printable(label if fits else f"{label[:head]}...{label[head + 3 - _LONGEST_LABEL :]}")


def _amount(step: Step) -> str:
    if not step.total and not step.done:
        return ""
    spell = {"bytes": size, "ms": clock, "items": "{:.0f}".format}[step.unit]
    return " of ".join(spell(value) for value in (step.done, step.total) if value is not None)
