"""The records that flow between stages. Times are integer milliseconds on the player's clock."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

SAMPLE_RATE = 16_000
SAMPLES_PER_MS = SAMPLE_RATE // 1000

ESTIMATED = "estimated"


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
class Word:
    text: str
    start_ms: int
    end_ms: int
    space_after: bool = True
    confidence: float | None = None
    """From 0 to 1: how well the sound supports this word at this time."""
    timed_by: str = ""
    """The aligner's name, or ESTIMATED when the time was inferred from the neighbours."""
    ends_line: bool = False
    """The author's text breaks the line here. Presets that keep lines, such as lyrics, obey it."""


def middle_ms(word: Word) -> int:
    return (word.start_ms + word.end_ms) // 2


FindingKind = Literal["untranscribed", "damaged", "foreign", "unspoken", "ad-lib"]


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
class MediaInfo:
    duration_ms: int = 0
    width: int | None = None
    """As displayed: after rotation and pixel aspect ratio. None without a picture."""
    height: int | None = None
    fps: Fraction | None = None
    timecode: str | None = None
    """The first frame's timecode as the file states it, such as "01:00:00;00"."""
    shot_changes_ms: tuple[int, ...] = ()
