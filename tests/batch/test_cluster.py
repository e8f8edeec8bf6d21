"""A real Ray cluster of two nodes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from captioner import Batch, Captioner, ModelOptions, OptionError, Options, Output
from captioner.batch.cluster import ActorPlacement, Worker, loopback_only, place_actors
from captioner.batch.plan import Task
from captioner.core.context import get_logger
from captioner.core.digests import file_digest
from captioner.pipeline.executor import BatchingExecutor
from tests.fakes import COMMAND, FakeTranscriber, recording, word_file
from tests.speech import TEXT, speak, write_wav

needs_ray = pytest.mark.skipif(
    find_spec("ray") is None or sys.platform != "linux", reason="needs the ray extra, on Linux"
)


def node(name, alive=True, **resources):
    return {"NodeID": name, "Alive": alive, "Resources": resources}


NODES = [node("head"), node("cpu", CPU=8.0), node("gpu", CPU=12.0, GPU=2.0), node("gone", False, CPU=4.0)]


@pytest.mark.parametrize(
    ("models", "placements"),
    [
        (
            ModelOptions(),
            [ActorPlacement("cpu", 8, 0), ActorPlacement("gpu", 6, 1), ActorPlacement("gpu", 6, 1)],
        ),
        (ModelOptions(device="CUDA"), [ActorPlacement("gpu", 6, 1)] * 2),
        (ModelOptions(device="cpu"), [ActorPlacement("cpu", 8, 0), ActorPlacement("gpu", 12, 0)]),
        (
            ModelOptions(device="cpu", threads=4),
            [ActorPlacement("cpu", 4, 0)] * 2 + [ActorPlacement("gpu", 4, 0)] * 3,
        ),
    ],
)
def test_actors_follow_what_the_nodes_have(models, placements):
    assert place_actors(NODES, models) == placements


def test_cuda_needs_a_node_with_a_gpu():
    with pytest.raises(OptionError, match="GPU"):
        place_actors(NODES[:2], ModelOptions(device="cuda"))


def test_a_worker_passes_on_what_other_threads_say_with_the_file_it_concerns(tmp_path, monkeypatch):
    def transcribe(self, source, *args, transcribe=FakeTranscriber.transcribe):
        if source.stem == "a":
            with closing(BatchingExecutor(1)) as executor:
                executor.call(get_logger("captioner.models").info, "Timing words with ctc.")
        return transcribe(self, source, *args)

    monkeypatch.setattr("captioner.pipeline.transcriber.Transcriber", FakeTranscriber)
    monkeypatch.setattr(FakeTranscriber, "transcribe", transcribe)
    worker = Worker(ModelOptions(), Options())
    tasks = [Task(recording(tmp_path / f"{n}.mp4"), (Output(tmp_path / f"{n}.srt"),)) for n in "ab"]
    assert [worker.run(0, task)[1].report.notices for task in tasks] == [("Timing words with ctc.",), ()]


def test_without_ray_the_extra_is_named(run, monkeypatch):
    monkeypatch.setattr("captioner.batch.cluster.find_spec", lambda name: None)
    assert "captioner[ray]" in run(word_file("w.json"), "--ray", "local", code=1).stderr


@needs_ray
def test_a_wrong_address_is_one_quick_message(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        (message,) = run(word_file("w.json"), "--ray", address, code=1).stderr.splitlines()
    assert address in message and "refused" in message


@needs_ray
def test_ray_local_runs_the_job_and_stops_on_a_signal(tmp_path):
    word_file(tmp_path / "a.json")
    os.mkfifo(tmp_path / "b.json")  # It never ends.
    (tmp_path / "narrow.toml").write_text("[layout]\nmax_chars = 12\n")
    args = "a.json b.json -o subs --preset narrow.toml --threads 1 --ray local --quiet"
    with subprocess.Popen([*COMMAND, *args.split()], cwd=tmp_path, stderr=subprocess.PIPE) as job:
        try:
            while not (tmp_path / "subs" / "a.srt").exists() and job.poll() is None:
                time.sleep(0.1)
            job.terminate()
            assert job.communicate(timeout=120)[1] == b"Interrupted.\n"
        finally:
            job.kill()
    assert job.returncode == -signal.SIGTERM
    assert "Hello there,\n" in (tmp_path / "subs" / "a.srt").read_text()


def test_a_retried_call_keeps_a_correction_once(tmp_path, monkeypatch):
    output = tmp_path / "w.srt"
    output.write_text("Corrected")
    task = Task(word_file(tmp_path / "w.json"), (Output(output),), replaces={output: "the digest as written"})
    outcomes = []
    for node in "12":
        monkeypatch.setenv("CAPTIONER_STATE", str(tmp_path / node))
        outcomes.append(Worker(ModelOptions(), Options()).run(0, task)[1])
    assert outcomes[0].digests == outcomes[1].digests == {"w.srt": file_digest(output)}
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == ["Corrected"]


@pytest.fixture
def cluster():
    with loopback_only():
        from ray.cluster_utils import Cluster

        # So that a lost node is noticed in seconds.
        health = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000}
        head = {"num_cpus": 1, "include_dashboard": False, "_system_config": health}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield cluster, cluster.add_node(num_cpus=1)
        finally:
            cluster.shutdown()


@needs_ray
def test_outputs_outlive_a_worker_and_a_node_and_equal_a_local_run(cluster, tmp_path, monkeypatch):
    import ray

    monkeypatch.chdir(tmp_path)
    cluster, second = cluster
    Path("in").mkdir()
    for number, sentence in enumerate(TEXT.split(". ")[:3] * 2):
        write_wav(Path("in", f"{number}.wav"), speak(f"{sentence}."))
    finished_at_the_kill = []

    def kill_once(report):
        if not finished_at_the_kill:
            workers = {a["Address"]["NodeID"]: a["Pid"] for a in ray._private.state.actors().values()}
            assert len(workers) == 2
            os.kill(workers[cluster.head_node.node_id], signal.SIGKILL)
            cluster.remove_node(second, allow_graceful=False)
            finished_at_the_kill.append(len(list(Path("ray").glob("[!.]*.json"))))

    monkeypatch.setattr("captioner.batch.cluster.files_at_once", lambda tasks, threads: 2)
    formats, options = ("json", "srt"), Options(language="en")
    with Captioner(ModelOptions(model="tiny", aligner="whisper", threads=1)) as captioner:
        captioner.caption_many("in", Batch(folder="local", formats=formats), options)
        there = Batch(folder="ray", formats=formats, ray=cluster.address)
        assert len(captioner.caption_many("in", there, options, kill_once).having("done")) == 6
        write_wav(Path("in", "0.wav"), speak("Good night."))
        again = captioner.caption_many("in", replace(there, dry_run=True), options).having("planned")
        assert [Path(file.source).name for file in again] == ["0.wav"]
    assert finished_at_the_kill[0] < 6
    remote, local = ({p.name: p.read_text() for p in Path(name).glob("[!.]*")} for name in ("ray", "local"))
    assert remote == local and "morning" in local["0.srt"]
