"""Gives a cue the text that someone has typed. Its words keep their times, speakers and styling."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from statistics import mode

from rapidfuzz.distance import Indel

from captioner.core.captions import Cue
from captioner.core.runs import cut_after
from captioner.core.times import spread
from captioner.core.types import ESTIMATED, Span, Word
from captioner.cues.proofreading import close_tags
from captioner.editing.document import EditError
from captioner.editing.styling import guarded, reworded
from captioner.formats.readers.word_times import count_nonspace, remove_overlaps
from captioner.formats.spacing import usually_spaced
from captioner.script.gaps import LEAST_WORD_MS
from captioner.script.retyped import time_retyped
from captioner.text.words import split_words

MAX_CHARACTERS = 2000
TYPED = 1.0
"""The confidence of a word that someone has typed."""


@dataclass(slots=True)
class _Piece:
    """A word of the new text."""

    start: int
    end: int
    line: int
    old: int | None = None
    """The old word that it is, or that it alone replaces."""
    owner: int = 0
    """The old word whose speaker and styling it takes."""
    mark: str = ""


def tidy_text(text: str) -> str:
    lines = unicodedata.normalize("NFC", text).replace("\t", " ").splitlines()
    text = "\n".join(filter(None, (" ".join(filter(None, line.strip().split(" "))) for line in lines)))
    for char in set(text) - {"\n"}:
        if unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff":
            raise EditError(f"Captions cannot hold the character U+{ord(char):04X}.")
    return text


def retype(cue: Cue, text: str, language: str) -> Cue:
    """`text` is tidy, and not empty."""
    if len(text) > max(MAX_CHARACTERS, len(cue.text)):
        raise EditError(f"A cue can hold {MAX_CHARACTERS:,} characters, and this text has {len(text):,}.")
    old, pieces = cue.words, _find_pieces(cue, text, language)
    words = [
        _spell(piece, after, text, old) for piece, after in zip(pieces, [*pieces[1:], None], strict=True)
    ]
    ends_line = [a.line != b.line for a, b in pairwise(pieces)]
    if all(len({word.speaker for word in line}) == 1 for line in cue.lines):
        words = [word for line in cut_after(words, ends_line) for word in _with_one_speaker(line)]
    if any(piece.old is None for piece in pieces):
        words = _time(cue, words, pieces, language)
    words = remove_overlaps(words)
    results: list[list[Word]] = [[] for _ in old]
    for at, piece in enumerate(pieces):
        is_last = at + 1 == len(pieces) or pieces[at + 1].owner != piece.owner
        if words[at].ends_line and not is_last:
            words[at] = replace(words[at], ends_line=False)
        results[piece.owner].append(words[at])
    # Tags cannot be typed, so this is where the faults in them are mended.
    new = close_tags(guarded(reworded(cue, cut_after(words, ends_line), results), cue))
    return replace(new, source=new.source and replace(new.source, has_double_space=False))


def has_same_breaks(old: Cue, new: Cue) -> bool:
    """Whether each word that is in both is still on its line."""
    lines = {(word.start_ms, word.text): at for at, line in enumerate(old.lines) for word in line}
    return len(old.lines) == len(new.lines) and all(
        lines.get((word.start_ms, word.text), at) == at for at, line in enumerate(new.lines) for word in line
    )


def _bounds(texts: Sequence[str]) -> list[int]:
    return list(accumulate(map(count_nonspace, texts), initial=0))


def _split(text: str, language: str) -> list[str]:
    return [token.text for line in text.split("\n") for token in split_words(line, language)]


def _find_unchanged(cue: Cue, text: str, places: list[int], language: str) -> Iterator[tuple[int, int, int]]:
    """Each such word's index, and its bounds among the new text's characters that are not spaces.

    Both texts are split afresh, since a recogniser may have cut its words elsewhere than we would.
    """
    then, now, words = _split(cue.text, language), _split(text, language), cue.words
    old_bounds, new_bounds, own = _bounds(then), _bounds(now), _bounds([word.text for word in words])
    for block in Indel.opcodes(then, now).as_matching_blocks():
        first, stop = old_bounds[block.a], old_bounds[block.a + block.size]
        shift = new_bounds[block.b] - first
        for index, (a, b) in enumerate(pairwise(own)):
            is_within = first <= a < b <= stop
            if is_within and text[places[a + shift] : places[b + shift - 1] + 1] == words[index].text.strip():
                yield index, a + shift, b + shift


def _find_pieces(cue: Cue, text: str, language: str) -> list[_Piece]:
    old, places = cue.words, [at for at, char in enumerate(text) if not char.isspace()]

    def piece(first: int, stop: int) -> _Piece:
        return _Piece(places[first], places[stop - 1] + 1, text.count("\n", 0, places[first]))

    pieces: list[_Piece] = []
    kept = [(-1, 0, 0), *_find_unchanged(cue, text, places, language), (len(old), len(places), 0)]
    for (before, _, first), (after, stop, end) in pairwise(kept):
        gone, marked = range(before + 1, after), []
        if stop > first:
            typed = text[places[first] : places[stop - 1] + 1]
            marked = list(_split_with_marks(typed, [old[at].mark for at in gone], language))
        bounds = pairwise(_bounds([word for word, _ in marked]) if marked else ())
        for number, ((a, b), (_, mark)) in enumerate(zip(bounds, marked, strict=True)):
            new = piece(first + a, first + b)
            new.mark, new.old = mark, gone[number] if len(gone) == len(marked) else None
            if gone:
                new.owner = gone[number * len(gone) // len(marked)]
            else:
                follows = pieces and pieces[-1].owner == before and pieces[-1].line == new.line
                new.owner = before if follows or after == len(old) else after
            pieces.append(new)
        if after < len(old):
            pieces.append(new := piece(stop, end))
            new.old, new.owner, new.mark = after, after, old[after].mark
    return pieces


def _split_with_marks(text: str, marks: Sequence[str], language: str) -> Iterator[tuple[str, str]]:
    """Each word and its mark. A speaker's dash or label stays one while the word after it is retyped."""
    for line in text.split("\n"):
        mark = max((m for m in marks if line.startswith(m) and line[len(m) :].strip()), key=len, default="")
        for token in split_words(line[len(mark) :], language):
            yield mark + token.text, mark
            mark = ""


