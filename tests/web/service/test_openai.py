"""With OpenAI's own client."""

import base64
import io
import json
import socket
from pathlib import Path

import openai
import pysubs2
import pytest
import soundfile

from captioner import Options, render
from captioner.core.captions import Transcript
from captioner.core.types import Word
from captioner.text.language_id import guess_language
from captioner.web.service.fields import with_prompt
from tests.speakers.talk import Talk
from tests.speech import TEXT, silence, speak, speech_file, write_wav
from tests.web.service.servers import SENTENCE, TRANSCRIPTIONS, spanish, wav

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")


def test_text_and_json(server):
    answer = server.transcribe()
    assert answer.text.startswith("The morning train left the station")
    assert answer.languages[0].code == "en"
    assert server.transcribe(response_format="text") == answer.text + "\n"


def test_subtitles_are_those_of_the_command(server, run):
    run(speech_file(SENTENCE), "-m", "tiny", "--aligner", "whisper", "-o", "a.srt", "-o", "a.vtt")
    for format in ("srt", "vtt"):
        assert server.transcribe(response_format=format) == Path(f"a.{format}").read_text("utf-8")


def test_verbose_json(server):
    answer = server.transcribe(
        wav(TEXT), response_format="verbose_json", timestamp_granularities=["word", "segment"], language="en"
    )
    assert (answer.language, answer.task) == ("english", "transcribe")
    assert answer.duration == pytest.approx(soundfile.info(speech_file(TEXT)).duration, abs=0.01)
    assert "".join(segment.text for segment in answer.segments) == " " + answer.text
    assert [word.word for word in answer.words] == answer.text.split()
    times = [time for word in answer.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert answer.duration - 1 < times[-1] <= answer.duration
    assert all(-1 < segment.avg_logprob < 0 for segment in answer.segments)
    assert server.transcribe(response_format="verbose_json").words is None


def test_silence_has_every_field(server, tmp_path):
    quiet = write_wav(tmp_path / "a.wav", silence(1)).read_bytes()
    answer = server.transcribe(quiet, response_format="verbose_json", timestamp_granularities=["word"])
    assert (answer.text, answer.segments, answer.words) == ("", [], [])
    assert server.transcribe(quiet, response_format="diarized_json").segments == []
    assert [event.text for event in server.transcribe(quiet, stream=True)] == [""]


def test_a_stream_gives_each_window_and_then_the_whole(server, tmp_path):
    sound = write_wav(tmp_path / "a.wav", speak(), speak(), speak()).read_bytes()
    *deltas, done = server.transcribe(sound, stream=True)
    assert len(deltas) > 1
    assert "".join(event.delta for event in deltas) == done.text
    assert done.text.count("morning train") == 3


def test_a_stream_has_the_event_names_and_segments_that_subtitle_edit_reads(server):
    answer = server.post(TRANSCRIPTIONS, files={"file": wav()}, data={"stream": "true"})
    assert answer.headers["content-type"].startswith("text/event-stream")
    name, data = answer.text.split("\n\n")[-3].split("\n")
    assert name == "event: transcript.text.done"
    assert json.loads(data.removeprefix("data: "))["segments"][0]["end"] > 1


def test_speakers(server, tmp_path):
    first, second, *_ = TEXT.split(". ")
    talk = Talk([("ljspeech", f"{first}."), ("john", f"{second}."), ("ljspeech", f"{second}.")])
    sound = talk.wav(tmp_path / "a.wav").read_bytes()
    answer = server.transcribe(sound, response_format="diarized_json", chunking_strategy="auto")
    assert [segment.speaker for segment in answer.segments] == ["A", "B", "A"]
    assert " ".join(segment.text for segment in answer.segments) == answer.text
    known = {
        "known_speaker_names": ["A"],
        "known_speaker_references": [f"data:audio/wav;base64,{base64.b64encode(wav(TEXT, 'john')).decode()}"],
    }
    events = server.transcribe(sound, response_format="diarized_json", stream=True, **known)
    assert [event.speaker for event in events if event.type == "transcript.text.segment"] == ["B", "A", "B"]


def test_translation(server):
    answer = server.client.audio.translations.create(
        file=("a.wav", io.BytesIO(spanish())), model="whisper-1", response_format="verbose_json"
    )
    assert answer.language == "english"
    assert guess_language(answer.text) == "en"
    assert "".join(segment.text for segment in answer.segments).strip() == answer.text


def test_the_servers_own_options_shape_every_answer(server, engine, monkeypatch):
    overrides = {"layout.max_words": 2, "text.mask": ["train"], "style.color": "#FF0000"}
    monkeypatch.setattr(engine, "options", Options(overrides=overrides))
    styled = pysubs2.SSAFile.from_string(server.transcribe(response_format="srt"))
    assert max(len(cue.plaintext.split()) for cue in styled) == 2
    assert (
        "&H000000FF"
        in server.post(TRANSCRIPTIONS, files={"file": wav()}, data={"response_format": "ass"}).text
    )
    for fields in (
        {"stream": "true"},
        {"response_format": "verbose_json", "timestamp_granularities[]": "word"},
    ):
        text = server.post(TRANSCRIPTIONS, files={"file": wav()}, data=fields).text
        assert "t****" in text
        assert "train" not in text


def test_a_prompt_spells_a_name(server):
    sound = wav("Yesterday I had lunch with Katherine at the station.")
    for name in ("Katharine", "Katherine"):
        assert name in server.transcribe(sound, prompt=f"This is a story about my friend {name} and me.").text


@pytest.mark.parametrize(
    ("prompt", "terms"),
    [
        ("ZyntriQix, Digique Plus, Node.js", ("ZyntriQix", "Digique Plus", "Node.js")),
        ('The talk by Ng is on "kubectl" and the iPad.', ("Ng", "kubectl", "iPad")),
        ("東京、渋谷。", ("東京", "渋谷")),
        (" ", ()),
    ],
)
def test_the_terms_of_a_prompt(prompt, terms):
    assert with_prompt(Options(), prompt).vocabulary == terms


def test_models(server):
    assert [model.id for model in server.client.models.list()] == ["tiny", "whisper-1"]
    assert server.client.models.retrieve("whisper-1").owned_by == "captioner"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"response_format": "html"}, "response_format"),
        ({"language": "klingon"}, "language"),
        ({"timestamp_granularities": ["letter"]}, "timestamp_granularities"),
        ({"response_format": "srt", "stream": True}, "stream"),
        ({"response_format": "diarized_json", "known_speaker_names": ["Ann"]}, "known_speaker_names"),
        ({"data": b""}, "file"),
        ({"data": b"\0\1not sound" * 99}, None),
        ({"data": b"\0\1not sound" * 99, "stream": True}, None),
    ],
)
def test_a_bad_request_is_a_400_that_leaves_nothing(server, leftovers, fields, param):
    with pytest.raises(openai.BadRequestError) as caught:
        server.transcribe(**fields)
    assert (caught.value.type, caught.value.param) == ("invalid_request_error", param)
    assert "temporary" not in caught.value.message
    assert not leftovers()


