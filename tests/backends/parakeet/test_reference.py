"""The graphs against transformers' own implementation, as record_expected.py saved it."""

from pathlib import Path

import numpy as np
import pytest

from captioner.backends.parakeet import engine
from captioner.backends.parakeet.convert import convert
from captioner.backends.parakeet.settings import Settings
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from tests.backends.parakeet import checkpoints

EXPECTED = dict(np.load(Path(__file__).with_name("expected.npz")))


def open_engine(folder, variant, kernel):
    source = checkpoints.write(folder / "source", variant)
    convert(source, folder, languages=["en"], progress=no_progress, kernel=kernel)
    return engine.Engine(folder, Settings.load(folder), ModelRequest(device="cpu"))


@pytest.mark.parametrize("length", checkpoints.LENGTHS[1:])
@pytest.mark.parametrize("variant", checkpoints.VARIANTS)
def test_mel(variant, length):
    mel = engine.log_mel(checkpoints.sound(length), checkpoints.VARIANTS[variant]["num_mel_bins"])
    np.testing.assert_allclose(mel[-20:], EXPECTED[f"{variant}-{length}-mel"], atol=1e-4)


@pytest.mark.parametrize("variant", checkpoints.VARIANTS)
def test_float_graphs_give_the_same_frames_and_tokens(tmp_path, monkeypatch, variant):
    monkeypatch.setattr(engine, "_BLANK_PENALTY", 0)
    model = open_engine(tmp_path, variant, "float")
    for length in checkpoints.LENGTHS:
        (frames,) = model.encode([checkpoints.sound(length)])
        np.testing.assert_allclose(frames, EXPECTED[f"{variant}-{length}-frames"], atol=1e-3)
        tokens = [[item.token, item.frame] for item in model.decode(frames)]
        assert tokens == EXPECTED[f"{variant}-{length}-tokens"].tolist()
    assert len({token for token, _ in tokens}) > 3


@pytest.mark.parametrize("variant", checkpoints.VARIANTS)
def test_int8_graphs_stay_close(tmp_path, variant):
    model = open_engine(tmp_path, variant, "int8")
    for length in checkpoints.LENGTHS[1:]:
        expected = EXPECTED[f"{variant}-{length}-frames"]
        error = model.encode([checkpoints.sound(length)])[0] - expected
        assert np.linalg.norm(error) < 0.1 * np.linalg.norm(expected)
