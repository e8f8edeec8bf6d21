"""Shares the cores among the windows and files that are in progress.

Each window is followed by a thread of its own, in plain sequence, and hands every model call to the
scheduler. Calls run first come, first served, so the windows keep in step and their decoding can be batched.
"""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

from captioner.core.clip import MAX_CLIP_MS, Recognition, Utterance
from captioner.core.protocols import Recognizer

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 4
_JOIN_S = 0.01
_MOST_WORKERS = 8  # Each holds a batch of windows in memory.


def threads_per_call(cores: int, seconds: float) -> int:
    """Many calls on a thread each beat one call on many threads, if the job has windows for them all."""
    workers = max(min(seconds * 1000 / MAX_CLIP_MS + 0.5, _MOST_WORKERS, cores), 1)
    threads = math.ceil(cores / int(workers))
    # Prefer a number that leaves no core over.
    return next((count for count in range(threads, 2 * threads) if cores % count == 0), threads)


class Stopped(BaseException):
    """Ends work that is still running when its models are closed. Like Ctrl-C, it is not an error."""


class Scheduler:
    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._cores = ThreadPoolExecutor(workers, "captioner-core")
        self._waiting: defaultdict[int, deque[tuple[Utterance, Future[Recognition]]]] = defaultdict(deque)
        self._batch = _BATCH
        self._changed = threading.Condition()

    def submit(self, work: Callable[..., R], *args: object) -> Future[R]:
        try:
            return self._cores.submit(work, *args)
        except RuntimeError as error:  # It has been closed.
            raise Stopped from error

    def run(self, work: Callable[..., R], *args: object) -> R:
        try:
            return self.submit(work, *args).result()
        except CancelledError as error:
            raise Stopped from error

    def recognize(self, recognizer: Recognizer, utterance: Utterance) -> Recognition:
        """Decode the utterance together with any others that are waiting when a core comes free."""
        result: Future[Recognition] = Future()
        with self._changed:
            self._waiting[id(recognizer)].append((utterance, result))
            self._changed.notify_all()
        self.run(self._recognize_waiting, recognizer)
        return result.result()

    def _recognize_waiting(self, recognizer: Recognizer) -> None:
        with self._changed:
            waiting = self._waiting[id(recognizer)]
            # The window that this core has just encoded is about to join.
            self._changed.wait_for(lambda: not 0 < len(waiting) < self._batch, _JOIN_S)
            batch = [waiting.popleft() for _ in range(min(len(waiting), self._batch))]
        try:
            recognitions = recognizer.recognize([utterance for utterance, _ in batch]) if batch else []
            for (_, result), recognition in list(zip(batch, recognitions, strict=True)):
                result.set_result(recognition)
        except BaseException as error:
            for _, result in batch:
                result.set_exception(error)

    def follow(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """`work` for each item, in order, with enough in progress to fill every core's batch."""
        # In rounds of equal size, so that no few are left to run alone at the end.
        rounds = max(round(len(items) / (self._workers * _BATCH) - 0.1), 1)
        width = max(math.ceil(len(items) / rounds), 1)
        self._batch = math.ceil(width / self._workers) if width > self._workers else _BATCH
        threads = ThreadPoolExecutor(width, "captioner-window")
        started: deque[Future[R]] = deque()
        try:
            for item in items:
                started.append(threads.submit(work, item))
                if len(started) > 4 * width:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self._cores.shutdown(wait=False, cancel_futures=True)
