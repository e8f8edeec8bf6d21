import io

import pytest

import captioner
from captioner import Batch, Captioner, Options, Output
from tests.fakes import FakeTranscriber, recording, word_file


@pytest.fixture(autouse=True)
def fake_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("captioner.pipeline.transcriber.Transcriber", FakeTranscriber)
    monkeypatch.setattr(FakeTranscriber, "made", [])


def test_caption_writes_files_and_streams_and_prints_nothing(tmp_path, capsys):
    stream = io.BytesIO()
    captions = captioner.caption(recording("a.mp4"), "a.srt", Output(stream, "vtt"))
    assert (tmp_path / "a.srt").read_text() == captioner.render(captions, "srt")
    assert stream.getvalue().decode() == captioner.render(captions, "vtt")
    assert [word.text for word in captions.cues[0].words] == ["Hello", "there,", "world."]
    assert capsys.readouterr() == ("", "")


def test_without_outputs_nothing_is_written(tmp_path):
    assert captioner.transcribe(recording("a.mp4"), Options(language="German")).language == "de"
    assert [path.name for path in tmp_path.iterdir()] == ["a.mp4"]


def test_a_captioner_keeps_its_models_until_it_is_closed():
    with Captioner() as models:
        models.caption(word_file("w.json"))
        assert FakeTranscriber.made == []
        models.transcribe(io.BytesIO(b"\0one"))
        report = models.caption_many([recording("a.mp4"), recording("b.mp4", "BROKEN")], Batch(folder="subs"))
    assert [(file.source, file.status) for file in report.files] == [("b.mp4", "failed"), ("a.mp4", "done")]
    (transcriber,) = FakeTranscriber.made
    assert transcriber.closed.is_set()
    with pytest.raises(captioner.CaptionerError, match="closed"):
        models.transcribe("a.mp4")


def test_check_reports_on_the_files_own_cues(tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:06,000\nThis line is too long\n")
    assert captioner.check("a.srt").breaches == ()
    (breach,) = captioner.check("a.srt", Options(overrides={"layout.max_chars": 10})).breaches
    assert (breach.cue_number, breach.start_ms, breach.is_error) == (1, 1000, True)


def test_the_srt_of_silence_passes_the_check():
    captioner.caption(recording("a.mp4", ""), "a.srt")
    assert captioner.check("a.srt").cues == ()


def test_the_words_are_in_the_same_chinese_script_as_the_cues():
    words = captioner.transcribe(word_file("w.json", "头发 後來", "zh"), Options(language="zh-Hant")).words
    assert "".join(word.text for word in words) == "頭髮後來"


def test_one_name_serves_for_a_tuple_of_one():
    assert Options(presets="netflix", vocabulary=["a", "b"]) == Options(
        presets=("netflix",), vocabulary=("a", "b")
    )
    assert Batch(formats="vtt").formats == ("vtt",)


def test_failures_are_typed():
    with pytest.raises(captioner.InputError):
        captioner.caption("missing.mp4")
    with pytest.raises(captioner.OptionError):
        captioner.caption(word_file("w.json"), Output(io.BytesIO()))
    with pytest.raises(captioner.OutputError):
        captioner.caption("w.json", "nowhere/a.srt")


def test_overwrite_replaces_a_file_that_would_be_left_alone(tmp_path):
    target = tmp_path / "a.srt"
    target.write_text("mine")
    captioner.caption(word_file(tmp_path / "w.json"), Output(target, replace=False, overwrite=True))
    assert "Hello" in target.read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.srt", "w.json"]
