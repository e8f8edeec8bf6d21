"""Puts names on a transcript's words. Nothing here needs a model."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from statistics import mode

from captioner.core.captions import Transcript
from captioner.core.context import get_logger
from captioner.core.speakers import is_numbered, numbered_speaker, speakers_of
from captioner.core.types import Word

_log = get_logger(__name__)

_AGREEMENT = 0.6


def with_speakers(transcript: Transcript, speakers: Sequence[str]) -> Transcript:
    """One for each word. An author's cues get the same words."""
    words = tuple(replace(word, speaker=name) for word, name in zip(transcript.words, speakers, strict=True))
    if sum(len(cue.words) for cue in transcript.cues) == len(words):
        return transcript.with_words(words)
    return replace(transcript, words=words)


def renamed(transcript: Transcript, names: Mapping[str, str]) -> Transcript:
    if not names:
        return transcript
    return with_speakers(transcript, [names.get(word.speaker, word.speaker) for word in transcript.words])


def name_voices(words: Sequence[Word], voices: Sequence[int]) -> list[str]:
    """Each word's speaker: its own, or else whoever mostly has its voice, or else a new number."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for word, voice in zip(words, voices, strict=True):
        if word.speaker:
            votes[voice][word.speaker] += 1
    names = {
        voice: name
        for voice, own in votes.items()
        for name, number in own.most_common(1)
        if number >= _AGREEMENT * own.total()
    }
    taken, seen, speakers = set(speakers_of(words)), set[str](), []
    for word, voice in zip(words, voices, strict=True):
        if not word.speaker and voice not in names:
            numbered = map(numbered_speaker, count(len(seen) + 1))
            names[voice] = next(name for name in numbered if name not in taken and name not in seen)
        speakers.append(word.speaker or names[voice])
        seen.add(speakers[-1])
    return speakers


def name_shared(words: Sequence[Word], people: Sequence[tuple[int, int]]) -> list[str]:
    """Each word's speaker, given its microphone and its voice there. A title goes to its main voice."""
    titled: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for word, person in zip(words, people, strict=True):
        if not is_numbered(word.speaker):
            titled[word.speaker].append(person)
    names = {person: numbered_speaker(number) for number, person in enumerate(dict.fromkeys(people), 1)}
    names |= {mode(own): title for title, own in titled.items()}
    return [names[person] for person in people]


def pair_names(words: Sequence[Word], names: Sequence[str]) -> dict[str, str]:
    """The new name of each speaker who is given one, in order of appearance."""
    speakers = speakers_of(words)
    if words and (spare := list(filter(None, names[len(speakers) :]))):
        found = "is 1 speaker" if len(speakers) == 1 else f"are {len(speakers)} speakers"
        _log.warning("There %s, so nobody is named %s.", found, " or ".join(spare))
    return {old: new for old, new in zip(speakers, names, strict=False) if new}
