"""From timed words to cues. Nothing here loads a model."""

from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from captioner.config.options import asked_style_keys, frame_rate, language_of, preset_for, start_timecode
from captioner.core.captions import Breach, Captions, Cue, Transcript
from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.job import DEFAULTS, ORIGINAL, Options, Place
from captioner.core.timecode import format_clock
from captioner.cues.build import build_cues
from captioner.cues.check import as_advice, check_cues, past_the_end
from captioner.cues.edited_words import with_edited_words
from captioner.cues.writing_system import unify_script, warn_of_other_alphabet
from captioner.formats import traits
from captioner.formats.reading import MAX_BYTES, parse_transcript, read_transcript
from captioner.pipeline.start_timecode import from_zero

_log = get_logger(__name__)

_MOST_NARROWING = 8


def read(source: Place | Transcript, options: Options) -> Transcript:
    """Words from a file or a caller, with the facts of their recording if the options name it."""
    if isinstance(source, Transcript):
        transcript = replace(with_edited_words(source), language=language_of(options) or source.language)
    elif isinstance(source, Path):
        transcript = read_transcript(source, options.encoding, language_of(options))
    else:
        data = source.read(MAX_BYTES + 1)
        transcript = parse_transcript(data, "The piped input", options.encoding, language_of(options))
    return transcript if options.media is None else from_zero(with_media(transcript, options), options)


def with_media(transcript: Transcript, options: Options) -> Transcript:
    if options.media is None:
        return transcript
    from captioner.media.probe import probe
    from captioner.media.shots import find_shot_changes

    media, shots = Path(options.media), transcript.media.shot_changes_ms
    if not shots and preset_for(options).timing.snap_to_shots:
        shots = find_shot_changes(media)
    last_ms = max((item.end_ms for item in transcript.cues or transcript.words), default=0)
    info = replace(probe(media, last_ms), shot_changes_ms=shots, audio_tracks=transcript.media.audio_tracks)
    return replace(transcript, media=info)


def make_captions(transcript: Transcript, options: Options) -> Captions:
    return _cut(restyled(_without_cues(transcript, options), options))


def restyled(captions: Captions, options: Options) -> Captions:
    """With the style that the options ask for laid over the transcript's own ASS styles."""
    header = captions.transcript.file_header
    if header and header.dialect == "ass" and (keys := asked_style_keys(options, captions.preset)):
        from captioner.formats.ass_restyle import restyle

        captions = replace(captions, transcript=restyle(captions, keys))
    return captions


def for_format(captions: Captions, format: str) -> Captions:
    """Up to date, and broken again where a format with a fixed row needs shorter lines."""
    captions = up_to_date(replace(captions, fps=traits.frame_rate(captions, format)))
    widest = traits.MAX_CHARS.get(format)
    for most_chars in range(widest, widest - _MOST_NARROWING, -1) if widest else ():
        if not traits.is_too_wide(captions, format):
            break
        layout = captions.preset.layout
        layout = replace(layout, max_chars=min(layout.max_chars, most_chars), refit=True)
        captions = up_to_date(replace(captions, preset=replace(captions.preset, layout=layout)))
    return captions


def for_output(captions: Captions, language: str | None, format: str) -> Captions:
    """For the format, in the original or in one of the languages that the job asked for."""
    if language == ORIGINAL:
        captions = replace(captions.original or captions, others=())
    elif language is not None:
        captions = replace(
            next(c for c in (captions, *captions.others) if c.transcript.language == language), others=()
        )
    return for_format(captions, format)


def up_to_date(captions: Captions) -> Captions:
    """With new cues if a caller has replaced what they were made from."""
    built = captions.as_built
    if built is None or captions.cues is not built.cues:  # A caller's own cues stand.
        return captions
    if (captions.transcript, captions.preset, captions.fps) == (built.transcript, built.preset, built.fps):
        return captions
    return _cut(replace(captions, transcript=with_edited_words(captions.transcript)))


def as_they_stand(transcript: Transcript, options: Options) -> Captions:
    """An author's cues, unchanged, with their breaches of the preset's limits."""
    captions = _without_cues(transcript, options)
    return _with_cues(captions, transcript.cues, _breaches(captions, transcript.cues))


def check_within_recording(captions: Captions, name: str, *, must_show: bool) -> None:
    """Warn of cues that start after the recording ends. If none is left to show, that may be an error."""
    duration_ms, count = captions.transcript.media.duration_ms, len(captions.cues)
    if not (late := past_the_end(captions.cues, duration_ms)):
        return
    cause = f"{name} ends at {format_clock(duration_ms)}, and "
    if len(late) < count:
        _log.warning(
            "%s%d of the %d cues start after that, so they cannot be shown.", cause, len(late), count
        )
        return
    cause += (
        f"the first cue starts at {format_clock(late[0].start_ms)}, so none can be shown. The times may "
        "count from a start timecode, which --start-timecode names, or belong to another recording. To time "
        "the text to this one, give the recording as the input and the text with --script."
    )
    if must_show:
        raise InputError(cause)
    _log.warning("%s", cause)


def _without_cues(transcript: Transcript, options: Options) -> Captions:
    preset, media = preset_for(options, transcript.language), transcript.media
    karaoke = options.karaoke or preset.style.karaoke
    return Captions(
        transcript, (), preset, karaoke, frame_rate(options, media), start_timecode(options, media)
    )


def _cut(captions: Captions) -> Captions:
    captions = replace(captions, transcript=unify_script(captions.transcript, captions.preset.text))
    warn_of_other_alphabet(captions.transcript)
    preset = captions.preset
    if preset.has_text_options:
        from captioner.cues.text_options.stage import build_edited_cues

        edited, cues = build_edited_cues(captions.transcript, preset, captions.fps)
    else:
        edited, cues = None, build_cues(captions.transcript, preset, captions.fps)
    captions = replace(captions, edited=edited)
    faults: list[Breach] = []
    if preset.delivery.strict:
        from captioner.cues.proofreading import mend, proofread

        cues = mend(cues, preset)
        if captions.transcript.cues:  # Breaks that were set in the editor stand, so they may still fail.
            faults = [
                fault for fault in proofread(cues, preset) if fault.rule == "bad-break" and fault.is_error
            ]
    breaches = _breaches(captions, cues)
    if captions.transcript.cues:
        usual = preset_for(DEFAULTS, preset.language)
        if (preset.layout, preset.timing) == (usual.layout, usual.timing):
            breaches = as_advice(breaches)
    return _with_cues(captions, cues, tuple(sorted((*breaches, *faults), key=attrgetter("cue_number"))))


def _breaches(captions: Captions, cues: tuple[Cue, ...]) -> tuple[Breach, ...]:
    return check_cues(cues, captions.preset, captions.fps, captions.transcript.media.shot_changes_ms)


def _with_cues(captions: Captions, cues: tuple[Cue, ...], breaches: tuple[Breach, ...]) -> Captions:
    built = replace(captions, cues=cues, breaches=breaches, as_built=None)
    return replace(built, as_built=built)
