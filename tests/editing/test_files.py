"""Opening, saving and recovering, with real files and a real recording."""

import codecs
import json
import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import captioner
from captioner.core.errors import OutputError
from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.editing import journal as journals
from captioner.editing.editor import open_editor
from captioner.editing.journal import Journal, JournalError
from captioner.editing.requests import Request
from captioner.editing.workspace import Workspace
from captioner.output import atomic
from tests.editing.desk import Desk, speech
from tests.fakes import word_file
from tests.speech import silence, write_wav

SRT = (
    "1\n00:00:01,000 --> 00:00:03,000\n<i>The fairy</i> left.\n\n2\n00:00:04,000 --> 00:00:06,000\nDéjà?\n\n"
)
FIXED = SRT.replace("fairy", "ferry")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "films").mkdir()
    monkeypatch.setenv("CAPTIONER_STATE", str(tmp_path / "state"))
    monkeypatch.chdir(folder)
    write_wav(folder / "a.wav", silence(8))
    return folder


@contextmanager
def editing(name=None, **options):
    workspace = Workspace.find(Path("a.wav").absolute(), name and Path(name))
    with workspace.held(), open_editor(workspace, Options(**options), ModelOptions(model="tiny")) as editor:
        yield editor


def fix(editor):
    editor.edit(Request({"type": "replace", "find": "fairy", "with": "ferry"}))


def texts(editor):
    return [entry.cue.text for entry in editor.session.document.entries]


def read(name):
    return Path(name).read_text(encoding="utf-8")


def listed():
    return sorted(path.name for path in Path().iterdir())


def write(name, text=SRT):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def test_the_file_changes_only_on_save_and_undo_outlasts_both():
    with editing(write("a.srt")) as editor:
        fix(editor)
    assert read("a.srt") == SRT
    with editing() as editor:
        assert editor.content()["notices"] == ["Your unsaved edits to a.srt are back."]
        assert not editor.save()["state"]["unsaved"]
    assert (read("a.srt"), read("a.srt.bak")) == (FIXED, SRT)
    with editing() as editor:
        assert editor.edit(Request({"type": "undo"}))["state"]["unsaved"]
        editor.save()
    assert read("a.srt") == SRT and listed() == ["a.srt", "a.srt.bak", "a.wav"]


@pytest.mark.parametrize(
    ("encoding", "line_end", "start"),
    [("utf-8-sig", "\r\n", codecs.BOM_UTF8), ("cp1252", "\r\n", b""), ("utf-16", "\n", codecs.BOM_UTF8)],
)
def test_a_save_keeps_line_ends_and_is_utf8(encoding, line_end, start):
    with editing(write("A.SRT", SRT.replace("\n", line_end).encode(encoding)), language="fr") as editor:
        fix(editor)
        editor.save()
    assert Path("A.SRT").read_bytes() == start + FIXED.replace("\n", line_end).encode()


def test_subtitles_open_and_save_as_they_are_under_any_preset():
    with editing(write("a.srt"), presets=["bbc", "shorts-pop"], overrides={"layout.max_chars": 10}) as editor:
        assert "line 1 has 15 characters; the limit is 10" in [
            i["message"] for i in editor.content()["issues"]
        ]
        editor.save()
    assert read("a.srt") == SRT


@pytest.mark.parametrize("format", ["srt", "vtt", "ass", "lrc", "ttml", "itt", "ebuttd", "stl"])
def test_each_format_is_saved_as_it_was_read(format):
    options = Options(language="en", fps="25", start_timecode="10:00:00:00" if format == "stl" else None)
    captioner.caption(write("b.srt"), name := f"a.{format}", options=options)
    captioner.caption(write("b.srt", FIXED), f"expected.{format}", options=options)
    with editing(name, language="en", fps="25" if format == "itt" else None) as editor:
        fix(editor)
        editor.save()
    assert Path(name).read_bytes() == Path(f"expected.{format}").read_bytes()


def test_a_look_that_is_drawn_word_by_word_is_drawn_afresh():
    captioner.caption(speech(text="The fairy left."), "a.ass", options=Options(presets=["shorts-box"]))
    with editing("a.ass", presets=["shorts-box"]) as editor:
        fix(editor)
        drawn = editor.download(Request({"format": "ass"}))[1].lower()
        assert "a.edited.json" in editor.save()["message"]
    assert b"fairy" not in drawn and drawn.count(b"ferry") > 1


def test_times_that_count_from_a_timecode_are_saved_so():
    late = SRT.replace("00:00:0", "01:00:0")
    with editing(write("a.srt", late), start_timecode="01:00:00:00", fps="25") as editor:
        assert editor.content()["cues"][0][1] == 1000
        editor.save()
    assert read("a.srt") == late


def test_a_file_that_changed_while_it_was_open_is_not_replaced():
    with editing(write("a.srt")) as editor:
        fix(editor)
        write("a.srt", theirs := SRT.replace("left", "went"))
        for _ in range(2):
            assert "has changed on disk" in editor.save()["message"]
    assert (read("a.srt"), read("a.edited.srt")) == (theirs, FIXED) and len(listed()) == 3


