"""Tells a dub, a commentary or an audio description that has no tag from another person's microphone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from captioner.core.activity import Channel, Recording
from captioner.core.errors import OptionError
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.roles import Inference
from captioner.core.types import SAMPLES_PER_MS
from captioner.masks import Mask
from captioner.recognition.language_id import spoken_language
from captioner.speech import spans
from captioner.speech.microphones import Microphone
from captioner.speech.windows import speech_windows
from captioner.text.related_languages import related

# Shares of the lesser speech that coincide with the other. In conversation it is seldom over a fifth.
_SUSPECT_AT_ONCE = 0.35
_NO_CONVERSATION = 0.6
_LONGEST_QUARREL_MS = 20_000

_COPY = 0.85
_NO_COPY = 0.6
_COMPARED_STRETCHES = 9
_MOST_CODEC_DELAY_MS = 100
_UNKNOWN = "unknown to the recogniser"


@dataclass(frozen=True, slots=True, eq=False)
class Voice:
    channel: Channel
    microphone: Microphone
    recording: Recording
    """Without bleed."""

    @property
    def speech(self) -> Mask:
        return self.recording.activity.speech > 0.5


@dataclass(frozen=True, slots=True)
class OtherVersion:
    voice: Voice
    reason: str
    is_guess: bool = False


def other_versions(
    inference: Callable[[], Inference], voices: Sequence[Voice], language: str | None
) -> list[OtherVersion]:
    """The voices that are not in conversation with the first, or with the first that speaks `language`."""

    @cache
    def language_of(voice: Voice) -> str | None:
        windows = speech_windows(voice.recording.activity)
        try:
            heard = spoken_language(inference(), voice.recording, windows) if windows else None
        except OptionError:
            return _UNKNOWN
        return None if heard is None or heard.doubt else heard.code

    def is_dub(voice: Voice, main: Voice) -> bool:
        if _at_once(voice, main)[0] < _SUSPECT_AT_ONCE:
            return False
        one, other = language_of(voice), language_of(main)
        return one is not None and other is not None and one != other and not related(one, other)

    main = voices[0]
    if language and (dubs := [voice for voice in voices[1:] if is_dub(voice, main)]):
        main = next((voice for voice in (main, *dubs) if language_of(voice) == language), main)
    found = []
    for voice in voices:
        if voice is main:
            continue
        share, length_ms = _at_once(voice, main)
        is_apart = voice.channel.track != main.channel.track
        if is_apart and _is_laid_over(voice, main):
            found.append(OtherVersion(voice, "is another mix of the same sound"))
        elif is_dub(voice, main):
            found.append(OtherVersion(voice, "has another language at the same time, as a dub does"))
        elif is_apart and share > _NO_CONVERSATION and length_ms > _LONGEST_QUARREL_MS:
            found.append(OtherVersion(voice, "has other speech throughout, as a commentary does", True))
    return found


def _at_once(one: Voice, other: Voice) -> tuple[float, int]:
    """The share of the lesser speech that coincides with the other, and for how many ms."""
    both = int((one.speech & other.speech).sum())
    return both / max(min(int(one.speech.sum()), int(other.speech.sum())), 1), both * SPEECH_FRAME_MS


def _is_laid_over(one: Voice, other: Voice) -> bool:
    """Whether just one of them holds the other's very waveform. Bleed goes both ways, and is blurred."""
    less, more = sorted([_likeness(one, other), _likeness(other, one)])
    return more > _COPY and less < _NO_COPY


def _likeness(speaking: Voice, other: Voice) -> float:
    """The typical correlation of their waveforms while the first one speaks."""
    stretches = sorted(spans.runs(speaking.microphone.leads), key=lambda span: -span.duration_ms)
    correlations = []
    for span in stretches[:_COMPARED_STRETCHES]:
        start_ms, end_ms = span.start_ms, min(span.end_ms, span.start_ms + 1000)
        ours = speaking.channel.audio.read(start_ms, end_ms)
        theirs = other.channel.audio.read(start_ms - _MOST_CODEC_DELAY_MS, end_ms + _MOST_CODEC_DELAY_MS)
        products = np.fft.irfft(np.fft.rfft(theirs) * np.fft.rfft(ours, len(theirs)).conj())
        lag = int(np.abs(products[: 2 * _MOST_CODEC_DELAY_MS * SAMPLES_PER_MS + 1]).argmax())
        powers = float(np.square(ours).sum()) * float(np.square(theirs[lag : lag + len(ours)]).sum())
        correlations.append(abs(products[lag]) / np.sqrt(powers) if powers else 0.0)
    return float(np.median(correlations))
