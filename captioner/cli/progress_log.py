"""--progress FILE: lines of JSON, for a program that runs captioner and shows how far it has come."""

import json
from contextlib import suppress
from pathlib import Path

from captioner.core.errors import OutputError
from captioner.core.files import is_stream
from captioner.core.progress import Step
from captioner.output.atomic import make_folder, named_errors

_OPENING = b'{"task": '


class ProgressLog:
    """Tasks run side by side, so each line is about the latest to begin of those that have not ended."""

    def __init__(self, path: Path) -> None:
        with named_errors(path):
            if not is_stream(path) and path.exists():
                with path.open("rb") as old:
                    if old.read(len(_OPENING)) not in (b"", _OPENING):
                        raise OutputError(f"{path} already holds something else. Give --progress a new name.")
            make_folder(path.parent)
            self._file = path.open("ab", buffering=0)
        self._steps: dict[tuple[int, str], Step] = {}
        self._last = ""

    def note(self, step: Step) -> None:
        self._steps[step.job, step.label] = step
        if step.total is not None and step.done >= step.total:
            del self._steps[step.job, step.label]
        shown = next(reversed(self._steps.values()), step)
        percent = min(100, int(100 * shown.done / shown.total)) if shown.total else None
        line = json.dumps({"task": shown.task, "label": shown.label, "percent": percent})
        if line != self._last:
            self._last = line
            with suppress(OSError):  # A full disk or a reader that left is no reason to lose the job.
                self._file.write(f"{line}\n".encode())

    def close(self) -> None:
        self._file.close()