def test_nothing_that_a_request_names_is_opened(server, tmp_path, monkeypatch):
    other = write_wav(tmp_path / "other.wav", speak(SENTENCE))
    (terms := tmp_path / "terms.txt").write_text("Kathryn")
    transcript = Transcript("en", (Word("Hello", 0, 500),))
    for function in ("captioner.models.loaders.load", "captioner.config.options.read_text"):
        monkeypatch.setattr(function, lambda *args: pytest.fail(f"It opened {args}."))
    with socket.create_server(("127.0.0.1", 0)) as trap:
        url = f"http://127.0.0.1:{trap.getsockname()[1]}/a.wav"
        for name in ("base", str(terms), url):
            answer = server.transcribe(
                name=str(tmp_path / "made.json"), model=name, prompt=name, keywords=[name]
            )
            assert "morning train" in answer.text
        for name, content in {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}\n#EXT-X-ENDLIST\n",
            "b.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{other}\n#EXT-X-ENDLIST\n",
            "a.ffconcat": f"ffconcat version 1.0\nfile '{other}'\n",
            "a.json": render(transcript, "json"),
            "a.srt": render(transcript, "srt"),
            "a.wav": str(other),
        }.items():
            with pytest.raises(
                openai.BadRequestError, match=f"{name} (is a playlist|holds sub|is not a video)"
            ):
                server.transcribe(content.encode(), name)
        for reference in (url, str(other)):
            known = {"known_speaker_names": ["Ann"], "known_speaker_references": [reference]}
            with pytest.raises(openai.BadRequestError, match="data URLs"):
                server.transcribe(response_format="diarized_json", **known)
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()
    assert not (tmp_path / "made.json").exists()
