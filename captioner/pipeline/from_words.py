"""From timed words to cues. Nothing here loads a model."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from captioner.config.presets import load_preset
from captioner.core.captions import Captions, Cue, Transcript
from captioner.core.errors import InputError, OptionError
from captioner.core.job import DEFAULTS, Options, Place, StrPath, as_place
from captioner.core.preset import Preset
from captioner.core.timecode import parse_fps
from captioner.core.types import MediaInfo
from captioner.cues.build import build_cues
from captioner.cues.check import check_cues
from captioner.cues.spelling import unify_script
from captioner.formats.reading import MAX_BYTES, EmptyFileError, parse_transcript, read_transcript
from captioner.text.languages import UNDETERMINED, parse_language


def language_of(options: Options) -> str | None:
    """The tag of the language that the options name."""
    return None if options.language in (None, "auto") else parse_language(str(options.language))


def preset_for(options: Options, language: str | None = None) -> Preset:
    language = language or language_of(options) or UNDETERMINED
    return load_preset(language, tuple(map(str, options.presets)), options.overrides)


def read(source: Place, options: Options) -> Transcript:
    """A word file or subtitles, with the facts of their recording if the options name it."""
    if isinstance(source, Path):
        transcript = read_transcript(source, options.encoding, language_of(options))
    else:
        data = source.read(MAX_BYTES + 1)
        transcript = parse_transcript(data, "The piped input", options.encoding, language_of(options))
    if options.media is None:
        return transcript
    from captioner.media.probe import probe
    from captioner.media.shots import find_shot_changes

    media, shots = Path(options.media), transcript.media.shot_changes_ms
    if not shots and preset_for(options).timing.snap_to_shots:
        shots = find_shot_changes(media)
    return replace(transcript, media=replace(probe(media), shot_changes_ms=shots))


def make_captions(transcript: Transcript, options: Options) -> Captions:
    preset = preset_for(options, transcript.language)
    if (
        transcript.sheet is not None
        and transcript.sheet.dialect == "ass"
        and asks_for_a_look(options, preset)
    ):
        transcript = replace(transcript, sheet=None)  # Or the author's styles would win.
    transcript = unify_script(transcript, preset.text)
    cues = build_cues(transcript, preset, _fps(options, transcript.media))
    return _checked(transcript, cues, preset, options)


def check(subtitles: StrPath | BinaryIO, options: Options = DEFAULTS) -> Captions:
    """A subtitle file's own cues, with their breaches of the preset in `breaches`."""
    try:
        transcript = read(as_place(subtitles), options)
    except EmptyFileError:  # The SRT of a recording with no speech.
        transcript = Transcript(language_of(options) or UNDETERMINED, ())
    if transcript.words and not transcript.cues:
        raise InputError("A word file has no cues to check. Make subtitles from it first.")
    return _checked(transcript, transcript.cues, preset_for(options, transcript.language), options)


def sets_style(options: Options) -> bool:
    return any(key.startswith("style.") for key in options.overrides)


def asks_for_a_look(options: Options, preset: Preset) -> bool:
    return sets_style(options) or preset.style != preset_for(DEFAULTS, preset.language).style


def _checked(transcript: Transcript, cues: tuple[Cue, ...], preset: Preset, options: Options) -> Captions:
    media = transcript.media
    fps = _fps(options, media)
    return Captions(
        transcript,
        cues,
        preset,
        karaoke=options.karaoke or preset.style.karaoke,
        fps=fps,
        start_timecode=_start_timecode(options, media),
        breaches=check_cues(cues, preset, fps, media.shot_changes_ms),
    )


def _fps(options: Options, media: MediaInfo) -> Fraction | None:
    return media.fps if options.fps is None else parse_fps(str(options.fps))


def _start_timecode(options: Options, media: MediaInfo) -> str | None:
    if options.start_timecode is None or options.start_timecode.lower() != "auto":
        return options.start_timecode
    if media.timecode is None:
        raise OptionError("The recording states no timecode. Give one, such as --start-timecode 01:00:00:00.")
    return media.timecode
