"""The models on disk. A folder here appears whole or not at all, and once there needs no network."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

from captioner.core.context import get_logger
from captioner.core.errors import (
    CaptionerError,
    DeviceError,
    DownloadError,
    JobCancelledError,
    ModelError,
    OptionError,
)
from captioner.core.progress import Progress
from captioner.models.catalogue import Source

log = get_logger(__name__)

_MANIFEST = "captioner.json"

Convert = Callable[[Path, Path], None]
"""Reads the source's folder, and fills the empty target folder."""


@dataclass(frozen=True, slots=True)
class Installed:
    location: str
    revision: str
    recipe: str
    licence: str
    path: Path
    checksums: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was downloaded to make it."""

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


def converted_for_gpu(
    source: Source,
    patterns: Sequence[str],
    recipes: tuple[str, str],
    converters: tuple[Convert, Convert],
    progress: Progress,
) -> Path:
    """As `converted` with the first of each pair. The second are as for `converted_to_int8`.

    The one download makes both, so that the CPU can take over at any time, and on any machine.
    """
    from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE, weight_limit

    def has_int8() -> bool:
        return any(find(source, recipes[1].format(limit)) for limit in (FULL_RANGE, SAFE_RANGE))

    def make_int8(origin: Installed) -> None:
        if not has_int8():
            _made_once(
                source, recipes[1].format(weight_limit()), partial(_converted, origin, convert=converters[1])
            )

    if not source.folder and has_int8() and not find(source, recipes[0]):
        log.info("A GPU needs its own build of %s, which is a second download.", source.location)
    return _install(source, patterns, recipes[0], converters[0], progress, make_int8)


def converted_to_int8(
    source: Source, patterns: Sequence[str], recipe: str, convert: Convert, progress: Progress
) -> Path:
    """As `converted`, for a recipe with {} for the weights' range.

    A build that was made on the other kind of processor spares the download.
    """
    from captioner.backends.cpu import FULL_RANGE, SAFE_RANGE, weight_limit

    own, full = recipe.format(weight_limit()), find(source, recipe.format(FULL_RANGE))
    if ready := find(source, own) or find(source, recipe.format(SAFE_RANGE)):
        return ready.path
    if full is None:
        return converted(source, patterns, own, convert, progress)
    from captioner.backends.narrowing import narrow

    return _made_once(source, own, lambda work: _converted(full, work, narrow))


def find(source: Source, recipe: str) -> Installed | None:
    """That build of a hub model, if it is on disk."""
    return next((model for model in builds(source) if model.recipe == recipe), None)


def revision_of(source: Source) -> str | None:
    """The pinned revision, or else the one that was first downloaded, for as long as any of it is on disk."""
    return source.revision or next((model.revision for model in builds(source)), None)


def read_config(source: Source, progress: Progress) -> dict[str, Any]:
    """The source's config.json, which says what kind of model it is."""
    path = fetch(source, ["config.json"], "config", progress) / "config.json"
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"{source.location} is not a model: it has no readable config.json.") from error


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Gives a failure to open the model in that folder its remedy."""
    try:
        yield
    except (DeviceError, DownloadError, JobCancelledError, OptionError, MemoryError):
        raise
    except Exception as error:  # tokenizers raises plain exceptions.
        cause = " ".join(str(error).split()).rstrip(".")
        if folder.parent != root():
            raise ModelError(f"{cause}. If a file in {folder} is damaged, replace it.") from error
        # The remedy leads, since a notice of a fallback quotes only the first sentence.
        raise ModelError(
            f"The model in {folder} seems damaged: run `captioner models remove {folder.name}`, "
            f"and the next job fetches it again. {cause}."
        ) from error


def installed() -> list[Installed]:
    return [_described(manifest) for manifest in sorted(root().glob(f"[!.]*/{_MANIFEST}"))]


def _described(manifest: Path) -> Installed:
    try:
        return Installed(**json.loads(manifest.read_bytes()), path=manifest.parent)
    except (OSError, ValueError, TypeError):  # It must not stop other models, and must stay removable.
        return Installed(manifest.parent.name, "", "damaged", "", manifest.parent)


def remove(model: Installed) -> None:
    # Renamed first, so that an interruption leaves no half of a model under its own name.
    try:
        shutil.rmtree(model.path.rename(model.path.with_name(f".removed-{os.getpid()}-{model.path.name}")))
    except OSError as error:
        raise ModelError(f"Cannot remove {model.path}: {error.strerror or error}.") from error


def file_stamps(folder: Path) -> list[tuple[str, int, int]]:
    """They change when any of its files does."""
    files = sorted(file for file in folder.iterdir() if file.is_file())
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _folder_name(source: Source, recipe: str) -> str:
    identity = file_stamps(folder) if (folder := source.folder) else (source.location, source.revision)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    return re.sub(r"[^\w.-]", "_", f"{Path(source.location).name.lstrip('.')[:60]}-{recipe}-{digest}")


def builds(source: Source) -> list[Installed]:
    """Those of a hub model that are on disk."""
    return [
        model
        for model in (() if source.folder else installed())
        if model.location == source.location and source.revision in (None, model.revision)
    ]


def _install(
    source: Source,
    patterns: Sequence[str],
    recipe: str,
    convert: Convert | None,
    progress: Progress,
    on_download: Callable[[Installed], None] | None = None,
) -> Path:
    def build(work: Path) -> Installed:
        origin = Installed(source.location, "", recipe, source.licence, source.folder or work / "download")
        if source.folder is None:
            _say_if_outdated(source, recipe)
            origin = _download(source, patterns, origin, progress)
            if on_download:
                on_download(origin)
        return _converted(origin, work, convert) if convert else origin

    ready = find(source, recipe)
    return ready.path if ready else _made_once(source, recipe, build)


def _say_if_outdated(source: Source, recipe: str) -> None:
    """The older build stays, since another installation may share these models."""
    kind = recipe.rpartition("-v")[0]
    for build in builds(source):
        if kind and build.recipe.rpartition("-v")[0] == kind:
            log.info(
                "The build of %s on disk is another release's, so it needs a new download. "
                "`captioner models remove %s` frees the old one.",
                *(source.location, build.path.name),
            )


def _made_once(source: Source, recipe: str, build: Callable[[Path], Installed]) -> Path:
    """`build` gets a folder to work in. Other processes wait for its result."""
    try:
        target = root() / _folder_name(source, recipe)
        if target.is_dir():
            return target
        from filelock import FileLock

        (root() / ".locks").mkdir(parents=True, exist_ok=True)
        with FileLock(root() / ".locks" / target.name):
            if not target.is_dir():
                work = target.with_name(f".partial-{target.name}")
                shutil.rmtree(work, ignore_errors=True)  # A killed process may have left it.
                try:
                    manifest = asdict(replace(build(work), recipe=recipe))
                    result = manifest.pop("path")
                    (result / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
                    result.rename(target)
                finally:
                    shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"Cannot prepare {source.location} in {root()}: {error.strerror or error}"
        ) from error
    return target


def _download(source: Source, patterns: Sequence[str], model: Installed, progress: Progress) -> Installed:
    from captioner.models import hub

    model.path.mkdir(parents=True)
    listing = hub.list_files(source.location, revision_of(source))
    hub.download(listing, patterns, model.path, progress)
    shutil.rmtree(model.path / ".cache", ignore_errors=True)
    checksums = {}
    for path in filter(Path.is_file, sorted(model.path.rglob("*"))):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        checksums[path.relative_to(model.path).as_posix()] = digest.hexdigest()
    for known in (source.checksums, listing.checksums, *(build.checksums for build in builds(source))):
        if wrong := [name for name, checksum in checksums.items() if known.get(name, checksum) != checksum]:
            raise DownloadError(
                f"Cannot download {source.location}: its {wrong[0]} does not have the expected checksum. "
                "It was damaged on the way, or has been changed."
            )
    return replace(
        model, revision=listing.revision, licence=model.licence or listing.licence, checksums=checksums
    )


def _converted(origin: Installed, work: Path, convert: Convert) -> Installed:
    (target := work / "converted").mkdir(parents=True)
    try:
        convert(origin.path, target)
    except JobCancelledError:
        raise
    except Exception as error:  # A damaged or unusual checkpoint can fail in any way.
        reason = error if isinstance(error, CaptionerError | OSError) else repr(error)
        raise ModelError(f"Cannot convert {origin.location}: {reason}") from error
    return replace(origin, path=target)
