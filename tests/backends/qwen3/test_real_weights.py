"""The published models. Together they take about 5 GB, so CAPTIONER_TEST_QWEN3=1 must ask for them."""

import os

import numpy as np
import pytest

from captioner.alignment.timing import time_words
from captioner.core.clip import Clip
from captioner.core.types import Span
from captioner.models import check
from tests.models.loading import encode, load, load_aligner
from tests.speech import music

pytestmark = pytest.mark.skipif(
    not os.environ.get("CAPTIONER_TEST_QWEN3"), reason="set CAPTIONER_TEST_QWEN3=1 to download 5 GB of models"
)


@pytest.mark.parametrize("variant", ["4bit", "8bit"])
def test_the_aligner(variant):
    model = load_aligner("qwen3", variant, "cpu", threads=2)
    check.check_aligner(model)
    speech, tokens, truth = check.known_speech()
    clip = Clip(np.concatenate([music(5), speech.samples]), (Span(0, 5000 + speech.duration_ms),))
    words = time_words(clip, tokens, "en", [model])
    assert {word.timed_by for word in words} == {"qwen3"}
    errors = [abs(word.start_ms - 5000 - true.start_ms) for word, true in zip(words, truth, strict=True)]
    assert errors[0] < 200
    assert np.mean(errors) < 80


def test_the_recogniser():
    model = load("qwen3-0.6b", "cpu", threads=2).recognizer
    check.check_recognizer(model)
    assert model.identify(encode(model, check.known_speech()[0]))["en"] > 0.5
