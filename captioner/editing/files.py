"""Saving and exporting. Every name is derived from the opened file's, and none that is in use is taken."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from captioner.config.options import preset_for
from captioner.core.captions import Captions
from captioner.core.errors import OutputError
from captioner.core.files import identity
from captioner.core.job import DEFAULTS, Output
from captioner.core.progress import Progress
from captioner.core.types import Word
from captioner.cues.check import check_cues
from captioner.cues.text_options.stage import apply_text_options
from captioner.cues.text_options.typography import set_type
from captioner.editing.document import Entry
from captioner.editing.journal import Journal, Opened
from captioner.editing.layout import as_said, unspelled
from captioner.editing.setting import Setting
from captioner.editing.workspace import Workspace
from captioner.formats import traits
from captioner.output import atomic, replacing, writing, written
from captioner.pipeline import review
from captioner.pipeline.captions import for_format, restyled
from captioner.pipeline.check import find_faults


def stamp_of(path: Path) -> str:
    """Changes when the file does. Empty if it cannot be read."""
    try:
        return written.stamp(path, "")
    except OSError:
        return ""


def is_unchanged(workspace: Workspace, journal: Journal) -> bool:
    """Whether the opened file is as the editor last read or saved it."""
    return stamp_of(workspace.source) == (journal.replaced_with or journal.opened.stamp)


def for_export(entries: Sequence[Entry], setting: Setting, format: str) -> Captions:
    """In the preset's look. Only a format with shorter rows than the cues' lines breaks them again."""
    if format == "json":
        return setting.captions(list(map(unspelled, entries)))
    captions = setting.captions(entries)
    preset, media = captions.preset, captions.transcript.media
    transcript = restyled(captions, setting.options).transcript
    if format == "md":
        transcript = replace(transcript, words=_as_prose(entries, setting))
    captions = replace(
        captions,
        transcript=transcript,
        cues=set_type(transcript.cues, preset),  # For what was typed, and for an author's cues.
        fps=traits.frame_rate(captions, format),
    )
    if format in traits.NEEDS_MEDIA:
        breaches = check_cues(captions.cues, preset, captions.fps, media.shot_changes_ms)
        return replace(captions, breaches=(*breaches, *find_faults(captions.cues, preset, media.duration_ms)))
    if format in traits.MAX_CHARS:  # Its own limit is the only reason to break a cue again.
        layout = replace(preset.layout, max_chars=traits.MAX_CHARS[format], max_words=0, refit=False)
        preset = replace(preset, layout=layout, timing=replace(preset.timing, retime=False))
        captions = replace(captions, preset=preset)
    return for_format(replace(captions, as_built=captions), format)


def _as_prose(entries: Sequence[Entry], setting: Setting) -> tuple[Word, ...]:
    """For a transcript: masked as the cues are, but without their marks and the capitals of a look."""
    words = tuple(word for entry in entries for word in as_said(entry).words)
    if any(entry.said for entry in entries):
        return apply_text_options(replace(setting.frame, words=words), setting.preset).words
    return words


def render_as_opened(entries: Sequence[Entry], setting: Setting, opened: Opened) -> bytes:
    """Subtitles keep their own look, clock and line ends, whatever preset they are checked by."""
    if opened.format == "json":
        captions = for_export(entries, setting, "json")
    else:
        captions = setting.captions(entries)
        plain = replace(preset_for(DEFAULTS, captions.transcript.language), delivery=captions.preset.delivery)
        captions = replace(captions, preset=plain, karaoke=False, start_timecode=opened.start_timecode)
        captions = replace(captions, fps=opened.fps or captions.fps)
    content = writing.render_bytes(captions, opened.format)
    return codecs.BOM_UTF8 * opened.has_bom + (
        content.replace(b"\n", b"\r\n") if opened.has_crlf else content
    )


def save(workspace: Workspace, journal: Journal, content: bytes) -> tuple[Path, str]:
    """Where it went, and a message."""
    file, format = workspace.file, journal.opened.format
    if not journal.opened.can_replace:
        cause = f"{file.name} is of a kind that captioner does not write"
    elif file.exists() and not is_unchanged(workspace, journal):
        cause = f"{file.name} has changed on disk since it was opened"
    else:
        cause = "" if _can_write(file) else f"{file.name} cannot be written"
    if cause:
        path = free_name(workspace, journal.copies, f".{format}", "edited")
        atomic.write(path, content)
        return path, f"{cause}, so it stays as it is. Saved as {path}."
    kept = None
    if file.exists() and not journal.replaced_with:
        with atomic.named_errors(file):
            if written.last_stamp(file) != stamp_of(file):
                kept = replacing.keep_copy(file.resolve())
    # No record is made that captioner wrote it, so that a later job does not replace these corrections.
    atomic.write(file, content)
    return file, f"Saved {file.name}." + (f" The file as it was is kept as {kept.name}." if kept else "")


def free_name(workspace: Workspace, stamps: Mapping[str, str], suffix: str, label: str = "") -> Path:
    """A name that no file has, or only an unchanged one that was written from this document."""
    inputs = {identity(workspace.file), identity(workspace.recording)}
    for folder in _folders(workspace):
        for path in _names(folder, workspace.file.stem, label, suffix):
            is_ours = bool(known := stamps.get(str(path))) and known == stamp_of(path)
            if identity(path) not in inputs and (is_ours or not (path.exists() or path.is_symlink())):
                if _can_write(path):
                    return path
                break
    raise OutputError(
        f"Cannot write into {workspace.file.parent}, or any other folder. Download the file instead."
    )


def write(workspace: Workspace, output: Output, captions: Captions, progress: Progress) -> None:
    link = partial(review.link, progress=progress)
    writing.write_outputs([(output, captions)], workspace.recording, progress, is_styled=False, link=link)
    written.remember(output.path, "")  # It holds corrections, so a later job must not count it as its own.


def _folders(workspace: Workspace) -> Iterator[Path]:
    yield from (workspace.file.parent, workspace.recording.parent)
    for find in (Path.cwd, Path.home):
        with suppress(OSError, RuntimeError):
            yield find()


def _names(folder: Path, stem: str, label: str, suffix: str) -> Iterator[Path]:
    stem = stem.encode(errors="surrogateescape")[:200].decode(errors="ignore")
    if not label:
        yield folder / f"{stem}{suffix}"
    for number in count(1):
        yield folder / f"{stem}.{label or 'edited'}{f'-{number}' * (number > 1)}{suffix}"


def _can_write(path: Path) -> bool:
    try:
        atomic.check_writable(path, replace=True)
    except OutputError:
        return False
    return True
