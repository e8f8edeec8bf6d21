"""A killed run takes ffmpeg with it, and the next run clears up after it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from captioner.core import scratch
from tests.fakes import COMMAND, process, word_file
from tests.speech import ffmpeg

# The command, held up for good when a draft is about to take its output's name.
HELD = """
import time
from captioner.cli.main import main
from captioner.output import atomic
atomic.flush = lambda draft: print(flush=True) or time.sleep(600)
main()
"""


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("out", "temp"):
        Path(name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    word_file("w.json")


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def video(picture):
    ffmpeg("-f", "lavfi", "-i", f"color={picture}", "-c:v", "mpeg4", Path("v.mp4").absolute())
    return "v.mp4"


def next_run():
    assert process("w.json", "-o", "out/next.srt").returncode == 0


@contextmanager
def killed_at_the_end(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        try:
            yield job
        finally:
            job.kill()


@pytest.mark.parametrize("output", ["-o out/a.srt", "--mux out/a.mkv", "--burn out/a.mp4"])
def test_a_draft_is_cleared_up_once_its_run_is_dead_and_not_before(output):
    args = ["w.json", "--media", video("s=64x64:d=2"), *output.split()]
    with killed_at_the_end(sys.executable, "-c", HELD, *args) as job:
        assert job.stdout.readline()
        live = names("out")
        next_run()
        assert len(live) == 2 and names("out") == [*live, "next.srt"]
        job.kill()
        job.stdout.read()  # On Windows, the process that was killed may only be a launcher.
    next_run()
    assert (names("out"), names("temp")) == (["next.srt"], [])


def test_the_copy_of_a_pipe_is_cleared_up_where_it_needs_a_name():
    code = (
        "import io, time, types; from captioner.media import source\n"
        "source.sys = types.SimpleNamespace(platform='darwin')\n"
        "with source.local_file(io.BytesIO(b'sound')): print(flush=True); time.sleep(600)"
    )
    with killed_at_the_end(sys.executable, "-c", code) as job:
        assert job.stdout.readline()
        next_run()
        assert [path.read_bytes() for path in Path("temp").glob("*/input")] == [b"sound"]
        job.kill()
        job.stdout.read()
    next_run()
    assert names("temp") == []


def test_ffmpeg_ends_with_a_killed_burn():
    media = video("s=1280x720:r=1/600:d=7200")  # Twelve frames, which take many minutes to burn in.
    with killed_at_the_end(*COMMAND, "w.json", "--media", media, "--burn", "out/a.mp4") as job:
        while not any(draft.stat().st_size for draft in Path("out").glob("*.mp4")):
            assert job.poll() is None
            time.sleep(0.05)
        live = names("temp")
        next_run()
        assert live and names("temp") == live
    [draft] = Path("out").glob("*.mp4")
    deadline = time.monotonic() + 10
    while is_open(draft):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    next_run()
    assert (names("out"), names("temp")) == (["next.srt"], [])


def command_line(entry):
    try:
        return (entry / "cmdline").read_bytes()
    except OSError:
        return b""


def is_open(path):
    if sys.platform == "win32":
        try:
            path.rename(path.with_name("moved")).rename(path)
        except PermissionError:
            return True
        return False
    if sys.platform == "linux":  # Slim containers have no ps.
        return any(os.fsencode(path.name) in command_line(entry) for entry in Path("/proc").iterdir())
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, check=True).stdout
    return os.fsencode(path.name) in listing


def test_another_machines_draft_is_left_for_a_day(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scratch, "_HOST", "0" * 8)
        with scratch.temporary_name(Path("out")) as draft:
            draft.touch()
            theirs = names("out")
    for name in theirs:  # As they look where a share does not pass locks on.
        Path("out", name).touch()
    next_run()
    assert names("out") == [*theirs, "next.srt"]
    for name in theirs:
        os.utime(Path("out", name), (time.time() - 25 * 3600,) * 2)
    next_run()
    assert names("out") == ["next.srt"]


def test_files_with_similar_names_are_left_alone():
    similar = [".captioner-notes.lock", ".captioner.json", "captioner-checkout"]
    for name in similar:
        Path("out", name).touch()
        Path("temp", name).mkdir()
    next_run()
    assert (names("out"), names("temp")) == ([*similar, "next.srt"], similar)


def test_a_large_folder_is_not_searched_for_every_output(monkeypatch):
    searches = []
    monkeypatch.setattr(os, "listdir", lambda folder: searches.append(time.sleep(0.2)) or [])
    for _ in range(100):
        with scratch.temporary_name(Path("out")):
            pass
    assert len(searches) == 1
