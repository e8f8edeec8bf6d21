import json
import os
import sys
import threading
from pathlib import Path

import pytest

from captioner.batch.manifest import NAME as MANIFEST
from captioner.core.context import get_logger
from captioner.core.errors import ModelError
from tests.fakes import FakeTranscriber, recording, word_file

pytestmark = pytest.mark.usefixtures("transcribers")


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != MANIFEST)
    return sorted(path.relative_to(folder).as_posix() for path in files)


def test_a_tree_is_mirrored_with_one_set_of_models(run, transcribers):
    for name in ("e1.MKV", "disc 2/e2.mp4", "disc 2/x/e.3.Flac", ".hidden/a.mp4", "._e1.mkv", "notes.txt"):
        recording(f"season/{name}")
    word_file("season/words.json")
    out = run("season", "-o", "subs", "-f", "srt", "-f", "vtt").stdout
    assert tree("subs") == [f"{s}.{f}" for s in ("disc 2/e2", "disc 2/x/e.3", "e1") for f in ("srt", "vtt")]
    assert out.startswith("Captioned 3 files (3:30) in ")
    assert len(transcribers) == 1


def test_recycle_bins_and_previews_are_passed_over_unless_named(run):
    for name in ("a.mp4", "$RECYCLE.BIN/b.mp4", "#recycle/c.mp4", "s1/@eaDir/a.mp4/SYNOVIDEO_H.mp4"):
        recording(f"share/{name}")
    run("share", "-o", "subs")
    assert tree("subs") == ["a.srt"]
    run("share/#recycle", "-o", "deleted")
    assert tree("deleted") == ["c.srt"]


