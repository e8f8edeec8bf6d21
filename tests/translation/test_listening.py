"""Whisper as the translator."""

import io
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import captioner
from captioner import DownloadError, ModelOptions, OptionError, Options
from captioner.backends.whisper.translator import can_translate
from captioner.core.clip import Recognition, WordTime
from captioner.core.types import Token
from captioner.models import catalogue
from captioner.models.loaders import Loaded
from captioner.models.translation import speech_translator
from captioner.translation.listening import Listener
from captioner.translation.sentences import find_sentences
from tests.translation.making import spoken
from tests.translation.standin import GERMAN

ENGLISH = [*GERMAN] * 3
SENTENCES = find_sentences(spoken([*GERMAN.values()] * 3, "de"))


class Scripted:
    """Says the English of each sentence in a clip, at its time. `spoil` may change it."""

    name = "scripted"

    def __init__(self, spoil):
        self.spoil, self.calls = spoil, 0

    def covers(self, language):
        return True

    def translate(self, clip, language, terms):
        assert clip.duration_ms <= 30_000
        self.calls += 1
        timed, offset_ms = [], 0
        for piece in clip.pieces:
            for number, each in enumerate(SENTENCES):
                if piece.start_ms <= each.start_ms < piece.end_ms:
                    words = self.spoil(number, ENGLISH[number]).split()
                    times = (
                        np.linspace(each.start_ms, each.end_ms, len(words) + 1) + offset_ms - piece.start_ms
                    )
                    times[0] -= 900  # Attention is rough.
                    timed += [
                        (Token(w), WordTime(int(times[n]), int(times[n + 1]))) for n, w in enumerate(words)
                    ]
            offset_ms += piece.duration_ms
        return Recognition("", 0.5, timed=tuple(timed))


def listen(model, wanted=None):
    audio = SimpleNamespace(duration_ms=10**6, read=lambda a, b: np.zeros(16 * (b - a), np.float32))
    executor = SimpleNamespace(call_each=map, call=lambda function, item: function(item))
    outcomes = Listener(model, audio, executor, ()).translate(SENTENCES, wanted or range(30), ("de", "en"))
    return [outcome.text for outcome in sorted(outcomes)]


@pytest.mark.parametrize(
    "fault", ["", "Thank you for watching, and see you soon.", "Danke, dass ihr alle da seid."]
)
def test_a_window_that_skips_invents_or_does_not_translate_is_outvoted(fault):
    once = dict.fromkeys((5, 13, 17, 28), fault)
    assert listen(Scripted(lambda number, text: once.pop(number, text))) == ENGLISH


def test_a_sentence_that_never_comes_out_in_english_is_left_without_a_translation():
    texts = listen(Scripted(lambda number, text: SENTENCES[3].source if number == 3 else text))
    assert texts == [*ENGLISH[:3], "", *ENGLISH[4:]]


def test_only_the_windows_of_the_wanted_sentences_are_heard():
    model = Scripted(lambda number, text: text)
    assert listen(model, [13]) == [ENGLISH[13]] and model.calls == 3


def choose(absent=(), **options):
    def required(model):
        if model.name in absent:
            raise DownloadError("No network.")
        return Loaded(translator=model if model in catalogue.TRANSLATORS else None)

    def optional(model):
        return None if model.name in absent else required(model)

    models = SimpleNamespace(
        resolve=lambda name, kind: catalogue.find(name), required=required, optional=optional
    )
    return speech_translator(ModelOptions(**options), models).name


def test_a_model_that_can_translate_is_chosen_and_named(caplog):
    with caplog.at_level("INFO"):
        assert choose() == "medium"
    assert "Whisper medium, since turbo cannot translate" in caplog.text
    assert [choose(model=name) for name in ("base", "parakeet", "large-v3")] == ["base", "medium", "large-v3"]
    assert choose(translator_model="tiny") == "tiny" and choose(absent=["medium"]) == "small"
    with pytest.raises(DownloadError):
        choose(absent=["medium", "small"])


def test_turbo_is_refused_as_the_translator_before_any_work():
    with pytest.raises(OptionError, match="turbo cannot translate"):
        captioner.caption(
            b"\0sound", options=Options(translate="en"), models=ModelOptions(translator_model="turbo")
        )


@pytest.mark.parametrize(
    ("name", "layers", "heads", "can"),
    [
        ("mine", 4, 6, True),
        ("mine", 32, 20, True),
        ("mine", 4, 20, False),
        ("mine", 2, 20, False),
        ("ct2-turbo", 1, 1, False),
    ],
)
def test_a_fine_tune_of_turbo_is_known_by_its_shape(name, layers, heads, can):
    settings = SimpleNamespace(layers=layers, heads=heads)
    assert can_translate(SimpleNamespace(name=name, settings=settings, is_english_only=False)) == can


def test_spanish_speech_down_a_pipe_comes_out_in_english_on_its_own_time():
    text = "Buenos días a todos. Mi familia vive en una casa muy grande. Muchas gracias por el agua."
    sound = subprocess.check_output(["espeak-ng", "-v", "es", "-s", "140", "--stdout", text])
    options = Options(translate="en", language="es")
    captions = captioner.caption(io.BytesIO(sound), options=options, models=ModelOptions(model="base"))
    (english,) = captions.spoken.translations
    assert (english.translator, captions.transcript.language, captions.spoken.language) == (
        "base",
        "en",
        "es",
    )
    for spanish, word in (("familia", "family"), ("gracias", "thank")):
        (sentence,) = (each for each in english.sentences if spanish in each.source)
        (shown,) = (each for each in captions.transcript.words if word in each.text.lower())
        assert sentence.start_ms <= shown.start_ms < sentence.end_ms
