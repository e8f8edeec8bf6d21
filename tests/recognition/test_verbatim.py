"""The verbatim reading of a window, and what it may add."""

import random

import numpy as np
import pytest

from captioner.core.activity import Activity
from captioner.core.clip import Recognition
from captioner.core.types import Span, Word
from captioner.recognition.verbatim import seems_tidied, with_additions
from captioner.text.words import fold_letters


def merged(plain, verbatim, **flags):
    result = with_additions(Recognition(plain), Recognition(verbatim, **flags), "en")
    return result and result.text


@pytest.mark.parametrize(
    ("plain", "verbatim", "expected"),
    [
        ("I saw Ann.", "I saw, uh, Ann.", "I saw, uh, Ann."),
        ("Not now. Just wait.", "Not now, um, just wait,", "Not now. Um, just wait."),
        ("We left.", "So, we left. Yeah.", "So, we left. Yeah."),
        ("Five years, as it flooded.", "As it, uh, flooded.", "Five years, as it, uh, flooded."),
        ("Ask Mr. Lee.", "Ask Mr. uh, Lee.", "Ask Mr. uh, Lee."),
        ("Has anybody done it?", "Has anybody thought it?", None),
        ("I'm 100% sure.", "I'm a hundred percent sure.", None),
        ("We're gonna go.", "We are going to go.", None),
        ("A $2 trillion debt.", "A $2 trillion dollar debt.", None),
    ],
)
def test_a_verbatim_reading_only_adds(plain, verbatim, expected):
    assert merged(plain, verbatim) == expected


def test_a_reading_that_loops_adds_nothing():
    assert merged("We left.", "We left. Um, um, um,", cut_off=True) is None


def test_every_word_of_the_first_reading_stays_in_order():
    draw, vocabulary = random.Random(0), ["We", "we,", "go.", "Um,", "so", "I", "it?", "$5", '"no"']
    for _ in range(300):
        plain, verbatim = (draw.choices(vocabulary, k=draw.randint(1, 9)) for _ in range(2))
        written = map(fold_letters, (merged(" ".join(plain), " ".join(verbatim)) or " ".join(plain)).split())
        assert all(fold_letters(word) in written for word in plain)


@pytest.mark.parametrize(
    ("first", "gap_ms", "speech_in_gap", "expected"),
    [("So", 700, 1, True), ("So", 700, 0, False), ("So", 320, 1, False), ("So...", 0, 0, True)],
)
def test_only_bare_speech_or_a_break_earns_a_verbatim_reading(first, gap_ms, speech_in_gap, expected):
    words = [Word(first, 0, 320), Word("yes.", 320 + gap_ms, 640 + gap_ms)]
    speech = np.ones(64, "f")
    speech[10 : 10 + gap_ms // 32] = speech_in_gap
    assert seems_tidied(words, (Span(0, 640 + gap_ms),), Activity(speech, speech)) == expected
