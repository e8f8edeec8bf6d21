import numpy as np
import pytest
from captioner.backends.parakeet.listener import Listener

from captioner.backends.parakeet import recognizer
from captioner.core.clip import Clip, Utterance
from captioner.core.errors import ModelError
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.models import store
from captioner.pipeline.transcriber import Transcriber
from captioner.text.words import join_words
from tests import speech
from tests.backends.parakeet import checkpoints


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    monkeypatch.setattr(Listener, "whisper", lambda self, size: None)
    return checkpoints.write(tmp_path / "fine-tune")


def load(folder):
    return recognizer.load(ModelRequest(str(folder)))


def clip_of(samples):
    return Clip(samples, (Span(0, len(samples) // SAMPLES_PER_MS),))


def test_a_folder_is_recognised_by_its_config(folder):
    model = Transcriber(ModelOptions(model=str(folder), threads=1)).models.recognizer
    (result,) = model.recognize([Utterance(clip_of(checkpoints.sound(480_000)), "en")])
    assert result.text and result.text == join_words(token for token, _ in result.timed)
    starts = [time.start_ms for _, time in result.timed if time]
    assert starts == sorted(starts) and starts[-1] < 30_000


@pytest.mark.parametrize("length", [0, 1, 200, 16_000])
def test_tiny_and_silent_clips_give_finite_results(folder, length):
    (result,) = load(folder).recognize([Utterance(clip_of(np.zeros(length, np.float32)), "en")])
    assert 0 < result.confidence <= 1


@pytest.mark.parametrize(
    ("card", "covered"),
    [
        (None, ["en", "de"]),
        ("# No header", ["en", "de"]),
        ("---\nlanguage: ja\n---\n", ["ja"]),
        ("---\r\nlanguage:\r\n- no\r\n- EN-GB\r\n- multilingual\r\n---\r\n", ["en", "no"]),
    ],
)
def test_the_model_card_states_the_languages(folder, card, covered):
    if card:
        (folder / "README.md").write_bytes(card.encode())
    assert list(filter(load(folder).covers, ["en", "de", "ja", "no"])) == covered


@pytest.mark.parametrize("missing", ["tokenizer.json", "model.safetensors"])
def test_a_missing_file_is_named(folder, missing):
    (folder / missing).unlink()
    with pytest.raises(ModelError, match=f"Cannot convert .* no .*{missing.partition('.')[2]}"):
        load(folder)
    assert not store.installed()


def test_another_architecture_is_refused(folder):
    with pytest.raises(ModelError, match="subsampling_factor is 4"):
        load(checkpoints.write(folder, subsampling_factor=4))


@pytest.mark.skipif(
    not any(model.location == recognizer.PUBLISHED.location for model in store.installed()),
    reason="needs the 2.5 GB model: download it into the tests' model folder, as .ci/run does",
)
def test_the_published_model_hears_times_and_names_the_language():
    transcriber = Transcriber(ModelOptions(model="parakeet"))
    transcript = transcriber.transcribe(speech.speech_file(), TranscribeOptions())
    transcriber.close()
    assert transcript.language == "en"
    assert transcript.models == {"recognizer": "parakeet", "aligner": "parakeet"}
    assert "We watched the green hills and the river go by." in join_words(transcript.words)
    for sentence in speech.speak_timed()[1]:
        assert min(abs(word.start_ms - sentence.start_ms) for word in transcript.words) < 150
        assert min(abs(word.end_ms - sentence.end_ms) for word in transcript.words) < 250
