import asyncio
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from captioner import JobCancelledError, ModelError
from captioner.core.roles import GpuBatchSize
from captioner.models.cache import ModelCache
from captioner.pipeline.executor import BatchingExecutor, most_workers, threads_per_call


@pytest.mark.parametrize(
    ("cores", "seconds", "threads"),
    [
        (2, 10, 2),
        (2, 300, 1),
        (16, 10, 16),
        (16, 120, 4),
        (16, 300, 1),
        (16, 1260, 1),
        (64, 3600, 2),
        (1, 10, 1),
    ],
)
def test_cores_are_shared_by_the_length_of_the_job(cores, seconds, threads, monkeypatch):
    monkeypatch.setattr("captioner.pipeline.executor.usable_bytes", lambda: 64 << 30)
    assert threads_per_call(cores, seconds) == threads


@pytest.mark.parametrize(("gigabytes", "workers"), [(4, 8), (16, 13), (32, 16)])
def test_more_than_eight_workers_need_the_memory(gigabytes, workers, monkeypatch):
    monkeypatch.setattr("captioner.pipeline.executor.usable_bytes", lambda: gigabytes << 30)
    assert most_workers(16) == workers


def test_a_single_call_does_not_wait_for_a_busy_loop():
    async def window():
        call = asyncio.ensure_future(executor.run(has_run.set))
        await asyncio.sleep(0)
        started = has_run.wait(10)
        await call
        return started

    has_run = threading.Event()
    with closing(BatchingExecutor(1)) as executor:
        assert executor.wait(window)


@pytest.mark.parametrize("seed", range(8))
def test_every_item_gets_its_own_result_within_the_limits(seed):
    rng = random.Random(seed)
    workers, most, count = rng.randint(1, 4), rng.randint(2, 6), rng.randint(0, 40)
    bad, turns = set(rng.sample(range(count), count // 5)), [rng.randint(1, 3) for _ in range(count)]
    free, sizes = threading.Semaphore(workers), []

    def doubled(items):
        assert free.acquire(blocking=False)
        sizes.append(len(items))
        free.release()
        if bad.intersection(items):
            raise ModelError(items[0])
        return [2 * item for item in items]

    async def work(item):
        try:
            return [
                await executor.batched(doubled, await executor.run(int, item), most)
                for _ in range(turns[item])
            ]
        except ModelError as error:
            return error.args

    with closing(BatchingExecutor(workers)) as executor:
        results = list(executor.map(work, range(count)))
    assert results == [(item,) if item in bad else [2 * item] * turns[item] for item in range(count)]
    assert max(sizes, default=0) <= most


def test_a_stream_of_single_calls_does_not_starve_a_batch():
    done = threading.Event()

    async def work(is_batched):
        if is_batched:
            return await executor.batched(lambda items: [done.set()], None, 4)
        count = 0
        while count < 1000 and not await executor.run(done.is_set):
            count += 1
        return count

    with closing(BatchingExecutor(1)) as executor:
        assert 0 < next(executor.map(work, [False, True])) < 100


def test_too_few_results_are_an_error():
    with closing(BatchingExecutor(1)) as executor, pytest.raises(ModelError, match="0 results for 1"):
        executor.wait(lambda: executor.batched(lambda items: [], 1, 4))


def test_an_interruption_in_a_model_reaches_its_job_alone():
    def interrupt():
        raise KeyboardInterrupt

    with closing(BatchingExecutor(1)) as executor:
        with pytest.raises(KeyboardInterrupt):
            executor.call(interrupt)
        assert executor.call(int, "7") == 7


def test_closing_ends_a_job_without_waiting_for_its_call():
    executor, started, finish = BatchingExecutor(1), threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(executor.call, lambda: (started.set(), finish.wait(10)))
        started.wait(10)
        executor.close()
        assert isinstance(job.exception(5), JobCancelledError)
        finish.set()
    with pytest.raises(JobCancelledError):
        executor.call(int)


def test_a_failed_load_is_tried_again_and_a_good_one_is_not():
    cache, attempts = ModelCache(1), []

    def load():
        attempts.append(1)
        if len(attempts) == 1:
            raise ModelError("Not now.")
        return len(attempts)

    with pytest.raises(ModelError):
        cache.get("model", load)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: cache.get("model", load), range(4))) == {2}


@pytest.mark.parametrize("workers", [1, 2, 8])
def test_a_gpu_gets_full_batches_however_many_workers_there_are(workers):
    sizes, most = [], GpuBatchSize(32)

    def on_gpu(items):
        sizes.append(len(items))
        return items

    with closing(BatchingExecutor(workers)) as executor:
        results = executor.map(lambda item: executor.batched(on_gpu, item, most), range(128), batch=most)
        assert list(results) == list(range(128))
    assert sizes == [32] * 4


def test_a_gpu_batch_is_filled_across_jobs_and_leaves_the_workers_free():
    sizes, started, finish = [], threading.Event(), threading.Event()
    queued = threading.Semaphore(0)

    def on_gpu(items):
        sizes.append(len(items))
        started.set()
        assert finish.wait(10)
        return items

    async def work():
        queued.release()
        return await executor.batched(on_gpu, 0, GpuBatchSize(32))

    with closing(BatchingExecutor(1)) as executor, ThreadPoolExecutor(21) as pool:
        jobs = [pool.submit(executor.wait, work)]
        assert started.wait(10)
        jobs += [pool.submit(executor.wait, work) for _ in range(20)]
        assert all(queued.acquire(timeout=10) for _ in jobs)
        assert executor.call(int, "7") == 7
        finish.set()
        assert [job.result() for job in jobs] == [0] * 21
    assert sizes == [1, 20]
