"""The choices that a job is made with."""

from dataclasses import dataclass

from captioner.core.protocols import Aligner, Recognizer


@dataclass(frozen=True, slots=True)
class ModelOptions:
    """What to load. These hold for every file that the loaded models then serve."""

    model: str | Recognizer | None = None
    """None is the default, or a quicker one where the words come from a script."""
    aligner: str | Aligner = "auto"
    aligner_model: str | None = None
    device: str = "auto"
    threads: int | None = None
    """None uses every core that the process may use."""


@dataclass(frozen=True, slots=True)
class TranscribeOptions:
    """How to transcribe one recording."""

    language: str | None = None
    """A tag such as "en" or "zh-Hant". None detects it."""
    audio_track: int | None = None
    """Counted from 1 among the audio tracks. None chooses one."""
    vocabulary: tuple[str, ...] = ()
    singing: bool = False
    find_shots: bool = False
    find_waveform: bool = False
