"""Against transformers' own implementation, as tools/record_qwen3.py recorded it."""

import json
import shutil

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from captioner.backends.cpu import FULL_RANGE, weight_limit
from captioner.backends.graph import Graph
from captioner.backends.qwen3.classifier import Classifier, OnnxNetwork
from captioner.backends.qwen3.convert import convert
from captioner.backends.qwen3.features import audio_tokens, log_mel
from captioner.backends.qwen3.generator import Generator, Text, generate
from captioner.backends.qwen3.int8_convolutions import convolve_chunks
from captioner.backends.qwen3.repair import repair
from captioner.backends.qwen3.units import split_units
from captioner.backends.qwen3.vocabulary import ASR_TEXT, Vocabulary
from captioner.backends.sessions import Session
from captioner.core.errors import ModelError
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from captioner.text.words import split_words
from tests.backends.qwen3 import checkpoints as tiny
from tests.models.loading import load_aligner

EXPECTED = np.load(tiny.EXPECTED)
UNITS = [unit.text for unit in split_units(split_words(tiny.TEXT, "en"), "en")]
CPU = ModelRequest(device="cpu")

pytestmark = pytest.mark.usefixtures("empty_store")


def built(source, target, *, aligner, kernels=("float", "float")):
    convert(source, target, aligner=aligner, kernels=kernels, progress=no_progress)
    return Classifier(Vocabulary(target), OnnxNetwork(target, CPU)) if aligner else Generator(target, CPU)


def relative_error(found, expected):
    return np.linalg.norm(tiny.some_of(found) - expected) / np.linalg.norm(expected - expected.mean())


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return tiny.write_checkpoint(tmp_path_factory.mktemp("aligner"), aligner=True)


@pytest.fixture(scope="module")
def asr_checkpoint(tmp_path_factory):
    return tiny.write_checkpoint(tmp_path_factory.mktemp("asr"), aligner=False)


@pytest.fixture(scope="module")
def classifier(checkpoint, tmp_path_factory):
    return built(checkpoint, tmp_path_factory.mktemp("built"), aligner=True)


@pytest.mark.parametrize("frames", tiny.FRAMES)
def test_ids_mel_and_logits_match(checkpoint, classifier, frames):
    mel = log_mel(tiny.sound(frames))
    assert mel.shape == (1, 128, frames)
    assert np.abs(tiny.some_of(mel) - EXPECTED[f"mel_{frames}"]).max() < 1e-4
    assert Vocabulary(checkpoint).alignment_prompt(audio_tokens(frames), UNITS) == list(
        EXPECTED[f"ids_{frames}"]
    )
    logits = classifier.logits([(tiny.sound(frames), UNITS)])[0]
    assert np.abs(tiny.some_of(logits) - EXPECTED[f"logits_{frames}"]).max() < 1e-3
    assert list(logits.argmax(axis=1)) == list(EXPECTED[f"classes_{frames}"])


def test_short_sound_is_padded_and_loud_sound_is_scaled():
    assert np.abs(tiny.some_of(log_mel(tiny.sound(19))) - EXPECTED["mel_short"]).max() < 1e-4
    sound = tiny.sound(100) / np.abs(tiny.sound(100)).max()
    assert np.abs(log_mel(sound * 4) - log_mel(sound)).max() < 1e-4


def test_a_checkpoint_under_transformers_names_gives_the_same(checkpoint, tmp_path):
    source = shutil.copytree(checkpoint, tmp_path / "source")
    save_file(tiny.under_transformers_names(tiny.weights(aligner=True)), source / "model.safetensors")
    (source / "config.json").write_text(json.dumps(tiny.TINY.config()))
    logits = built(source, tmp_path, aligner=True).logits([(tiny.sound(101), UNITS)])[0]
    assert np.abs(tiny.some_of(logits) - EXPECTED["logits_101"]).max() < 1e-3


def test_the_8bit_build_of_a_bfloat16_checkpoint_is_close(tmp_path):
    source = tiny.write_checkpoint(tmp_path / "source", aligner=True, dtype=ml_dtypes.bfloat16)
    logits = load_aligner("qwen3", source, "cpu").classifier.logits([(tiny.sound(801), UNITS)])[0]
    assert relative_error(logits, EXPECTED["logits_801"]) < 0.1


