"""The models on disk. A folder here appears whole or not at all, and once there needs no network."""

import hashlib
import json
import math
import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from captioner.core.errors import CaptionerError, ModelError
from captioner.core.progress import Progress

_MANIFEST = "captioner.json"

Convert = Callable[[Path, Path], None]
"""Reads the source's folder, and fills the empty target folder."""


@dataclass(frozen=True, slots=True)
class Source:
    """A folder, or a hub id with its pinned revision if one is known."""

    location: str
    revision: str | None = None
    licence: str = ""

    @property
    def folder(self) -> Path | None:
        path = Path(self.location).expanduser()
        return path.resolve() if path.is_dir() else None


@dataclass(frozen=True, slots=True)
class Installed:
    location: str
    revision: str
    recipe: str
    licence: str
    path: Path

    @property
    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())


def root() -> Path:
    return Path(os.environ.get("CAPTIONER_MODELS") or platformdirs.user_cache_path("captioner") / "models")


def fetch(source: Source, patterns: Sequence[str], recipe: str, progress: Progress) -> Path:
    """A plain folder with the files that match. `recipe` names that selection."""
    return source.folder or _install(source, patterns, recipe, None, progress)


def converted(
    source: Source, patterns: Sequence[str], recipe: str, convert: Convert, progress: Progress
) -> Path:
    """The folder that `convert` makes from the source, which it does once.

    `recipe` must change whenever the result would: put the builder's version and settings in it.
    """
    return _install(source, patterns, recipe, convert, progress)


def read_config(source: Source, progress: Progress) -> dict[str, Any]:
    """The source's config.json, which says what kind of model it is."""
    path = fetch(source, ["config.json"], "config", progress) / "config.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"{source.location} is not a model: it has no readable config.json.") from error


def installed() -> list[Installed]:
    return [
        Installed(**json.loads(manifest.read_bytes()), path=manifest.parent)
        for manifest in sorted(root().glob(f"[!.]*/{_MANIFEST}"))
    ]


def remove(model: Installed) -> None:
    # Renamed first, so that an interruption leaves no half of a model under its own name.
    shutil.rmtree(model.path.rename(model.path.with_name(f".removed-{os.getpid()}-{model.path.name}")))


def _folder_name(source: Source, recipe: str) -> str:
    identity: object = (source.location, source.revision)
    if folder := source.folder:
        files = sorted(file for file in folder.iterdir() if file.is_file())
        identity = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    return re.sub(r"[^\w.-]", "_", f"{Path(source.location).name.lstrip('.')[:60]}-{recipe}-{digest}")


def _install(
    source: Source, patterns: Sequence[str], recipe: str, convert: Convert | None, progress: Progress
) -> Path:
    try:
        target = root() / _folder_name(source, recipe)
        if not target.is_dir():
            from filelock import FileLock

            (root() / ".locks").mkdir(parents=True, exist_ok=True)
            with FileLock(root() / ".locks" / target.name):
                if not target.is_dir():
                    _build(source, patterns, recipe, convert, progress, target)
    except OSError as error:
        raise ModelError(
            f"Cannot prepare {source.location} in {root()}: {error.strerror or error}"
        ) from error
    return target


def _build(
    source: Source,
    patterns: Sequence[str],
    recipe: str,
    convert: Convert | None,
    progress: Progress,
    target: Path,
) -> None:
    from captioner.backends import hub

    work = target.with_name(f".partial-{target.name}")
    shutil.rmtree(work, ignore_errors=True)  # A killed process may have left it.
    files, revision, licence = source.folder, "", source.licence
    try:
        if files is None:
            files = work / "download"
            files.mkdir(parents=True)
            listing = hub.list_files(source.location, source.revision)
            hub.download(listing, patterns, files, progress)
            shutil.rmtree(files / ".cache", ignore_errors=True)
            revision, licence = listing.revision, licence or listing.licence
        result = files
        if convert is not None:
            result = work / "converted"
            result.mkdir(parents=True)
            try:
                convert(files, result)
            except Exception as error:  # A damaged or unusual checkpoint can fail in any way.
                reason = error if isinstance(error, CaptionerError | OSError) else repr(error)
                raise ModelError(f"Cannot convert {source.location}: {reason}") from error
        manifest = {"location": source.location, "revision": revision, "recipe": recipe, "licence": licence}
        (result / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
        result.rename(target)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def recall(key: str, *, within_s: float = math.inf) -> str | None:
    """What `remember` last stored under this key, unless that was longer ago."""
    with suppress(OSError):
        if time.time() - _note_path(key).stat().st_mtime <= within_s:
            return _note_path(key).read_text(encoding="utf-8")
    return None


def remember(key: str, text: str | None) -> None:
    """Keep a note between runs, such as a refused download. None forgets it."""
    with suppress(OSError):  # A read-only store still serves its models.
        if text is None:
            _note_path(key).unlink()
        else:
            _note_path(key).parent.mkdir(parents=True, exist_ok=True)
            _note_path(key).write_text(text, encoding="utf-8")


def _note_path(key: str) -> Path:
    return root() / ".notes" / key
