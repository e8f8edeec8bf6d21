"""What belongs to one job alone: its cancellation, progress, notices and failed model loads."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import count
from threading import Event
from typing import TYPE_CHECKING, Any

from captioner.core.errors import CaptionerError, JobCancelledError
from captioner.core.progress import Notice, Progress, Step, no_progress

if TYPE_CHECKING:
    from captioner.core.captions import Transcript

_ids = count(1)
_current: ContextVar["JobContext | None"] = ContextVar("job", default=None)


class JobContext:
    def __init__(self, progress: Progress = no_progress, cancel: Sequence[Event] = ()) -> None:
        """Setting any event in `cancel` stops the job at its next step."""
        self.id = next(_ids)
        self.notices: list[Notice] = []
        self.load_failures: dict[object, CaptionerError] = {}
        """So that a job asks for each model once. The next job asks again."""
        self.is_in_batch = False
        self.on_words: Callable[[Transcript], None] | None = None
        """Gets each window's words as they are recognised, unless a later stage may move them."""
        self._progress = progress
        self._ended = Event()
        self._cancel = (*cancel, self._ended)
        self._unfinished: dict[str, Step] = {}

    def for_file(self) -> "JobContext":
        """The context of one file in this batch, which does not ask again for a model that failed."""
        child = JobContext(self._progress, self._cancel)
        child.load_failures, child.is_in_batch = self.load_failures, True
        return child

    @property
    def is_cancelled(self) -> bool:
        return any(event.is_set() for event in self._cancel)

    def check(self) -> None:
        if self.is_cancelled:
            raise JobCancelledError("The job was cancelled.")

    def report(self, step: Step) -> None:
        """The job's Progress. Long work calls it often, so it is also where cancellation takes effect."""
        self.check()
        step = self._unfinished[step.label] = replace(step, job=self.id)
        if step.done == step.total:
            self._unfinished.pop(step.label, None)
        self._progress(step)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Notices made in the block are this job's. Afterwards, its work in other threads stops."""
        token = _current.set(self)
        try:
            self.check()
            yield
        finally:
            _current.reset(token)
            self._ended.set()
            for step in list(self._unfinished.values()):  # After a failure.
                self._progress(replace(step, total=step.done))


def current_job() -> JobContext | None:
    """The job that this code works for. The executor carries it into its own threads."""
    return _current.get()


class _JobLogger(logging.LoggerAdapter[logging.Logger]):
    def log(self, level: int, msg: object, *args: object, **kwargs: Any) -> None:
        if level >= logging.INFO and (job := current_job()):
            job.notices.append(Notice(str(msg) % args if args else str(msg), level > logging.INFO))
        self.logger.log(level, msg, *args, **kwargs)


def get_logger(name: str) -> logging.LoggerAdapter[logging.Logger]:
    """A logger whose notices also go to the job that makes them, however logging is set up."""
    return _JobLogger(logging.getLogger(name))