def test_a_file_that_changed_between_runs_opens_as_it_is_now():
    with editing(write("a.srt")) as editor:
        fix(editor)
    with editing(write("a.srt", SRT.replace("left", "went"))) as editor:
        assert texts(editor)[0] == "The fairy went." and "a.recovered.srt" in editor.content()["notices"][0]
    assert read("a.recovered.srt") == FIXED


def test_edits_that_their_format_cannot_hold_are_recovered_as_a_word_file():
    with editing(write("a.srt", SRT.replace("00:00:06", "00:00:02"))) as editor:
        fix(editor)
    with editing(write("a.srt")):
        assert "ferry" in read("a.recovered.json")


def test_a_save_says_so_if_it_cannot_keep_the_speakers():
    with editing(write("a.srt")) as editor:
        editor.edit(Request({"type": "speaker", "cue": 1, "name": "Bo"}))
        assert "no place for speakers" in editor.save()["message"]


def test_unsaved_edits_outlast_their_file():
    with editing(write("a.srt")) as editor:
        fix(editor)
    Path("a.srt").unlink()
    with editing() as editor:
        editor.save()
    assert read("a.srt") == FIXED


@pytest.fixture
def read_only(folder, tmp_path, monkeypatch):
    """Root may write anywhere, so the folder's mode would not do."""
    check = atomic.check_writable

    def refuse(path, *, replace):
        if path.parent == folder:
            raise OutputError(f"Cannot write {path}: Read-only file system.")
        check(path, replace=replace)

    monkeypatch.setattr(atomic, "check_writable", refuse)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)


def test_a_read_only_folder_loses_nothing(read_only, tmp_path):
    with editing(write("a.srt")) as editor:
        fix(editor)
        assert "cannot be written" in editor.save()["message"]
    assert (read("a.srt"), read(tmp_path / "a.edited.srt")) == (SRT, FIXED)
    with editing() as editor:
        assert texts(editor)[0] == "The ferry left."


@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_recording_is_captioned_once(request, monkeypatch, is_read_only):
    from captioner.pipeline.recording import OpenRecording

    if is_read_only:
        request.getfixturevalue("read_only")
    calls = []
    monkeypatch.setattr(
        OpenRecording, "transcribe", lambda *args: calls.append(1) or speech(text="The fairy left.")
    )
    for _ in range(2):
        with editing() as editor:
            assert texts(editor) == ["The fairy left."]
    assert len(calls) == 1 and Path("a.json").exists() != is_read_only


def test_a_saved_word_file_gives_what_was_shown_and_keeps_its_translation(run, folder):
    os.chdir(folder)
    content = json.loads(read(word_file("a.json", "The fairy left at dawn. Why?")))
    sentence = {"source": "The fairy left at dawn.", "text": "Die Fähre ging früh."}
    sentences = [sentence, {"source": "Why?", "text": "Warum?"}]
    write("a.json", json.dumps(content | {"translations": [{"language": "de", "sentences": sentences}]}))
    with editing() as editor:
        fix(editor)
        editor.edit(Request({"type": "split", "cue": 1, "word": 3}))
        editor.edit(Request({"type": "speaker", "cue": 3, "name": "Bo"}))
        shown = editor.download(Request({"format": "vtt"}))[1]
        editor.save()
    run("a.json", "-o", "x.vtt")
    run("a.json", "--translate", "de", "-o", "x.txt")
    assert Path("x.vtt").read_bytes() == shown and b"<v Bo>at dawn." in shown
    assert "Fähre" in read("x.txt")


def test_saving_a_presets_capitals_keeps_the_words_as_they_were_said():
    captioner.caption(speech(text="The ferry left, um, at dawn."), "a.json")
    look = {"presets": ["shorts-pop"], "overrides": {"text.drop_fillers": True, "text.mask": ["dawn"]}}
    with editing(**look) as editor:
        shown = [entry.cue.text for entry in editor.session.document.entries]
        editor.save()
    assert " ".join(shown).split() == ["THE", "FERRY", "LEFT", "AT", "D***"]
    assert captioner.transcribe("a.json").text == "The ferry left, um, at dawn."
    assert [cue.text for cue in captioner.caption("a.json", options=Options(**look)).cues] == shown


def test_another_tools_json_is_not_replaced():
    theirs = json.dumps({"segments": [{"start": 1, "end": 3, "text": "The fairy left."}], "language": "en"})
    with editing(write("w.json", theirs)) as editor:
        fix(editor)
        editor.save()
    assert read("w.json") == theirs and "ferry" in read("w.edited.json")


