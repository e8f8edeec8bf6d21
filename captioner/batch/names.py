"""Decides where each source's outputs go and what they are called. A name once given stays."""
# os.path is several times as fast as pathlib over an archive, and its tests never raise.
# ruff: noqa: PTH100, PTH110, PTH116, PTH118

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, count, takewhile
from pathlib import Path

from captioner.batch.inputs import folded, shared_folder
from captioner.batch.library import Listing
from captioner.batch.manifest import Entry, Manifest, folder_digests
from captioner.batch.source import Source, comparable
from captioner.formats.sources import stem_without_language


class Folder:
    """An output folder as it was read, with the sources whose outputs go there."""

    def __init__(self, path: Path) -> None:
        self.path, self.real = path, os.path.realpath(path)
        self.sources: list[Source] = []
        self.manifest = Manifest(path)
        self.digests = cache(lambda source_folder: folder_digests(source_folder, self.real))
        self.by_name: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.manifest.entries.values():
            self.by_name[os.path.normcase(entry.name)].append(entry)

    @cached_property
    def listing(self) -> Listing:
        stems = [entry.stem for entry in self.manifest.entries.values() if not entry.holds_words]
        stems += [stem for s in self.sources if not s.holds_words for stem in (s.stem, s.name)]
        return Listing(self.path, stems)

    def reread(self) -> "Folder":
        folder = Folder(self.path)
        folder.sources = self.sources
        return folder

    def name_for_translation(self) -> None:
        """film.en.srt is to give film.de.srt, unless another source could give that too."""
        stems = {source: stem_without_language(source.path) for source in self.sources}
        counts = Counter(map(folded, stems.values()))
        for source, stem in stems.items():
            if counts[folded(stem)] == 1:
                source.stem = stem

    def entries_named_as(self, source: Source) -> Sequence[Entry]:
        return self.by_name.get(os.path.normcase(source.name), ())

    def entry_at(self, source: Source) -> Entry | None:
        """The entry for the file at this place, whatever its content is now."""
        digests = self.digests(source.real_folder)
        return next(
            (e for digest in digests for e in self.entries_named_as(source) if digest in e.folder), None
        )


def output_folders(files: Sequence[Path], inputs: Sequence[Path], target: Path | None) -> list[Folder]:
    root, real = shared_folder(inputs), cache(os.path.realpath)
    folders: dict[str, Folder] = {}

    def folder_at(path: Path) -> Folder:
        if real(path) not in folders:
            folders[real(path)] = Folder(path)
        return folders[real(path)]

    @cache
    def choices(parent: Path) -> list[Folder]:
        """The folder that mirrors this one now, and those that did when the inputs shared another root."""
        if target is None:
            return [folder_at(parent)]
        anchor, *names = Path(os.path.abspath(parent)).parts
        others = (target.joinpath(*names[start:]) for start in range(len(names) + 1))
        mirror = target / os.path.relpath(parent, root or anchor)
        return [folder_at(mirror), *map(folder_at, filter(os.path.exists, others))]

    seen = set()
    for file in files:
        source, candidates = Source(file, real(file.parent)), choices(file.parent)
        folder = next((each for each in candidates if each.entry_at(source)), candidates[0])
        place = folder.real, source.real_folder, file.name
        if place not in seen:  # A link may lead to it again.
            seen.add(place)
            folder.sources.append(source)
    return [folder for folder in folders.values() if folder.sources]


