"""The recordings that speed is measured on, put together from the evaluation data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
from timed_speech import load, read_sound

from captioner.core.clip import Samples
from captioner.core.types import SAMPLE_RATE
from captioner.text.sentences import find_sentence_ends
from captioner.text.words import join_words

Part = tuple[Samples, str]
"""Sound, and what is said in it."""

_SOUND_SUFFIXES = (".flac", ".mp3", ".ogg")


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    text: str
    language: str
    seconds: float


def make_case(name: str, data: Path, folder: Path) -> Case:
    """A name that is not one of the English cases is a language's code."""
    if name in _ENGLISH:
        return write_case(name, "en", _ENGLISH[name](data), folder)
    return write_case(name, name, sentences(data, f"multi-*/{name}_*"), folder)


def write_case(name: str, language: str, parts: Iterable[Part], folder: Path) -> Case:
    path, texts = folder / f"{name}.wav", []
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
        for sound, text in parts:
            file.write(sound.clip(-1, 1))
            texts.append(text)
        seconds = file.frames / SAMPLE_RATE
    if not seconds:
        raise SystemExit(f"The data has no recordings for the case '{name}'.")
    return Case(name, path, " ".join(texts), language, seconds)


def read_parts(data: Path, pattern: str) -> list[Part]:
    paths = (path for path in sorted(data.glob(pattern)) if path.suffix in _SOUND_SUFFIXES)
    return [(read_sound(path), path.with_suffix(".txt").read_text(encoding="utf-8")) for path in paths]


def _silence(seconds: float) -> Part:
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32), ""


def _clip(data: Path) -> Iterable[Part]:
    """The sentences that start a recording, up to the pause nearest to 10 s."""
    clip = load(data)[0]
    ends = [index for index, is_end in enumerate(find_sentence_ends(clip.tokens, "en")[:-1]) if is_end]
    last = min(ends, key=lambda index: abs(clip.truth[index, 1] - 10_000))
    end_ms = (clip.truth[last, 1] + clip.truth[last + 1, 0]) / 2
    sound = clip.clip.samples[: round(end_ms * SAMPLE_RATE / 1000)]
    return [(sound, join_words(clip.tokens[: last + 1])), _silence(max(10 - end_ms / 1000, 0))]


def _five_minutes(data: Path) -> Iterable[Part]:
    return sorted(read_parts(data, "en-librispeech-other/*"), key=lambda part: len(part[0]))[-4:]


def _speeches(data: Path) -> Iterable[Part]:
    return read_parts(data, "en-speeches/weekly_address_*")


def _meetings(data: Path) -> Iterable[Part]:
    return read_parts(data, "en-ami/*")


def _call(data: Path) -> Iterable[Part]:
    """It has no transcript."""
    return [(read_sound(data / "talk-real" / "sales_call.flac")[: 300 * SAMPLE_RATE], "")]


def _hour(data: Path) -> Iterator[Part]:
    """The data holds half an hour of such speech, so it comes round twice."""
    folders = ("en-librispeech-other", "en-speeches", "en-timit", "en-ljspeech-chapter")
    length = 0
    for part in cycle([part for folder in folders for part in read_parts(data, f"{folder}/*")]):
        yield part
        length += len(part[0])
        if length >= 3600 * SAMPLE_RATE:
            return


def _sparse(data: Path) -> Iterator[Part]:
    """Half a minute of speech at a time, between long silences and music."""
    for music, speech in zip(read_parts(data, "nospeech/*"), read_parts(data, "en-timit/*"), strict=False):
        yield from ((music[0], ""), _silence(60), speech, _silence(60))


def sentences(data: Path, pattern: str) -> Iterator[Part]:
    for part in read_parts(data, pattern):
        yield from (part, _silence(0.3))


_ENGLISH = {
    "clip": _clip,
    "5min": _five_minutes,
    "speeches": _speeches,
    "meetings": _meetings,
    "call": _call,
    "hour": _hour,
    "sparse": _sparse,
}
