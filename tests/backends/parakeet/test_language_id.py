import math
from types import SimpleNamespace

import numpy as np
import pytest

from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.language_id import ParakeetEncoding, ParakeetLanguageId
from captioner.backends.parakeet.settings import Settings
from captioner.core.clip import Clip
from captioner.core.types import Span
from captioner.models import catalogue

ENGLISH = ("I think that it was the best of them .", 0.97)
NONSENSE = ("Kohan sabete cara hao mika chimas .", 0.5)


class Scene:
    """A transcript with a word every 320 ms, and Whispers that always answer the same."""

    def __init__(self, answer, *sentences):
        spoken = [(word, probability) for text, probability in sentences for word in text.split()]
        self.pieces = [word if word == "." else f" {word}" for word, _ in spoken]
        self.emissions = [Emission(i, 4 * i, 4, math.log(chance)) for i, (_, chance) in enumerate(spoken)]
        clip = Clip(np.zeros(160_000, np.float32), (Span(0, 10_000),))
        self.encoding = ParakeetEncoding(clip, np.zeros((125, 1), np.float32), lambda: self.emissions)
        self.asked = []
        languages = list(catalogue.BY_NAME["parakeet"].languages)
        settings = Settings(128, [4, 8], len(spoken), [0, 1], 10, self.pieces, languages)

        def second_model(quality):
            def identify_passages(encoding, spans):
                self.asked.append(quality)
                return [answer] * len(spans)

            whisper = SimpleNamespace(encode=list, identify_passages=identify_passages)
            return None if answer is None else (whisper, whisper)

        self.language_id = ParakeetLanguageId(settings, second_model)

    def language(self):
        shares = self.language_id.identify(self.encoding)
        return max(shares, key=shares.get)

    def passages(self, *edges_ms):
        spans = list(map(Span, edges_ms, edges_ms[1:]))
        found = self.language_id.identify_passages(self.encoding, spans)
        return [max(shares, key=shares.get) for shares in found]

    def text(self):
        kept = self.language_id.without_unknown_languages(self.encoding, self.emissions, "en")
        return "".join(self.pieces[item.token] for item in kept).strip()


def test_a_clear_transcript_needs_no_second_model():
    scene = Scene({"cy": 1.0}, ENGLISH)
    assert (scene.language(), scene.text(), scene.asked) == (
        "en",
        "I think that it was the best of them.",
        [],
    )


def test_a_short_confident_transcript_corrects_the_quick_whisper():
    scene = Scene({"el": 0.6, "he": 0.3, "es": 0.05}, ("Secó sus lágrimas .", 0.95))
    assert (scene.language(), scene.asked) == ("es", ["quick"])


@pytest.mark.parametrize("sentences", [[], [NONSENSE], [("It was the one that I sang to you .", 0.45)]])
def test_an_unsure_or_empty_transcript_says_nothing_of_the_language(sentences):
    scene = Scene({"ja": 0.9, "en": 0.1}, *sentences)
    assert (scene.language(), scene.text(), scene.asked) == ("ja", "", ["careful"])


def test_only_the_foreign_passage_is_left_out():
    scene = Scene({"hi": 0.5, "ur": 0.4}, ENGLISH, NONSENSE, ("Thank you .", 0.9))
    assert (scene.language(), scene.text()) == ("en", "I think that it was the best of them. Thank you.")


@pytest.mark.parametrize("answer", [{"en": 0.4, "ja": 0.6}, {"cy": 1.0}, {"de": 1.0}])
def test_speech_that_is_only_hard_to_hear_is_kept(answer):
    assert Scene(answer, ENGLISH, NONSENSE).text().endswith("mika chimas.")


def test_without_whisper_it_goes_by_the_text():
    scene = Scene(None, ("Das ist gut .", 0.8), NONSENSE)
    assert scene.language() == "de"
    assert scene.text().endswith("mika chimas.")


def test_whisper_names_the_passages_that_were_misspelled_or_skipped():
    scene = Scene({"ja": 1.0}, ENGLISH, NONSENSE)
    assert scene.passages(0, 3200, 5400, 10_000) == ["en", "ja", "ja"]
    assert scene.asked == ["careful"]


def test_a_passage_takes_the_language_around_it_unless_its_words_differ():
    scene = Scene({"en": 1.0}, ENGLISH, ("Maria Anna Luisa .", 0.95))
    assert (scene.passages(0, 3200, 4400), scene.asked) == (["en", "en"], [])
    scene = Scene({"en": 1.0}, ENGLISH, ("Das ist nicht sehr gut .", 0.95))
    assert scene.passages(0, 3200, 5100) == ["en", "de"]


SPANISH = "Hoy vamos a hablar de la historia de nuestra ciudad ."
CROATIAN = "Uvijek sam želio vidjeti cijeli svijet, ali nisam imao dovoljno novca ."


@pytest.mark.parametrize(
    ("sentence", "answer", "language"),
    [
        ((SPANISH, 0.92), {"gl": 0.85, "es": 0.1}, "gl"),
        ((SPANISH, 0.92), {"es": 0.5, "gl": 0.4}, "es"),
        ((SPANISH, 0.92), {"el": 0.6, "es": 0.1}, "es"),
        (("Avui parlarem de la historia de la nostra ciutat .", 0.8), {"ca": 0.5, "es": 0.4}, "ca"),
        (
            ("Jeg vet ikke hva han sa, men det var veldig sent .", 0.92),
            {"no": 0.3, "nn": 0.3, "da": 0.25},
            "no",
        ),
        (("Jeg ved ikke, hvad han sagde, men det var meget sent .", 0.92), {"da": 0.6, "nn": 0.3}, "da"),
        ((CROATIAN, 0.85), {"hr": 0.45, "sr": 0.2, "bs": 0.2}, "hr"),
        (("Uvek sam želeo da vidim ceo svet, ali nisam imao novca .", 0.93), {"sr": 0.6, "hr": 0.3}, "sr"),
        (("Danas ćemo razgovarati o istoriji našeg grada .", 0.85), {"cs": 0.4, "hr": 0.2}, "sr"),
    ],
)
def test_a_neighbour_is_not_passed_off_as_a_known_language(sentence, answer, language):
    assert Scene(answer, sentence).language() == language


def test_clean_speech_is_not_suspected_of_being_a_neighbour():
    scene = Scene({"gl": 1.0}, (SPANISH, 0.99))
    assert (scene.language(), scene.asked) == ("es", [])


def test_fluent_text_in_a_strong_accent_keeps_its_language():
    assert Scene({"hi": 0.95}, (ENGLISH[0], 0.85)).language() == "en"


def test_speech_that_neither_model_can_place_gets_no_known_language():
    scene = Scene({"fr": 0.2, "th": 0.15}, ("It was the one that I sang to you .", 0.45))
    assert scene.language() == "und"
