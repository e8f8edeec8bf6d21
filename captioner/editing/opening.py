"""Opens a document: from its journal, from its file, or by captioning the recording."""

import codecs
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from captioner import registry
from captioner.config.options import language_of, preset_for, side_inputs, transcribe_options
from captioner.core.captions import Transcript
from captioner.core.context import JobContext, get_logger
from captioner.core.digests import short_digest
from captioner.core.errors import CaptionerError, OutputError
from captioner.core.job import Options, Output
from captioner.editing import files, layout
from captioner.editing.document import Document, Entry, Rules, Step
from captioner.editing.journal import Journal, Opened
from captioner.editing.setting import Setting
from captioner.editing.workspace import Workspace
from captioner.formats.ass_styles import SOURCE_EFFECT
from captioner.formats.reading import EmptyFileError, is_stl, timed_format
from captioner.formats.signatures import decode_start
from captioner.output import atomic
from captioner.output.writing import render_bytes
from captioner.pipeline.captions import make_captions, read, with_media
from captioner.pipeline.job import JobRunner
from captioner.pipeline.playback import with_sound
from captioner.text.languages import UNDETERMINED

_log = get_logger(__name__)

_WORD_OPTIONS = ("language", "script", "text", "audio_track", "encoding", "start_timecode")
_SPEAKER_OPTIONS = ("speakers", "speaker_names", "voices", "save_voices")
_DONE: dict[str, Any] = dict.fromkeys(("script", "text", *_SPEAKER_OPTIONS)) | {
    "speakers": "off",
    "speaker_names": (),
}
"""For words that have just been made with the user's own values of these."""
_FAMILIES = {"itt": "ttml", "ebuttd": "ttml"}


def open_journal(workspace: Workspace, options: Options, runner: JobRunner, job: JobContext) -> Journal:
    transcribe_options(options)  # Finds a bad option before any work.
    journal = Journal.replay(workspace.journal)
    if journal and _can_resume(workspace, journal, options):
        if journal.opened.recording != files.stamp_of(workspace.recording):
            frame = with_media(journal.document.frame, replace(options, media=workspace.recording))
            journal.document.frame = with_sound(frame, workspace.recording, options, runner, job)
        _forget_lost_preset(journal)
        return journal.shortened()
    digest = _digest(options)
    if not workspace.source.exists():
        _caption(workspace, options, runner, job)
        options = replace(options, **_DONE)
    return _start(workspace, options, digest, runner, job)


def rules_of(options: Options) -> Rules:
    """A preset file is named so that a later start in another folder finds it."""
    presets = (str(Path(name).absolute()) if Path(name).is_file() else str(name) for name in options.presets)
    return Rules(tuple(presets), dict(options.overrides))


def _can_resume(workspace: Workspace, journal: Journal, options: Options) -> bool:
    """If not, any edits that it alone holds are written to a file first."""
    name, asked = workspace.file.name, _digest(options)
    is_asked_anew = bool(asked) and asked != journal.opened.options
    is_gone = not workspace.source.exists()
    if not (is_gone and journal.is_unsaved) and not files.is_unchanged(workspace, journal):
        if journal.is_unsaved:
            path = _recover(workspace, journal)
            _log.warning(
                "%s has changed on disk, and opens as it is now. Your unsaved edits are in %s.", name, path
            )
        return False
    if journal.is_unsaved:
        _log.info("Your unsaved edits to %s are back.", name)
        if is_asked_anew:
            _log.warning("Options that change the words or speakers wait until you save and start again.")
        return True
    if is_asked_anew or journal.opened.recording != files.stamp_of(workspace.recording):
        return False
    if journal.saved_path not in (None, str(workspace.file)):
        _log.info("This continues the edits that were saved as %s.", journal.saved_path)
    return True


def _recover(workspace: Workspace, journal: Journal) -> Path:
    entries, opened = journal.document.entries, journal.opened
    setting, format = Setting(journal.document.frame, Rules(), Options()), opened.format
    try:
        content = files.render_as_opened(entries, setting, opened)
    except CaptionerError:  # A word file can hold any cues.
        content, format = render_bytes(setting.captions(entries), "json"), "json"
    atomic.write(path := files.free_name(workspace, {}, f".{format}", "recovered"), content)
    return path


