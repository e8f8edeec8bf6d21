"""The records that flow between stages. Times are integer milliseconds on the player's clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

SAMPLE_RATE = 16_000
SAMPLES_PER_MS = SAMPLE_RATE // 1000

WAVEFORM_STEP_MS = 20

ESTIMATED = "estimated"

FASTEST_LETTER_MS = 40
"""Hardly anyone keeps up a faster pace through a sentence."""


@dataclass(frozen=True, slots=True)
class Span:
    start_ms: int
    end_ms: int

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms


@dataclass(frozen=True, slots=True)
class Token:
    """A word as it is displayed, with its punctuation, before it has a time."""

    text: str
    space_after: bool = True


@dataclass(frozen=True, slots=True)
class SungSyllable:
    """It holds no text or time of its own, so that it follows a word that is moved or set in capitals."""

    letters: int
    share: float
    """How much of the word's duration has passed when it starts."""


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start_ms: int
    end_ms: int
    space_after: bool = True
    confidence: float | None = None
    """From 0 to 1: how likely the word is to be right, and at this time."""
    timed_by: str = ""
    """The aligner's name, or ESTIMATED when the time was inferred from the neighbours."""
    ends_line: bool = False
    """The author's text breaks the line here. Presets that keep lines, such as lyrics, obey it."""
    speaker: str = ""
    """A name to display, or empty if it is not known who speaks."""
    mark: str = ""
    """In a cue, the start of `text` that is not spoken: a speaker's dash or label, with its space."""
    syllables: tuple[SungSyllable, ...] = ()
    """Of a sung word that has more than one. core/syllables.py makes and reads them."""


def join_words(words: Iterable[Token | Word]) -> str:
    return "".join([word.text + " " if word.space_after else word.text for word in words]).rstrip(" ")


def middle_ms(word: Word) -> int:
    return (word.start_ms + word.end_ms) // 2


FindingKind = Literal[
    "untranscribed", "damaged", "foreign", "overlap", "unspoken", "guessed", "ad-lib", "untranslated"
]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something in a job that a human should look at."""

    kind: FindingKind
    start_ms: int
    end_ms: int
    message: str
    """What was found, without the times."""
    line: int | None = None
    """The line of the script that it concerns, counted from 1."""


@dataclass(frozen=True, slots=True)
class WindowResult:
    words: list[Word] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class MediaInfo:
    duration_ms: int = 0
    width: int | None = None
    """As displayed: after rotation and pixel aspect ratio. None without a picture."""
    height: int | None = None
    fps: Fraction | None = None
    timecode: str | None = None
    """The first frame's timecode as the file states it, such as "01:00:00;00"."""
    shot_changes_ms: tuple[int, ...] = ()
    waveform: bytes = field(default=b"", compare=False, repr=False)
    """The peak level, from 0 to 255, of each WAVEFORM_STEP_MS. Only a review page asks for it."""
    title: str = ""
    """From the file's tags, as is the artist."""
    artist: str = ""
    audio_tracks: tuple[int, ...] = ()
    """Those that were captioned, counted from 1. Empty if that is not known, or there is no sound."""
    is_sound_broken: bool = field(default=False, compare=False, repr=False)
    """Decoding met damage, gaps or joins, over which players differ. It is found with the waveform."""
