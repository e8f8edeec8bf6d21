"""With real models, on speech whose sentences lie at known times."""

from dataclasses import replace

import numpy as np
import pytest
from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.recognizer import WhisperRecognizer
from captioner.pipeline.from_script import time_script, time_text
from captioner.pipeline.recording import open_recording

from captioner.core.errors import DownloadError, InputError
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.progress import no_progress
from captioner.core.protocols import ModelRequest
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.pipeline import anchor_model
from captioner.pipeline.transcriber import Transcriber
from captioner.text.words import join_words
from tests.speech import TEXT, music, silence, speak_timed, speech_file, write_wav

LINES = [f"{sentence.strip()}." for sentence in TEXT.split(".")[:-1]]
EXTRA = "The committee will meet again on the first of the month."
ENGLISH = TranscribeOptions(language="en")


@pytest.fixture(scope="module")
def tiny():
    transcriber = Transcriber(ModelOptions("tiny", "whisper", threads=1))
    yield transcriber
    transcriber.close()


@pytest.fixture(scope="module")
def with_break(tmp_path_factory):
    """Twenty seconds of music after the second sentence, and the span of each sentence."""
    samples, spans = speak_timed()
    cut = (spans[1].end_ms + 200) * SAMPLES_PER_MS
    path = write_wav(tmp_path_factory.mktemp("script") / "break.wav", samples[:cut], music(20), samples[cut:])
    return path, spans[:2] + [Span(span.start_ms + 20_000, span.end_ms + 20_000) for span in spans[2:]]


@pytest.fixture
def script(tmp_path):
    def write(*lines):
        (tmp_path / "script.txt").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "script.txt"

    return write


def assert_sentences_at(words, spans):
    firsts = np.cumsum([0, *(len(line.split()) for line in LINES * (len(spans) // len(LINES)))])
    for first, last, span in zip(firsts, firsts[1:], spans, strict=False):
        assert abs(words[first].start_ms - span.start_ms) <= 200
        assert span.end_ms - 400 <= words[last - 1].end_ms <= span.end_ms + 500


@pytest.mark.parametrize("singing", [False, True])
def test_words_stay_on_their_side_of_music_and_an_extra_line_is_reported(tiny, with_break, script, singing):
    path, spans = with_break
    lines = ["[Verse]", *LINES[:2], "", EXTRA, *LINES[2:]]
    result = time_script(tiny, path, script(*lines), replace(ENGLISH, singing=singing))
    assert join_words(result.words) == TEXT
    assert_sentences_at(result.words, spans)
    assert [word.text for word in result.words if word.ends_line] == [line.split()[-1] for line in LINES]
    assert [(finding.kind, finding.line) for finding in result.findings] == [("unspoken", 5)]


def test_an_ad_lib_is_captioned_and_the_scripts_spelling_wins(tiny, script):
    respelled = "The Mourning Trane left the station, a little after 7!"
    result = time_script(tiny, speech_file(), script(respelled, *LINES[2:]), TranscribeOptions())
    assert join_words(result.words).startswith(f"{respelled} We watched the green hills")
    (finding,) = result.findings
    assert (finding.kind, finding.line, result.language) == ("ad-lib", 1, "en")
    assert abs(finding.start_ms - speak_timed()[1][1].start_ms) <= 200


class Garbling(WhisperRecognizer):
    def recognize(self, utterances):
        results = super().recognize(utterances)
        wrong = "Ooh la pizzicato, zigzag buzz quiz up juju"
        return [
            replace(r, text=r.text.replace("We watched the green hills and the river go by", wrong))
            for r in results
        ]


def test_a_line_that_the_recogniser_garbles_is_still_timed(script):
    transcriber = Transcriber(ModelOptions(Garbling(open_whisper(ModelRequest("tiny"))), "ctc", threads=1))
    result = time_script(transcriber, speech_file(), script(*LINES), ENGLISH)
    transcriber.close()
    assert (join_words(result.words), result.findings) == (TEXT, ())
    assert_sentences_at(result.words, speak_timed()[1])


def test_subtitles_are_retimed_and_gain_a_cue_for_new_speech(tiny, with_break, script):
    path, spans = with_break
    cues = (
        f"{n + 1}\n00:10:{4 * n:02},000 --> 00:10:{4 * n + 3:02},000\n<i>{LINES[n]}</i>\n" for n in range(3)
    )
    result = time_script(tiny, path, script(*cues), ENGLISH)
    assert [join_words(cue.words) for cue in result.cues] == LINES
    assert [bool(cue.source and cue.source.tags) for cue in result.cues] == [True, True, True, False]
    assert_sentences_at(result.words, spans)


def test_a_script_for_another_recording_is_an_error(tiny, script):
    other = script(EXTRA, "Its members have asked for a full account of the harbour budget.")
    with pytest.raises(InputError, match=r"does not match .*The morning train"):
        time_script(tiny, speech_file(), other, ENGLISH)


def test_a_short_text_needs_no_recogniser_and_skips_an_intro(tmp_path):
    samples, spans = speak_timed()
    transcriber = Transcriber(ModelOptions("nobody/no-such-model", "ctc", threads=1))
    result = time_text(
        transcriber, write_wav(tmp_path / "a.wav", music(25), samples), TEXT, TranscribeOptions()
    )
    transcriber.close()
    assert (result.language, result.models, join_words(result.words)) == ("en", {"aligner": "ctc"}, TEXT)
    assert_sentences_at(result.words, [Span(span.start_ms + 25_000, span.end_ms + 25_000) for span in spans])


def test_a_long_text_is_timed_exactly_as_given(tiny, tmp_path):
    samples, spans = speak_timed()
    length_ms = len(samples) // SAMPLES_PER_MS
    text = f"{TEXT} {TEXT} {TEXT} [end] {EXTRA}"
    result = time_text(tiny, write_wav(tmp_path / "a.wav", *[samples] * 3), text, ENGLISH)
    assert join_words(result.words) == text
    assert [finding.kind for finding in result.findings] == ["unspoken"]
    times = [Span(s.start_ms + n * length_ms, s.end_ms + n * length_ms) for n in range(3) for s in spans]
    assert_sentences_at(result.words, times[:8])
    assert result.words[-1].end_ms <= 3 * length_ms


def test_a_text_over_silence_is_an_error(tiny, tmp_path):
    with pytest.raises(InputError, match="is silent"):
        time_text(tiny, write_wav(tmp_path / "a.wav", silence(2)), "Hello.", ENGLISH)


@pytest.mark.parametrize(
    ("model", "options", "refused", "expected"),
    [
        (None, TranscribeOptions("de"), False, "parakeet"),
        (None, TranscribeOptions("de"), True, None),
        (None, TranscribeOptions("tr"), False, None),
        (None, TranscribeOptions(singing=True), False, "small"),
        (None, TranscribeOptions("ja", singing=True), False, None),
        ("turbo", TranscribeOptions("de"), False, None),
    ],
)
def test_a_quicker_recogniser_is_used_only_by_default(monkeypatch, model, options, refused, expected):
    def load(name, loader):
        if refused:
            raise DownloadError("Refused.")

    transcriber = Transcriber(ModelOptions(model), no_progress)
    names = {}
    monkeypatch.setattr(anchor_model, "unless_refused", load)
    monkeypatch.setattr(
        transcriber, "using", lambda name: names.setdefault(name, Transcriber(ModelOptions(name)))
    )
    with open_recording(transcriber.models, speech_file(), options) as recording:
        listener, _ = anchor_model.choose_listener(transcriber, recording, "Text", options)
    transcriber.close()
    assert listener is (names[expected] if expected else transcriber)