def test_an_export_replaces_only_its_own_last_one():
    word_file("a.json", "The fairy left.")
    write("a.srt")
    for _ in range(2):
        with editing("a.json") as editor:
            assert editor.export(Request({"format": "srt"}))["message"].endswith("a.edited.srt.")
            assert editor.export(Request({"format": "json"}))["message"].endswith("a.edited.json.")
    write("a.edited.srt")
    with editing("a.json") as editor:
        assert editor.export(Request({"format": "srt"}))["message"].endswith("a.edited-2.srt.")
    assert read("a.srt") == read("a.edited.srt") == SRT


def test_the_pages_preset_holds_until_the_command_names_another():
    word_file("a.json", "The ferry left at dawn today.")
    Path("mine.toml").write_text("[layout]\nmax_chars = 20\n")
    with editing(presets=["youtube"]) as editor:
        editor.edit(Request({"type": "preset", "name": "shorts"}))
    for presets, expected in (([], "shorts"), (["youtube"], "shorts"), (["mine.toml"], "mine")):
        with editing(presets=presets) as editor:
            assert editor.session.state()["preset"] == expected
    Path("mine.toml").unlink()
    with editing() as editor:
        assert editor.session.state()["preset"] is None


def test_a_journal_cut_at_any_byte_gives_the_last_whole_edit(tmp_path):
    desk = Desk(tmp_path, speech(text="One two three."))
    states = [(desk.path.stat().st_size, desk.cues)]
    for edit in ({"type": "split", "at": 0, "word": 1}, {"type": "undo"}):
        desk.edit(**edit)
        states.append((desk.path.stat().st_size, desk.cues))
    whole = desk.path.read_bytes()
    for size in range(states[0][0], len(whole) + 1):
        desk.path.write_bytes(whole[:size])
        replayed = Journal.replay(desk.path)
        assert [e.cue for e in replayed.document.entries] == [cues for end, cues in states if end <= size][-1]
    desk.path.write_bytes(whole[:-3])
    Journal.replay(desk.path).record("undo")
    assert desk.path.read_bytes() == whole


def test_a_damaged_journal_is_kept_and_told_of(tmp_path, caplog):
    desk = Desk(tmp_path, speech(text="One two three."))
    desk.edit("text", 0, text="Uno two three.")
    desk.edit("text", 0, text="Uno dos three.")
    desk.path.write_bytes(damaged := desk.path.read_bytes().replace(b"dos", b"dot"))
    assert Journal.replay(desk.path).document.entries[0].cue.text == "Uno two three."
    assert (
        "cannot be read" in caplog.text and next(desk.path.parent.glob("damaged-*")).read_bytes() == damaged
    )


def test_an_edit_that_cannot_be_put_on_disk_is_not_made(tmp_path, monkeypatch):
    desk = Desk(tmp_path, speech(text="One two three."))
    with monkeypatch.context() as patch, pytest.raises(JournalError, match="No space"):
        patch.setattr(os, "fsync", lambda fd: (_ for _ in ()).throw(OSError(28, "No space left on device")))
        desk.edit("text", 0, text="A much longer text than the next.")
    desk.edit("split", 0, word=1)
    assert desk.texts == ["One", "two three."]
    assert Journal.replay(desk.path).document.entries == desk.document.entries


def test_this_releases_journal_keeps_opening(tmp_path):
    """Records are lists, so a field must never be put before another."""
    word = ["Hi", 10, 90, True, 0.5, "ctc", False, "Bo", "", []]
    source = [
        "srt",
        2,
        [[0, 0, "<i>", [True, False, False, False, None, ""]]],
        [],
        "",
        "",
        8,
        [],
        None,
        False,
    ]
    frame = ["en", [], [900, 4, 3, "25", None, [], "00ff"], {}, [], [], None, "authored", True, []]
    start = [["s", "srt", True], frame, [], [["bbc"], {}, None]]
    step = ["Insert cue", [], [[1, [0, 100, [[word]], source], "author", []]], None, [], ""]
    (path := tmp_path / "journal").write_bytes(journals._line("start", 1, start) + journals._line("do", step))
    document = Journal.replay(path).document
    (cue,) = (entry.cue for entry in document.entries)
    assert (cue.text, cue.end_ms, cue.words[0].speaker, cue.words[0].timed_by) == ("Hi", 100, "Bo", "ctc")
    assert cue.source.tags[0].style.italic and cue.source.placement == 8
    assert (document.frame.media.fps, document.frame.media.waveform) == (25, b"\0\xff")


def test_only_saved_history_is_ever_dropped(monkeypatch):
    monkeypatch.setattr(journals, "_MOST_HISTORY_BYTES", 1)
    kept = {}
    for name in ("saved.srt", "unsaved.srt"):
        with editing(write(name)) as editor:
            fix(editor)
            if name == "saved.srt":
                editor.save()
        with editing(name) as editor:
            assert texts(editor)[0] == "The ferry left."
            assert bool(editor.session.state()["undo"]) == (name == "unsaved.srt")
        kept[name] = editor.workspace.journal
    for path in kept.values():
        os.utime(path, (0, time.time() - 31 * 86_400))
    with editing(write("a.srt")):
        assert [path.exists() for path in kept.values()] == [False, True]
