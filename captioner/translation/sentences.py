"""Finds the sentences to translate, in recognised words or across an author's cues."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from captioner.core.captions import Cue, Transcript
from captioner.core.runs import cut_after
from captioner.core.types import Word
from captioner.text.sentences import find_sentence_ends, has_sentence_mark, split_sentences
from captioner.text.words import is_unspaced, split_dash

_NOTES = "♪♫ \xa0"
_LONGEST_GAP_MS = 3000
"""A sentence does not go on in a cue that comes later than this."""
_MOST_CUES = 8
_PUNCTUATED_SHARE = 0.25
"""Of lines. With fewer that end in a mark, as in lyrics, the lack of one says nothing."""


@dataclass(frozen=True, slots=True)
class Sentence:
    places: tuple[int, ...]
    """Of its words, in the transcript."""
    source: str
    start_ms: int
    end_ms: int
    speaker: str
    text: str = ""
    """The translation, once there is one."""
    stale_source: str = ""
    """What was translated, if the words have been changed since."""
    fault: str = ""
    """Why a translator left it without one."""
    is_native: bool = False
    """It was said in the target language."""

    @classmethod
    def of(cls, places: Sequence[int], words: Sequence[Word]) -> "Sentence":
        own = [words[place] for place in places]
        source = " ".join(split_frame(_unwrapped(own))[1].replace("♪", " ").replace("♫", " ").split())
        return cls(tuple(places), source, own[0].start_ms, max(word.end_ms for word in own), own[0].speaker)

    @property
    def has_letters(self) -> bool:
        return any(map(str.isalpha, self.source))

    @property
    def is_to_translate(self) -> bool:
        return self.has_letters and not self.is_native


class Outcome(NamedTuple):
    """What a translator made of a sentence."""

    number: int
    text: str
    fault: str = ""


def split_frame(text: str) -> tuple[str, str, str]:
    """The speaker's dash and the music notes before a text, the text, and the notes after it."""
    dash, rest = split_dash(text)
    start, end = len(rest) - len(rest.lstrip(_NOTES)), len(rest.rstrip(_NOTES))
    return dash + rest[:start], rest[start:end], rest[max(start, end) :]


def find_sentences(transcript: Transcript) -> list[Sentence]:
    """Every word is in exactly one. They are in the order of their first words."""
    words, language = transcript.words, transcript.language
    line_ends = [word for word in words if word.ends_line]
    marked = sum(has_sentence_mark(word.text) for word in line_ends)
    is_punctuated = marked >= _PUNCTUATED_SHARE * len(line_ends)
    if transcript.cues:
        runs = _runs_across_cues(transcript.cues, words, is_punctuated)
        found = [part for run in runs for part in _cut_at_marks(run, words, language)]
    else:
        places = {id(word): place for place, word in enumerate(words)}
        if len(places) < len(words):  # A caller may list one object twice.
            words = tuple(Word(w.text, w.start_ms, w.end_ms, w.space_after, speaker=w.speaker) for w in words)
            places = {id(word): place for place, word in enumerate(words)}
        found = [[places[id(word)] for word in sentence] for sentence in split_sentences(words, language)]
        if not is_punctuated:
            found = [part for run in found for part in _cut_at_lines(run, words)]
    return [Sentence.of(places, words) for places in sorted(found)]


def turn_starts(cue: Cue) -> set[int]:
    """The words of a cue, besides the first, at which another speaker starts."""
    words = cue.words
    lines = set(accumulate(map(len, cue.lines)))
    return {
        at
        for at, (before, word) in enumerate(pairwise(words), 1)
        if word.speaker != before.speaker
        or (_opens_turn(word) and (at in lines or has_sentence_mark(before.text)))
    }


def _opens_turn(word: Word) -> bool:
    return bool(split_dash(word.text)[0])


def _unwrapped(words: Sequence[Word]) -> str:
    """A line's end is no space in a script that has none."""
    pieces = [
        word.text + " " * (word.space_after and not (word.ends_line and is_unspaced(word.text[-2:] + after)))
        for word, after in zip(words, [*(word.text[:1] for word in words[1:]), ""], strict=True)
    ]
    return "".join(pieces).rstrip(" ")


def _runs_across_cues(cues: Sequence[Cue], words: Sequence[Word], is_punctuated: bool) -> list[list[int]]:
    """Words that one sentence could span. A sign between two cues of dialogue does not part them."""
    runs: list[list[int]] = []
    last: dict[object, tuple[Cue, list[int], int]] = {}
    first = 0
    for cue in cues:
        count, look = len(cue.words), _look(cue)
        before, run, length = last.get(look, (None, [], 0))
        for start, stop in pairwise([0, *sorted(turn_starts(cue)), count]):
            gap_ms = cue.start_ms - before.end_ms if before and not start else _LONGEST_GAP_MS
            is_next = before and (before.start_ms - before.end_ms) / 2 < gap_ms < _LONGEST_GAP_MS
            length = 0 if run and has_sentence_mark(words[run[-1]].text) else length
            if not (
                is_next and length < _MOST_CUES and _goes_on(words[run[-1]], words[first], is_punctuated)
            ):
                runs.append(run := [])
                length = 0
            run += range(first + start, first + stop)
        last[look] = cue, run, length + 1
        first += count
    return runs


def _look(cue: Cue) -> object:
    source = cue.source
    if source is None:
        return 2, None, ""
    return source.placement or 2, source.position, source.style_name if source.dialect == "ass" else ""


def _goes_on(last: Word, word: Word, is_punctuated: bool) -> bool:
    if last.speaker != word.speaker or _opens_turn(word) or word.text[0] in "[(（" or last.text[-1] in "])）":
        return False
    is_sung = word.text[0] in _NOTES or last.text[-1] in _NOTES
    first = re.search(r"\w", word.text)
    return (is_punctuated and not is_sung) or bool(first and first[0].islower())


def _cut_at_marks(run: Sequence[int], words: Sequence[Word], language: str) -> list[list[int]]:
    ends = find_sentence_ends([words[place] for place in run], language)
    for at, (place, after) in enumerate(pairwise(run)):
        # A description of a sound on a line of its own, and a sentence that trails into the next cue.
        if words[place].ends_line and words[place].text[-1] in "])）":
            ends[at] = True
        elif words[after].text.startswith(("..", "…")) and words[place].text.endswith(("..", "…")):
            ends[at] = False
    return cut_after(list(run), ends)


def _cut_at_lines(run: Sequence[int], words: Sequence[Word]) -> list[list[int]]:
    ends = [words[a].ends_line and not _goes_on(words[a], words[b], False) for a, b in pairwise(run)]
    return cut_after(list(run), ends)
