import shutil

import numpy as np
import pytest
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import _LANGUAGE_CODES
from huggingface_hub import snapshot_download
from rapidfuzz.utils import default_process

from captioner.backends.mel import whisper_mel
from captioner.backends.pieces import pieces_of
from captioner.backends.whisper import frames, punctuation
from captioner.backends.whisper.search import WIDTH
from captioner.backends.whisper.verifier import WhisperVerifier
from captioner.core.clip import Clip, Utterance
from captioner.core.errors import ModelError
from captioner.core.types import Span
from captioner.models import store
from captioner.text.languages import base_language
from tests.models.loading import encode, load, recognize, tiny_on_ctranslate2
from tests.speech import music, speak

SENTENCE = "Nobody said a word until the city came into view."


def load_whisper(name="tiny", device="cpu"):
    return load(name, device).recognizer


def clip_of(samples):
    samples = samples[: len(samples) // 16 * 16]
    return Clip(samples, (Span(0, len(samples) // 16),))


def text_of(model, samples):
    return recognize(model, [Utterance(clip_of(samples), "en")])[0].text


@pytest.fixture(scope="module", params=["onnx", "ctranslate2"])
def model(request):
    return load_whisper() if request.param == "onnx" else tiny_on_ctranslate2()


@pytest.mark.parametrize("bands", [80, 128])
def test_the_front_end_is_whispers(bands):
    samples = speak(SENTENCE)[:32_000]
    expected = FeatureExtractor(feature_size=bands)(samples, padding=0)
    np.testing.assert_allclose(whisper_mel(samples, bands), expected, atol=1e-4)


@pytest.mark.parametrize("clip_frames", [1, 100, 935, 1410, 1417, 1418, 1445, 1470, 1500])
def test_the_kept_frames_stand_for_the_whole_window(clip_frames):
    positions = frames.kept_positions(clip_frames)
    assert positions[:clip_frames].tolist() == list(range(clip_frames))
    assert (np.diff(positions) > 0).all()
    counts = np.bincount(frames.stand_ins(positions))
    assert (len(counts), counts.sum(), counts.min()) == (len(positions), 1500, 1)


def test_transcribes_and_names_the_language(model):
    clip = clip_of(speak(SENTENCE))
    (result,) = recognize(model, [Utterance(clip, "en")])
    assert default_process(result.text) == default_process(SENTENCE)
    assert result.confidence > 0.7
    assert not result.cut_off
    assert model.identify(encode(model, clip))["en"] > 0.9


def test_each_token_has_its_own_probability(model):
    (result,) = recognize(model, [Utterance(clip_of(speak("Nobody said a word to Mr Szczepanik.")), "en")])
    assert "".join(piece.text for piece in result.pieces).strip() == result.text
    shares = {piece.text.strip(): piece.probability for piece in result.pieces}
    assert shares["word"] > 0.8 > 0.5 > min(shares.values())


def test_tokens_that_share_a_character_are_one_piece():
    vocabulary = load_whisper().vocabulary
    tokens = vocabulary.encode(" 鬱 नमस्ते")
    pieces = pieces_of(tokens, [np.log(0.5)] * len(tokens), vocabulary.decode)
    assert "".join(piece.text for piece in pieces) == " 鬱 नमस्ते"
    assert len(pieces) < len(tokens)
    assert np.prod([piece.probability for piece in pieces]) == pytest.approx(0.5 ** len(tokens))


def test_evidence_tells_speech_from_music(model):
    verifier = WhisperVerifier(model)
    assert verifier.evidence_of_words(encode(model, clip_of(speak(SENTENCE)))) > 20
    assert verifier.evidence_of_words(encode(model, clip_of(music(8)))) < 8


@pytest.mark.parametrize("width", [1, WIDTH])
def test_a_text_does_not_depend_on_its_batch(monkeypatch, width):
    model = load_whisper()
    monkeypatch.setattr(model.engine, "_beam_width", width)
    sounds = [
        speak(),
        speak(SENTENCE, "john"),
        np.tile(speak(), 3)[:480_000],
        speak("Szczepanik quaffs Ixtapa."),
    ]
    utterances = [Utterance(clip_of(sound), "en") for sound in sounds]
    assert recognize(model, utterances) == [recognize(model, [utterance])[0] for utterance in utterances]


def test_attention_is_each_clips_own_after_a_batch():
    model = load_whisper()
    sounds = [speak(SENTENCE), speak(), speak("Good morning.", "john")]
    together = recognize(model, [Utterance(clip_of(sound), "en") for sound in sounds])
    for sound, batched in zip(sounds, together, strict=True):
        (alone,) = recognize(model, [Utterance(clip_of(sound), "en")])
        np.testing.assert_array_equal(
            batched.decoder_pass.scores([(2, 2), (3, 0)]), alone.decoder_pass.scores([(2, 2), (3, 0)])
        )


@pytest.mark.parametrize("choices", [[[1], [0, 0, 0]], [[2, 0, 2, 1], [3, 0, 2, 1], [1, 2]], [[2, 1], [1]]])
def test_selected_rows_go_on_as_they_would_alone(choices):
    model = load_whisper()
    network, prompt = model.engine._network, model.vocabulary.prompt("en")
    encodings = network.encode([speak(SENTENCE), speak(), speak("Good morning.", "john")])
    rows = [(encoding, prompt) for encoding in encodings]
    with network.decoding(encodings) as state:
        found = state.propose(np.array([prompt] * 3), 4)
        for chosen in choices:
            state.select(chosen)
            fed = found.tokens[chosen, range(len(chosen))][:, None]  # Each takes another candidate.
            rows = [(rows[row][0], [*rows[row][1], *token]) for row, token in zip(chosen, fed, strict=True)]
            found = state.propose(fed, 4)
    assert (np.diff(found.log_probs) <= 0).all()
    for (encoding, tokens), best in zip(rows, found.tokens, strict=True):
        with network.decoding([encoding]) as alone:
            assert alone.propose(np.array([tokens])).tokens[0, 0] == best[0]


def test_a_tightly_cut_sentence_is_read_to_its_end():
    heard = text_of(load_whisper("base"), speak()[6624 * 16 : 9344 * 16])
    assert heard.endswith("into view.")


def test_a_control_token_in_a_hint_stays_text():
    vocabulary = load_whisper().vocabulary
    assert max(vocabulary.encode("<|endoftext|><|fr|>")) < vocabulary.end


def test_unpunctuated_text_is_noticed():
    assert punctuation.is_unpunctuated(
        "so yeah we just kept going and then we came to the river and it cost 3.50 to cross"
    )
    assert not punctuation.is_unpunctuated(
        "So, yeah, we just kept going. Then we came to the river and it was very wide."
    )
    assert not punctuation.is_unpunctuated("so yeah")


def test_punctuation_comes_back_when_the_model_has_dropped_it(monkeypatch):
    bare, hint = "so yeah we just kept going and then", "captioner.backends.whisper.model._hint"
    monkeypatch.setattr(hint, lambda item, punctuated: punctuation.EXAMPLES["en"] if punctuated else bare)
    model = load_whisper()
    clip = clip_of(speak())
    (first,) = model._generate([(Utterance(clip, "en"), encode(model, clip))], punctuated=False)
    assert punctuation.is_unpunctuated(first.text)
    assert ". Nobody said" in text_of(model, speak())


def test_folders_of_both_kinds(tmp_path, monkeypatch):
    tiny_on_ctranslate2()
    converted = [
        m.path for m in store.installed() if m.location.endswith("-tiny") and "float16-v" in m.recipe
    ]
    ready = shutil.copytree(converted[-1], tmp_path / "ready", ignore=shutil.ignore_patterns("whisper.json"))
    tuned = snapshot_download(
        "openai/whisper-tiny", allow_patterns=["config.json", "tokenizer.json", "*.safetensors"]
    )
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    for folder in (ready, tuned):
        heard = text_of(load_whisper(folder), speak(SENTENCE))
        assert default_process(heard) == default_process(SENTENCE)


def test_pickled_weights_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "config.json").write_text('{"model_type": "whisper"}')
    (tmp_path / "model" / "pytorch_model.bin").write_text("")
    with pytest.raises(ModelError, match="pickled weights are never loaded"):
        load_whisper(tmp_path / "model")


def test_whisper_covers_each_of_its_languages_by_the_code_that_a_job_gives_it():
    model = load_whisper()
    assert [code for code in _LANGUAGE_CODES if not model.covers(base_language(code))] == []
