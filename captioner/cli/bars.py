"""Progress bars with the time left."""

from collections.abc import Mapping

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from captioner.cli.console import printable
from captioner.cli.phrases import clock, size
from captioner.core.progress import Step

_SPEED_MEMORY_S = 300  # A large model reports only every few seconds.


class Bars:
    def __init__(self) -> None:
        self._tasks: dict[str, TaskID] = {}
        self._display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[amount]}", markup=False),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[left]}"),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=_SPEED_MEMORY_S,
            redirect_stdout=False,
        )
        self._display.start()

    def show(self, steps: Mapping[str, Step]) -> None:
        for label in self._tasks.keys() - steps.keys():
            self._display.remove_task(self._tasks.pop(label))
        for label, step in steps.items():
            amount, left = _amount(step), "left" if step.total else ""
            if label not in self._tasks:
                self._tasks[label] = self._display.add_task(
                    printable(label), total=step.total, completed=int(step.done), amount=amount, left=left
                )
            self._display.update(
                self._tasks[label], total=step.total, completed=step.done, amount=amount, left=left
            )

    def print(self, text: str) -> None:
        self._display.console.out(text, highlight=False)

    def stop(self) -> None:
        self._display.stop()


def _amount(step: Step) -> str:
    if not step.total and not step.done:
        return ""
    spell = {"bytes": size, "ms": clock, "items": "{:.0f}".format}[step.unit]
    return " of ".join(spell(value) for value in (step.done, step.total) if value is not None)
