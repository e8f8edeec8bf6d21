"""Long work beside the editing: one task of each kind at a time, with progress, and a way to cancel it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from captioner.core.context import JobContext, get_logger
from captioner.core.errors import CaptionerError, JobCancelledError
from captioner.core.job_report import describe
from captioner.core.progress import Step
from captioner.editing.document import ConflictError

_log = get_logger(__name__)

Json = dict[str, Any]

_REPORT_EVERY_S = 0.25
_RECENT_S = 5
_LAST_WAIT_S = 1.5


@dataclass(slots=True)
class _Task:
    state: Json
    cancel: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None
    told_at: float = 0


class Tasks:
    def __init__(self, tell: Callable[[Json], None]) -> None:
        self._tell, self._ids, self._lock = tell, count(1), threading.Lock()
        self._latest: dict[str, _Task] = {}

    def start(self, kind: str, work: Callable[[JobContext], str | None]) -> Json:
        """`work` returns the message that the task ends with."""
        with self._lock:
            if kind in self._latest and self._latest[kind].state["status"] == "running":
                raise ConflictError("That is already running. Wait for it, or cancel it.")
            state = {
                "id": next(self._ids),
                "kind": kind,
                "status": "running",
                "progress": None,
                "message": None,
            }
            task = self._latest[kind] = _Task(state)
        self._tell(state)
        task.thread = threading.Thread(target=self._run, args=(task, work), name=kind, daemon=True)
        task.thread.start()
        return state

    def states(self, *, with_recent: bool = False) -> list[Json]:
        """Of the running tasks. A page that has just begun to listen may also have missed the end of one."""
        since = time.monotonic() - _RECENT_S
        tasks = list(self._latest.values())
        return [
            t.state for t in tasks if t.state["status"] == "running" or (with_recent and t.told_at > since)
        ]

    def cancel(self, id: int) -> None:
        for task in list(self._latest.values()):
            if task.state["id"] == id:
                task.cancel.set()

    def close(self) -> None:
        """Gives each task a moment to remove its temporary files."""
        tasks, deadline = list(self._latest.values()), time.monotonic() + _LAST_WAIT_S
        for task in tasks:
            task.cancel.set()
        for task in tasks:
            if task.thread:
                task.thread.join(max(deadline - time.monotonic(), 0))

    def _run(self, task: _Task, work: Callable[[JobContext], str | None]) -> None:
        def report(step: Step) -> None:
            if time.monotonic() - task.told_at >= _REPORT_EVERY_S and task.state["status"] == "running":
                self._update(
                    task, progress=step.done / step.total if step.total else None, message=step.label
                )

        try:
            with (job := JobContext(report, [task.cancel])).running():
                message = work(job)
            self._update(task, status="done", progress=1, message=with_warnings(message, job))
        except JobCancelledError:
            self._update(task, status="cancelled", message="Cancelled.")
        except Exception as error:
            if not isinstance(error, CaptionerError):
                _log.debug("A task failed.", exc_info=True)
            self._update(task, status="failed", message=describe(error))

    def _update(self, task: _Task, **changes: object) -> None:
        task.state, task.told_at = task.state | changes, time.monotonic()
        self._tell(task.state)


def with_warnings(message: str | None, job: JobContext) -> str | None:
    warnings = dict.fromkeys(notice.message for notice in job.notices if notice.is_warning)
    return " ".join(filter(None, [message, *warnings])) or None
