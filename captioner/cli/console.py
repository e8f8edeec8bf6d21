"""Standard error: notices, errors and progress bars."""

from __future__ import annotations

import io
import logging
import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.cli.phrases import printable

if TYPE_CHECKING:
    from captioner.cli.bars import Bars
    from captioner.cli.progress_log import ProgressLog
    from captioner.core.progress import Step

_library = logging.getLogger("captioner")

_BAR_DELAY_S = 0.5  # Quicker work shows no bar, and is spared the import of rich.
_ALIGN_LOGGERS = ("captioner.alignment", "captioner.backends")


class Console(logging.Handler):
    """One run's notices. As a logging handler it also shows the library's."""

    def __init__(self) -> None:
        super().__init__()
        self.quiet = self.debug = False
        self._steps: dict[tuple[int, str], Step] = {}
        self._bars: Bars | None = None
        self._log: ProgressLog | None = None
        self._timer: threading.Timer | None = None
        self._guard = threading.RLock()

    def open(self) -> None:
        if sys.stderr is None:  # It is closed, and print() would send notices to standard output instead.
            sys.stderr = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected result is a file, and files are UTF-8. A terminal keeps its own encoding.
            sys.stdout.reconfigure(
                encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace"
            )
        self.quiet = self.debug = False
        self.filters.clear()
        _library.addHandler(self)
        _library.propagate = False  # Libraries add root handlers, which would repeat us.
        self.set_levels()

    def set_levels(self) -> None:
        _library.setLevel(logging.DEBUG if self.debug else logging.INFO)
        level = logging.DEBUG if os.environ.get("ALIGN_DEBUG", "0") not in ("", "0") else logging.NOTSET
        for name in _ALIGN_LOGGERS:
            logging.getLogger(name).setLevel(level)

    def log_progress(self, path: Path) -> None:
        from captioner.cli.progress_log import ProgressLog

        self._log = ProgressLog(path)

    def close(self) -> None:
        self.end_bars()
        with self._guard:
            if self._log is not None:
                self._log.close()
            self._log = None
        _library.removeHandler(self)
        _library.propagate = True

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
        with self._guard:
            if self._log is not None:
                self._log.note(step)
            if self.quiet or not sys.stderr.isatty():
                return
            if step.total is not None and step.done >= step.total:
                self._steps.pop((step.job, step.label), None)
            else:
                self._steps[step.job, step.label] = step
            if not self._steps:
                self.end_bars()
            elif self._bars is not None:
                self._bars.show(self._steps)
            elif self._timer is None:
                self._timer = threading.Timer(_BAR_DELAY_S, self._start_bars)
                self._timer.daemon = True
                self._timer.start()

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
