"""A word's confidence says whether it is probably right."""

from dataclasses import replace

import pytest

import captioner
from captioner import ModelOptions, Options
from captioner.core.captions import Transcript
from captioner.core.clip import Piece, Recognition, WordTime
from captioner.core.types import Word
from captioner.formats.low_confidence import words_to_check
from captioner.recognition.confidence import corroborated, with_confidence
from captioner.text.words import split_words
from tests.speech import speech_file

SENTENCE = "Nobody said a word until the city came into view."


def scored(spelled):
    """Pieces are parted by |. The model doubts those that have a *."""
    pieces = tuple(Piece(text.replace("*", ""), 0.1 if "*" in text else 0.99) for text in spelled.split("|"))
    return Recognition("".join(piece.text for piece in pieces).strip(), 0.8, pieces=pieces)


def aligned(text, language="en", support=0.99):
    return [Word(t.text, n, n + 1, confidence=support) for n, t in enumerate(split_words(text, language))]


def listed(words):
    return [word.text for word in words_to_check(Transcript("en", tuple(words)))]


@pytest.mark.parametrize(
    ("language", "spelled", "doubtful"),
    [
        ("en", " Ask| Si|ob*|han| now|.", ["Siobhan"]),
        ("en", " Well|,*| yes|.*", []),
        ("en", " no| no*| no", ["no"]),
        ("zh", "我|喜欢*|你|。", ["喜", "欢"]),
        ("hi", " यह| क|ि*|ताब| है", ["किताब"]),
        ("fr", " Oui| !| Merci*", ["Merci"]),
    ],
)
def test_the_words_that_the_recogniser_doubts_are_listed(language, spelled, doubtful):
    result = scored(spelled)
    assert listed(with_confidence(aligned(result.text, language), result)) == doubtful


def test_a_text_that_was_cut_short_or_respelled_keeps_its_probabilities():
    assert listed(with_confidence(aligned("so it goes"), scored(" so| it*| goes| so*| it| goes*"))) == ["it"]
    assert listed(with_confidence(aligned("добар дан"), scored(" dobar| dan*"))) == ["дан"]


def test_a_word_that_its_aligner_cannot_hear_is_listed_however_sure_the_recogniser_is():
    words = aligned("one two three")
    words[1] = replace(words[1], confidence=0.3)
    assert listed(with_confidence(words, scored(" one| two| three"))) == ["two"]


class PlugIn:
    name = "mine"

    def __init__(self, result):
        self.result = result

    def covers(self, language):
        return True

    def recognize(self, utterances):
        return [self.result for _ in utterances]

    def align(self, clip, words, language):
        step = clip.duration_ms // len(words)
        return [WordTime(n * step, (n + 1) * step) for n in range(len(words))]


TIMED = tuple(
    (token, WordTime(0, 0, 0.1 if token.text == "city" else 1)) for token in split_words(SENTENCE, "en")
)


@pytest.mark.parametrize(
    ("result", "doubtful"),
    [
        (scored("Nobody said a word until the| city*| came into view."), ["city"]),
        (Recognition(SENTENCE, timed=TIMED), ["city"]),
        (Recognition(SENTENCE, confidence=0.2), SENTENCE.split()),
        (Recognition(SENTENCE), []),
    ],
    ids=["pieces", "words", "clip", "none"],
)
def test_a_plug_ins_probabilities_outlive_an_aligner_that_is_always_sure(folder_hub, result, doubtful):
    models = ModelOptions(PlugIn(result), PlugIn(None))
    transcript = captioner.transcribe(speech_file(SENTENCE), Options(language="en"), models)
    assert len(transcript.words) == len(SENTENCE.split())
    assert listed(transcript.words) == doubtful


def test_a_doubtful_word_that_a_script_has_too_is_not_listed():
    words = with_confidence(aligned("Ask Siobhan now"), scored(" Ask| Siobhan*| now"))
    assert listed(words) == ["Siobhan"]
    assert not listed(map(corroborated, words))


@pytest.mark.parametrize("aligner", ["whisper", "ctc"])
def test_a_name_that_whisper_cannot_know_is_listed(aligner):
    path = speech_file("Nobody said a word to Grzegorz Brzeczyszczykiewicz until the city came into view.")
    words = captioner.transcribe(path, Options(language="en"), ModelOptions("tiny", aligner)).words
    name = {word.text for word in words[5:-6]}
    assert name & set(listed(words))
    assert not {"said", "word", "city", "came"} & set(listed(words))
