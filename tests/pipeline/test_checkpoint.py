import logging
import stat
from contextlib import closing

import pytest

from captioner.core.context import JobContext
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.progress import no_progress
from captioner.pipeline.transcriber import Transcriber
from tests.speech import speak, write_wav

MODELS = ModelOptions("tiny", "whisper")


def transcribe(path, checkpoint=None, models=MODELS, progress=no_progress):
    with (
        closing(Transcriber(models)) as transcriber,
        (job := JobContext(progress)).running(),
        transcriber.open(path, TranscribeOptions(), job) as recording,
    ):
        return recording.transcribe(checkpoint)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A recording, its transcript, and the checkpoint of a run that was stopped half-way."""
    folder = tmp_path_factory.mktemp("job")
    path = write_wav(folder / "long.wav", *[speak(voice=voice) for voice in ("ljspeech", "john")] * 3)

    def interrupt(step):
        if step.task == "transcribe" and step.done > step.total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        transcribe(path, folder / "checkpoint", progress=interrupt)
    assert stat.S_IMODE((folder / "checkpoint").stat().st_mode) == 0o600
    return (
        path,
        transcribe(path),
        (folder / "checkpoint").read_bytes(),
    )


@pytest.fixture
def resume(job, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("captioner"), "propagate", True)
    caplog.set_level(logging.INFO, "captioner")

    def resume(saved, models=MODELS, path=job[0]):
        (tmp_path / "checkpoint").write_bytes(saved)
        return transcribe(path, tmp_path / "checkpoint", models), "Resuming" in caplog.text

    return resume


@pytest.mark.parametrize("lost_bytes", [0, 40])
def test_a_resumed_run_gives_the_same_words(job, resume, lost_bytes):
    _, whole, saved = job
    assert resume(saved[: len(saved) - lost_bytes], ModelOptions("tiny", "whisper", threads=1)) == (
        whole,
        True,
    )


def test_a_checkpoint_of_other_settings_or_sound_is_ignored(job, resume, tmp_path):
    other = write_wav(tmp_path / "other.wav", *[speak(voice=voice) for voice in ("john", "ljspeech")] * 3)
    assert not resume(job[2], ModelOptions("tiny", "whisper", "tiny"))[1]
    assert not resume(job[2], path=other)[1]


def test_a_checkpoint_that_cannot_be_written_does_not_stop_the_job(job, tmp_path):
    assert transcribe(job[0], tmp_path / "gone" / "checkpoint") == job[1]
