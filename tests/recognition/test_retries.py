"""Retries, recovery, failures and concurrent jobs, on fake models."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from captioner import JobCancelledError, ModelError
from captioner.core.clip import Recognition
from captioner.core.context import JobContext, get_logger
from captioner.pipeline.executor import BatchingExecutor
from tests.fake_models import Recognizer, faithful, run, seconds_in, spoken, without_signal_processing


@pytest.fixture
def executor(monkeypatch):
    without_signal_processing(monkeypatch)
    with closing(BatchingExecutor(1)) as executor:
        yield executor


def words(transcript):
    return [word.text for word in transcript.words]


def test_each_window_is_encoded_once_and_decoded_in_a_full_batch(executor):
    model = Recognizer()
    assert words(run(executor, model, 8)) == spoken(range(128))
    assert len(model.encoded) == len(set(model.encoded)) == 8
    assert list(map(len, model.batches)) == [4, 4]


@pytest.mark.parametrize(
    "fault",
    [Recognition("w16 " * 99, cut_off=True), Recognition("w16 w17", confidence=0.1)],
    ids=["loop", "unsure"],
)
def test_a_faulty_window_comes_back_in_halves_that_share_a_batch(executor, fault):
    model = Recognizer(lambda u: fault if seconds_in(u.clip) == list(range(16, 32)) else faithful(u))
    assert words(run(executor, model, 3)) == spoken(range(48))
    assert list(map(len, model.batches)) == [3, 2]


def test_a_loop_that_never_ends_is_cut_short(executor):
    model = Recognizer(lambda u: Recognition(f"w{seconds_in(u.clip)[0]} " * 99, cut_off=True))
    found = words(run(executor, model, 1))
    assert found
    assert max(map(found.count, found)) == 2


def test_skipped_speech_is_recovered(executor):
    def skipping(utterance):
        seconds = seconds_in(utterance.clip)
        return Recognition(" ".join(spoken(s for s in seconds if len(seconds) < 16 or not 5 <= s < 9)))

    transcript = run(executor, Recognizer(skipping), 1)
    assert (words(transcript), transcript.findings) == (spoken(range(16)), ())


def test_only_a_window_with_bare_speech_is_read_verbatim_and_on_the_same_encoding(executor):
    def tidying(utterance):
        seconds = [second for second in seconds_in(utterance.clip) if utterance.verbatim or second != 20]
        return Recognition(" ".join(spoken(seconds)), may_be_tidied=not utterance.verbatim)

    model = Recognizer(tidying)
    assert words(run(executor, model, 3)) == spoken(range(48))
    assert (len(model.encoded), list(map(len, model.batches))) == (3, [3, 1])


def test_speech_that_stays_wordless_is_listed(executor):
    model = Recognizer(
        lambda u: Recognition(" ".join(spoken(s for s in seconds_in(u.clip) if not 5 <= s < 9)))
    )
    (finding,) = run(executor, model, 1).findings
    assert (finding.kind, round(finding.start_ms, -3), round(finding.end_ms, -3)) == (
        "untranscribed",
        5000,
        9000,
    )


def test_a_vocabulary_is_decoded_on_the_same_encoding_with_the_draft(executor):
    drafts = []
    model = Recognizer(lambda utterance: drafts.append(utterance.draft) or faithful(utterance))
    run(executor, model, 1, vocabulary=("w3",))
    assert (len(model.encoded), drafts) == (1, ["", " ".join(spoken(range(16)))])


def failing_at(second):
    def answer(utterance):
        if second in seconds_in(utterance.clip):
            raise ModelError("It broke.")
        return faithful(utterance)

    return answer


def test_the_windows_before_a_failure_are_kept(executor):
    kept = []
    with pytest.raises(ModelError, match="It broke"):
        run(executor, Recognizer(failing_at(40)), 4, on_window=kept.append)
    assert [word.text for result in kept for word in result.words] == spoken(range(32))


def together(executor, *jobs):
    """Runs the jobs with the worker held until each has queued a call, so that they share batches."""
    gate = threading.Event()
    with ThreadPoolExecutor(len(jobs) + 1) as pool:
        held = threading.Event()
        pool.submit(executor.call, lambda: (held.set(), gate.wait(10)))
        held.wait(10)
        futures = [pool.submit(job) for job in jobs]

        async def waiting():
            return len({call.job for call in executor._singles})

        while executor.wait(waiting) < len(jobs):
            pass
        gate.set()
    return futures


def test_a_failure_stays_with_its_file(executor):
    model = Recognizer(failing_at(20))
    bad, good = together(executor, lambda: run(executor, model, 2), lambda: run(executor, model, 1))
    assert isinstance(bad.exception(), ModelError)
    assert words(good.result()) == spoken(range(16))
    assert len(model.batches[0]) == 3


def test_cancelling_a_job_leaves_the_others(executor):
    stop = threading.Event()
    model = Recognizer(lambda utterance: stop.set() or faithful(utterance))
    cancelled, other = together(
        executor, lambda: run(executor, model, 9, JobContext(cancel=[stop])), lambda: run(executor, model, 5)
    )
    assert isinstance(cancelled.exception(), JobCancelledError)
    assert words(other.result()) == spoken(range(80))


def test_notices_and_progress_go_to_their_own_job(executor):
    class Talkative(Recognizer):
        def encode(self, clips):
            get_logger("captioner.fake").info("Encoding for %s", self.owner)
            return super().encode(clips)

    steps, models = [], [Talkative(), Talkative()]
    jobs = [JobContext(steps.append), JobContext(steps.append)]
    models[0].owner, models[1].owner = "first", "second"
    together(
        executor, lambda: run(executor, models[0], 2, jobs[0]), lambda: run(executor, models[1], 1, jobs[1])
    )
    assert [[notice.message for notice in job.notices] for job in jobs] == [
        ["Encoding for first"] * 2,
        ["Encoding for second"],
    ]
    ends = {(step.job, step.task, step.total) for step in steps if step.done == step.total}
    assert ends == {(jobs[0].id, "transcribe", 32_000), (jobs[1].id, "transcribe", 16_000)}
