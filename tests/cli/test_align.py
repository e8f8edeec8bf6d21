import json
import re
from pathlib import Path

from tests.fakes import recording, word_file
from tests.speech import speech_file

LINES = "[0.50 - 0.90] Hello\n[1.00 - 1.40] there,\n[1.50 - 1.90] world.\n"


def test_it_prints_a_word_a_line_and_saves_the_word_file(run, transcribers):
    assert run("align", recording("a.wav"), "-o", "w.json").stdout == LINES
    assert json.loads(Path("w.json").read_text())["words"][0]["start"] == 0.5
    assert run("align", "w.json").stdout == LINES


def test_a_pipe_gets_the_word_file_alone(run, transcribers):
    assert len(json.loads(run("align", recording("a.wav"), "-o", "-").stdout)["words"]) == 3


def test_no_speech_prints_nothing(run, transcribers):
    assert run("align", recording("a.wav", "")).stdout == ""


def test_text_is_timed_by_the_aligner_alone(run, monkeypatch):
    monkeypatch.setattr("captioner.models.roles.AssignedRoles._main", None)
    text = "The quick brown fox jumps over the lazy dog."
    out = run("align", speech_file(text), "--text", text, "--aligner", "ctc", "-l", "en").stdout
    rows = [re.fullmatch(r"\[(\d+\.\d\d) - (\d+\.\d\d)\] (\S+)", line).groups() for line in out.splitlines()]
    times = [float(time) for row in rows for time in row[:2]]
    assert [row[2] for row in rows] == text.split()
    assert times == sorted(times) and times[0] < 0.5 and times[-1] > 2


def test_corrections_keep_their_times_with_no_model(run, transcribers):
    Path("fixed.txt").write_text("Hello there, World!")
    out = run("align", word_file("w.json"), "--script", "fixed.txt").stdout
    assert (out, transcribers) == (LINES.replace("world.", "World!"), [])
