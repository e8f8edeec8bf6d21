"""Recognises a span of the recording again."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from captioner.config.options import transcribe_options
from captioner.core.captions import Transcript
from captioner.core.context import JobContext
from captioner.core.job import Options
from captioner.core.options import SpeakerOptions
from captioner.core.protocols import Audio
from captioner.core.times import moved
from captioner.core.types import SAMPLE_RATE, MediaInfo, Span, middle_ms
from captioner.cues.timing import find_speech
from captioner.editing.document import EditError, Entry
from captioner.editing.layout import is_sign
from captioner.media.samples import as_wav
from captioner.pipeline.job import JobRunner

MAX_MINUTES = 10
_MARGIN_MS = 200


def find_span(entries: Sequence[Entry], asked: Span, media: MediaInfo) -> tuple[list[Entry], Span]:
    """The cues that the span touches, and the sound that holds them but none of their neighbours' words."""
    if asked.duration_ms <= 0 or asked.start_ms >= media.duration_ms:
        raise EditError("Choose a span that starts within the recording, and ends after it starts.")
    spoken = [entry for entry in entries if not is_sign(entry.cue)]
    touched = [e for e in spoken if e.cue.start_ms < asked.end_ms and asked.start_ms < e.cue.end_ms]
    edges = [ms for e in touched for ms in (e.cue.start_ms, e.cue.end_ms, *find_speech(e.cue.lines))]
    start_ms, end_ms = min([asked.start_ms, *edges]), max([asked.end_ms, *edges])
    if end_ms - start_ms > MAX_MINUTES * 60_000:
        raise EditError(f"Up to {MAX_MINUTES} minutes can be recognised again at a time.")
    gone = {entry.id for entry in touched}
    others = [find_speech(entry.cue.lines) for entry in spoken if entry.id not in gone]
    earliest = max([0, start_ms - _MARGIN_MS, *(b for a, b in others if a < start_ms and b < end_ms)])
    latest = min([end_ms + _MARGIN_MS, *(a for a, b in others if a > earliest and b > end_ms)])
    return touched, Span(earliest, latest)


class Hearing:
    """The recording is decoded when the first span is asked for, and kept for the next."""

    def __init__(self, recording: Path, runner: JobRunner) -> None:
        self._recording, self._runner, self._stack = recording, runner, ExitStack()
        self._audio: Audio | None = None

    def recognize(self, span: Span, options: Options, media: MediaInfo, job: JobContext) -> Transcript:
        wanted = replace(transcribe_options(replace(options, script=None, text=None)), find_shots=False)
        transcriber = self._runner.transcriber()
        if self._audio is None:
            track = media.audio_tracks[0] if len(media.audio_tracks) == 1 else None
            with ExitStack() as stack:
                opened = transcriber.open(self._recording, replace(wanted, audio_track=track), job)
                self._audio, self._stack = stack.enter_context(opened).mix(), stack.pop_all()
        sound = as_wav(self._audio.read(span.start_ms, span.end_ms), SAMPLE_RATE)
        with transcriber.open(sound, replace(wanted, audio_track=None), job) as recording:
            heard = recording.transcribe(None, SpeakerOptions())
        words = (moved(word, span.start_ms) for word in heard.words)
        return replace(heard, words=tuple(word for word in words if middle_ms(word) < span.end_ms))

    def close(self) -> None:
        self._stack.close()
