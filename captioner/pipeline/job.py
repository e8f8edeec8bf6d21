"""The job for one input. The command line, the Python API, batches and clusters all run it."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.captions import Captions, Transcript
from captioner.core.errors import CaptionerError, OptionError
from captioner.core.job import Options, Output, Place
from captioner.core.options import ListenOptions
from captioner.core.progress import Progress
from captioner.core.scratch import clear_leftovers
from captioner.core.timecode import parse_fps
from captioner.formats.reading import read_text
from captioner.pipeline import atomic, from_words, sources
from captioner.pipeline.outputs import (
    check_existing,
    check_outputs,
    is_video,
    named_for,
    rehearse,
    write_outputs,
)
from captioner.text.languages import UNDETERMINED

if TYPE_CHECKING:
    from captioner.pipeline.from_media import Transcriber

Models = Callable[[], "Transcriber"]
"""Called only when there is sound to listen to, so that text jobs load nothing."""


def run_job(
    models: Models, source: Place, outputs: Sequence[Output], options: Options, progress: Progress
) -> Captions:
    inputs = [source, *side_inputs(options)]
    listening = listen_options(options)
    clear_leftovers()
    _check(named_for(outputs, listening.language or UNDETERMINED), inputs)
    with ExitStack() as stack:
        source, holds_words = stack.enter_context(sources.opened(source))
        checkpoint = None if holds_words else _checkpoint(outputs)
        media = _recording(source, holds_words, options)
        if videos := list(filter(is_video, outputs)):
            media = _ready_for_video(media, videos, stack)
            source = source if holds_words else media
        if holds_words:
            transcript = _read(source, options)
        else:
            _rehearse(outputs, options, media)
            transcript = _listen(models(), source, options, listening, checkpoint)
        captions = from_words.make_captions(transcript, options)
        if any(output.language_suffix for output in outputs):
            outputs = named_for(outputs, transcript.language)
            _check(outputs, inputs)
        write_outputs(captions, outputs, options, media if isinstance(media, Path) else None, progress)
    if checkpoint is not None:
        checkpoint.unlink(missing_ok=True)
    return captions


def side_inputs(options: Options) -> list[Path]:
    """The files that a job reads besides its source."""
    named = [Path(path) for path in (options.script, options.media) if path is not None]
    named += [Path(item) for item in options.vocabulary if not isinstance(item, str)]
    for path in named:
        sources.check_readable(path)
    return named + [Path(preset) for preset in options.presets if os.path.isfile(preset)]  # noqa: PTH113


def listen_options(options: Options) -> ListenOptions:
    """Also finds a bad language, preset or frame rate, before any model loads."""
    if options.script is not None and options.text is not None:
        raise OptionError("Give the words with --script or with --text, not both.")
    if options.text is not None and not options.text.strip():
        raise OptionError("--text is empty.")
    if options.fps is not None:
        parse_fps(str(options.fps))
    preset = from_words.preset_for(options)
    return ListenOptions(
        language=from_words.language_of(options),
        audio_track=options.audio_track,
        vocabulary=_vocabulary(options),
        singing=preset.singing,
        find_shots=preset.timing.snap_to_shots,
    )


def _check(outputs: Sequence[Output], inputs: Sequence[Place]) -> None:
    check_outputs(outputs, inputs)
    check_existing(outputs)


def _vocabulary(options: Options) -> tuple[str, ...]:
    texts = (v if isinstance(v, str) else read_text(Path(v), options.encoding) for v in options.vocabulary)
    terms = (term.strip() for text in texts for term in re.split(r"[,;，、；\t\r\n]", text))
    return tuple(dict.fromkeys(filter(None, terms)))


def _recording(source: Place, holds_words: bool, options: Options) -> Place | None:
    if options.media is None:
        return None if holds_words else source
    if not holds_words:
        raise OptionError("--media goes with a word or subtitle file, and this input is itself a recording.")
    return Path(options.media)


def _ready_for_video(media: Place | None, videos: Sequence[Output], stack: ExitStack) -> Path:
    """The recording as a file, since it is read twice."""
    if media is None:
        raise OptionError(f"--{videos[0].format} needs the video as well as the words. Name it with --media.")
    from captioner.media.source import local_file
    from captioner.pipeline.video import check_video

    file = stack.enter_context(local_file(media))
    for video in videos:
        check_video(file, video)
    return file.path


def _read(source: Place, options: Options) -> Transcript:
    if options.text is not None:
        raise OptionError(
            "--text needs a recording. To correct saved words, give the new text with --script."
        )
    transcript = from_words.read(source, options)
    if options.script is not None:
        from captioner.pipeline.from_edits import carry_over

        transcript = carry_over(transcript, Path(options.script), options.encoding)
    return transcript


def _listen(
    transcriber: Transcriber,
    source: Place,
    options: Options,
    listening: ListenOptions,
    checkpoint: Path | None,
) -> Transcript:
    if options.script is None and options.text is None:
        return transcriber.transcribe(source, listening, checkpoint)
    from captioner.pipeline import from_script

    if options.script is not None:
        script = Path(options.script)
        return from_script.time_script(transcriber, source, script, listening, options.encoding, checkpoint)
    return from_script.time_text(transcriber, source, str(options.text), listening)


def _rehearse(outputs: Sequence[Output], options: Options, media: Place | None) -> None:
    """Make the outputs of a silent recording, so that what would fail at the end fails now."""
    silence = Transcript(from_words.language_of(options) or UNDETERMINED, ())
    try:
        rehearse(from_words.make_captions(silence, options), outputs)
    except CaptionerError:
        # The video's own frame rate or timecode may settle it. A pipe's is not known until it is read.
        if isinstance(media, Path):
            from captioner.media.probe import probe

            rehearse(from_words.make_captions(replace(silence, media=probe(media)), options), outputs)


def _checkpoint(outputs: Sequence[Output]) -> Path | None:
    for output in outputs:
        if isinstance(path := output.place, Path) and not atomic.is_stream(path):
            # The name is shortened, since the output's may already be as long as a name can be.
            digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:8]
            return path.with_name(f".{path.name[:40]}.{digest}.checkpoint")
    return None
