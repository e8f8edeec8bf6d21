"""Recognition starts while the file is read, and the words are those of a job that waits for the end."""

import threading
import zlib
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from captioner import InputError, JobCancelledError
from captioner.core.clip import Recognition, WordTime
from captioner.core.context import JobContext
from captioner.core.options import ModelOptions, SpeakerOptions, TranscribeOptions
from captioner.core.roles import SEGMENTATION_FRAME_MS, SEGMENTATION_WINDOW_MS
from captioner.core.speakers import speakers_of
from captioner.core.types import SAMPLE_RATE
from captioner.media.audio import open_audio
from captioner.media.preview import Previewer
from captioner.models.roles import AssignedRoles
from captioner.pipeline.transcriber import Transcriber
from tests.rooms import in_room, in_turns
from tests.speech import ffmpeg, silence, speak, write_wav

SECONDS = 420
NO_SPEAKERS = SpeakerOptions()


class Fingerprints:
    """A recogniser and an aligner whose words change with any sample of the clip, and with the language."""

    name = "fingerprints"

    def __init__(self, language_at=lambda seconds: "en"):
        self.language_at, self.heard, self.has_heard = language_at, Counter(), threading.Event()

    def covers(self, language):
        return language != "fi"

    def identify(self, clips):
        return [{self.language_at(clip.pieces[0].start_ms / 1000): 1.0} for clip in clips]

    def recognize(self, utterances):
        self.heard.update(item.clip.pieces for item in utterances)
        self.has_heard.set()
        return [
            Recognition(
                " ".join(
                    f"{item.language}{zlib.crc32(part.tobytes()):x}."
                    for part in np.array_split(item.clip.samples, item.clip.duration_ms // 1000 + 1)
                )
            )
            for item in utterances
        ]

    def align(self, clip, words, language):
        step = clip.duration_ms // len(words)
        return [WordTime(n * step, (n + 1) * step) for n in range(len(words))]


class Timbres:
    """Speaker models that hear one person at a time, and know them by their mean spectrum."""

    name = "timbres"

    def segment(self, samples):
        return np.tile(np.float32([1, 0, 0]), (SEGMENTATION_WINDOW_MS // SEGMENTATION_FRAME_MS, 1))

    def embed(self, samples):
        spectrum = np.abs(np.fft.rfft(np.resize(samples, (16, 512)))).mean(axis=0, dtype=np.float32) + 1e-6
        return spectrum / np.linalg.norm(spectrum)


@pytest.fixture(scope="module")
def talk():
    random, voices = np.random.default_rng(0), [speak(voice=voice) for voice in ("ljspeech", "john")]
    parts = [part for n in range(30) for part in (voices[n % 2], silence(random.uniform(0, 3)))]
    return np.concatenate(parts)[: SECONDS * SAMPLE_RATE]


def transcribe(path, model, until=None, checkpoint=None, cancel=(), then=lambda: None, speakers=NO_SPEAKERS):
    """Reading stops after five minutes, `until` that event."""

    def progress(step):
        steps.append(step)
        if until and step.task == "read" and step.done > 300_000:
            assert until.wait(60), "Nothing was recognised before the end of the file."
            then()

    steps, job = [], JobContext(progress, cancel)
    with (
        closing(Transcriber(ModelOptions(model, model))) as transcriber,
        job.running(),
        transcriber.open(path, TranscribeOptions(), job) as recording,
    ):
        transcript = recording.transcribe(checkpoint, speakers)
    done = [step.done for step in steps if step.task == "transcribe"]
    assert done == sorted(done)
    return transcript


def both_ways(path, monkeypatch, speakers=NO_SPEAKERS, **settings):
    """The recognisers of a job with a head start and of one without, and the transcript that both give."""
    early, late = Fingerprints(**settings), Fingerprints(**settings)
    transcript = transcribe(path, early, until=early.has_heard, speakers=speakers)
    monkeypatch.setattr(Previewer, "note", lambda *_: None)
    assert transcript == transcribe(path, late, speakers=speakers)
    assert len(transcript.words) > SECONDS / 2
    return early, late, transcript


def test_nothing_is_recognised_twice_if_the_guess_holds(talk, tmp_path, monkeypatch):
    early, late, _ = both_ways(
        write_wav(tmp_path / "a.wav", np.column_stack([talk, 0.5 * talk])), monkeypatch
    )
    assert early.heard == late.heard


def test_an_opening_in_another_language_does_not_decide(talk, tmp_path, monkeypatch):
    path = write_wav(tmp_path / "a.wav", talk)
    early, late, _ = both_ways(path, monkeypatch, language_at=lambda seconds: "de" if seconds < 100 else "ja")
    assert early.heard != late.heard


def test_a_mix_that_the_end_of_the_file_changes(talk, tmp_path, monkeypatch):
    right = np.where(np.arange(len(talk)) < 200 * SAMPLE_RATE, talk, np.roll(talk, 12_345) / 4)
    early, late, _ = both_ways(write_wav(tmp_path / "a.wav", np.column_stack([talk, right])), monkeypatch)
    assert early.heard != late.heard


@pytest.mark.parametrize("place", ["channels", "tracks"])
def test_separate_microphones_replace_the_mix_that_was_guessed(place, tmp_path, monkeypatch):
    voices = [np.resize(speak(voice=voice), 20 * SAMPLE_RATE) for voice in ("ljspeech", "john")]
    turns = np.column_stack(in_room(in_turns(voices, [12, 8]), -18, delay_ms=0))
    path = write_wav(tmp_path / "a.wav", *[turns] * (SECONDS // 20))
    if place == "tracks":
        ffmpeg("-i", path, "-filter_complex", "channelsplit", "-c:a", "pcm_s16le", path := tmp_path / "a.mkv")
    early, late, transcript = both_ways(path, monkeypatch)
    assert len(speakers_of(transcript.words)) == 2
    assert early.heard > late.heard


def test_speakers_found_by_voice_are_the_same(talk, tmp_path, monkeypatch):
    monkeypatch.setattr(AssignedRoles, "speaker_models", lambda *_, **__: Timbres())
    *_, transcript = both_ways(write_wav(tmp_path / "a.wav", talk), monkeypatch, SpeakerOptions("yes", 2))
    assert len(speakers_of(transcript.words)) == 2


@pytest.mark.parametrize("name", ["a.flac", "a.ts"])
def test_damage_before_and_after_the_guess(name, talk, tmp_path, monkeypatch):
    ffmpeg("-i", write_wav(tmp_path / "a.wav", talk), path := tmp_path / name)
    data, random = bytearray(path.read_bytes()), np.random.default_rng(0)
    for share in (0.1, 0.45, 0.9):
        data[int(share * len(data)) : int(share * len(data)) + 30_000] = random.bytes(30_000)
    path.write_bytes(data)
    *_, transcript = both_ways(path, monkeypatch)
    assert sum(finding.kind == "damaged" for finding in transcript.findings) >= 3


def test_an_opening_that_the_model_does_not_know_does_not_stop_the_job(talk, tmp_path):
    def language_at(seconds):
        asked.set()
        return "fi" if seconds < 70 else "en"

    asked = threading.Event()
    transcript = transcribe(write_wav(tmp_path / "a.wav", talk), Fingerprints(language_at), until=asked)
    assert transcript.language == "en"


def test_a_file_that_is_cut_short_is_refused_and_leaves_no_checkpoint(talk, tmp_path):
    ffmpeg("-i", write_wav(tmp_path / "a.wav", talk), "-compression_level", 0, path := tmp_path / "a.flac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(InputError, match="stops after"):
        transcribe(path, model := Fingerprints(), model.has_heard, tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()


def test_early_windows_reach_the_checkpoint(talk, tmp_path):
    path, first, second = write_wav(tmp_path / "a.wav", talk), Fingerprints(), Fingerprints()
    transcript = transcribe(path, first, first.has_heard, tmp_path / "checkpoint")
    assert transcribe(path, second, checkpoint=tmp_path / "checkpoint") == transcript
    assert not second.heard


def test_cancelling_ends_the_head_start(talk, tmp_path):
    path, model, cancel = write_wav(tmp_path / "a.wav", talk), Fingerprints(), threading.Event()
    with pytest.raises(JobCancelledError):
        transcribe(path, model, model.has_heard, cancel=[cancel], then=cancel.set)
    for thread in threading.enumerate():
        if thread.name == "captioner-head-start":
            thread.join(10)
            assert not thread.is_alive()


@pytest.mark.parametrize("seed", range(4))
def test_a_preview_has_the_final_samples_for_as_long_as_it_claims(seed, tmp_path):
    random, previews = np.random.default_rng(seed), []
    left, change = random.normal(0, 0.1, 200 * SAMPLE_RATE), random.integers(100, 190) * SAMPLE_RATE
    right = np.concatenate([left[:change], left[change:] * [1, -1, 0, 0.5][seed]])
    path = write_wav(tmp_path / "a.wav", np.column_stack([left, right]))
    with open_audio(path, preview=previews.append) as audio, open_audio(path) as again:
        assert len(previews) == 2
        for preview in previews:
            end_ms = preview.same_until_ms(audio)
            assert end_ms >= 95_000
            assert np.array_equal(preview.read(0, end_ms), audio.read(0, end_ms))
            assert preview.same_until_ms(again) == 0
