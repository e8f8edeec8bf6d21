"""How likely speech is, and how loud the sound is, through a recording."""

from __future__ import annotations

from dataclasses import dataclass

from captioner.core.clip import Samples
from captioner.core.protocols import SPEECH_FRAME_MS, Audio
from captioner.core.types import Span, Word

PAUSE = 0.35
"""A frame with a lower probability of speech is part of a pause."""


@dataclass(frozen=True, slots=True)
class Activity:
    """One value of each for every SPEECH_FRAME_MS."""

    speech: Samples
    level_db: Samples


@dataclass(frozen=True, slots=True)
class Recording:
    """Decoded sound on which VAD has run."""

    name: str
    audio: Audio
    activity: Activity


def frames(span: Span | Word) -> slice:
    """The frames of an Activity that the span touches."""
    return slice(max(span.start_ms, 0) // SPEECH_FRAME_MS, -(-span.end_ms // SPEECH_FRAME_MS))
