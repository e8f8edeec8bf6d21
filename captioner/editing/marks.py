"""Speakers in cues that are being edited: their names, and the dashes and labels that show them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.types import Word, middle_ms
from captioner.cues.turns import Cast, with_turns_marked
from captioner.editing.document import Entry
from captioner.editing.styling import reworded
from captioner.text.words import split_dash


def cast_of(entries: Iterable[Entry], preset: Preset) -> Cast:
    names = [name for name, _ in groupby(name for entry in entries for name in entry.speakers)]
    stand_ins = {name: Word("", 0, 0, speaker=name) for name in set(names)}
    return Cast([stand_ins[name] for name in names], preset)


def bare(word: Word) -> Word:
    return replace(word, text=word.text[len(word.mark) :], mark="") if word.mark else word


def without_marks(cue: Cue, preset: Preset) -> Cue:
    """Where speakers are known, marks follow from them. A label that the preset would not put back stays."""

    def strip(word: Word) -> Word:
        is_sung = bool(preset.text.lyric_mark) and preset.text.lyric_mark in word.mark
        mark = word.mark if preset.speakers.label and word.mark else split_dash(word.text)[0]
        if is_sung or not (word.speaker and mark and word.text[len(mark) :]):
            return word
        return replace(word, text=word.text[len(mark) :], mark=word.mark[len(mark) :])

    lines = tuple((strip(line[0]), *line[1:]) for line in cue.lines)
    return cue if lines == cue.lines else reworded(cue, lines)


def with_marks(cue: Cue, cast: Cast, previous: str) -> Cue:
    """`previous` is who spoke last."""
    cue = without_marks(cue, cast.preset)
    if not cast.names or not (cast.preset.speakers.label or len({word.speaker for word in cue.words}) > 1):
        return cue
    return with_turns_marked(cue, cast, previous)


def with_speaker(cue: Cue, name: str, lines: Sequence[int]) -> Cue:
    """With these lines given to someone else."""
    voiced = (
        tuple(replace(word, speaker=name) for word in line) if at in lines else line
        for at, line in enumerate(cue.lines)
    )
    return replace(cue, lines=tuple(voiced))


def with_nearest_speakers(words: Sequence[Word], known: Sequence[Word]) -> tuple[Word, ...]:
    """Each word takes the speaker of the known word that is nearest in time."""
    known = sorted(known, key=middle_ms)
    borders = [(middle_ms(a) + middle_ms(b)) / 2 for a, b in pairwise(known)]
    names = [word.speaker for word in known] or [""]
    return tuple(replace(word, speaker=names[bisect_left(borders, middle_ms(word))]) for word in words)


def renamed(cue: Cue, old: str, new: str) -> Cue:
    def rename(word: Word) -> Word:
        if word.speaker != old:
            return word
        was, now = (old, new) if old in word.mark else (old.upper(), new.upper())
        mark = word.mark.replace(was, now, 1)
        return replace(word, speaker=new, text=mark + word.text[len(word.mark) :], mark=mark)

    return reworded(cue, (map(rename, line) for line in cue.lines))
