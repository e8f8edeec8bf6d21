"""The job for one input. The command line, the Python API, batches and clusters all run it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.config.options import asks_for_styling, glossary, language_of, side_inputs, transcribe_options
from captioner.config.speakers import speaker_options
from captioner.config.translation import target_languages
from captioner.core.captions import Captions, Transcript
from captioner.core.context import JobContext
from captioner.core.errors import CaptionerError, JobCancelledError, OptionError
from captioner.core.files import is_stream
from captioner.core.job import Options, Output, Place
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.scratch import clear_leftovers
from captioner.formats import sources
from captioner.output import atomic, checks, writing
from captioner.pipeline import review
from captioner.pipeline.captions import check_within_recording, for_output, make_captions, read
from captioner.pipeline.checkpoint import checkpoint_path
from captioner.pipeline.speakers import label_without_sound, needs_sound
from captioner.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from captioner.pipeline.recording import OpenRecording
    from captioner.pipeline.transcriber import Transcriber
    from captioner.pipeline.translation import TextTranslator, Translating
    from captioner.script.reading import Script


class JobRunner:
    """Runs jobs from any number of threads. Text jobs load no model, nor the code that runs one."""

    def __init__(self, models: ModelOptions) -> None:
        self.models = models
        self.closed = threading.Event()
        self._transcriber: Transcriber | None = None
        self._translator: TextTranslator | None = None
        self._lock = threading.Lock()

    def transcriber(self) -> Transcriber:
        with self._lock:
            if self.closed.is_set():
                raise JobCancelledError("This Captioner is closed.")
            if self._transcriber is None:
                from captioner.pipeline.transcriber import Transcriber

                self._transcriber = Transcriber(self.models)
            return self._transcriber

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            transcriber, self._transcriber = self._transcriber, None
        if transcriber is not None:
            transcriber.close()

    def run(
        self, source: Place | Transcript, outputs: Sequence[Output], options: Options, job: JobContext
    ) -> Captions:
        inputs = _inputs(source, outputs, options)
        wanted, speakers = transcribe_options(options), speaker_options(options)
        targets = target_languages(options)
        outputs = checks.by_language(outputs, targets)
        pages = review.Pages(outputs, options, self, job)
        clear_leftovers()
        if speakers.save_voices is not None:
            atomic.check_writable(speakers.save_voices, replace=True)
        checks.check_before_work(checks.named_for(outputs, wanted.language or UNDETERMINED), inputs)
        with ExitStack() as stack:
            recording, checkpoint = None, None
            if not isinstance(source, Transcript):
                source, holds_words = stack.enter_context(sources.opened(source))
                recording = None if holds_words else source
            media = _media(recording, outputs, options, stack)
            sound = stack.enter_context(closing(_Sound(self, job)))
            if recording is None:
                transcript = _read(source, options)
                wanted = _on_captioned_track(wanted, transcript, media)
                pages.note_as_read(transcript)
                if not pages.is_all_as_read:
                    heard = media if needs_sound(transcript, speakers) else None
                    label = sound.open(heard, wanted).label_speakers if heard else label_without_sound
                    transcript = label(transcript, speakers)
                if media and targets and self.translating(outputs, options, job).listens(transcript):
                    sound.open(media, wanted)  # So that a page's waveform comes from the same decoding.
            else:
                _try_writers(outputs, options, media)
                if targets:
                    self.translating(outputs, options, job).check_before_listening()
                checkpoint = checkpoint_path(outputs)
                opened = sound.open(media or recording, wanted, _script(options))
                transcript = opened.transcribe(checkpoint, speakers)
            captions = pages.make_captions(transcript, sound.opened)
            _check_shown(captions, outputs, options)
            named = checks.named_for(outputs, transcript.language)
            if any(output.language_suffix for output in outputs):
                checks.check_before_work(named, inputs)
            if targets or transcript.translations:
                spoken = media or recording
                listener = (
                    (lambda: sound.open(spoken, wanted).listener(glossary(options))) if spoken else None
                )
                captions = stack.enter_context(
                    self.translating(outputs, options, job).captions(captions, listener)
                )
            sound.close()
            job.check()
            shown = pages.shown([(o, for_output(captions, o.language, checks.format_of(o))) for o in named])
            is_styled = asks_for_styling(options, captions.preset)
            writing.write_outputs(shown, media, job.report, is_styled=is_styled, link=pages.link)
        if checkpoint is not None:
            checkpoint.unlink(missing_ok=True)
        return captions

    def translating(self, outputs: Sequence[Output], options: Options, job: JobContext) -> Translating:
        from captioner.pipeline.translation import TextTranslator, Translating

        with self._lock:
            self._translator = self._translator or TextTranslator(self.models)
        journal = checkpoint_path(outputs, "translated")
        return Translating(target_languages(options), options, job, self._translator, journal)


class _Sound:
    """A job's recording, which is opened for the first step that listens to it, and shared by the rest."""

    def __init__(self, runner: JobRunner, job: JobContext) -> None:
        self._runner, self._job, self._stack = runner, job, ExitStack()
        self.opened: OpenRecording | None = None

    def open(self, place: Place, wanted: TranscribeOptions, script: Script | None = None) -> OpenRecording:
        if self.opened is None:
            opening = self._runner.transcriber().open(place, wanted, self._job, script)
            self.opened = self._stack.enter_context(opening)
        return self.opened

    def close(self) -> None:
        self._stack.close()


