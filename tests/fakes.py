"""Stand-ins for the models, and ways to run the command."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from captioner.core.captions import Transcript
from captioner.core.errors import InputError, JobCancelledError
from captioner.core.progress import Step
from captioner.core.types import Finding, MediaInfo, Word

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "captioner"]


def timed(text, confidence=0.9):
    return tuple(
        Word(word, 500 + 500 * n, 900 + 500 * n, confidence=confidence) for n, word in enumerate(text.split())
    )


def word_file(path, text="Hello there, world.", language="en"):
    words = [{"word": w.text, "start": w.start_ms / 1000, "end": w.end_ms / 1000} for w in timed(text)]
    Path(path).write_text(json.dumps({"version": 1, "language": language, "words": words}), encoding="utf-8")
    return path


def recording(path, text="Hello there, world."):
    """A file that the fake transcriber hears as this text. Some first words have a meaning of their own."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\0" + text.encode())
    return path


def process(*args, **settings):
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, timeout=120, **settings)


class FakeTranscriber:
    made = None

    def __init__(self, options):
        self.options = options
        self.calls, self.closed = [], threading.Event()
        if self.made is not None:
            self.made.append(self)

    def load(self, job):
        pass

    def close(self):
        self.closed.set()

    @contextmanager
    def open(self, source, options, job, script=None):
        transcribe = partial(self.transcribe, source, options, job)
        yield SimpleNamespace(transcribe=transcribe, find_speech=lambda: None, with_sound=lambda media: media)

    def transcribe(self, source, options, job, checkpoint, speakers):
        self.calls.append((source, options, checkpoint))
        text = (source.read_bytes() if isinstance(source, Path) else source.read())[1:].decode()
        if checkpoint is not None:
            checkpoint.write_text("windows")
        if text == "BROKEN":
            raise InputError(f"{source} is not a video or audio file.")
        if text == "CRASH":
            raise KeyError("a bug")
        if text == "ENDLESS":
            job.report(Step("Transcribing", 1000, 60_000, "ms"))
            print("listening", flush=True)
            done_ms = 1000
            while not self.closed.wait(0.1):
                done_ms += 1
                job.report(Step("Transcribing", done_ms, 60_000, "ms"))
            raise JobCancelledError("Stopped.")
        findings = (Finding("untranscribed", 61_000, 64_500, "Speech with no text."),) * text.startswith(
            "GAP"
        )
        return Transcript(
            options.language or ("fr" if text.startswith("Bonjour") else "en"),
            timed(text, 0.05 if text.startswith("MUMBLE") else 0.9),
            MediaInfo(70_000, 1280, 720, Fraction(25)),
            findings=findings,
        )


if __name__ == "__main__":
    from captioner.cli.main import main
    from captioner.pipeline import transcriber

    transcriber.Transcriber = FakeTranscriber
    main(prog_name="captioner")
