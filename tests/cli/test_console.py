import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from captioner.cli.bars import TimeLeft
from captioner.cli.progress_log import ProgressLog
from captioner.core.progress import Step
from captioner.pipeline import job as job_module
from tests.fakes import ROOT, process, recording, word_file

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and terminals")


def endless_job(*args, **settings):
    command = [sys.executable, "-m", "tests.fakes", *map(str, args)]
    job = subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, **{"stderr": subprocess.PIPE} | settings
    )
    assert job.stdout.readline() == b"listening\n"
    return job


@posix
@pytest.mark.parametrize(("number", "is_batch"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_stops_the_job_and_keeps_its_checkpoint(tmp_path, number, is_batch):
    source = recording(tmp_path / "a.mp4", "ENDLESS")
    (tmp_path / "a.srt").write_text("old")
    job = endless_job(tmp_path if is_batch else source, "--overwrite", preexec_fn=_hear_interrupts)
    job.send_signal(number)
    assert job.communicate(timeout=60)[1] == b"Interrupted.\n"
    assert job.returncode == -number  # So a shell's loop over files stops too.
    assert (tmp_path / "a.srt").read_text() == "old"
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [
        ".checkpoint",
        *[".manifest"] * is_batch,
        ".mp4",
        ".srt",
    ]


def _hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@posix
def test_a_terminal_shows_a_bar_and_gets_its_cursor_back(tmp_path):
    screen, terminal = os.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    job = endless_job(recording(tmp_path / "a.mp4", "ENDLESS"), stderr=terminal, env=env)
    os.close(terminal)
    shown = b""
    while b"left" not in shown:
        shown += os.read(screen, 4096)
    job.terminate()
    while b"Interrupted." not in shown:
        shown += os.read(screen, 4096)
    job.communicate(timeout=60)
    os.close(screen)
    assert b"Transcribing" in shown and b"0:01 of 1:00" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_the_time_left_ignores_bursts_and_resumed_work():
    def step(done):
        return Step("Transcribing", done, 100)

    left = TimeLeft(step(50), started=0)
    assert str(left) == ""
    for now, done in [(20, 55), (20, 60), (25, 60)]:
        left.note(step(done), now)
    assert left.ends == 100


def test_japanese_survives_a_legacy_console(tmp_path):
    words = word_file(tmp_path / "字幕.json", "サ♪", "ja")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = process(words, "-o", "-", "-o", tmp_path / "字幕.vtt", env=env)
    assert result.returncode == 0 and "サ♪" in result.stdout.decode()
    assert "サ♪" in process("align", words, env=env).stdout.decode()


def test_a_name_cannot_command_the_terminal(run):
    assert "\\x1b[2J.mp4 does not exist" in run("\x1b[2J.mp4", code=1).stderr


@pytest.mark.parametrize(
    ("flags", "env", "shown"),
    [
        ((), {}, {"notice", "trouble"}),
        (("--quiet",), {}, {"trouble"}),
        ((), {"ALIGN_DEBUG": "1"}, {"notice", "trouble", "raw-times"}),
        (("--debug",), {}, {"notice", "trouble", "raw-times", "detail"}),
    ],
)
def test_the_library_is_heard_at_the_level_asked_for(run, monkeypatch, flags, env, shown):
    def read(*args, read=job_module.read):
        logging.getLogger("captioner.media").info("notice")
        logging.getLogger("captioner.media").warning("trouble")
        logging.getLogger("captioner.media").debug("detail")
        logging.getLogger("captioner.alignment.timing").debug("raw-times")
        return read(*args)

    monkeypatch.setattr(job_module, "read", read)
    said = set(run(word_file("w.json"), *flags, env=env).stderr.split())
    assert said & {"notice", "trouble", "raw-times", "detail"} == shown


def test_on_windows_only_inputs_are_patterns_and_only_if_no_file_has_their_name(
    run, monkeypatch, transcribers
):
    monkeypatch.setattr("captioner.cli.options.SHELL_EXPANDS", False)
    for name in ("a.wav", "b.wav", "c.mp3", "film 1.mkv", "film [1].mkv"):
        recording(name)
    run("*.mp3", "*.wav", "film [1].mkv", "--exclude", "b.*")
    assert sorted(path.name for path in Path().glob("*.srt")) == ["a.srt", "c.srt", "film [1].srt"]


def test_the_progress_file_follows_the_latest_task_that_has_not_ended(tmp_path):
    log = ProgressLog(tmp_path / "new" / "progress")
    for label, done, total in [
        ("read", 0, None),
        ("read", 100, 1000),
        ("read", 101, 1000),
        ("vad", 1, 4),
        ("read", 500, 1000),
        ("vad", 4, 4),
        ("read", 1000, 1000),
    ]:
        log.note(Step(label, done, total))
    rows = map(json.loads, (tmp_path / "new" / "progress").read_text().splitlines())  # Before it is closed.
    log.close()
    shown = [(row["label"], row["percent"]) for row in rows]
    assert shown == [("read", None), ("read", 10), ("vad", 25), ("read", 50), ("read", 100)]


def test_the_progress_file_is_never_another_file(run, tmp_path):
    words = word_file(tmp_path / "words.json")
    before = words.read_bytes()
    assert "already holds something else" in run(words, "--progress", words, code=1).output
    assert "Cannot write" in run(words, "--progress", tmp_path, code=1).output
    assert words.read_bytes() == before
