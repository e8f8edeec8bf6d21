"""One suite for the real aligners."""

from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest

from captioner.alignment.timing import time_words
from captioner.backends.whisper.aligner import WhisperAligner
from captioner.backends.whisper.model import Whisper
from captioner.core.clip import Utterance
from captioner.core.types import SAMPLES_PER_MS, Token
from captioner.text.words import split_words
from tests.models.loading import clip_of, load_aligner, tiny_on_ctranslate2
from tests.speech import TEXT, ffmpeg, music, silence, speak, speak_timed, speech_file


@pytest.fixture(scope="module")
def whisper():
    return load_aligner("whisper", "tiny")


@pytest.fixture(scope="module")
def ctc():
    return load_aligner("ctc")


@pytest.fixture(scope="module", params=["ctc", "whisper"])
def aligner(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def speech():
    return clip_of(speak())


def timed(aligner, clip, text):
    return time_words(clip, split_words(text, "en"), "en", [aligner])


def edges(words):
    return np.array([(word.start_ms, word.end_ms) for word in words])


def sentence_errors(words, spans):
    ends = [index for index, word in enumerate(words) if word.text.endswith(".")]
    found = [(words[before + 1].start_ms, words[last].end_ms) for before, last in pairwise([-1, *ends])]
    return np.abs(np.array(found) - [(span.start_ms, span.end_ms) for span in spans])


def test_sentences_start_and_end_with_their_sound(aligner, speech):
    words = timed(aligner, speech, TEXT)
    assert {word.timed_by for word in words} == {aligner.name}
    assert sentence_errors(words, speak_timed()[1]).max() < 130


def test_the_aligners_agree(ctc, whisper, speech):
    assert np.abs(edges(timed(ctc, speech, TEXT)) - edges(timed(whisper, speech, TEXT))).mean() < 20


@pytest.mark.parametrize(("lead_in", "tolerance_ms"), [(silence, 50), (music, 80)])
def test_a_lead_in_moves_every_word(aligner, speech, lead_in, tolerance_ms):
    late = edges(timed(aligner, clip_of(0.5 * lead_in(8), speech.samples), TEXT))
    assert np.abs(late - 8000 - edges(timed(aligner, speech, TEXT))).max() <= tolerance_ms


def test_numbers_span_their_spoken_form(aligner, ctc):
    said = {
        "In": "In",
        "2019": "twenty nineteen",
        "it": "it",
        "cost": "cost",
        "$1,250.50,": "one thousand two hundred and fifty dollars and fifty cents,",
        "up": "up",
        "7%,": "seven percent,",
        "code": "code",
        "AB4471.": "ay bee four four seven one.",
    }
    clip = clip_of(speak(" ".join(said.values())))
    spelled = edges(timed(ctc, clip, " ".join(said.values())))
    marks = np.cumsum([0, *(len(form.split()) for form in said.values())])

    words = timed(aligner, clip, " ".join(said))

    assert [word.text for word in words] == list(said)
    errors = np.abs(edges(words) - np.column_stack([spelled[marks[:-1], 0], spelled[marks[1:] - 1, 1]]))
    assert errors.mean() < 20
    assert errors.max() < 150  # The release of a final "t" may fall on either side; a lost syllable is more.


def test_fast_repeated_speech_keeps_its_pace_to_the_end(aligner):
    once = np.frombuffer(ffmpeg("-i", speech_file(), "-af", "atempo=1.5", "-f", "f32le", "-"), np.float32)
    found = edges(timed(aligner, clip_of(once, once, once), " ".join([TEXT] * 3))).reshape(3, -1, 2)
    drift = np.abs(np.diff(found, axis=0) - len(once) / SAMPLES_PER_MS)
    assert drift.mean() < 20
    assert drift.max() < 200


@pytest.mark.parametrize("voice", ["ljspeech", "john"])
@pytest.mark.parametrize(
    "invented", ["Thanks for watching, please subscribe.", "Purple cows never eat grass."]
)
def test_invented_words_have_less_confidence(aligner, voice, invented):
    words = timed(aligner, clip_of(speak(voice=voice), 0.5 * music(4)), f"{TEXT} {invented}")
    confidences = [word.confidence for word in words]
    assert np.mean(confidences[:-5]) > 0.8
    assert np.mean(confidences[-5:]) < 0.4


@pytest.mark.parametrize("text", ["far too many words for this " * 3, "♪", "hi"])
def test_a_sliver_of_silence_still_gives_every_word(aligner, text):
    assert [word.text for word in timed(aligner, clip_of(silence(0.1)), text)] == text.split()


def test_whisper_reuses_the_recognisers_attention(whisper):
    clip = clip_of(speak())
    decoded = whisper.prepare(clip)
    (recognition,) = whisper.model.decode([(Utterance(clip, "en"), decoded.encoding)])
    text, reusing = recognition.text, whisper.reusing(replace(decoded, recognition=recognition))
    with patch.object(whisper.model.engine, "force", wraps=whisper.model.engine.force) as force:
        own = timed(reusing, clip, text.replace(".", "!"))
        assert not force.called
        edited = timed(reusing, clip, text.rpartition(" ")[0])
        assert force.called
    assert np.abs(edges(own)[:-2] - edges(edited)[:-1]).max() <= 50


def test_whisper_divides_a_token_that_two_words_share(whisper):
    tokens = split_words(TEXT, "en")
    clip = clip_of(speak())
    morning = whisper.align(clip, tokens, "en")[1]
    halves = whisper.align(clip, [tokens[0], Token("morn", False), Token("ing"), *tokens[2:]], "en")[1:3]
    assert morning.start_ms == halves[0].start_ms < halves[0].end_ms == halves[1].start_ms < morning.end_ms
    assert halves[1].end_ms == morning.end_ms


def test_whisper_reads_more_tokens_than_its_decoder_holds(whisper):
    times = whisper.align(clip_of(speak()), [Token("नमस्ते")] * 70, "hi")
    assert all(one.start_ms < one.end_ms <= two.start_ms for one, two in pairwise(times))


@pytest.mark.parametrize("engine", ["unknown heads", "ctranslate2"])
def test_whisper_without_fitted_heads(whisper, engine):
    model = whisper.model
    if engine == "ctranslate2":
        model = tiny_on_ctranslate2()
    else:
        settings = replace(model.settings, alignment_heads=model.settings.alignment_heads[::-1])
        model = Whisper(model.name, model.engine, settings, model.vocabulary)
    plain, clip = WhisperAligner(model), clip_of(silence(2), speak())
    assert plain.head_weights is None
    assert np.abs(edges(timed(plain, clip, TEXT)) - edges(timed(whisper, clip, TEXT))).mean() < 60
