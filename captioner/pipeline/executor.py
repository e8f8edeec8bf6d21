"""Runs the model calls of every job on one share of the cores, in explicit batches.

Each window is a coroutine on the executor's event loop, and awaits its calls: encode, decode, align, and any
retry. The calls wait in a queue for each function. Whenever a worker is free, it gets the next batch.
A GPU's calls have threads of their own, and are not shared out, since it takes as long for few as for many.
"""

import asyncio
import math
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from captioner.core.clip import MAX_CLIP_MS
from captioner.core.context import JobContext, current_job, get_logger
from captioner.core.cores import usable_bytes
from captioner.core.errors import JobCancelledError, ModelError
from captioner.core.roles import GpuBatchSize

log = get_logger(__name__)

T = TypeVar("T")
R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")
BatchFunction = Callable[[Sequence[Any]], Sequence[Any]]

_MOST_WORKERS = 32  # More would queue for the GIL.
_ALWAYS_ROOM_FOR = 8
_BYTES_PER_WORKER = 1_250_000_000  # Of the machine's memory. Each holds a batch of windows.
_WINDOWS_PER_WORKER = 4
_GPU_CALLS = 2  # Of one function at a time, so that one is prepared while the other runs.
_GPU_THREADS = 4 * _GPU_CALLS
_PATIENCE_PER_WORKER = 32  # So many single calls may go ahead of a batch that is filling.
_SETTLING_TURNS = 6  # Of the loop. A result may wake a window through a gather and a vote, a turn for each.
_CLOSED = "The job was cancelled, since its Captioner was closed."


