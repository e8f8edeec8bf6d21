"""A recording in which people have microphones of their own: each is recognised apart, as one speaker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from captioner.core.activity import Channel, Recording, frames
from captioner.core.captions import Transcript
from captioner.core.context import get_logger
from captioner.core.roles import Inference
from captioner.core.speakers import numbered_speaker
from captioner.core.types import Finding, Word
from captioner.cues.edited_words import with_edited_words
from captioner.recognition.other_versions import OtherVersion, Voice, other_versions
from captioner.speakers.breaks import find_breaks
from captioner.speakers.turns import snap_turns
from captioner.speech import spans
from captioner.speech.activity import measure_levels, run_vad
from captioner.speech.bleed import said_once, without_bleed
from captioner.speech.joining import EndToEnd, equally_long, mixed
from captioner.speech.microphones import find_microphones, may_be_separate

log = get_logger(__name__)

_NATS_PER_FRAME = 0.5


@dataclass(frozen=True, slots=True)
class ChannelPlan:
    mix: Recording | None = None
    """Everyone's speech, where the chosen track's usual mix will not do."""
    speakers: Sequence[Voice] = ()
    """Two or more, or none."""
    findings: tuple[Finding, ...] = ()
    tracks: tuple[int, ...] = ()
    """Those in `mix`."""


def plan_channels(
    inference: Inference,
    identifying: Callable[[], Inference],
    name: str,
    channels: Sequence[Channel],
    language: str | None,
) -> ChannelPlan:
    """The first channel is of the chosen track. `identifying` gives the models for language ID."""
    if len(channels) < 2:
        return ChannelPlan()
    audios = equally_long([channel.audio for channel in channels])
    if not may_be_separate([measure_levels(inference, audio) for audio in audios]):
        return ChannelPlan()
    recordings = [run_vad(inference, name, audio) for audio in audios]
    if (microphones := find_microphones([each.activity for each in recordings])) is None:
        return ChannelPlan()
    voices = [
        Voice(channels[own.channel], own, without_bleed(recordings[own.channel], own, microphones))
        for own in microphones.found
    ]
    others = other_versions(identifying, voices, language)
    kept = [voice for voice in voices if all(voice is not other.voice for other in others)]
    findings = [finding for other in others for finding in _left_out(name, other, voices)]
    added = [voice.channel for voice in kept if voice.channel.track != channels[0].track]
    findings += dict.fromkeys(damage for channel in added for damage in channel.damage)
    are_speakers = len(kept) > 1 and microphones.one_for_each_speaker
    is_bilingual = any(other.voice.channel.track == channels[0].track for other in others)
    if not (are_speakers or added or is_bilingual):
        return ChannelPlan(findings=tuple(findings))
    what = "a speaker on each of" if are_speakers else "taking speech from"
    log.info("%s: %s %s.", name, what, ", ".join(_place(voice, voices) for voice in kept))
    mix = mixed([voice.recording for voice in kept], [voice.microphone.levels.top for voice in kept])
    tracks = tuple(sorted({voice.channel.track for voice in kept}))
    return ChannelPlan(mix, kept if are_speakers else (), tuple(findings), tracks)


def transcribe_apart(speakers: Sequence[Voice], transcribe: Callable[[Recording], Transcript]) -> Transcript:
    joined = EndToEnd([voice.recording for voice in speakers])
    transcript = transcribe(joined.recording)
    spoken = said_once(joined.parted(transcript.words), [voice.microphone for voice in speakers])
    owned = [(word, voice) for voice, words in zip(speakers, spoken, strict=True) for word in words]
    findings = tuple(finding for part in joined.parted(transcript.findings) for finding in part)
    words = _named(sorted(owned, key=lambda pair: pair[0].start_ms))
    return replace(transcript, words=words, findings=findings)


def with_speakers(transcript: Transcript, speakers: Sequence[Voice]) -> Transcript:
    """For words that were timed on the mix: each turn goes to the microphone that leads during it."""
    if not speakers or not transcript.words or any(word.speaker for word in transcript.words):
        return transcript

    def claim(voice: Voice, word: Word) -> float:
        during = frames(word)
        tie_break = math.atan(voice.microphone.lead[during].sum()) / math.pi
        return _NATS_PER_FRAME * (int(voice.microphone.leads[during].sum()) + tie_break)

    claims = np.array([[claim(voice, word) for voice in speakers] for word in transcript.words])
    owners = snap_turns(transcript.words, find_breaks(transcript), claims)
    owned = [(word, speakers[owner]) for word, owner in zip(transcript.words, owners, strict=True)]
    return with_edited_words(replace(transcript, words=_named(owned)))


def _named(owned: Sequence[tuple[Word, Voice]]) -> tuple[Word, ...]:
    voices = list(dict.fromkeys(voice for _, voice in owned))
    titles = [voice.channel.speaker for voice in voices]
    if len(voices) < 2:
        return tuple(word for word, _ in owned)
    if not all(titles) or len(set(titles)) < len(titles):
        titles = [numbered_speaker(number) for number in range(1, len(voices) + 1)]
    names = dict(zip(voices, titles, strict=True))
    return tuple(replace(word, speaker=names[voice]) for word, voice in owned)


def _place(voice: Voice, voices: Sequence[Voice]) -> str:
    tracks = [each.channel.track for each in voices]
    track = f"track {voice.channel.track}" if len(set(tracks)) > 1 else ""
    channel = f"channel {voice.channel.number + 1}" if tracks.count(voice.channel.track) > 1 else ""
    return f"{track} {channel}".strip()


def _left_out(name: str, other: OtherVersion, voices: Sequence[Voice]) -> list[Finding]:
    place = _place(other.voice, voices)
    remedy = "--audio-track" if place.startswith("track") else "--language"
    message = f"{place} {other.reason}, so it is left out. {remedy} picks it"
    if not other.is_guess:
        log.info("%s: %s.", name, message)
        return []
    heard = spans.runs(other.voice.speech)
    return [Finding("untranscribed", heard[0].start_ms, heard[-1].end_ms, message[0].upper() + message[1:])]
