"""Speech with known word times, as clips: clean, and made harder in several ways."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captioner.alignment.viterbi import Array
from captioner.core.clip import MAX_CLIP_MS, Clip
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Span, Token
from captioner.media.audio import open_audio

CONDITIONS = {
    "clean": "as recorded",
    "noise": "pink noise 10 dB under the speech",
    "music": "music 5 dB under the speech",
    "phone": "300 to 3400 Hz",
    "interludes": "two seconds of loud music between sentences",
}


@dataclass(frozen=True)
class Sample:
    speaker: int
    clip: Clip
    tokens: list[Token]
    truth: Array
    """[words, 2]: starts and ends in milliseconds."""
    language: str = "en"


def read_sound(path: Path) -> Array:
    with open_audio(path) as audio:
        return audio.read(0, audio.duration_ms)


def load(data: Path, folder: str = "en-timit", condition: str = "clean") -> list[Sample]:
    music = read_sound(data / "nospeech" / "jazz_vibe_ace.ogg")
    samples = []
    for speaker, path in enumerate(sorted((data / folder).glob("*.flac"))):
        words = json.loads(path.with_suffix(".words.json").read_bytes())
        truth = np.array([(word["start"], word["end"]) for word in words]) * 1000
        tokens = _punctuate([word["word"] for word in words], path.with_suffix(".txt").read_text().split())
        backing = np.roll(music, speaker * 5 * SAMPLE_RATE)
        sound = read_sound(path)
        if condition == "interludes":
            sound, truth = _add_interludes(sound, truth, backing)
        samples += split(speaker, _degrade(sound, condition, backing, speaker), tokens, truth)
    return samples


def _punctuate(words: list[str], written: list[str]) -> list[Token]:
    """The timed words with the transcript's capitals and punctuation, where the two agree."""
    bare = [re.sub(r"[^\w']", "", word.lower()) for word in written]
    tokens, done = [], 0
    for word in words:
        if word.lower() in bare[done : done + 3]:
            done = bare.index(word.lower(), done) + 1
            word = written[done - 1]
        tokens.append(Token(word))
    return tokens


def _degrade(sound: Array, condition: str, music: Array, seed: int) -> Array:
    hertz = np.fft.rfftfreq(len(sound), 1 / SAMPLE_RATE)
    if condition == "phone":
        return np.fft.irfft(np.fft.rfft(sound) * ((hertz > 300) & (hertz < 3400)), len(sound))
    if condition == "noise":
        white = np.fft.rfft(np.random.default_rng(seed).normal(size=len(sound)))
        noise = np.fft.irfft(white / np.sqrt(np.maximum(hertz, 50)), len(sound))
        return sound + _under(noise, sound, 10)
    return sound + _under(np.resize(music, len(sound)), sound, 5) if condition == "music" else sound


def _under(backing: Array, sound: Array, decibels: float) -> Array:
    return backing * sound.std() / backing.std() * 10 ** (-decibels / 20)


def _pauses(truth: Array) -> Array:
    """The middle of each pause between sentences."""
    ends, starts = truth[:-1, 1], truth[1:, 0]
    return ((ends + starts) // 2)[starts - ends > 200].astype(int)


def _add_interludes(sound: Array, truth: Array, music: Array) -> tuple[Array, Array]:
    places = _pauses(truth)[::2]
    length = 2000 * SAMPLES_PER_MS
    inserted = _under(np.resize(music, len(places) * length), sound, 0)
    longer = np.insert(sound, np.repeat(places * SAMPLES_PER_MS, length), inserted)
    return longer, truth + 2000 * np.searchsorted(places, truth)


def split(
    speaker: int, sound: Array, tokens: list[Token], truth: Array, language: str = "en"
) -> list[Sample]:
    """Clips that end in pauses."""
    cuts, pauses = [0], _pauses(truth)
    while len(sound) // SAMPLES_PER_MS - cuts[-1] > MAX_CLIP_MS:
        cuts.append(int(pauses[pauses <= cuts[-1] + MAX_CLIP_MS][-1]))
    samples = []
    for start, end in zip(cuts, [*cuts[1:], len(sound) // SAMPLES_PER_MS], strict=True):
        own = np.flatnonzero((truth[:, 0] >= start) & (truth[:, 0] < end))
        part = sound[start * SAMPLES_PER_MS : end * SAMPLES_PER_MS].astype(np.float32)
        clip = Clip(part, (Span(0, end - start),))
        samples.append(Sample(speaker, clip, [tokens[index] for index in own], truth[own] - start, language))
    return samples
