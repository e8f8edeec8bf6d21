"""Standard error: notices, errors and progress bars."""

from __future__ import annotations

import io
import logging
import os
import re
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from captioner.cli.bars import Bars
    from captioner.core.progress import Step

_BAR_DELAY_S = 0.5  # Quicker work shows no bar, and is spared the import of rich.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ALIGN_LOGGERS = ("captioner.alignment", "captioner.backends")


def printable(text: str) -> str:
    """File names and captions may hold codes that a terminal would obey."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class Console(logging.Handler):
    """One run's notices. As a logging handler it also shows the library's."""

    def __init__(self) -> None:
        super().__init__()
        self.quiet = self.debug = False
        self._steps: dict[str, Step] = {}
        self._bars: Bars | None = None
        self._timer: threading.Timer | None = None
        self._guard = threading.RLock()

    def open(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected result is a file, and files are UTF-8. A terminal keeps its own encoding.
            sys.stdout.reconfigure(
                encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
            )
        self.quiet = self.debug = False
        self.filters.clear()
        logging.getLogger("captioner").addHandler(self)
        logging.getLogger(
            "captioner"
        ).propagate = False  # Libraries add root handlers, which would repeat us.
        self.set_levels()

    def set_levels(self) -> None:
        logging.getLogger("captioner").setLevel(logging.DEBUG if self.debug else logging.INFO)
        level = logging.DEBUG if os.environ.get("ALIGN_DEBUG", "0") not in ("", "0") else logging.NOTSET
        for name in _ALIGN_LOGGERS:
            logging.getLogger(name).setLevel(level)

    def close(self) -> None:
        self.end_bars()
        logging.getLogger("captioner").removeHandler(self)
        logging.getLogger("captioner").propagate = True

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self.warn(record.getMessage())
        elif record.levelno >= logging.INFO:
            self.notice(record.getMessage())
        else:
            self.line(f"{record.name}: {self.format(record)}")

    def notice(self, text: str) -> None:
        if not self.quiet:
            self.line(text)

    def warn(self, text: str) -> None:
        self.line(f"Warning: {text}")

    def error(self, text: str) -> None:
        self.line(f"Error: {text}")

    def line(self, text: str) -> None:
        with self._guard:
            if self._bars is not None:
                self._bars.print(printable(text))
            else:
                print(printable(text), file=sys.stderr, flush=True)

    def progress(self, step: Step) -> None:
        if self.quiet or not sys.stderr.isatty():
            return
        with self._guard:
            if step.total is not None and step.done >= step.total:
                self._steps.pop(step.label, None)
            else:
                self._steps[step.label] = step
            if not self._steps:
                self.end_bars()
            elif self._bars is not None:
                self._bars.show(self._steps)
            elif self._timer is None:
                self._timer = threading.Timer(_BAR_DELAY_S, self._start_bars)
                self._timer.daemon = True
                self._timer.start()

    def abandon(self, name: str) -> None:
        """Drop the bars of a file that has failed, which would otherwise stay."""
        with self._guard:
            self._steps = {
                label: step for label, step in self._steps.items() if not label.endswith(f" {name}")
            }

    def end_bars(self) -> None:
        with self._guard:
            if self._timer is not None:
                self._timer.cancel()
            if self._bars is not None:
                self._bars.stop()
            self._steps, self._bars, self._timer = {}, None, None

    def _start_bars(self) -> None:
        from captioner.cli.bars import Bars

        with self._guard:
            if self._steps and self._bars is None:
                self._bars = Bars()
                self._bars.show(self._steps)


console = Console()
