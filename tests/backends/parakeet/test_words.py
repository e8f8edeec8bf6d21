import math

import numpy as np
import pytest

from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.hints import Hints
from captioner.backends.parakeet.words import recognition


def hear(*steps, language="en"):
    """Each step is a piece, its frame and its duration, and may add its probability."""
    emissions = [
        Emission(token, frame, duration, math.log(probability[0] if probability else 1))
        for token, (_, frame, duration, *probability) in enumerate(steps)
    ]
    return recognition(emissions, [step[0] for step in steps], language)


def spans(result):
    return [(token.text, time and (time.start_ms, time.end_ms)) for token, time in result.timed]


def test_a_word_runs_from_its_first_letters_to_the_end_of_its_last():
    result = hear((" He", 2, 1), ("llo", 3, 2), (",", 20, 1), (" ", 21, 1), ("7", 25, 3), ("%", 28, 4))
    assert result.text == "Hello, 7%"
    assert spans(result) == [("Hello,", (160, 400)), ("7%", (2000, 2560))]
    assert {time.edges for _, time in result.timed} == {"steps"}


def test_marks_that_stand_alone_do_not_shift_later_times():
    result = hear((" Oui", 0, 2), (" ", 5, 0), ("!", 5, 1), (" ¿", 9, 1), ("Sí", 12, 0), language="fr")
    assert spans(result) == [("Oui !", (0, 160)), ("¿Sí", (960, 1040))]


def test_a_letter_in_bytes_is_joined_and_control_tokens_vanish():
    result = hear((" s", 0, 1), ("\udcc3", 1, 1), ("\udcb8", 2, 1), ("", 3, 1))
    assert spans(result) == [("sø", (0, 240))]


def test_confidence_is_the_geometric_mean_of_tokens():
    result = hear((" long", 0, 1, 0.9), ("s", 1, 1, 0.1), (".", 2, 1, 0.3))
    assert result.timed[0][1].confidence == pytest.approx(0.3)
    assert result.confidence == pytest.approx(0.3)


def test_doubt_about_a_tokens_frame_is_not_doubt_about_the_token():
    emissions = [Emission(0, 0, 1, math.log(0.6), math.log(0.4)), Emission(1, 1, 1, math.log(0.6))]
    late, contested = recognition(emissions, [" one", " two"], "en").pieces
    assert late.probability == pytest.approx(1)
    assert contested.probability < 0.6


def test_nothing_heard():
    assert (hear().text, hear().timed) == ("", ())


PIECES = [" C", " K", "ar", "a", "ra", " the", ""]


def follow(terms, *steps):
    hints = Hints(terms, PIECES)
    chosen = []
    for probabilities in steps:
        log_probs = np.log([probabilities.get(piece, 1e-9) for piece in PIECES])
        chosen.append(PIECES[hints.choose(int(log_probs.argmax()), log_probs)])
    return "".join(chosen)


def test_a_hint_respells_what_sounds_like_it():
    steps = {" C": 0.8, " K": 0.2}, {"ar": 1}, {"ra": 0.99, "a": 0.01}
    assert follow(["Other"], *steps) == " Carra"
    assert follow(["Kara"], *steps) == " Kara"


def test_a_hint_leaves_other_words_alone():
    assert follow(["Kara"], {" the": 0.99, " K": 0.01}, {" C": 1}, {"ra": 0.9, "a": 0.1}) == " the Cra"
