import io
import subprocess

import pytest

import captioner
from captioner import ModelOptions, Options, Output
from captioner.media import audio
from tests.fakes import word_file

MODELS = ModelOptions("base", "whisper")


@pytest.fixture
def decoded(monkeypatch):
    """Lists each track that is decoded."""
    tracks, decode = [], audio.decode

    def noting(container, stream, *rest):
        tracks.append(stream.index)
        return decode(container, stream, *rest)

    monkeypatch.setattr(audio, "decode", noting)
    return tracks


@pytest.fixture
def spanish(tmp_path):
    text = "Buenos días a todos. Mi familia vive en una casa muy grande. Muchas gracias por el agua."
    subprocess.run(["espeak-ng", "-v", "es", "-s", "140", "-w", tmp_path / "a.wav", text], check=True)
    return tmp_path / "a.wav"


def test_a_recording_is_decoded_once_for_its_words_its_waveform_and_a_translation(spanish, decoded):
    page, options = Output(io.BytesIO(), "html"), Options(translate="en", language="es")
    captions = captioner.caption(spanish, page, options=options, models=MODELS)
    assert captions.spoken.translations[0].sentences and any(captions.spoken.media.waveform)
    assert decoded == [0]


def test_it_is_decoded_once_for_the_speakers_and_the_waveform_of_saved_words(
    spanish, decoded, tmp_path, monkeypatch
):
    monkeypatch.setattr("captioner.pipeline.voices.label_speakers", lambda *args, **_: args[3])
    page, options = Output(io.BytesIO(), "html"), Options(media=spanish, speakers="auto")
    captions = captioner.caption(word_file(tmp_path / "w.json"), page, options=options, models=MODELS)
    assert any(captions.transcript.media.waveform)
    assert decoded == [0]


def test_it_is_decoded_once_for_the_translation_and_the_waveform_of_saved_words(spanish, decoded, tmp_path):
    saved, options = tmp_path / "w.json", Options(media=spanish, translate="en")
    captioner.caption(spanish, saved, options=Options(language="es"), models=MODELS)
    decoded.clear()
    captions = captioner.caption(saved, Output(io.BytesIO(), "html"), options=options, models=MODELS)
    assert captions.spoken.translations[0].sentences and any(captions.spoken.media.waveform)
    assert decoded == [0]
