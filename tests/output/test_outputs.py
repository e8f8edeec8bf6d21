import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes import COMMAND, process, recording, word_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def test_a_name_that_captioner_chose_is_replaced_only_with_overwrite(run, transcribers):
    recording("a.mp4")
    Path("a.srt").write_text("my corrections")
    assert "--overwrite" in run("a.mp4", code=1).stderr
    assert (transcribers, Path("a.srt").read_text()) == ([], "my corrections")
    run("a.mp4", "--overwrite")
    assert "Hello" in Path("a.srt").read_text()


def test_a_file_that_appears_during_the_job_is_kept_and_so_is_the_checkpoint(run, transcribers, monkeypatch):
    monkeypatch.setattr("captioner.pipeline.job._try_writers", lambda *_: Path("a.srt").write_text("mine"))
    run(recording("a.mp4"), code=1)
    checkpoint = transcribers[0].calls[0][2]
    assert Path("a.srt").read_text() == "mine"
    assert checkpoint.exists() and checkpoint.name.startswith(".a.srt")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_replaced_under_any_name(run, link):
    before = Path(word_file("w.json")).read_bytes()
    link(Path("other.json"), "w.json")
    for args in (("-o", "w.json"), ("-o", "other.json"), ("-f", "json", "--overwrite")):
        assert "is an input" in run("w.json", *args, code=1).stderr
    assert Path("w.json").read_bytes() == before


def test_a_redirected_input_is_never_replaced(tmp_path):
    words = word_file(tmp_path / "w.json")
    with words.open("rb") as file:
        assert b"is an input" in process("-", "-o", words, stdin=file).stderr


def test_links_are_followed_and_modes_are_kept(run):
    Path("real.srt").write_text("old")
    Path("real.srt").chmod(0o640)
    Path("link.srt").symlink_to("real.srt")
    before = os.umask(0o022)
    try:
        run(word_file("w.json"), "-o", "link.srt", "-o", "new.srt")
    finally:
        os.umask(before)
    assert Path("link.srt").is_symlink() and "Hello" in Path("real.srt").read_text()
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in ("real.srt", "new.srt")] == [0o640, 0o644]


def test_a_read_only_file_is_not_replaced(run, monkeypatch):
    Path("a.srt").write_text("final")
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # The superuser may write anything.
    assert "read-only" in run(word_file("w.json"), "-o", "a.srt", code=1).stderr
    assert Path("a.srt").read_text() == "final"


def test_the_longest_name_works(run, transcribers):
    name = "字" * 83 + ".srt"
    run(recording("a.mp4"), "-o", name)
    assert "Hello" in Path(name).read_text()


def test_a_full_disk_loses_nothing(tmp_path):
    import resource

    word_file(tmp_path / "w.json", "word " * 2000)
    (tmp_path / "a.srt").write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = process("w.json", "-o", "a.srt", cwd=tmp_path, preexec_fn=limit, env=env)
    assert (result.returncode, result.stderr) == (1, b"Error: Cannot write a.srt: File too large.\n")
    assert (tmp_path / "a.srt").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.srt", "w.json"]


def test_one_output_that_fails_does_not_cost_the_others(run):
    result = run(word_file("w.json", "Привет, мир", "ru"), "-o", "a.scc", "-o", "a.srt", code=1)
    assert "ue 1" in result.stderr
    assert not Path("a.scc").exists() and "Привет" in Path("a.srt").read_text(encoding="utf-8")


def test_dev_stdout_appends_to_a_redirected_file(tmp_path):
    log = tmp_path / "log"
    log.write_text("before\n")
    with log.open("ab") as file:
        args = [word_file(tmp_path / "w.json"), "-q", "-o", "/dev/stdout", "-f", "txt"]
        subprocess.run([*COMMAND, *args], stdout=file, check=True)
    assert log.read_text() == "before\nHello there, world.\n"


def test_named_pipes_are_read_and_written_not_replaced(tmp_path):
    source, target = tmp_path / "in", tmp_path / "out.txt"
    os.mkfifo(source)
    os.mkfifo(target)
    with subprocess.Popen([*COMMAND, source, "-q", "-o", target]) as job:
        word_file(source)
        assert target.read_text() == "Hello there, world.\n"
    assert job.returncode == 0 and target.is_fifo()


def test_a_reader_that_leaves_costs_no_file_and_causes_no_message(tmp_path):
    args = [word_file(tmp_path / "w.json"), "-o", "-", "-o", tmp_path / "a.vtt"]
    with subprocess.Popen([*COMMAND, *args], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.close()
        assert job.stderr.read() == b""
    assert job.returncode == 141 and (tmp_path / "a.vtt").exists()
