"""Awkward recordings, with default settings and a real model."""

import re
import subprocess
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from rapidfuzz.distance import Levenshtein

import captioner
from captioner import Captioner, ModelOptions, Options
from captioner.core.clip import Recognition
from captioner.text.words import join_words
from tests.models.loading import load, recognize
from tests.speech import TEXT, ffmpeg, music, silence, speak, speak_timed, speech_file, write_wav

HINTS = ("Zorblat", "Quenneville", "Ixtapa")
MELODY = r"aevalsrc=0.2*sin(2*PI*220*pow(2\,floor(mod(t*2\,8))/6)*t):s=16000:d=20"
WHISPER = (
    "afftfilt=real='hypot(re,im)*cos(random(0)*2*PI)':imag='hypot(re,im)*sin(random(1)*2*PI)'"
    ":win_size=128:overlap=0.8,volume=-20dB"
)
TWO_VOICES = pytest.mark.parametrize(("voice", "container"), [("ljspeech", "mkv"), ("john", "mp4")])


@pytest.fixture(scope="module")
def base():
    with Captioner(ModelOptions("base", "whisper")) as models:
        yield models


@pytest.fixture(scope="module")
def whisper():
    return load("base").recognizer


@pytest.fixture
def hear(base, tmp_path):
    def hear(*parts, container="wav", models=None, **options):
        path = write_wav(tmp_path / "made.wav", *parts)
        if container != "wav":
            ffmpeg("-i", path, path := path.with_suffix(f".{container}"))
        if models is None:
            return base.transcribe(path, Options(**options))
        return captioner.transcribe(path, Options(**options), models)

    return hear


def sound(*arguments):
    return np.frombuffer(ffmpeg(*arguments, "-ar", 16000, "-ac", 1, "-f", "f32le", "-"), np.float32)


def espeak(text, voice, folder):
    subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", folder / "espeak.wav", text], check=True)
    return sound("-i", folder / "espeak.wav")


def errors(words, text):
    return Levenshtein.distance(*(re.findall(r"\w+", item.lower()) for item in (join_words(words), text)))


@TWO_VOICES
def test_the_first_word_after_a_music_intro_starts_with_the_speech(hear, voice, container):
    speech, sentences = speak_timed(voice=voice)
    words = hear(music(20), speech, container=container).words
    assert errors(words, TEXT) <= 2
    assert words[0].start_ms == pytest.approx(20_000 + sentences[0].start_ms, abs=120)


@pytest.mark.parametrize("vocabulary", [(), HINTS])
def test_no_words_for_music_noise_or_silence(hear, vocabulary):
    noise = sound("-f", "lavfi", "-i", "anoisesrc=c=pink:a=0.3:d=5:seed=1")
    result = hear(sound("-f", "lavfi", "-i", MELODY), noise, silence(5), music(12), vocabulary=vocabulary)
    assert result.words == ()


@TWO_VOICES
def test_a_real_sign_off_stays(hear, voice, container):
    words = hear(music(6), speak("Thanks for watching.", voice), music(6), container=container).words
    assert errors(words, "Thanks for watching") == 0


@TWO_VOICES
def test_a_lead_in_and_a_hole_only_move_words(hear, voice, container):
    speech, sentences = speak_timed(voice=voice)
    cut_ms = (sentences[1].end_ms + sentences[2].start_ms) // 2
    plain = hear(speech).words
    moved = hear(
        silence(8), speech[: cut_ms * 16], silence(20), speech[cut_ms * 16 :], container=container
    ).words
    expected = [word.start_ms + (8000 if word.start_ms < cut_ms else 28_000) for word in plain]
    assert [word.start_ms for word in moved] == pytest.approx(expected, abs=80)
    assert max(word.end_ms - word.start_ms for word in moved) < 1000


@TWO_VOICES
def test_every_real_repetition_is_captioned(hear, voice, container):
    line = "Nobody said a word until the city came into view. "
    assert errors(hear(*[speak(line, voice)] * 9, container=container).words, line * 9) <= 3


@TWO_VOICES
def test_whispered_and_quiet_passages_are_captioned(hear, voice, container):
    speech = speak(voice=voice)
    whispered = sound("-i", speech_file(voice=voice), "-af", WHISPER)
    words = hear(speech, whispered, speech * 10 ** (-24 / 20), container=container).words
    assert errors(words, f"{TEXT} " * 3) <= 12
    assert all(before.end_ms <= after.start_ms for before, after in pairwise(words))


def test_hints_respell_names_and_add_none(hear):
    speech = speak("Yesterday I met Mister Quenneville at the harbour.")
    text = join_words(hear(music(5), speech, vocabulary=HINTS).words)
    assert [hint for hint in HINTS if hint in text] == ["Quenneville"]


