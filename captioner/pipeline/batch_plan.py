"""Finds a batch's files, names their outputs, and sees which are finished."""
# os.path is several times as fast as pathlib over an archive, and its tests never raise.
# ruff: noqa: PTH100, PTH110, PTH112, PTH113, PTH118, PTH122, PTH208

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from captioner.core.errors import InputError
from captioner.core.job import Batch, Output
from captioner.core.job_report import FileReport
from captioner.pipeline import sources
from captioner.pipeline.outputs import identity, named_for
from captioner.text.languages import UNDETERMINED, find_language

_MEDIA = """
    3g2 3gp asf avi divx dv f4v flv m2t m2ts m4v mkv mod mov mp4 mpeg mpg mts mxf ogm ogv qt rm rmvb ts vob
    webm wmv wtv
    aac ac3 aif aifc aiff amr ape au awb bwf caf dts eac3 flac m4a m4b mka mp2 mp3 mpga oga ogg opus ra rf64
    spx tta w64 wav weba wma wv
"""
MEDIA_SUFFIXES = frozenset(f".{name}" for name in _MEDIA.split())

_WITH_LANGUAGE = re.compile(r"(.+)\.([a-z]{2,3}(?:-[A-Za-z0-9]+)*)(\.[^.]+)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Task:
    source: Path
    outputs: tuple[Output, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    tasks: list[Task]
    settled: list[FileReport]
    """Files that need no work, or on which none can be done."""


def plan_batch(inputs: Sequence[Path], batch: Batch, language: str | None) -> Plan:
    plan = Plan([], [])
    files = _find(inputs, plan.settled)
    if not files and not plan.settled:
        raise InputError(
            f"No video or audio files were found in {', '.join(map(str, inputs)) or 'the inputs'}."
        )
    words = {identity(file) for file in files if sources.is_named_as_words(file)}
    finished = Finished()
    for source, stem in zip(files, _stems(files, inputs, batch), strict=True):
        outputs = [
            Output(Path(f"{stem}.{name}"), name, batch.overwrite, batch.language_suffix)
            for name in batch.formats
        ]
        outputs = named_for(outputs, language) if language else outputs
        if words and (clash := next((o for o in outputs if identity(o.place) in words), None)):
            error = f"{clash.place} is an input, so it is not replaced. Name another folder with -o."
            if not clash.language_suffix:
                plan.settled.append(FileReport(str(source), "failed", error=error))
                continue
        found = [finished.file(output) for output in outputs]
        if all(found):
            plan.settled.append(FileReport(str(source), "skipped", tuple(map(str, found))))
        else:
            missing = tuple(output for output, file in zip(outputs, found, strict=True) if not file)
            plan.tasks.append(Task(source, missing))
    return plan


class Finished:
    """Finds the file that stands in for an output. Files appear whole, so one that exists is done."""

    def __init__(self) -> None:
        self._tagged = cache(_tagged_files)

    def file(self, output: Output) -> Path | None:
        path = output.path
        if output.replace:
            return None
        if output.language_suffix:  # The language is unknown until a model has listened, so any will do.
            return self._tagged(path.parent).get(path.name)
        return path if os.path.isfile(path) else None


def _tagged_files(folder: Path) -> dict[str, Path]:
    """A folder's files such as film.en.srt, by their names without the language."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    matches = filter(None, map(_WITH_LANGUAGE.fullmatch, names))
    return {
        m[1] + m[3]: folder / m[0] for m in matches if m[2] == UNDETERMINED or find_language(m[2]) == m[2]
    }


def _find(inputs: Sequence[Path], failures: list[FileReport]) -> list[Path]:
    files: dict[str, Path] = {}
    for path in inputs:
        if not os.path.exists(path):
            hint = " An output is named with -o." if sources.is_named_as_words(path) else ""
            failures.append(FileReport(str(path), "failed", error=f"{path} does not exist.{hint}"))
            continue
        for file in _walk(path, failures) if os.path.isdir(path) else [path]:
            files.setdefault(os.path.abspath(file), file)
    return list(files.values())


def _walk(root: Path, failures: list[FileReport]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        message = f"Cannot read {error.filename}: {error.strerror}."
        failures.append(FileReport(str(error.filename), "failed", error=message))

    above: dict[str, frozenset[object]] = {}
    for folder, children, names in os.walk(root, onerror=unreadable, followlinks=True):
        ancestors = above.pop(folder, frozenset()) | {identity(Path(folder))}
        # Hidden files are drafts and other systems' notes. A link to a folder above would never end.
        children[:] = sorted(
            c for c in children if c[0] != "." and identity(Path(folder, c)) not in ancestors
        )
        above.update({os.path.join(folder, child): ancestors for child in children})
        for name in sorted(names):
            if name[0] != "." and os.path.splitext(name)[1].lower() in MEDIA_SUFFIXES:
                yield Path(folder, name)


def _stems(files: Sequence[Path], inputs: Sequence[Path], batch: Batch) -> list[str]:
    """Each file's output path without an extension, distinct even where letter case is ignored."""
    if batch.folder is None:
        names = list(map(str, files))
    else:
        root = _shared_folder(inputs)
        names = [os.path.join(batch.folder, _below(root, file)) for file in files]
    real_folder = cache(os.path.realpath)

    def key(stem: str) -> str:
        folder, name = os.path.split(stem)
        return unicodedata.normalize("NFC", os.path.join(real_folder(folder), name)).casefold()

    stems = [os.path.splitext(name)[0] for name in names]
    uses = Counter(map(key, stems))
    taken = {each for each, count in uses.items() if count == 1}
    for index in sorted(range(len(names)), key=names.__getitem__):
        if uses[key(stems[index])] > 1:  # a.mp4 and a.mkv give a.mp4.srt and a.mkv.srt.
            stem, number = names[index], 1
            while key(stem) in taken:
                number += 1
                stem = f"{names[index]}-{number}"
            taken.add(key(stem))
            stems[index] = stem
    return stems


def _shared_folder(inputs: Sequence[Path]) -> str | None:
    folders = [os.path.abspath(path if os.path.isdir(path) else path.parent) for path in inputs]
    try:
        return os.path.commonpath(folders)
    except ValueError:  # Several drives.
        return None


def _below(root: str | None, file: Path) -> str:
    return os.path.relpath(file, root or file.absolute().anchor)
