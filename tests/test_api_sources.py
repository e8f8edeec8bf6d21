"""What the Python API takes: edited words, bytes and arrays; and what it says of anything else."""

import io
import threading
from dataclasses import replace

import numpy as np
import pytest

import captioner
from captioner import (
    InputError,
    JobCancelledError,
    ModelOptions,
    OptionError,
    Options,
    Output,
    Transcript,
    Word,
)
from captioner.core.clip import Recognition
from tests.speech import ffmpeg, speak, speech_file, write_wav

SENTENCE = "Nobody said a word until the city came into view."
WORDS = Transcript("en", (Word("Hello", 500, 900), Word("wrld.", 1000, 1400)))
SRT = b"1\n00:00:01,000 --> 00:00:03,000\n<i>Hello</i>\nwrld.\n"


@pytest.fixture(scope="module")
def models():
    with captioner.Captioner(ModelOptions("tiny", "whisper")) as models:
        yield models


def corrected(transcript):
    return replace(
        transcript, words=[replace(w, text=w.text.replace("wrld", "world")) for w in transcript.words]
    )


def test_a_transcript_is_a_source(tmp_path):
    captions = captioner.caption(corrected(WORDS), tmp_path / "a.srt")
    assert [cue.text for cue in captions.cues] == [captions.transcript.text] == ["Hello world."]
    assert (tmp_path / "a.srt").read_text() == captioner.render(corrected(WORDS), "srt")
    assert captioner.render(WORDS, ".SRT", Options(overrides={"layout.max_words": 1})).count("-->") == 2


def test_captions_follow_a_transcript_or_preset_that_is_replaced():
    captions = captioner.caption(WORDS)
    assert "Hello world." in captioner.render(replace(captions, transcript=corrected(WORDS)), "srt")
    narrow = replace(captions.preset, layout=replace(captions.preset.layout, max_words=1))
    assert captioner.render(replace(captions, preset=narrow), "srt").count("-->") == 2
    own = (replace(captions.cues[0], start_ms=7),)
    assert "00:00:00,007" in captioner.render(replace(captions, cues=own), "srt")


def test_edited_subtitles_keep_their_cues():
    transcript = captioner.transcribe(SRT)
    assert (
        captioner.render(corrected(transcript), "srt").strip()
        == SRT.decode().replace("wrld", "world").strip()
    )
    later = [replace(w, start_ms=w.start_ms + 1000, end_ms=w.end_ms + 1000) for w in transcript.words]
    assert "00:00:02,000 --> 00:00:04,000" in captioner.render(replace(transcript, words=later), "srt")
    assert captioner.render(replace(transcript, words=transcript.words[:1]), "txt").strip() == "Hello"


@pytest.mark.parametrize(
    "kind", ["bytes", "float32", "float64", "int16", "uint8", "rate first", "rows", "columns"]
)
def test_sound_in_memory(models, kind):
    path = speech_file(SENTENCE)
    samples = np.frombuffer(ffmpeg("-i", path, "-ar", 44100, "-f", "f32le", "-"), np.float32)
    source = {
        "bytes": path.read_bytes(),
        "float32": (samples, 44100),
        "float64": (samples.astype(float), 44100.0),
        "int16": ((samples * 32767).astype(np.int16), 44100),
        "uint8": ((samples * 127 + 128).round().astype(np.uint8), 44100),
        "rate first": (44100, samples),
        "rows": (np.stack([samples, samples]), 44100),
        "columns": (np.column_stack([samples, samples]), np.int64(44100)),
    }[kind]
    found, expected = models.transcribe(source), models.transcribe(path)
    assert found.text == expected.text == SENTENCE
    assert abs(found.words[-1].start_ms - expected.words[-1].start_ms) <= 20


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: captioner.caption(np.zeros(9)), InputError, "needs its sample rate"),
        (lambda: captioner.caption((np.zeros(9), 0)), InputError, "not a sample rate"),
        (lambda: captioner.caption((np.zeros(0), 8000)), InputError, "shape"),
        (lambda: captioner.caption((np.zeros(9, np.int64), 8000)), InputError, "int64"),
        (lambda: captioner.caption(None), InputError, "not NoneType"),
        (lambda: captioner.caption(io.StringIO("x")), InputError, "binary mode"),
        (lambda: captioner.caption(WORDS, "a.srt", Options()), OptionError, "options="),
        (lambda: captioner.caption(WORDS, ModelOptions()), OptionError, "models="),
        (lambda: captioner.caption(WORDS, ["a.srt"]), OptionError, "not list"),
        (lambda: captioner.caption(WORDS, Output(io.StringIO(), "srt")), OptionError, "binary mode"),
        (lambda: captioner.caption(WORDS, models="tiny"), OptionError, "ModelOptions, not str"),
        (lambda: captioner.transcribe(WORDS, ModelOptions()), OptionError, "Options, not ModelOptions"),
        (lambda: captioner.align("a.wav", ["a"]), OptionError, "str, not list"),
        (lambda: captioner.caption_many("a", Options()), OptionError, "Batch, not Options"),
        (lambda: captioner.caption_many(7), OptionError, "paths"),
        (lambda: captioner.render("words.json", "srt"), OptionError, "not str"),
        (lambda: captioner.render(Transcript("en", ("a",)), "srt"), InputError, "not a Word"),
        (
            lambda: captioner.render(Transcript("en", (Word("a", 0.5, 0.9),)), "srt"),
            InputError,
            "milliseconds",
        ),
    ],
)
def test_a_wrong_argument_is_named(call, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_a_cancelled_job_writes_nothing(tmp_path, how):
    stop = threading.Event()

    def progress(step):
        if step.task == "transcribe":
            stop.set() if how == "cancel" else models.close()

    with captioner.Captioner(ModelOptions("tiny", "whisper"), progress) as models:
        with pytest.raises(JobCancelledError):
            models.caption(speech_file(), tmp_path / "a.srt", cancel=stop)
        if how == "cancel":
            assert models.transcribe(speech_file(SENTENCE)).text == SENTENCE
    assert not list(tmp_path.iterdir())


def test_a_first_short_clip_does_not_leave_one_worker(tmp_path):
    class Meeting:
        """Its calls return only when two run at once."""

        name, barrier = "meeting", None

        def covers(self, language):
            return True

        def identify(self, clips):
            if barrier := self.barrier:
                barrier.wait(30)
                self.barrier = None
            return [{"en": 1.0}] * len(clips)

        def recognize(self, utterances):
            return [Recognition("")] * len(utterances)

    with captioner.Captioner(ModelOptions(model := Meeting(), "whisper", "tiny", threads=2)) as models:
        models.transcribe(speech_file(SENTENCE))
        model.barrier = barrier = threading.Barrier(2)
        models.transcribe(write_wav(tmp_path / "long.wav", *[speak()] * 5))
    assert model.barrier is None
    assert not barrier.broken