def test_with_outliers_the_8bit_build_is_far_closer_than_4_bits(tmp_path):
    sizes = tiny.Sizes(encoder_width=256, width=128)
    source = tiny.write_checkpoint(tmp_path / "source", sizes, aligner=True, outliers=True)

    def logits(*kernels):
        (target := tmp_path / "-".join(kernels)).mkdir()
        return built(source, target, aligner=True, kernels=kernels).logits([(tiny.sound(801), UNITS)])[0]

    exact = tiny.some_of(logits("float", "float"))
    fast, four_bits = (relative_error(logits(*k), exact) for k in (("int8-rows", "block8"), ("block4",) * 2))
    assert fast < min(0.1 * FULL_RANGE / weight_limit(), four_bits / 3)


def test_the_int8_convolutions_follow_the_float_ones_up_to_each_edge(tmp_path):
    random = np.random.default_rng(0)
    shapes = [(32, inputs, 3, 3) for inputs in (1, 32, 32)]
    layers = [
        (random.normal(0, 0.5 / s[1] ** 0.5, s).astype("f"), random.normal(size=32).astype("f"))
        for s in shapes
    ]
    with Graph(tmp_path / "a.onnx") as graph:
        x = chunks = graph.input("chunks", np.float32)
        for weight, bias in layers:
            x = graph.gelu(graph.op("Conv", x, weight, bias, strides=[2, 2], pads=[1] * 4))
        graph.output("exact", graph.op("Transpose", x, perm=[0, 3, 1, 2]))
        graph.output("found", convolve_chunks(graph, chunks, layers))
    feeds = {"chunks": random.normal(size=(2, 1, 128, 100)).astype("f")}
    exact, found = Session(tmp_path / "a.onnx", CPU).run(feeds)
    by_place = np.linalg.norm(found - exact, axis=2) / np.linalg.norm(exact, axis=2)
    assert by_place.max() < 0.05 * FULL_RANGE / weight_limit()


def test_the_8bit_build_for_accelerators_is_close(checkpoint, tmp_path):
    classifier = built(checkpoint, tmp_path, aligner=True, kernels=("block8", "block8"))
    assert relative_error(classifier.logits([(tiny.sound(801), UNITS)])[0], EXPECTED["logits_801"]) < 0.1


# Under a second it differs a little: like Qwen's own code, and unlike transformers, it pads no lone chunk.
@pytest.mark.parametrize("frames", [100, 101, 801])
def test_mlx_matches(checkpoint, frames):
    pytest.importorskip("mlx_qwen3_asr", reason="the mlx extra is not installed")
    from captioner.backends.qwen3.mlx_network import MlxNetwork

    classifier = Classifier(Vocabulary(checkpoint), MlxNetwork(checkpoint, exact=True))
    logits = classifier.logits([(tiny.sound(frames), UNITS)])[0]
    assert np.abs(tiny.some_of(logits) - EXPECTED[f"logits_{frames}"]).max() < 1e-3


def test_device_mlx_runs_in_half_precision(checkpoint):
    pytest.importorskip("mlx_qwen3_asr", reason="the mlx extra is not installed")
    logits = load_aligner("qwen3", checkpoint, "mlx").classifier.logits([(tiny.sound(101), UNITS)])[0]
    assert 0 < relative_error(logits, EXPECTED["logits_101"]) < 0.03


@pytest.mark.parametrize("exact", [True, False])
def test_cached_greedy_decoding_matches(asr_checkpoint, tmp_path, exact):
    kernels = ("float", "float") if exact else ("int8-rows", "block8")
    generator = built(asr_checkpoint, tmp_path, aligner=False, kernels=kernels)
    forced = [*generator.vocabulary.encode(" Polish"), ASR_TEXT]
    for frames, context in ((101, ""), (801, tiny.CONTEXT)):
        prompt = generator.vocabulary.transcription_prompt(audio_tokens(frames), context)
        assert prompt + forced == list(EXPECTED[f"asr_ids_{frames}"])
        state = generator.prefill([(generator.encode([tiny.sound(frames)])[0], context)])
        tokens = EXPECTED[f"asr_tokens_{frames}"].tolist()
        if exact:
            generate(generator, state, {0: (text := Text(list(forced), tiny.GREEDY_STEPS))})
            assert text.tokens == tokens
        for token in forced + tokens[:-1]:
            state = generator.step(state, [0], [token])
        error = relative_error(state.log_probs[0], EXPECTED[f"asr_log_probs_{frames}"])
        assert error < (1e-4 if exact else 0.1)


def test_a_recogniser_is_not_taken_for_an_aligner(asr_checkpoint):
    with pytest.raises(ModelError, match="not an aligner"):
        load_aligner("qwen3", asr_checkpoint)


def test_repair_matches():
    assert [repair(slots) for slots in EXPECTED["slots"].tolist()] == EXPECTED["slots_repaired"].tolist()