def _inputs(source: Place | Transcript, outputs: Sequence[Output], options: Options) -> list[Place]:
    """All that the job reads, which no output may replace."""
    inputs: list[Place] = [*side_inputs(options), *([] if isinstance(source, Transcript) else [source])]
    return inputs + [Path(output.background) for output in outputs if output.background is not None]


def _check_shown(captions: Captions, outputs: Sequence[Output], options: Options) -> None:
    must_show = any(map(checks.is_video, outputs))
    if must_show or options.media is not None:
        check_within_recording(captions, str(options.media or "The recording"), must_show=must_show)


def _media(
    recording: Place | None, outputs: Sequence[Output], options: Options, stack: ExitStack
) -> Path | None:
    """The recording as a file, if it is one. A pipe is copied if a video or a page is to be made from it."""
    if recording is not None and options.media is not None:
        raise OptionError("--media goes with a word or subtitle file, and this input is itself a recording.")
    media = recording if options.media is None else Path(options.media)
    videos = list(filter(checks.is_video, outputs))
    has_page = any(review.is_page(output) and not is_stream(output.place) for output in outputs)
    if not videos and not (
        has_page and options.playable_copy and recording is not None and is_stream(recording)
    ):
        return media if isinstance(media, Path) else None
    if media is None:
        raise OptionError(f"--{videos[0].format} needs the video as well as the words. Name it with --media.")
    from captioner.media.source import local_file
    from captioner.output.video import check_video

    file = stack.enter_context(local_file(media))
    for video in videos:
        check_video(file, video)
    return file.path


def _read(source: Place | Transcript, options: Options) -> Transcript:
    transcript = read(source, options)
    if script := _script(options, transcript.language):
        transcript = _with_script(transcript, script)
    return transcript


def _on_captioned_track(
    wanted: TranscribeOptions, saved: Transcript, media: Path | None
) -> TranscribeOptions:
    """Saved words are heard again on the track that they came from."""
    tracks = saved.media.audio_tracks
    if media is None or wanted.audio_track is not None or len(tracks) != 1 or is_stream(media):
        return wanted
    from captioner.media.audio import count_tracks
    from captioner.media.source import local_file

    with local_file(media) as file:
        return replace(wanted, audio_track=tracks[0]) if tracks[0] <= count_tracks(file) else wanted


def _with_script(saved: Transcript, script: Script) -> Transcript:
    from captioner.script.edits import carry_over
    from captioner.script.matching import TranslatedScriptError

    try:
        return carry_over(saved, script)
    except TranslatedScriptError as error:
        if script.subtitles is None:
            raise
        from captioner.pipeline.translated_script import retime_to_words

        return retime_to_words(script, saved, error.written, error.spoken)


def _script(options: Options, language: str | None = None) -> Script | None:
    if options.script is None and options.text is None:
        return None
    from captioner.script.reading import exact_text, read_script

    if options.script is None:
        return exact_text(str(options.text))
    return read_script(Path(options.script), options.encoding, language or language_of(options))


def _try_writers(outputs: Sequence[Output], options: Options, media: Path | None) -> None:
    """Make the outputs of a silent recording, so that what would fail at the end fails now."""
    silence = Transcript(language_of(options) or UNDETERMINED, ())
    try:
        writing.try_writers(make_captions(silence, options), outputs)
    except CaptionerError:
        # The video's own frame rate or timecode may settle it. A pipe's is not known until it is read.
        if media is not None:
            from captioner.media.probe import probe

            writing.try_writers(make_captions(replace(silence, media=probe(media)), options), outputs)
