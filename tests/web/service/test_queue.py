"""Limits, cancellation and clearing up, on real connections."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from captioner import Options
from captioner.core.errors import JobCancelledError
from captioner.pipeline import executor
from captioner.pipeline.job import JobRunner
from captioner.web.service import upload
from captioner.web.service.job import RequestJob
from tests.speech import speak, speech_file, write_wav
from tests.web.service.servers import (
    FORM,
    SENTENCE,
    TRANSCRIPTIONS,
    form,
    started,
    status_of,
    wait_until,
    wav,
)


@pytest.fixture
def gate(engine, monkeypatch):
    """Holds each job at its start until it is opened, or the job is cancelled."""
    gate, caption = threading.Event(), engine.caption
    gate.jobs = []

    def held(source, options, job):
        gate.jobs.append(job)
        wait_until(lambda: gate.is_set() or job.is_cancelled)
        job.check()
        return caption(source, options, job)

    monkeypatch.setattr(engine, "caption", held)
    return gate


def test_concurrent_requests_share_batches_and_keep_their_own_words(server, gate, monkeypatch):
    sizes, results = [], executor._results
    monkeypatch.setattr(
        executor, "_results", lambda call, items: sizes.append(len(items)) or results(call, items)
    )
    things = ["train", "river", "garden", "window", "kitchen", "doctor", "mountain", "school"]
    sounds = [wav(f"We all looked at the {thing} for a long time.") for thing in things]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(server.transcribe, sounds)
        wait_until(lambda: len(gate.jobs) == 8)
        gate.set()
        assert all(thing in answer.text for thing, answer in zip(things, answers, strict=True))
    assert max(sizes) > 1


@pytest.mark.parametrize(
    ("alone_for", "copies"), [(0, ["shared"]), (1, ["lone", "shared"]), (10**6, ["lone"])]
)
def test_a_short_job_has_every_core_unless_others_come_before_it_recognises(
    engine, monkeypatch, alone_for, copies
):
    used, run, asked = [], JobRunner.run, count()

    def noted(runner, *args):
        used.append("shared" if runner is engine._shared else "lone")
        return run(runner, *args)

    monkeypatch.setattr(JobRunner, "run", noted)
    with (job := RequestJob(threading.Event(), lambda: next(asked) < alone_for)).running():
        assert "morning" in engine.caption(speech_file(SENTENCE), Options(), job).transcript.text
    assert used == copies


def test_a_full_queue_refuses_before_the_body_and_leavers_free_their_places(engine, gate, leftovers):
    with started(engine, jobs=1, waiting=2) as server, ExitStack() as stack:
        running = stack.enter_context(server.begin(form(wav())))
        wait_until(lambda: gate.jobs)
        waiting = stack.enter_context(server.begin(form(wav())))
        uploading = stack.enter_context(server.begin(form(wav())[:999], 10**6))
        wait_until(lambda: len(leftovers()) == 6)  # A folder and a lock for each.
        with server.begin(length=10**6) as late:
            assert status_of(late) == 429
        refused = server.post(TRANSCRIPTIONS, files={"file": wav()})
        assert (refused.json()["error"]["code"], refused.headers["retry-after"]) == (
            "rate_limit_exceeded",
            "5",
        )
        assert server.as_bazarr("/asr", bytes(10**7)).content == b""
        waiting.close(), uploading.close()
        wait_until(lambda: len(leftovers()) == 2)
        running.close()
        wait_until(lambda: not leftovers())
        assert len(gate.jobs) == 1
        gate.set()
        assert "morning" in server.transcribe().text


def test_leaving_a_stream_stops_its_recognition(server, engine, leftovers, tmp_path, monkeypatch):
    ends, caption = [], engine.caption

    def watched(source, options, job):
        on_words = job.on_words
        job.on_words = lambda words: (on_words(words), wait_until(lambda: job.is_cancelled))
        with pytest.raises(JobCancelledError) as caught:
            caption(source, options, job)
        ends.append(caught.value)
        raise caught.value

    monkeypatch.setattr(engine, "caption", watched)
    with server.transcribe(write_wav(tmp_path / "a.wav", *[speak()] * 3).read_bytes(), stream=True) as events:
        assert "morning" in next(events).delta
    wait_until(lambda: ends and not leftovers())


def test_the_limit_holds_however_the_body_comes(engine, leftovers):
    size = len(wav())
    with started(engine, upload_bytes=size) as server:
        assert "morning" in server.transcribe().text
        assert server.post(TRANSCRIPTIONS, files={"file": wav() + b"\0"}).status_code == 413
        with server.begin(length=10**12) as declared:
            assert status_of(declared) == 413
        with server.begin(header="Transfer-Encoding: chunked") as endless:
            chunk = form(bytes(2 * size))[:-20]
            endless.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            assert status_of(endless) == 413
        # This client reads nothing until it has sent everything.
        large = server.post(TRANSCRIPTIONS, files={"file": bytes(3 * 10**7)}, headers={"connection": "close"})
        assert "--max-upload" in large.json()["error"]["message"]
    assert not leftovers()


def test_a_stalled_upload_loses_its_place(server, leftovers, monkeypatch):
    monkeypatch.setattr(upload, "STALL_S", 0.1)
    with server.begin(form(wav())[:999], 10**6) as stalled:
        assert status_of(stalled) == 408
    assert not leftovers()


def test_stopping_cancels_jobs_and_gives_bazarr_no_body(engine, gate, leftovers):
    with ThreadPoolExecutor(1) as pool:
        with started(engine) as server:
            answer = pool.submit(server.as_bazarr, "/asr", bytes(32000))
            wait_until(lambda: gate.jobs)
        assert (answer.result().status_code, answer.result().content) == (503, b"")
    wait_until(lambda: not leftovers())


def test_a_damaged_form_is_refused_and_any_chunking_of_a_sound_one_is_read(
    server, engine, leftovers, monkeypatch
):
    seen, chance = [], random.Random(0)

    def note(path, job):
        seen.append(path.read_bytes())

    def post(chunks):
        return server.post("/detect-language", data=iter(chunks), headers={"content-type": FORM}).status_code

    monkeypatch.setattr(engine, "identify_language", note)
    for _ in range(30):
        data = b"".join(chance.choices([b"\r\n", b"--", b"cu", b"\r\n--cu", chance.randbytes(9)], k=40))
        body = form(data, "audio_file", other="x")
        first, second = sorted(chance.sample(range(1, len(body) - 5), 2))
        assert post([body[:first], body[first:second], body[second:]]) == 200
        assert seen[-1] == data
        assert post([body[:second]]) == 400
        assert post([body[:first] + chance.randbytes(3) + body[first + 3 :]]) in (200, 400)
    assert not leftovers()
