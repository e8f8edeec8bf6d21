import numpy as np

from captioner.alignment.ctc import ANY_LETTER, FRAME_MS, Alphabet, align_words
from captioner.core.types import Token

LABELS = "_|ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
ALPHABET = Alphabet({letter: label for label, letter in enumerate(LABELS) if label > 1}, 0, 1)


def frames_of(heard, text):
    """Each word's frames, when the model is sure of one label in each frame. A ? is a frame of noise."""
    shares = np.array([[1 if label == each or each == "?" else 1e-6 for label in LABELS] for each in heard])
    log_probs = np.log(shares / shares.sum(axis=1, keepdims=True))
    times = align_words(log_probs, ALPHABET, [Token(word) for word in text.split()], "en")
    return [time and (time.start_ms // FRAME_MS, time.end_ms // FRAME_MS) for time in times]


def test_words_run_from_their_first_letter_to_their_last():
    assert frames_of("__HEL_LO_||___YO_U__", "Hello, — you!") == [(2, 8), None, (14, 18)]


def test_the_form_that_was_said_is_chosen():
    assert frames_of("IN|TWENTY|TEN|WE", "in 2010 we")[1] == (3, 13)
    assert frames_of("IN|TWO|THOUSAND|AND|TEN|WE", "in 2010 we")[1] == (3, 23)
    assert frames_of("IN|TWO|OH|ONE|OH|WE", "in 2010 we")[1] == (3, 16)


def test_a_hidden_word_stays_with_its_phrase():
    heard = "LO_OK|FOR|" + "_" * 600 + "?" * 3 + "_" * 5
    assert frames_of(heard, "look for it.")[2][1] < 20


def test_letters_outside_the_alphabet():
    assert ALPHABET.spell("éß") == ALPHABET.spell("ess")
    assert ALPHABET.spell("да") == ALPHABET.spell("da")
    assert ALPHABET.spell("7") == [ANY_LETTER]


def test_too_many_letters_for_the_frames():
    assert frames_of("HI", "hello there") == [None, None]
