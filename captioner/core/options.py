"""The choices that a job is made with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from captioner.core.protocols import Aligner, Recognizer, Translator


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
    speaker_model: str | None = None
    """A folder with the two models that find speakers. None downloads them."""
    translator: str | Translator | None = field(default=None, repr=False)
    """A chat endpoint's address, or a plug-in. None translates speech into English with Whisper."""
    translator_model: str | None = None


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


@dataclass(frozen=True, slots=True)
class SpeakerOptions:
    """What to do about who speaks. None of it changes the words, so a checkpoint outlasts it."""

    find: Literal["off", "if-needed", "if-possible", "yes"] = "if-needed"
    """By voice. Names and saved voices need speakers, and a preset asks only "if-possible"."""
    count: int | None = None
    names: tuple[str, ...] = ()
    """An empty one leaves that speaker as they are."""
    voices: Path | None = None
    save_voices: Path | None = None

    @property
    def uses_saved_voices(self) -> bool:
        return self.voices is not None or self.save_voices is not None
