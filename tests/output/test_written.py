import os
import subprocess
import sys
from pathlib import Path

import pytest

from captioner.output import written


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPTIONER_STATE", str(tmp_path / "state"))
    return tmp_path / "state" / "written"


def test_the_record_holds_only_digests(state):
    Path("secret.srt").write_text("Private words")
    written.remember(Path("secret.srt"), stamp := written.stamp(Path("secret.srt"), ""))
    [record] = state.iterdir()
    assert set(record.name + record.read_text()) <= set("0123456789abcdef \n")
    assert (written.last_stamp(Path("secret.srt").absolute()), written.last_stamp(Path("b.srt"))) == (
        stamp,
        None,
    )


def test_the_record_is_bounded_and_keeps_the_latest(state):
    for number in range(3000):
        written.remember(Path("a.srt"), stamp := f"{number:032x}")
        assert written.last_stamp(Path("a.srt")) == stamp
    assert sum(record.stat().st_size for record in state.iterdir()) < 66_000


def test_a_damaged_record_is_passed_over(state):
    written.remember(Path("a.srt"), "1")
    next(state.iterdir()).write_bytes(b"\xff\0junk")
    assert written.last_stamp(Path("a.srt")) is None
    written.remember(Path("a.srt"), "2")
    assert written.last_stamp(Path("a.srt")) == "2"


@pytest.mark.skipif(sys.platform == "win32", reason="appends that collide there may lose an entry")
def test_processes_share_the_record(state):
    code = (
        "import sys, pathlib; from captioner.output.written import remember\n"
        "for n in range(500): remember(pathlib.Path(f'{sys.argv[1]}{n}'), str(n))"
    )
    for job in [subprocess.Popen([sys.executable, "-c", code, letter]) for letter in "abc"]:
        assert job.wait() == 0
    assert all(written.last_stamp(Path(f"{letter}{n}")) == str(n) for letter in "abc" for n in range(500))


def test_an_edit_between_the_samples_of_a_large_file_is_noticed(tmp_path):
    path = tmp_path / "large.mkv"
    path.write_bytes(bytes(20 << 20))
    os.utime(path, (1e9, 1e9))
    fingerprint, stamp = written.fingerprint(path), written.stamp(path, "")
    with path.open("r+b") as file:
        file.seek(100_000)
        file.write(b"tag")
    assert written.fingerprint(path) == fingerprint and written.stamp(path, "") != stamp
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"!")
    assert written.fingerprint(path) != fingerprint