def _spell(piece: _Piece, after: _Piece | None, text: str, old: Sequence[Word]) -> Word:
    word, own = old[piece.owner], text[piece.start : piece.end]
    gap, following = (text[piece.end : after.start], text[after.start]) if after else ("\n", "")
    is_same = piece.old is not None and own == word.text.strip()
    if "\n" in gap:
        space_after = word.space_after if is_same else usually_spaced(own, following)
    elif not (space_after := " " in gap):
        own += gap  # A wide or a no-break space.
    if is_same and (own, space_after, piece.mark) == (word.text, word.space_after, word.mark):
        return word
    confidence = word.confidence if is_same else TYPED
    return replace(word, text=own, space_after=space_after, confidence=confidence, mark=piece.mark)


def _with_one_speaker(line: list[Word]) -> list[Word]:
    name = mode(word.speaker for word in line)
    return [word if word.speaker == name else replace(word, speaker=name) for word in line]


def _time(cue: Cue, words: list[Word], pieces: Sequence[_Piece], language: str) -> list[Word]:
    old = cue.words
    if all(word.timed_by == ESTIMATED for word in old):
        span = Span(cue.start_ms, max(cue.end_ms, cue.start_ms))
        return spread(words, span, [len(word.text) for word in words], LEAST_WORD_MS)
    # A turn at a time, since two speakers' words may overlap.
    turns = list(accumulate((a.speaker != b.speaker for a, b in pairwise(old)), initial=0))
    timed: list[Word] = []
    for turn, group in groupby(range(len(words)), lambda at: turns[pieces[at].owner]):
        places, first = list(group), turns.index(turn)
        heard = old[first : first + turns.count(turn)]
        start_ms = old[first - 1].end_ms if first else cue.start_ms
        end_ms = old[first + len(heard)].start_ms if turn < turns[-1] else cue.end_ms
        room = Span(min(start_ms, heard[0].start_ms), max(end_ms, heard[-1].end_ms))
        anchors = [(n, was - first) for n, at in enumerate(places) if (was := pieces[at].old) is not None]
        timed += time_retyped([words[at] for at in places], heard, anchors, room, language)
    return timed
