import numpy as np
import pytest

import captioner
from captioner import DownloadError, ModelOptions
from captioner.core.clip import Utterance
from captioner.core.context import JobContext
from captioner.core.errors import ModelError
from captioner.models import catalogue, store
from captioner.models.cache import ModelCache
from captioner.models.roles import assign_roles
from captioner.text.words import join_words
from tests import speech
from tests.backends.parakeet import checkpoints
from tests.models.loading import clip_of, encode, load, recognize


def no_network(*_):
    raise DownloadError("No network.")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    monkeypatch.setattr("captioner.models.hub.list_files", no_network)
    return checkpoints.write(tmp_path / "fine-tune")


def recognizer_in(folder):
    return load(folder).with_helpers(lambda purpose: None).recognizer


def roles_with(folder, job):
    return assign_roles(ModelOptions(str(folder)), ModelCache(1), job)


def test_a_folder_is_recognised_by_its_config(folder):
    model = roles_with(folder, JobContext()).recognizer
    (result,) = recognize(model, [Utterance(clip_of(checkpoints.sound(480_000)), "en")])
    assert result.text and result.text == join_words(token for token, _ in result.timed)
    starts = [time.start_ms for _, time in result.timed if time]
    assert starts == sorted(starts) and starts[-1] < 30_000


def test_without_whisper_it_warns_that_the_language_is_judged_from_the_text(folder):
    with (job := JobContext()).running():
        roles = roles_with(folder, job)
        shares = roles.language_id(required=True).identify(
            encode(roles.recognizer, clip_of(checkpoints.sound(16_000)))
        )
    assert sum(shares.values()) == pytest.approx(1)
    (notice,) = job.notices
    assert notice.is_warning and "from the text alone. No network." in notice.message


@pytest.mark.parametrize("length", [0, 1, 200, 16_000])
def test_tiny_and_silent_clips_give_finite_results(folder, length):
    (result,) = recognize(recognizer_in(folder), [Utterance(clip_of(np.zeros(length, np.float32)), "en")])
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
    assert list(filter(recognizer_in(folder).covers, ["en", "de", "ja", "no"])) == covered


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
    not any(model.location == catalogue.BY_NAME["parakeet"].source.location for model in store.installed()),
    reason="needs the 2.5 GB model: download it into the tests' model folder, as .ci/run does",
)
def test_the_published_model_hears_times_and_names_the_language():
    transcript = captioner.transcribe(speech.speech_file(), models=ModelOptions("parakeet"))
    assert transcript.language == "en"
    assert transcript.models == {"recognizer": "parakeet", "aligner": "parakeet"}
    assert "We watched the green hills and the river go by." in join_words(transcript.words)
    for sentence in speech.speak_timed()[1]:
        assert min(abs(word.start_ms - sentence.start_ms) for word in transcript.words) < 150
        assert min(abs(word.end_ms - sentence.end_ms) for word in transcript.words) < 250