def _forget_lost_preset(journal: Journal) -> None:
    rules = journal.document.rules
    try:
        preset_for(Options(presets=rules.presets, overrides=rules.overrides))
    except CaptionerError as error:
        _log.warning("The preset of last time is no longer used. %s", error)
        journal.record("do", Step("Switch preset", rules=replace(rules, presets=(), overrides={})))


def _digest(options: Options) -> str:
    given = [
        (name, value) for name in (*_WORD_OPTIONS, *_SPEAKER_OPTIONS) if (value := getattr(options, name))
    ]
    side_inputs(options)
    script = files.stamp_of(Path(options.script)) if options.script else ""
    return short_digest(ascii((given, script)).encode()) if given else ""


def _caption(workspace: Workspace, options: Options, runner: JobRunner, job: JobContext) -> None:
    target = workspace.file
    try:
        atomic.check_writable(target, replace=False)
    except OutputError:
        target = workspace.source
    runner.run(workspace.recording, [Output(target, "json", replace=False)], options, job)
    if target == workspace.file:
        _log.info("The words are in %s, which the next start will open.", target)


def _start(
    workspace: Workspace, options: Options, digest: str, runner: JobRunner, job: JobContext
) -> Journal:
    source, recording, rules = workspace.source, workspace.recording, rules_of(options)
    stamp = files.stamp_of(source)
    try:
        raw = read(source, options)
    except EmptyFileError:  # The SRT of a recording with no speech.
        raw = Transcript(language_of(options) or UNDETERMINED, ())
    is_authored = bool(raw.cues) and raw.cue_times == "authored" and not (options.script or options.text)
    # A preset must neither restyle an author's file nor look for its speakers.
    reading = replace(options, presets=(), overrides={}) if is_authored else options
    transcript = runner.run(raw, [], replace(reading, media=recording), job).spoken
    if preset_for(options, transcript.language).timing.snap_to_shots:
        transcript = with_media(transcript, replace(options, media=recording)) if is_authored else transcript
        rules = replace(rules, shot_changes_ms=transcript.media.shot_changes_ms)
    rules = replace(rules, shot_changes_ms=transcript.media.shot_changes_ms or rules.shot_changes_ms)
    transcript = with_sound(transcript, recording, options, runner, job)
    opened = replace(
        _describe(workspace, raw), stamp=stamp, options=digest, recording=files.stamp_of(recording)
    )
    if is_authored and transcript.cues[0].start_ms != raw.cues[0].start_ms:
        opened = replace(opened, start_timecode=Setting(transcript, rules, options).blank.start_timecode)
    if any(cue.source and cue.source.settings.endswith(SOURCE_EFFECT) for cue in transcript.cues):
        # Its words are drawn one by one, by events that would go on showing the old text.
        _log.info("A preset drew the look of %s. Choose it again, and export.", source.name)
        transcript = replace(transcript, file_header=None)
        opened = replace(opened, format="json", can_replace=False, has_bom=False, has_crlf=False)
    if transcript.cues:
        cues = transcript.cues if is_authored else make_captions(transcript, options).cues
        entries = [Entry(id, cue, "author") for id, cue in enumerate(cues, 1)]
    else:
        entries = layout.lay_out(transcript, options, count(1), "preset")
    document = Document(replace(transcript, words=(), cues=()), tuple(entries), rules)
    return Journal.create(workspace.journal, document, opened)


def _describe(workspace: Workspace, raw: Transcript) -> Opened:
    data, named = workspace.source.read_bytes(), workspace.file.suffix[1:].lower()
    text = decode_start(data[: 1 << 18])
    kind = "stl" if is_stl(data) else timed_format("\n".join(text.splitlines())) or named
    is_own_kind = named in registry.names("writers") and _FAMILIES.get(named, named) == kind
    is_text = kind != "stl"
    return Opened(
        stamp="",
        format=named if is_own_kind else kind if kind in registry.names("writers") else "json",
        can_replace=is_own_kind and (kind != "json" or raw.is_from_file),
        start_timecode=None if is_text else raw.media.timecode,
        fps=None if kind == "json" else raw.media.fps,
        has_crlf=is_text and "\r\n" in text,
        has_bom=is_text and data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)),
    )
