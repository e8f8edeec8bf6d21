"""How likely speech is, and how loud the sound is, through a recording."""

from __future__ import annotations

from dataclasses import dataclass

from captioner.core.clip import Samples
from captioner.core.protocols import SPEECH_FRAME_MS

PAUSE = 0.35
"""A frame with a lower probability of speech is part of a pause."""


@dataclass(frozen=True, slots=True)
class Activity:
    """One value of each for every SPEECH_FRAME_MS."""

    speech: Samples
    level_db: Samples

    def speech_between(self, start_ms: int, end_ms: int) -> Samples:
        return self.speech[start_ms // SPEECH_FRAME_MS : -(-end_ms // SPEECH_FRAME_MS)]
