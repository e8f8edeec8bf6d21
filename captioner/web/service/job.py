"""A request's job, which knows whether the server has other requests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

from captioner.core.context import JobContext
from captioner.core.errors import JobCancelledError
from captioner.core.progress import Step


class _NoLongerAloneError(JobCancelledError):
    pass


class RequestJob(JobContext):
    def __init__(self, cancel: Event, is_alone: Callable[[], bool]) -> None:
        super().__init__(cancel=[cancel])
        self.is_alone, self._gives_way = is_alone, False

    @contextmanager
    def while_alone(self) -> Iterator[None]:
        """Leaves the block if another request comes before recognition starts, as in a burst of them."""
        self._gives_way = True
        try:
            with suppress(_NoLongerAloneError):
                yield
        finally:
            self._gives_way = False

    def report(self, step: Step) -> None:
        if self._gives_way and not self.is_alone():
            raise _NoLongerAloneError
        self._gives_way = self._gives_way and step.task != "transcribe"
        super().report(step)