def most_workers(cores: int) -> int:
    return min(cores, max(usable_bytes() // _BYTES_PER_WORKER, _ALWAYS_ROOM_FOR), _MOST_WORKERS)


def threads_per_call(cores: int, seconds: float) -> int:
    """Many calls on a thread each beat one call on many threads, if the job has windows for them all.

    It is rounded down, in favour of workers: ONNX Runtime's calls to one graph share their extra threads.
    """
    return cores // int(max(min(seconds * 1000 / MAX_CLIP_MS + 0.5, most_workers(cores)), 1))


@dataclass(frozen=True, slots=True)
class _Call:
    function: BatchFunction
    item: Any
    most: int
    """The largest batch that it may be in."""
    result: asyncio.Future[Any]
    context: Context
    job: JobContext | None
    turn: int
    """How many calls had started when it was made."""

    @property
    def is_for_gpu(self) -> bool:
        return isinstance(self.most, GpuBatchSize)


class BatchingExecutor:
    """An Executor. Its queues are touched only on the event loop's thread."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        """May be lowered, and raised again up to this number."""
        self._singles: deque[_Call] = deque()
        self._batches: dict[BatchFunction, deque[_Call]] = {}
        self._gpu_batches: dict[BatchFunction, deque[_Call]] = {}
        self._running_on_gpu: list[BatchFunction] = []
        self._running_singles = self._running_batches = self._started = 0
        self._countdown: asyncio.Handle | None = None
        self._pool = ThreadPoolExecutor(workers + _GPU_THREADS, "captioner-worker")
        self._loop = asyncio.new_event_loop()
        # When a job fails, nobody collects its other windows' errors.
        self._loop.set_exception_handler(lambda _, details: log.debug("%s", details))
        self._closing, self._is_closed = threading.Lock(), False
        threading.Thread(target=self._serve, name="captioner-executor", daemon=True).start()

    def most_under_way(self, batch: int) -> int:
        return max(self.workers * _WINDOWS_PER_WORKER, _GPU_CALLS * batch * isinstance(batch, GpuBatchSize))

    def map(self, work: Callable[[T], Awaitable[R]], items: Sequence[T], batch: int = 1) -> Iterator[R]:
        # In rounds of equal size, so that no few are left to run alone at the end.
        rounds = max(round(len(items) / self.most_under_way(batch) - 0.1), 1)
        under_way = asyncio.Semaphore(math.ceil(len(items) / rounds))
        tasks: deque[asyncio.Future[R]] = deque()

        async def in_turn(item: T) -> R:
            async with under_way:
                return await work(item)

        async def start() -> None:
            tasks.extend(asyncio.ensure_future(in_turn(item)) for item in items)

        try:
            self.wait(start)
            while tasks:
                yield self.wait(tasks.popleft)
        finally:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(lambda: [task.cancel() for task in tasks])

    def call_each(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        return self.map(lambda item: self.run(function, item), items)

    def wait(self, work: Callable[[], Awaitable[R]]) -> R:
        async def on_loop() -> R:
            return await work()

        with self._closing:
            if self._is_closed:
                raise JobCancelledError(_CLOSED)
            result = asyncio.run_coroutine_threadsafe(on_loop(), self._loop)
        try:
            return result.result()
        except CancelledError:
            raise JobCancelledError(_CLOSED) from None
        finally:
            result.cancel()  # After an interruption.

    def call(self, function: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
        return self.wait(lambda: self.run(function, *arguments))

    async def run(self, function: Callable[[*Arguments], R], *arguments: *Arguments) -> R:
        return await self.batched(lambda _: [function(*arguments)], None, 1)

    async def batched(self, function: Callable[[Sequence[T]], Sequence[R]], item: T, most: int) -> R:
        result: asyncio.Future[R] = self._loop.create_future()
        call = _Call(function, item, most, result, copy_context(), current_job(), self._started)
        if call.is_for_gpu:
            self._gpu_batches.setdefault(function, deque()).append(call)
        else:
            (self._singles if most == 1 else self._batches.setdefault(function, deque())).append(call)
        self._dispatch_soon()
        return await result

    def close(self) -> None:
        """Jobs that wait for it end with JobCancelledError. Calls that are running finish unheeded."""
        with self._closing:
            if not self._is_closed:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._loop.call_soon, self._loop.stop)

    def _serve(self) -> None:
        while True:
            with suppress(KeyboardInterrupt, SystemExit):  # A model's reaches its job, but also comes here.
                self._loop.run_forever()
                break
        while tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks))
        self._pool.shutdown()
        self._loop.close()

    def _dispatch_soon(self) -> None:
        """Single calls start at once, since each turn of the loop waits for the GIL while a worker idles."""
        self._start(partial(self._next_calls, is_settled=False))
        self._settle(_SETTLING_TURNS)

    def _settle(self, turns: int) -> None:
        """Batches start after every window that can move now has queued its next call, not by any clock."""
        if self._countdown:
            self._countdown.cancel()
        self._countdown = (
            self._loop.call_soon(self._settle, turns - 1)
            if turns
            else self._loop.call_soon(self._start, lambda: self._next_calls() or self._next_gpu_calls())
        )

    def _start(self, next_calls: Callable[[], list[_Call]]) -> None:
        while not self._is_closed and (calls := next_calls()):
            if calls := list(filter(_is_wanted, calls)):
                self._count(calls, 1)
                self._started += 1
                # A batch serves several jobs, so what it logs is none's own.
                context = calls[0].context if len(calls) == 1 else Context()
                work = partial(context.run, _results, calls[0].function, [call.item for call in calls])
                self._loop.run_in_executor(self._pool, work).add_done_callback(partial(self._finish, calls))

    def _next_calls(self, *, is_settled: bool = True) -> list[_Call]:
        """Single calls go first, since the windows that they serve go on to fill the batches."""
        if self._running_singles + self._running_batches >= self.workers:
            return []
        queue = min(self._batches.values(), key=lambda queue: queue[0].turn, default=None)
        if self._singles and not (queue and self._is_overdue(queue)):
            return [self._singles.popleft()]
        if queue is None or not is_settled:
            return []
        # An even share for each worker that has no batch, counting the windows that are about to join.
        share = math.ceil((len(queue) + self._running_singles) / (self.workers - self._running_batches))
        return _take(self._batches, queue[0].function, share)

    def _next_gpu_calls(self) -> list[_Call]:
        """A batch that is not full waits for the one before it, and for the single calls that may fill it."""
        for function, queue in self._gpu_batches.items():
            running = self._running_on_gpu.count(function)
            is_due = not running and (not self._singles or self._is_overdue(queue))
            if is_due or (running < _GPU_CALLS and len(queue) >= queue[-1].most):
                return _take(self._gpu_batches, function, len(queue))
        return []

    def _is_overdue(self, queue: deque[_Call]) -> bool:
        return self._started - queue[0].turn > _PATIENCE_PER_WORKER * self.workers

    def _count(self, calls: Sequence[_Call], change: int) -> None:
        if calls[0].is_for_gpu:
            (self._running_on_gpu.append if change > 0 else self._running_on_gpu.remove)(calls[0].function)
        elif calls[0].most == 1:
            self._running_singles += change
        else:
            self._running_batches += change

    def _finish(self, calls: Sequence[_Call], done: asyncio.Future[Sequence[Any]]) -> None:
        self._count(calls, -1)
        error = done.exception()
        for index, call in enumerate(calls):
            if call.result.done():
                continue
            if error is None:
                call.result.set_result(done.result()[index])
            elif len(calls) == 1:
                call.result.set_exception(error)
            else:  # Each goes again alone, so that the error stays with the window that caused it.
                self._singles.append(replace(call, most=1))
        self._dispatch_soon()


def _take(queues: dict[BatchFunction, deque[_Call]], function: BatchFunction, count: int) -> list[_Call]:
    queue = queues[function]
    # The newest call knows best, since a model lowers its batch size when memory runs out.
    calls = [queue.popleft() for _ in range(min(count, queue[-1].most, len(queue)))]
    if not queue:
        del queues[function]
    return calls


def _is_wanted(call: _Call) -> bool:
    if call.job and not call.result.done():
        try:
            call.job.check()
        except JobCancelledError as error:
            call.result.set_exception(error)
    return not call.result.done()


def _results(function: BatchFunction, items: Sequence[Any]) -> Sequence[Any]:
    try:
        results = list(function(items))
    except StopIteration as error:  # A future cannot carry it.
        raise RuntimeError("A model raised StopIteration.") from error
    if len(results) != len(items):
        raise ModelError(f"A model gave {len(results)} results for {len(items)} clips.")
    return results
