"""What one job is asked to do: one input, its options and its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

StrPath: TypeAlias = str | PathLike[str]
Place: TypeAlias = Path | BinaryIO
"""A file, or a binary stream such as a pipe."""

MUX = "mux"
BURN = "burn"
ORIGINAL = "original"
"""Among the languages to write, the one that is spoken."""


def _make_tuples(record: object, *names: str) -> None:
    """A lone string would otherwise be taken letter by letter."""
    for name in names:
        value = getattr(record, name)
        value = (value,) if isinstance(value, str | PathLike) else value
        object.__setattr__(record, name, tuple(value or ()))


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to caption an input. Each field is the command-line option of the same name."""

    language: str | None = None
    """A code or a name, in any letter case. None detects it."""
    presets: Sequence[StrPath] = ()
    """Names or TOML files, laid over the language's preset in order."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Laid over the presets, by table and key: {"layout.max_chars": 32}."""
    karaoke: bool = False
    script: StrPath | None = None
    """Plain text to time, or subtitles to retime."""
    text: str | None = None
    """Exactly the words to time."""
    vocabulary: Sequence[StrPath] = ()
    """Names and terms to expect. A Path is a file of them."""
    audio_track: int | None = None
    fps: str | Fraction | None = None
    start_timecode: str | None = None
    """Such as "01:00:00:00", or "auto" for the recording's own."""
    encoding: str | None = None
    media: StrPath | None = None
    """The recording that a word or subtitle file belongs to."""
    speakers: int | str | None = None
    """Find speakers by voice: "auto", their number, or "off". None leaves it to the preset."""
    speaker_names: str | Sequence[str] = ()
    """In order of appearance. One string is parted at its commas."""
    voices: StrPath | None = None
    """A file of saved voices, whose names go to the speakers who have them."""
    save_voices: StrPath | None = None
    """Add the named speakers' voices to this file."""
    translate: Sequence[str] = ()
    """The languages to write, which may include "original". One string is parted at its commas."""
    bilingual: bool = False
    """Show each translation together with the original."""
    playable_copy: bool = True
    """Write a copy of the recording beside a review page, if browsers would not play it exactly."""

    def __post_init__(self) -> None:
        _make_tuples(self, "presets", "vocabulary", "translate")


DEFAULTS = Options()


@dataclass(frozen=True, slots=True)
class Output:
    """Where captions go."""

    target: StrPath | BinaryIO
    format: str | None = None
    """None follows the extension. MUX and BURN write a copy of the video with the captions in it."""
    replace: bool = True
    """Whether it may take the name of an existing file. Unless captioner wrote that file and nobody has
    changed it, captions are then kept beside the new file, and anything else is refused."""
    language_suffix: bool = False
    """Put the language before the extension, once it is known: film.srt becomes film.en.srt."""
    overwrite: bool = False
    """Replace whatever has this name, and keep no copy of it."""
    language: str | None = None
    """One of `Options.translate`. None takes them all, each under its own name if there are several."""
    background: StrPath | None = None
    """For BURN of a recording with no picture: a picture or video to draw on, in place of its cover art."""

    @property
    def place(self) -> Place:
        return as_place(self.target)

    @property
    def path(self) -> Path:
        """The target, for an output that is known to be a file."""
        place = self.place
        if not isinstance(place, Path):
            raise TypeError("This output is a stream.")
        return place


@dataclass(frozen=True, slots=True, kw_only=True)
class Batch:
    """Where the captions of many files go, and where the work runs."""

    folder: StrPath | None = None
    """Mirrors the inputs' tree. None writes beside each input."""
    formats: Sequence[str] = ("srt",)
    language_suffix: bool = False
    overwrite: bool = False
    """Do finished files again."""
    summary: StrPath | BinaryIO | None = None
    """Receives the report as JSON."""
    ray: str | None = None
    """A Ray cluster's address, or "local"."""
    exclude: Sequence[str] = ()
    """Patterns of files and folders to pass over, such as "extras/*"."""
    dry_run: bool = False
    """Report what would be done, and write nothing."""

    def __post_init__(self) -> None:
        _make_tuples(self, "formats", "exclude")


def as_place(target: StrPath | BinaryIO) -> Place:
    return Path(target) if isinstance(target, str | PathLike) else target


def place_name(place: Place) -> str:
    return str(place) if isinstance(place, Path) else "the pipe"
