"""With requests as Bazarr's whisperai provider makes them."""

import pysubs2
import pytest
from faster_whisper.tokenizer import _LANGUAGE_CODES

from captioner import Options
from captioner.text.language_id import guess_language
from captioner.web.service.fields import with_language
from tests.speech import speech_file
from tests.web.service.servers import SENTENCE, raw, spanish, wav


@pytest.fixture(scope="module")
def english():
    return raw(speech_file(SENTENCE))


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    (path := tmp_path_factory.mktemp("es") / "a.wav").write_bytes(spanish())
    return raw(path)


def said(answer):
    assert answer.status_code == 200
    cues = pysubs2.SSAFile.from_string(answer.content.decode(), "srt")
    return " ".join(cue.plaintext for cue in cues)


def test_raw_sound_gives_the_same_subtitles_as_a_file(server, english):
    query = {"task": "transcribe", "language": "en", "output": "srt", "video_file": "/films/Été.mkv"}
    answer = server.as_bazarr("/asr", english, **query)
    assert said(answer).startswith("The morning train")
    assert answer.text == server.post("/asr", params=query, files={"audio_file": wav()}).text
    assert answer.text == server.as_bazarr("//asr", english + b"\0", **query).text


@pytest.mark.parametrize(("task", "language"), [("translate", "es"), ("transcribe", "en")])
def test_english_is_given_when_asked_for_even_if_the_track_is_mislabelled(server, foreign, task, language):
    answer = server.as_bazarr("/asr", foreign, task=task, language=language, output="srt")
    assert guess_language(said(answer)) == "en"


def test_detect_language(server, english, foreign):
    for sound, code, name in ((english, "en", "english"), (foreign, "es", "spanish")):
        found = server.as_bazarr("/detect-language", sound).json()
        assert (found["language_code"], found["detected_language"]) == (code, name)
        assert 0.4 < found["confidence"] <= 1
    assert server.as_bazarr("/detect-language", bytes(32000)).json()["language_code"] == "und"


def test_every_code_that_bazarr_sends_is_known():
    assert [with_language(Options(), code).language for code in _LANGUAGE_CODES] == list(_LANGUAGE_CODES)
    assert with_language(Options(), "gsw").language == "de"


def test_the_other_outputs(server, english):
    assert server.as_bazarr("/asr", english).text.startswith("The morning train")
    assert server.as_bazarr("/asr", english, output="vtt").text.startswith("WEBVTT")
    document = server.as_bazarr("/asr", english, output="json", word_timestamps="True").json()
    segment = document["segments"][0]
    assert (document["language"], segment["words"][1]["word"]) == ("en", "morning")
    head, row, *_ = server.as_bazarr("/asr", english, output="tsv").text.splitlines()
    assert head == "start\tend\ttext"
    assert row.split("\t") == [
        *(str(round(segment[key] * 1000)) for key in ("start", "end")),
        segment["text"][1:],
    ]


def test_the_connection_test(server):
    assert server.session.get(f"{server.url}/status").json()["version"].startswith("captioner ")


def test_every_error_has_an_empty_body(server, engine, english, leftovers, monkeypatch):
    answers = [
        server.as_bazarr("/asr", english, language="日本"),
        server.as_bazarr("/asr", english, task="sing"),
        server.as_bazarr("/asr", english, diarize="true", max_speakers="-1"),
        server.as_bazarr("/detect-language", b""),
        server.post("/asr", files={"audio_file": b"\0not sound"}),
        server.post("/asr", files={"file": wav()}),
        server.post("/asr", json={}),
        server.post("/asr", headers={"origin": "https://other.example"}),
        server.post("/wrong/asr"),
        server.session.get(f"{server.url}/asr"),
    ]
    monkeypatch.setattr(engine, "caption", lambda *args: 1 / 0)
    answers.append(server.as_bazarr("/asr", english))
    assert [answer.status_code for answer in answers] == [400] * 7 + [403, 404, 405, 500]
    assert all(answer.content == b"" and answer.headers["captioner-error"] for answer in answers)
    assert not leftovers()
