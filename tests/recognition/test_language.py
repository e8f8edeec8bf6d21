"""What becomes of a given or detected language, on fake models."""

from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import pytest

from captioner import OptionError
from captioner.core.clip import Recognition
from captioner.core.types import Span
from captioner.pipeline.executor import BatchingExecutor
from captioner.recognition import language_id, window_language
from captioner.recognition.language_check import Verdict, compare_readings
from tests import fake_models
from tests.fake_models import Recognizer, seconds_in, without_signal_processing


@dataclass
class Listener:
    """Language ID that answers by the second at which a stretch starts."""

    answer: object
    by_passage = True

    def identify(self, encoding):
        return self.answer(encoding[1][0].start_ms // 1000)

    def identify_passages(self, encoding, passages):
        return [self.identify(encoding)] * len(passages)


@pytest.fixture
def hear(monkeypatch):
    def hear(given, heard, fluency, *, windows=1, has_language_id=True):
        """The model knows the languages in `fluency`, and its words start with their first letter."""

        def read(utterance):
            words = (f"{utterance.language[0]}{second}" for second in seconds_in(utterance.clip))
            return Recognition(" ".join(words), fluency[utterance.language])

        model, answer = Recognizer(read), heard if callable(heard) else lambda second: heard
        model.covers = fluency.__contains__
        listener = Listener(answer) if has_language_id else None
        monkeypatch.setattr(fake_models.Roles, "language_id", lambda self, required: listener)
        monkeypatch.setattr(fake_models.Roles, "identify_clip", lambda self, clip: answer(0))
        result = fake_models.run(executor, model, windows, language=given)
        written = "".join(word.text[0] for word in result.words[::16])
        return result.language, written, [finding.message for finding in result.findings]

    without_signal_processing(monkeypatch)
    with closing(BatchingExecutor(1)) as executor:
        yield hear


@pytest.mark.parametrize(
    ("given", "heard", "fluency", "language", "message"),
    [
        ("en", {"de": 0.98}, {"en": 0.6, "de": 0.9}, "de", "The speech is in German, not English"),
        ("cs", {"sk": 0.98}, {"cs": 0.6, "sk": 0.9}, "sk", "The speech is in Slovak, not Czech"),
        ("en-IN", {"hi": 0.98}, {"en": 0.9, "hi": 0.6}, "en-IN", None),
        ("en", {"de": 0.8}, {"en": 0.8, "de": 0.85}, "en", "Written as English, but it sounds like German"),
        ("eu", {"es": 0.98}, {"eu": 0.45, "es": 0.6}, "eu", "Written as Basque, but it sounds like Spanish"),
        ("ur", {"hi": 0.99}, {"ur": 0.5, "hi": 0.9}, "ur", None),
        (None, {"de": 0.3, "nl": 0.2}, {"de": 0.5}, "de", "German is only a guess"),
    ],
)
def test_the_files_language(hear, given, heard, fluency, language, message):
    found, written, messages = hear(given, heard, fluency)
    assert (found, written) == (language, language[0])
    assert [text[: len(message or "")] for text in messages] == ([message] if message else [])


@pytest.mark.parametrize(
    ("share", "fluency", "written", "messages"),
    [
        (0.98, 0.9, "ede", ["A passage in German"]),
        (0.8, 0.65, "eee", ["Written as English, but it sounds like German"]),
        (0.98, 0.45, "eee", []),
    ],
)
def test_a_passage_must_earn_another_language_than_the_given(hear, share, fluency, written, messages):
    def heard(second):
        return {"de": share} if second == 16 else {"en": 1.0}

    assert hear("en", heard, {"en": 0.6, "de": fluency}, windows=3) == ("en", written, messages)


def test_the_given_language_is_not_forced_on_the_larger_part_of_a_bilingual_file(hear):
    def heard(second):
        return {"de": 1.0} if second else {"en": 1.0}

    assert hear("en", heard, {"en": 0.7, "de": 0.9}, windows=3)[1] == "edd"


@pytest.mark.parametrize("has_language_id", [True, False])
def test_a_language_that_the_model_lacks_stops_the_job(hear, has_language_id):
    with pytest.raises(OptionError, match="is in German, which fake does not know"):
        hear("en", {"de": 0.98}, {"en": 0.5}, has_language_id=has_language_id)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [("Er griff alles an, was ins Wasser kam.", Verdict.OTHER), ("It was in the water.", Verdict.EXPECTED)],
)
def test_the_text_decides_for_a_model_that_ignores_the_language(text, verdict):
    assert compare_readings("en", Recognition(text), "de", Recognition(text), 0.0) == verdict


def test_a_passage_that_is_misheard_within_its_window_does_not_save_a_wrong_language(hear, monkeypatch):
    def first_sounds_english(self, encoding, passages):
        return [{"de": 1.0} if span.start_ms else {"en": 1.0} for span in passages]

    monkeypatch.setattr(Listener, "identify_passages", first_sounds_english)
    assert hear("en", {"de": 1.0}, {"en": 0.6, "de": 0.9})[:2] == ("de", "d")


@pytest.mark.parametrize(("screened", "is_heard_apart"), [(0.02, False), (0.9, True), (None, True)])
def test_english_in_another_language_needs_the_small_models_word(hear, monkeypatch, screened, is_heard_apart):
    def second_sounds_english(self, encoding, passages):
        return [{"en": 0.85} if index == 1 else {"nl": 1.0} for index in range(len(passages))]

    def screen(self, clip, passages):
        return [] if screened is None else [{"en": screened}] * len(passages)

    encoded, encode = [], Recognizer.encode
    monkeypatch.setattr(
        Recognizer, "encode", lambda self, clips: encoded.extend(clips) or encode(self, clips)
    )
    monkeypatch.setattr(Listener, "identify_passages", second_sounds_english)
    monkeypatch.setattr(fake_models.Roles, "screen_passages", screen)
    assert hear(None, {"nl": 1.0}, {"nl": 0.9, "en": 0.2}) == ("nl", "n", [])
    assert (len(encoded) > 1) == is_heard_apart


@pytest.mark.parametrize(
    ("other", "seconds", "fluency", "parts"),
    [("en", 2, 0.95, 1), ("fr", 2, 0.95, 3), ("fr", 4, 0.3, 1), ("en", 4, 0.95, 3)],
)
def test_a_few_foreign_words_do_not_cut_up_their_window(hear, monkeypatch, other, seconds, fluency, parts):
    def passages(window, activity):
        edges = [window[0].start_ms, 4096, 4096 + 1024 * seconds, window[-1].end_ms]
        return [(Span(*pair),) for pair in pairwise(edges)]

    def second_sounds_foreign(self, encoding, spans):
        return [{other if index == 1 else "de": 1.0} for index in range(len(spans))]

    found, find = [], language_id.LanguageDetector.parts

    async def noted(self, window):
        found.append(await find(self, window))
        return found[-1]

    monkeypatch.setattr(window_language, "passages", passages)
    monkeypatch.setattr(language_id.LanguageDetector, "parts", noted)
    monkeypatch.setattr(Listener, "identify_passages", second_sounds_foreign)
    monkeypatch.setattr(fake_models.Roles, "screen_passages", lambda self, clip, spans: [])
    hear(None, lambda second: {other if second == 4 else "de": 1.0}, {"de": 0.7, other: fluency})
    assert len(found[0]) == parts
