import logging
import math
from types import SimpleNamespace

import numpy as np
import pytest

from captioner.backends.parakeet import listener as module
from captioner.backends.parakeet.engine import Emission
from captioner.backends.parakeet.settings import Settings
from captioner.core.clip import Clip
from captioner.core.errors import DownloadError
from captioner.core.protocols import ModelRequest
from captioner.core.types import Span
from captioner.text.common_words import LANGUAGES

ENGLISH = ("I think that it was the best of them .", 0.97)
NONSENSE = ("Kohan sabete cara hao mika chimas .", 0.5)


class Scene:
    """A transcript with a word every 320 ms, and Whispers that always answer the same."""

    def __init__(self, monkeypatch, opinion, *sentences):
        spoken = [(word, probability) for text, probability in sentences for word in text.split()]
        self.pieces = [word if word == "." else f" {word}" for word, _ in spoken]
        self.emissions = [Emission(i, 4 * i, 4, math.log(chance)) for i, (_, chance) in enumerate(spoken)]
        self.clip = Clip(np.zeros(160_000, np.float32), (Span(0, 10_000),))
        self.asked = []
        settings = Settings(128, [4, 8], len(spoken), [0, 1], 10, self.pieces, list(LANGUAGES))
        self.listener = module.Listener(settings, ModelRequest())

        def open_whisper(request):
            if opinion is None:
                raise DownloadError("No network.")

            def answer(items):
                self.asked.append(request.model)
                return [opinion] * len(items)

            return SimpleNamespace(identify=answer, identify_passages=lambda clip, spans: answer(spans))

        monkeypatch.setattr(module, "open_whisper", open_whisper)

    def language(self):
        shares = self.listener.identify(self.clip, self.emissions)
        return max(shares, key=shares.get)

    def passages(self, *edges_ms):
        spans = list(map(Span, edges_ms, edges_ms[1:]))
        found = self.listener.identify_passages(self.clip, self.emissions, spans)
        return [max(shares, key=shares.get) for shares in found]

    def text(self):
        kept = self.listener.without_nonsense(self.clip, self.emissions, "en")
        return "".join(self.pieces[item.token] for item in kept).strip()


def test_a_clear_transcript_needs_no_second_model(monkeypatch):
    scene = Scene(monkeypatch, {"cy": 1.0}, ENGLISH)
    assert (scene.language(), scene.text(), scene.asked) == (
        "en",
        "I think that it was the best of them.",
        [],
    )


def test_a_short_confident_transcript_corrects_the_quick_whisper(monkeypatch):
    scene = Scene(monkeypatch, {"el": 0.6, "he": 0.3, "es": 0.05}, ("La enferma secó sus lágrimas .", 0.95))
    assert (scene.language(), scene.asked) == ("es", [module.QUICK])


@pytest.mark.parametrize("sentences", [[], [NONSENSE], [("It was the one that I sang to you .", 0.45)]])
def test_an_unsure_or_empty_transcript_says_nothing_of_the_language(monkeypatch, sentences):
    scene = Scene(monkeypatch, {"ja": 0.9, "en": 0.1}, *sentences)
    assert (scene.language(), scene.text(), scene.asked) == ("ja", "", [module.CAREFUL])


def test_only_the_foreign_passage_is_left_out(monkeypatch):
    scene = Scene(monkeypatch, {"hi": 0.5, "ur": 0.4}, ENGLISH, NONSENSE, ("Thank you .", 0.9))
    assert (scene.language(), scene.text()) == ("en", "I think that it was the best of them. Thank you.")


@pytest.mark.parametrize("opinion", [{"en": 0.4, "ja": 0.6}, {"cy": 1.0}, {"de": 1.0}])
def test_speech_that_is_only_hard_to_hear_is_kept(monkeypatch, opinion):
    assert Scene(monkeypatch, opinion, ENGLISH, NONSENSE).text().endswith("mika chimas.")


def test_without_whisper_it_warns_and_goes_by_the_text(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("captioner"), "propagate", True)
    scene = Scene(monkeypatch, None, ("Das ist gut .", 0.8), NONSENSE)
    assert scene.language() == "de"
    assert scene.text().endswith("mika chimas.")
    assert "from the text alone. No network." in caplog.text


def test_whisper_names_the_passages_that_were_misspelled_or_skipped(monkeypatch):
    scene = Scene(monkeypatch, {"ja": 1.0}, ENGLISH, NONSENSE)
    assert scene.passages(0, 3200, 5400, 10_000) == ["en", "ja", "ja"]
    assert scene.asked == [module.CAREFUL]


def test_a_passage_takes_the_language_around_it_unless_its_words_differ(monkeypatch):
    scene = Scene(monkeypatch, {"en": 1.0}, ENGLISH, ("Maria Anna Luisa .", 0.95))
    assert (scene.passages(0, 3200, 4400), scene.asked) == (["en", "en"], [])
    scene = Scene(monkeypatch, {"en": 1.0}, ENGLISH, ("Das ist nicht sehr gut .", 0.95))
    assert scene.passages(0, 3200, 5100) == ["en", "de"]