def test_a_foreign_opening_keeps_its_language_and_does_not_decide_the_files(hear, tmp_path):
    spanish = "Buenos días a todos. Hoy vamos a hablar de la historia de nuestra ciudad."
    result = hear(music(8), espeak(spanish, "es", tmp_path), speak())
    (passage,) = result.findings
    assert (result.language, passage.message) == ("en", "A passage in Spanish")
    assert errors([word for word in result.words if word.end_ms <= passage.end_ms], spanish) <= 5
    assert errors([word for word in result.words if word.end_ms > passage.end_ms], TEXT) <= 2


def test_a_wrong_language_is_named_and_corrected(hear):
    result = hear(speak(), language="de-AT")
    assert (result.language, errors(result.words, TEXT) <= 2) == ("en", True)
    assert [f.message for f in result.findings] == [
        "The speech is in English, not German, and is written in English"
    ]


def test_a_strong_accent_is_held_to_the_given_language(hear, tmp_path):
    result = hear(
        espeak("Today we are going to talk about the history of our city.", "ru", tmp_path), language="en"
    )
    assert result.language == "en"
    assert "the history of" in join_words(result.words)


class Faulty:
    """A real recogniser whose text passes through `fault`."""

    name = "faulty"

    def __init__(self, real, fault):
        self.covers, self._real, self._fault = real.covers, real, fault

    def identify(self, clips):
        return list(map(self._real.identify, self._real.encode(clips)))

    def recognize(self, utterances):
        results = recognize(self._real, utterances)
        return [self._fault(result, item.clip) for result, item in zip(results, utterances, strict=True)]


def skip_a_sentence(result, clip):
    return replace(result, text=re.sub(r"We watched.*?(?=Nobody)", "", result.text))


def loop_on_long_clips(result, clip):
    return Recognition("The morning train " * 40, cut_off=True) if clip.duration_ms > 9000 else result


@pytest.mark.parametrize("aligner", ["ctc", "whisper"])
@pytest.mark.parametrize("fault", [skip_a_sentence, loop_on_long_clips])
def test_a_failed_decoding_is_made_good(hear, whisper, fault, aligner):
    options = ModelOptions(Faulty(whisper, fault), aligner, "base" if aligner == "whisper" else None)
    result = hear(speak(), models=options)
    assert errors(result.words, TEXT) <= 2
    assert result.findings == ()


@pytest.mark.parametrize("aligner", ["ctc", "whisper"])
def test_a_skipped_lone_word_comes_back_and_takes_no_other_words_place(hear, whisper, aligner):
    def skip(result, clip):
        return replace(result, text=re.sub(r"(?i)seven\W*", "", result.text)) if clip.pieces[1:] else result

    first, lone, last = map(speak, ["We watched the green hills.", "Seven.", "Nobody said a word."])
    models = ModelOptions(Faulty(whisper, skip), aligner, "base" if aligner == "whisper" else None)
    words = hear(first, silence(3), lone, silence(3), last, models=models).words
    assert re.fullmatch(r"(?i)(seven|7)\W* Nobody", join_words(words[5:7]))
    assert errors(words[:5] + words[6:], "We watched the green hills. Nobody said a word.") == 0
    starts = [len(first) / 16 + 3200, (len(first) + len(lone)) / 16 + 6200]
    assert [word.start_ms for word in words[5:7]] == pytest.approx(starts, abs=120)


def test_a_tidied_aside_comes_back_from_the_verbatim_reading(hear, whisper):
    def tidy(result, clip):
        text = re.sub(r"(?i)you know\W+actually\W+", "", result.text)
        return replace(result, text=text) if result.may_be_tidied else result

    said = "We left the city, you know, actually, because the morning train was late."
    words = hear(speak(said), models=ModelOptions(Faulty(whisper, tidy), "whisper", "base")).words
    assert errors(words, said) == 0


def test_a_confident_recogniser_writes_nothing_over_music(hear, whisper):
    sure = Faulty(whisper, lambda result, clip: Recognition("Yeah, yeah, yeah."))
    assert hear(music(6), models=ModelOptions(sure), language="en", presets=("lyrics",)).words == ()


def test_no_space_follows_a_full_width_stop_between_windows(hear, whisper):
    japanese = Faulty(whisper, lambda result, clip: Recognition("朝の電車が駅を出ました。"))
    models = ModelOptions(japanese, "whisper", "base")
    words = hear(speak("The morning train left."), models=models, language="ja").words
    assert (words[-1].text[-1], words[-1].space_after) == ("。", False)


def test_speech_that_never_gets_words_is_listed(hear, whisper):
    deaf = Faulty(whisper, lambda result, clip: Recognition(""))
    speech = speak()
    (finding,) = hear(silence(4), speech, models=ModelOptions(deaf)).findings
    assert finding.kind == "untranscribed"
    assert (finding.start_ms, finding.end_ms) == pytest.approx((4000, 4000 + len(speech) / 16), abs=600)


@pytest.mark.parametrize("samples", [1, 300, 16_000])
def test_the_briefest_recordings_have_no_words(base, tmp_path, samples):
    soundfile.write(tmp_path / "brief.wav", np.zeros(samples + 16), 16_000)
    assert base.transcribe(tmp_path / "brief.wav").words == ()