class Names:
    """Gives each of a folder's sources an entry: the one that it had, or a new one with a free stem."""

    def __init__(self, folder: Folder) -> None:
        self.entries: dict[Source, Entry] = {}
        self._folder = folder
        self._given: set[str] = set()
        self._listing_of = cache(lambda path: folder.listing if path == folder.real else Listing(Path(path)))
        self._stems = Counter(folded(source.stem) for source in folder.sources)
        self._same_stem: dict[str, list[Source]] = defaultdict(list)
        self._keys: set[tuple[str, bool]] = set()
        for find in (folder.entry_at, self._moved):
            for source in self._waiting():
                if (entry := find(source)) is not None and entry.key not in self._keys:
                    self._give(source, replace(entry, folder=folder.digests(source.real_folder)))
        for source in self._waiting():
            self._same_stem[folded(source.stem)].append(source)
        for choose in (self._found_stem, self._plain_stem, self._long_stem):
            for source in self._waiting():
                if (stem := choose(source)) is not None:
                    digests = folder.digests(source.real_folder)
                    self._give(source, Entry(source.name, source.holds_words, digests, stem))

    def former_entry(self, source: Source) -> Entry | None:
        """The entry of a file that has gone from the source's folder, and had the same content."""
        digests, now = self._folder.digests(source.real_folder), source.fingerprint
        for entry in self._absent.get(now.sample, ()) if now else ():
            is_gone = entry.is_in(digests) and not os.path.exists(
                os.path.join(source.real_folder, entry.name)
            )
            if is_gone and source.has_content(entry.seen):
                return entry
        return None

    @cached_property
    def _absent(self) -> dict[str, list[Entry]]:
        by_sample = defaultdict(list)
        for key, entry in self._folder.manifest.entries.items():
            if key not in self._keys and entry.seen is not None:
                by_sample[entry.seen.sample].append(entry)
        return by_sample

    def _waiting(self) -> list[Source]:
        return sorted((s for s in self._folder.sources if s not in self.entries), key=lambda s: s.path.name)

    def _give(self, source: Source, entry: Entry) -> None:
        self.entries[source] = entry
        self._keys.add(entry.key)
        self._given.add(folded(entry.stem))

    def _moved(self, source: Source) -> Entry | None:
        entries = (entry for entry in self._folder.entries_named_as(source) if entry.key not in self._keys)
        return next((entry for entry in entries if source.has_content(entry.seen)), None)

    def _found_stem(self, source: Source) -> str | None:
        """The stem of the source's outputs that are there with no record."""
        found = self._folder.listing.outputs
        numbered = _long_stems(source)
        stems = chain([next(numbered)], takewhile(found, numbered))
        longer = next((s for s in stems if found(s) and self._is_spare(s, source)), None)
        if not self._folder.listing.sidecars(source.stem) or not self._is_free(source.stem, source):
            return longer
        if longer is None and source.holds_words and len(self._same_stem[folded(source.stem)]) == 1:
            return source.stem
        owner, is_older = self._owner(source)
        return source.stem if owner == source.path.name and (is_older or longer is None) else longer

    def _owner(self, source: Source) -> tuple[str | None, bool]:
        """Of the files that share a stem, the one that came first, and whether the captions are newer."""
        folder, written = self._folder, []
        for sidecar in folder.listing.sidecars(source.stem):
            with suppress(OSError):
                written.append(os.stat(folder.path / sidecar.name).st_mtime_ns)
        names = {other.path.name for other in self._same_stem[folded(source.stem)]}
        digests = folder.digests(source.real_folder)
        for name in self._listing_of(source.real_folder).recordings(source.stem):
            if not any(e.is_in(digests) for e in folder.by_name.get(os.path.normcase(comparable(name)), ())):
                names.add(name)
        captioned, ranks = min(written, default=0), []
        for name in names:
            with suppress(OSError):
                status = os.stat(os.path.join(source.real_folder, name))
                # A copy may keep its modification time. ctime says when it came, unless all were copied.
                is_newer, came_later = status.st_mtime_ns > captioned, status.st_ctime_ns > captioned
                since = status.st_mtime_ns if came_later else status.st_ctime_ns
                ranks.append((is_newer, came_later, since, name))
        is_newer, *_, name = min(ranks, default=(True, True, 0, source.path.name))
        return name, not is_newer

    def _plain_stem(self, source: Source) -> str | None:
        is_alone = len(self._same_stem[folded(source.stem)]) == 1
        is_unused = not self._folder.listing.sidecars(source.stem)
        return source.stem if is_alone and is_unused and self._is_free(source.stem, source) else None

    def _long_stem(self, source: Source) -> str:
        return next(stem for stem in _long_stems(source) if self._is_spare(stem, source))

    def _is_spare(self, stem: str, source: Source) -> bool:
        """a.mkv.srt is the plain name for a.mkv.wav, which has the first claim to it."""
        return not self._stems[folded(stem)] and self._is_free(stem, source)

    def _is_free(self, stem: str, source: Source) -> bool:
        recorded = (self._folder.manifest.entries.get((folded(stem), kind)) for kind in (False, True))
        return folded(stem) not in self._given and not any(e and self._holds(e, source) for e in recorded)

    def _holds(self, entry: Entry, source: Source) -> bool:
        """Whether a source that is not in this batch keeps its stem from this one."""
        folder = self._folder
        is_sibling = entry.is_in(folder.digests(source.real_folder))
        if entry.holds_words != source.holds_words:
            among_outputs = source.real_folder == folder.real
            if entry.holds_words:
                among_outputs = entry.is_in(folder.digests(folder.real))
            if is_sibling or among_outputs:  # One is the other's word file.
                return False
        if entry.reserved or folder.listing.outputs(entry.stem):
            return True
        return is_sibling and os.path.exists(os.path.join(source.real_folder, entry.name))


def _long_stems(source: Source) -> Iterator[str]:
    """For a source whose plain stem is taken: a.mp4, a.mp4-2 and so on."""
    return chain([source.path.name], (f"{source.path.name}-{number}" for number in count(2)))
