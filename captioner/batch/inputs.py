"""Finds a batch's files."""
# os.path is several times as fast as pathlib over an archive, and its tests never raise.
# ruff: noqa: PTH100, PTH110, PTH112, PTH118, PTH120, PTH122

import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from captioner.core.context import get_logger
from captioner.core.errors import InputError, OptionError
from captioner.core.files import identity
from captioner.core.job_report import FileReport
from captioner.core.playable_mark import read_mark
from captioner.formats import sources

_log = get_logger(__name__)

_MEDIA = """
    3g2 3gp asf avi divx dv f4v flv m2t m2ts m4v mkv mod mov mp4 mpeg mpg mts mxf ogm ogv qt rm rmvb ts vob
    webm wmv wtv
    aac ac3 aif aifc aiff amr ape au awb bwf caf dts eac3 flac m4a m4b mka mp2 mp3 mpga oga ogg opus ra rf64
    spx tta w64 wav weba wma wv
"""
_MEDIA_SUFFIXES = frozenset(f".{name}" for name in _MEDIA.split())
# Recycle bins, snapshots and previews of Windows, Linux, Synology and QNAP, which their own tools hide.
_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "system volume information", "lost+found"}
    | {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@transcode"}
)


def is_media_name(name: str) -> bool:
    return name[0] != "." and os.path.splitext(name)[1].lower() in _MEDIA_SUFFIXES


def folded(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def shared_folder(inputs: Sequence[Path]) -> str | None:
    """None if the inputs are on several drives."""
    try:
        return os.path.commonpath([os.path.abspath(p if os.path.isdir(p) else p.parent) for p in inputs])
    except ValueError:
        return None


def find_files(
    inputs: Sequence[Path],
    patterns: Sequence[str],
    is_wanted: Callable[[str], bool] = is_media_name,
    noun: str = "video or audio",
) -> tuple[list[Path], list[FileReport]]:
    """The files, and a failure for each input or folder that cannot be read."""
    files: dict[str, Path] = {}
    failures: list[FileReport] = []
    exclusions, root = _Exclusions(patterns), shared_folder(inputs)
    for path in inputs:
        if exclusions.cover(path, root):
            continue
        if not os.path.exists(path):
            is_output = sources.is_named_as_words(path) and not is_wanted(path.name)
            hint = " An output is named with -o." if is_output else ""
            failures.append(FileReport(str(path), "failed", error=f"{path} does not exist.{hint}"))
            continue
        for file in _walk(path, exclusions, failures, is_wanted) if os.path.isdir(path) else [path]:
            # A review page's playable copy is no input, even if a shell's pattern names it.
            if ".playable" not in file.name or read_mark(file) is None:
                files.setdefault(os.path.abspath(file), file)
    if not files and not failures:
        names = ", ".join(map(str, inputs)) or "the inputs"
        besides = ", besides what --exclude leaves out" if exclusions.used else ""
        raise InputError(f"No {noun} files were found in {names}{besides}.")
    for pattern in patterns:
        if pattern not in exclusions.used:
            _log.info("--exclude '%s' matches nothing.", pattern)
    return list(files.values()), failures


class _Exclusions:
    """A pattern matches the end of a file's or a folder's path, whatever the letter case."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.used: set[str] = set()
        self._patterns = {p: _parts(os.path.abspath(p) if str(p)[:2] == ".." else str(p)) for p in patterns}
        if not all(self._patterns.values()):
            raise OptionError("--exclude needs a name or a pattern, such as 'extras/*'.")

    def match(self, path: str) -> bool:
        names = _parts(os.path.abspath(path)) if self._patterns else []
        matching = {pattern for pattern, parts in self._patterns.items() if _ends_with(names, parts)}
        self.used |= matching
        return bool(matching)

    def cover(self, path: Path, root: str | None) -> bool:
        """Whether the path matches, or one of its folders below the root."""
        place = os.path.abspath(path)
        while self._patterns and place not in (root, os.path.dirname(place)):
            if self.match(place):
                return True
            place = os.path.dirname(place)
        return False


def _parts(path: str) -> list[str]:
    return [part for part in folded(path).replace("\\", "/").split("/") if part not in ("", ".")]


def _ends_with(names: Sequence[str], parts: Sequence[str]) -> bool:
    if not parts or not names:
        return not parts
    if parts[-1] == "**":
        return any(_ends_with(names[:count], parts[:-1]) for count in range(len(names) + 1))
    # Names such as "Film [1080p]" are common, so brackets also stand for themselves.
    fits = fnmatchcase(names[-1], parts[-1]) or fnmatchcase(names[-1], parts[-1].replace("[", "[[]"))
    return fits and _ends_with(names[:-1], parts[:-1])


def _walk(
    root: Path, exclusions: _Exclusions, failures: list[FileReport], is_wanted: Callable[[str], bool]
) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        message = f"Cannot read {error.filename}: {error.strerror}."
        failures.append(FileReport(str(error.filename), "failed", error=message))

    above: dict[str, frozenset[object]] = {}
    for folder, children, names in os.walk(root, onerror=unreadable, followlinks=True):
        ancestors = above.pop(folder, frozenset()) | {identity(Path(folder))}
        # Hidden files are drafts and other systems' notes. A link to a folder above would never end.
        children[:] = sorted(
            child
            for child in children
            if child[0] != "."
            and child.lower() not in _SYSTEM_FOLDERS
            and not exclusions.match(os.path.join(folder, child))
            and identity(Path(folder, child)) not in ancestors
        )
        above.update({os.path.join(folder, child): ancestors for child in children})
        for name in sorted(names):
            if is_wanted(name) and not exclusions.match(os.path.join(folder, name)):
                yield Path(folder, name)
