"""The aligner and the recogniser on their own, on graphs whose answers are known."""

import json

import numpy as np
import pytest

from captioner.backends.qwen3 import aligner
from captioner.backends.qwen3.generator import Generator
from captioner.core.clip import Clip, Utterance
from captioner.core.errors import ModelError
from captioner.core.types import SAMPLE_RATE, Span, Token
from captioner.text.loops import without_loop
from tests.backends.qwen3 import exports
from tests.backends.qwen3.checkpoints import WORDS
from tests.models.loading import encode, load, load_aligner, recognize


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
    model = aligner.Qwen3Aligner(load_aligner("qwen3", folder).classifier, HearsFrom(heard_from_ms))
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
        lambda self, inputs: contexts.append(inputs[0][1]) or prefill(self, inputs),
    )
    return contexts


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
    model, clip = load(asr).recognizer, beeps(3)
    prefills.clear()
    encoding = encode(model, clip)
    assert model.identify(encoding)["yue"] > 0.99
    (result,) = model.decode([(Utterance(clip, "en"), encoding)])
    assert (result.text.split(), result.cut_off, prefills) == (WORDS[3:0:-1], False, [""])
    assert result.confidence > 0.99
    assert "".join(piece.text for piece in result.pieces).strip() == result.text


def test_silence_gives_no_text_and_no_vote(asr):
    model, clip = (
        load(asr).recognizer,
        Clip(np.zeros(16_000, np.float32), (Span(0, 1000),)),
    )
    assert sum(model.identify(encode(model, clip)).values()) < 0.01
    (result,) = recognize(model, [Utterance(clip, "en")])
    assert result.text == ""


def test_a_loop_is_stopped_and_shrunk(tmp_path):
    model = load(exports.write_recognizer(tmp_path, endless=True)).recognizer
    (result,) = recognize(model, [Utterance(beeps(10), "en")])
    assert (without_loop(result.text), result.cut_off) == ("amber amber", True)


def test_a_long_vocabulary_is_cut_to_the_terms_most_like_what_was_heard(asr, prefills):
    model, clip = load(asr).recognizer, beeps(3)
    terms = (*(f"Zoo{n}" for n in range(2000)), "Kandle")
    (draft,) = recognize(model, [Utterance(clip, "en")])
    recognize(model, [Utterance(clip, "en", terms, draft.text)])
    assert prefills[-1].startswith("Kandle, ")
    assert len(prefills[-1]) < 300


def test_the_embeddings_are_float32_unless_the_config_says_otherwise(tmp_path):
    folder = exports.write_recognizer(tmp_path)
    (folder / "config.json").write_text(json.dumps({"model_type": "qwen3_asr"}))
    with pytest.raises(ModelError, match="not 151936 rows of 8 floats"):
        load(folder)
    np.fromfile(folder / "embed_tokens.bin", np.float16).astype(np.float32).tofile(
        folder / "embed_tokens.bin"
    )
    assert recognize(load(folder).recognizer, [Utterance(beeps(1), "en")])[0].text == WORDS[1]
