"""The subtitles that a folder already holds, and whether they serve in place of new ones."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from captioner import registry
from captioner.batch.inputs import folded, is_media_name
from captioner.core.files import identity
from captioner.core.job import Output
from captioner.text.languages import UNDETERMINED, find_language

PLAYER_FORMATS = frozenset({"srt", "vtt", "ass", "ssa", "smi", "sub", "sup"})
_FLAGS = frozenset({"sdh", "cc", "hi", "default"})
_MOST_LABELS = 3

_find_language = cache(find_language)


@dataclass(frozen=True, slots=True)
class Sidecar:
    """A file such as film.srt or film.eng.sdh.srt."""

    name: str
    format: str
    language: str | None
    is_output_name: bool
    """Whether a batch could have named it so."""


class Listing:
    """A folder's captions and recordings, by the stem of their names."""

    def __init__(self, folder: Path, stems: Iterable[str] = ()) -> None:
        """`stems` are those of recordings elsewhere, whose captions may be here."""
        self._folder = folder
        self._sidecars: dict[str, list[Sidecar]] = defaultdict(list)
        self._recordings: dict[str, list[str]] = defaultdict(list)
        names = []
        with suppress(OSError):
            names = sorted(entry.name for entry in os.scandir(folder) if os.path.isfile(entry))  # noqa: PTH113
        for name in filter(is_media_name, names):
            self._recordings[folded(name.rpartition(".")[0])].append(name)
        self._stems = {*self._recordings, *map(folded, stems)}
        formats = PLAYER_FORMATS.union(registry.names("writers"))
        for name in names:
            stem, _, format = name.rpartition(".")
            if format.lower() in formats:
                self._add(name, stem, format.lower())

    def sidecars(self, stem: str) -> Sequence[Sidecar]:
        return self._sidecars.get(folded(stem), ())

    def outputs(self, stem: str) -> list[Sidecar]:
        return [sidecar for sidecar in self.sidecars(stem) if sidecar.is_output_name]

    def existing(self, output: Output, stem: str) -> list[str]:
        """The names of the files that are this output."""
        sidecars = [sidecar for sidecar in self.outputs(stem) if sidecar.format == output.format]
        if output.language_suffix:  # The language is unknown until a model has listened, so any will do.
            return [sidecar.name for sidecar in sidecars if sidecar.language]
        path, names = output.path, [sidecar.name for sidecar in sidecars]
        if path.name in names:
            return [path.name]
        # The file system may take another letter case or form of accent for the same name.
        return [name for name in names if identity(self._folder / name) == identity(path)]

    def recordings(self, stem: str) -> Sequence[str]:
        return self._recordings.get(folded(stem), ())

    def _add(self, name: str, stem: str, format: str) -> None:
        is_written = format in registry.names("writers")
        self._sidecars[folded(stem)].append(Sidecar(name, format, None, is_written))
        if folded(stem) not in self._stems:  # Dr.No.srt belongs to Dr.No.mkv, and is not Dr.mkv in Norwegian.
            for shorter, language, is_bare_tag in _readings(stem):
                self._sidecars[folded(shorter)].append(
                    Sidecar(name, format, language, is_written and is_bare_tag)
                )


def _readings(stem: str) -> Iterator[tuple[str, str, bool]]:
    """Each way to read the end of a name as a language with flags. "hi" may be either."""
    parts = stem.split(".")
    for count in range(1, min(len(parts), _MOST_LABELS + 1)):
        labels = parts[-count:]
        words = [label for label in labels if label.lower() not in _FLAGS] or labels[:1]
        language = UNDETERMINED if labels == [UNDETERMINED] else _find_language(words[0])
        if len(words) == 1 and language is not None:
            yield ".".join(parts[:-count]), language, labels == [language]


def is_wanted(tag: str | None, wanted: str | None) -> bool:
    """Any language serves if none is wanted. pt serves for pt-BR and the reverse, but pt-PT does not."""
    if tag is None or tag == UNDETERMINED:
        return False
    return wanted is None or f"{tag}-".startswith(f"{wanted}-") or wanted.startswith(f"{tag}-")
