"""What a job knows about a recording's words, and the cues made from them."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from captioner.core.preset import Preset
from captioner.core.types import Finding, MediaInfo, Word


@dataclass(frozen=True, slots=True)
class Cue:
    start_ms: int
    end_ms: int
    lines: tuple[tuple[Word, ...], ...]

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for line in self.lines for word in line)


@dataclass(frozen=True, slots=True)
class Transcript:
    """Timed words in spoken order: the content of a word file."""

    language: str
    words: tuple[Word, ...]
    media: MediaInfo = field(default_factory=MediaInfo)
    models: dict[str, str] = field(default_factory=dict)
    """The models used, by role: "recognizer" and "aligner"."""
    findings: tuple[Finding, ...] = ()
    cues: tuple[Cue, ...] = ()
    """An author's own cues over the same words, when the text came from subtitles."""


@dataclass(frozen=True, slots=True)
class Breach:
    """A cue that breaks one of a preset's limits."""

    cue_number: int
    start_ms: int
    rule: str
    message: str
    is_error: bool
    """False for what the speech itself can force, such as reading speed."""


@dataclass(frozen=True, slots=True)
class Captions:
    """Everything that a writer needs."""

    transcript: Transcript
    cues: tuple[Cue, ...]
    preset: Preset
    karaoke: bool = False
    fps: Fraction | None = None
    start_timecode: str | None = None
    """Writers add it, once. Cue and word times always start from zero."""
    breaches: tuple[Breach, ...] = ()
    media_path: Path | None = None
    """The recording, relative to the output's folder, for formats that link to it."""
    waveform: bytes = b""
    """The peak level, from 0 to 255, of each WAVEFORM_STEP_MS of the recording."""


WAVEFORM_STEP_MS = 20