def test_without_a_folder_outputs_go_beside_the_inputs(run):
    run(recording("x/a.mp4"), recording("y/b.mp4"), "x/a.mp4")
    assert tree(".") == ["x/a.mp4", "x/a.srt", "y/b.mp4", "y/b.srt"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that differ only by case")
def test_two_inputs_never_share_a_name(run):
    inputs = ["x/a.mp4", "x/a.mkv", "x/A.mp4", "x/a.mkv.wav", "y/a.mp4"]
    run(*(recording(name, f"From {name}") for name in inputs), "-o", "subs/", "-f", "txt")
    assert {name: Path("subs", name).read_text().split()[1] for name in tree("subs")} == {
        "x/A.mp4.txt": "x/A.mp4",
        "x/a.mp4-2.txt": "x/a.mp4",
        "x/a.mkv-2.txt": "x/a.mkv",
        "x/a.mkv.txt": "x/a.mkv.wav",
        "y/a.txt": "y/a.mp4",
    }


def test_a_rerun_loads_no_model_and_keeps_corrections(run, transcribers):
    recording("in/a.mp4")
    recording("in/b.mp4", "")
    run("in", "-o", "subs")
    Path("subs/a.srt").write_text("corrected")
    assert "skipped 2 already finished" in run("in", "-o", "subs").stdout
    assert len(transcribers) == 1
    run("in", "-o", "subs", "-f", "srt", "-f", "vtt")
    assert Path("subs/a.srt").read_text() == "corrected" and Path("subs/a.vtt").exists()
    run("in", "-o", "subs", "--overwrite")
    assert "Hello" in Path("subs/a.srt").read_text()


def test_the_language_goes_in_the_name(run, transcribers):
    recording("in/a.mp4")
    recording("in/b.mp4", "Bonjour tout le monde")
    Path("in/a.old.srt").touch()
    run("in", "--language-suffix")
    assert tree("in") == ["a.en.srt", "a.mp4", "a.old.srt", "b.fr.srt", "b.mp4"]
    assert "skipped 2" in run("in", "--language-suffix").stdout
    assert len(transcribers) == 1
    assert "skipped 1" in run("in", "--language-suffix", "--language", "English").stdout
    assert Path("in/b.en.srt").exists()


def test_bad_files_are_named_and_the_doubtful_come_first(run):
    texts = {
        "a": "Hello there, world.",
        "b": "BROKEN",
        "c": "GAP " + "and so on, " * 9,
        "d": "MUMBLE on",
        "e": "CRASH",
    }
    for name, text in texts.items():
        recording(f"in/{name}.mp4", text)
    result = run("in", "missing.mp4", "--summary", "s.json", code=1)
    assert (
        "Error: in/b.mp4 is not a video" in result.stderr and "Error: in/e.mp4: Unexpected" in result.stderr
    )
    assert result.output.count("is not a video") == 1
    assert result.stdout.splitlines()[1:] == [
        "Failed:",
        "  in/b.mp4",
        "  in/e.mp4",
        "  missing.mp4",
        "Review first:",
        "  in/d.mp4: 2 of 2 words doubtful",
        "  in/c.mp4: 1 passage (untranscribed)",
    ]
    summary = json.loads(Path("s.json").read_text())
    assert (summary["done"], summary["skipped"], summary["failed"]) == (3, 0, 3)
    assert [Path(file["source"]).stem for file in summary["files"]] == ["b", "e", "missing", "d", "c", "a"]
    assert summary["files"][4]["findings"][0]["start_ms"] == 61_000


def test_a_rerun_keeps_what_the_summary_knew(run):
    recording("in/a.mp4", "GAP here")
    run("in", "--summary", "s.json")
    (before,) = json.loads(Path("s.json").read_text())["files"]
    assert "in/a.mp4: 1 passage" in run("in", "--summary", "s.json").stdout
    assert json.loads(Path("s.json").read_text())["files"] == [
        before | {"status": "skipped", "reason": "already finished"}
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
def test_the_summary_alone_goes_down_a_pipe(run):
    name = os.fsdecode(b"in/caf\xe9.mp4")
    recording(name)
    assert json.loads(run("in", "--summary", "-").stdout)["files"][0]["source"] == name


def test_notices_are_named_by_file_and_not_repeated(run, monkeypatch):
    def transcribe(self, source, *args, transcribe=FakeTranscriber.transcribe):
        get_logger("captioner.media").info("Using track 2.")
        get_logger("captioner.media").warning("Trouble in %s.", source.stem)
        return transcribe(self, source, *args)

    monkeypatch.setattr(FakeTranscriber, "transcribe", transcribe)
    said = run(recording("a.mp4"), recording("b.mp4")).stderr
    assert said.count("Using track 2.") == 1
    assert said.count("Trouble") == 2 and "Warning: b.mp4: Trouble in b." in said


def test_short_files_are_heard_together(run, monkeypatch):
    together = threading.Barrier(8, timeout=60)

    def transcribe(self, *args, transcribe=FakeTranscriber.transcribe):
        together.wait()
        return transcribe(self, *args)

    monkeypatch.setattr(FakeTranscriber, "transcribe", transcribe)
    run(*(recording(f"{n}.mp4") for n in range(16)), "--threads", 2)


def test_a_model_that_cannot_load_is_one_error(run, monkeypatch):
    def load(self, job):
        raise ModelError("No such model.")

    monkeypatch.setattr(FakeTranscriber, "load", load)
    assert run(recording("a.mp4"), recording("b.mp4"), code=1).stderr == "Error: No such model.\n"


def test_word_files_are_restyled_but_never_replaced(run, transcribers):
    before = Path(word_file("a.json")).read_text()
    result = run("a.json", word_file("b.json"), "-f", "json", "--overwrite", code=1)
    assert "is an input" in result.stderr and Path("a.json").read_text() == before
    run("a.json", "b.json", "-o", "subs")
    assert (tree("subs"), transcribers) == (["a.srt", "b.srt"], [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_links_to_folders_are_followed_but_not_round_in_circles(run):
    recording("elsewhere/a.mp4")
    Path("in").mkdir()
    Path("in/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../in")
    run("in", "-o", "subs")
    assert tree("subs") == ["linked/a.srt"]


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        ("in -o out.srt", 2, "one folder"),
        ("in --mux out.mkv", 2, "one input"),
        ("in -o in/a.mp4", 1, "not a folder"),
        ("in -o in/a.mp4 --dry-run", 1, "not a folder"),
        ("in --script in/a.mp4", 1, "belongs to one input"),
        ("in -f json --summary in/a.json", 1, "Two outputs"),
        ("in --summary in/a.mp4", 1, "is an input"),
        ("in --summary nowhere/s.json", 1, "does not exist"),
        ("in --preset nonesuch", 1, "nonesuch"),
        ("in --fps fast", 1, "fast"),
        ("in/c.mp4 out.srt", 1, "out.srt does not exist. An output is named with -o."),
        ("empty", 1, "No video or audio files"),
    ],
)
def test_mistakes_stop_the_batch_before_any_model_loads(run, transcribers, args, code, cause):
    recording("in/a.mp4")
    recording("in/b.mp4")
    Path("empty").mkdir()
    assert cause in run(*args.split(), code=code).stderr
    assert (transcribers, tree(".")) == ([], ["in/a.mp4", "in/b.mp4"])
