"""The aligner and the recogniser on their own, on graphs whose answers are known."""

import json

import numpy as np
import pytest

from captioner.backends.qwen3 import aligner, recognizer
from captioner.backends.qwen3.generator import Generator
from captioner.core.clip import Clip, Utterance
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLE_RATE, Span, Token
from tests.backends.qwen3 import exports
from tests.backends.qwen3.checkpoints import WORDS


def beeps(count):
    """A tone from 240 to 640 ms of every 800."""
    time = np.arange(int(0.8 * SAMPLE_RATE)) / SAMPLE_RATE
    beep = (0.3 * np.sin(2000 * time) * ((time >= 0.24) & (time < 0.64))).astype(np.float32)
    return Clip(np.tile(beep, count), (Span(0, 800 * count),))


class HearsFrom:
    def __init__(self, start_ms):
        self.start_ms = start_ms

    def detect(self, samples):
        return (np.arange(len(samples) // 512 + 1) * 32 >= self.start_ms).astype(np.float32)


def starts(folder, count, *, heard_from_ms=0, words=None):
    model = aligner.Qwen3Aligner(aligner.load(ModelRequest(str(folder))).classifier, HearsFrom(heard_from_ms))
    return [time and time.start_ms for time in model.align(beeps(count), words or [Token("a")] * count, "en")]


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return exports.write_aligner(tmp_path_factory.mktemp("aligner"))


@pytest.fixture(scope="module")
def asr(tmp_path_factory):
    return exports.write_recognizer(tmp_path_factory.mktemp("asr"), "Cantonese")


@pytest.fixture
def prefills(monkeypatch):
    contexts, prefill = [], Generator.prefill
    monkeypatch.setattr(
        Generator,
        "prefill",
        lambda self, sound, context="": contexts.append(context) or prefill(self, sound, context),
    )
    return contexts


def test_a_clip_longer_than_the_model_can_time_takes_several_passes(tmp_path):
    folder = exports.write_aligner(tmp_path, exports.saturating(270))
    assert np.abs(np.array(starts(folder, 400)) - (240 + 800 * np.arange(400))).max() <= 80


def test_words_that_the_detector_missed_are_not_cut_off(export):
    assert starts(export, 8, heard_from_ms=3440) == list(range(240, 6400, 800))


def test_words_with_nothing_to_say_or_no_sound_get_no_time(export):
    assert starts(export, 2, words=[Token("a"), Token("♪"), Token("b"), Token("c")]) == [
        240,
        None,
        1040,
        None,
    ]
    assert starts(export, 1, words=[Token("♪")]) == [None]


def test_identifying_costs_no_prefill_of_its_own(asr, prefills):
    model, clip = recognizer.load(ModelRequest(str(asr))), beeps(3)
    prefills.clear()
    (shares,) = model.identify([clip])
    assert shares["yue"] > 0.99
    (result,) = model.recognize([Utterance(clip, "en")])
    assert (result.text.split(), result.cut_off, prefills) == (WORDS[3:0:-1], False, [""])
    assert result.confidence > 0.99


def test_silence_gives_no_text_and_no_vote(asr):
    model, clip = (
        recognizer.load(ModelRequest(str(asr))),
        Clip(np.zeros(16_000, np.float32), (Span(0, 1000),)),
    )
    assert sum(model.identify([clip])[0].values()) < 0.01
    (result,) = model.recognize([Utterance(clip, "en")])
    assert result.text == ""


def test_a_loop_is_stopped_and_shrunk(tmp_path):
    model = recognizer.load(ModelRequest(str(exports.write_recognizer(tmp_path, endless=True))))
    (result,) = model.recognize([Utterance(beeps(10), "en")])
    assert (result.text, result.cut_off) == ("amber", True)


def test_a_long_vocabulary_is_cut_to_the_terms_most_like_what_was_heard(asr, prefills):
    model, clip = recognizer.load(ModelRequest(str(asr))), beeps(3)
    terms = (*(f"Zoo{n}" for n in range(2000)), "Kandle")
    model.recognize([Utterance(clip, "en"), Utterance(clip, "en", terms)])
    assert prefills[-1].startswith("Kandle, ")
    assert len(prefills[-1]) < 300


def test_the_embeddings_are_float32_unless_the_config_says_otherwise(tmp_path):
    folder = exports.write_recognizer(tmp_path)
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen3_asr"}))
    with pytest.raises(ModelError, match="not 151936 rows of 8 floats"):
        recognizer.load(ModelRequest(str(folder)))
    np.fromfile(folder / "embed_tokens.bin", np.float16).astype(np.float32).tofile(
        folder / "embed_tokens.bin"
    )
    assert (
        recognizer.load(ModelRequest(str(folder))).recognize([Utterance(beeps(1), "en")])[0].text == WORDS[1]
    )
