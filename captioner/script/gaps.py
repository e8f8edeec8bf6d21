"""Explains what lies between two anchors: a mishearing, a line that was not spoken, or an ad-lib."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from rapidfuzz.distance import LCSseq

from captioner.core.times import divide
from captioner.core.types import Span, middle_ms
from captioner.script.anchors import PAUSE_MS, RecognizedText
from captioner.script.text import ScriptWord

Role = Literal["same", "changed", "unspoken", "note", "ad-lib", "filler"]
"""same      A script word that was heard as it is written.
changed   One that was heard as something else, or missed.
unspoken  One that is not in the recording.
note      A label or sound cue, which is not in the recording either.
ad-lib    A heard word that the script lacks.
filler    Likewise, but too little to trust the recogniser over the author.
"""

LineFinder = Callable[[Span, Sequence[Sequence[ScriptWord]]], Sequence[Span | None]]
"""Searches for some sentences in a span, and tells for each roughly where it is said, if it is."""

LEAST_WORD_MS = 30

# In letters. A "few words" of a sentence are kept whatever was heard.
_FEW = 24
_LEAST_AD_LIB, _LEAST_IN_SENTENCE, _LEAST_ALONE = 12, 18, 4
_FEWEST_IN_SENTENCE = 4  # Words.
_LONGEST_PIECE = 30  # Words. Text without punctuation is weighed in parts.
_MOST_COMPARISONS = 200_000
_LONG_PAUSE_MS = 1500
_LONGEST_WORD_MS, _LONGEST_LETTER_MS = 200, 100


class Block(NamedTuple):
    role: Role
    words: Sequence[ScriptWord]
    heard: range
    span: Span | None = None
    """Where the words lie, or would have lain, if nothing that was heard shows it."""


class _Piece(NamedTuple):
    words: Sequence[ScriptWord]
    key: str
    follows: bool
    """It is in one sentence with the anchor before the gap."""
    leads: bool

    @property
    def is_note(self) -> bool:
        return self.words[0].is_note

    @property
    def is_certain(self) -> bool:
        return (self.follows or self.leads) and not self.is_note and len(self.key) < _FEW


@dataclass(frozen=True, slots=True)
class Gaps:
    recognized: RecognizedText
    duration_ms: int
    finder: LineFinder

    def explain(
        self, words: Sequence[ScriptWord], heard: range, before: ScriptWord | None, after: ScriptWord | None
    ) -> Iterator[Block]:
        pieces = _pieces(words, before, after)
        inside = before is not None and after is not None and _together(before, after)
        done, waiting = heard.start, []
        for piece, part in zip(pieces, self._locate(pieces, heard), strict=True):
            if part is None:
                waiting.append(piece)
                continue
            yield from self._unmatched(waiting, range(done, part.start), inside)
            yield Block("changed", piece.words, part)
            done, waiting = part.stop, []
        yield from self._unmatched(waiting, range(done, heard.stop), inside)

    def _locate(self, pieces: Sequence[_Piece], heard: range) -> list[range | None]:
        """The heard words that each piece sounds like, in order."""
        if len(pieces) == 1 and pieces[0].is_certain and self._about(len(pieces[0].key), heard):
            return [heard]
        thorough = sum(len(piece.words) for piece in pieces) * len(heard) <= _MOST_COMPARISONS
        # For each place in the recognised text, the best score of the pieces so far, and where they lie.
        best: list[tuple[float, dict[int, range]]] = [(0.0, {})] * (len(heard) + 1)
        for index, piece in enumerate(pieces):
            if not (thorough or piece.is_certain) or not piece.key:
                continue
            after = [(-1e9, {})] * len(best) if piece.is_certain else best.copy()
            for part, likeness in self._likenesses(piece, heard):
                score, places = best[part.start - heard.start]
                if score + likeness > after[part.stop - heard.start][0]:
                    after[part.stop - heard.start] = (score + likeness, {**places, index: part})
            for place in range(1, len(after)):
                after[place] = max(after[place - 1], after[place], key=lambda choice: choice[0])
            best = after
        return [best[-1][1].get(index) for index in range(len(pieces))]

    def _likenesses(self, piece: _Piece, heard: range) -> Iterator[tuple[range, float]]:
        """Above 0, more letters agree than unrelated words of that length would have in common."""
        recognized, size = self.recognized, len(piece.key)
        doubt = 0.0 if piece.is_certain else 4 + piece.is_note
        if piece.words[0].margin and not piece.words[0].may_be_prose:
            doubt += size / 2  # Among a thousand times and names, some resemble an ad-lib.
        for start in range(heard.start, heard.stop + 1):
            letters, cost = "", doubt - recognized.breaks[start]
            for stop in range(start, heard.stop + 1):
                touches = (piece.follows and start == heard.start) or (piece.leads and stop == heard.stop)
                if piece.is_certain and not touches and not piece.leads:
                    break
                if touches if piece.is_certain else 2 * len(letters) >= size:
                    likeness = 2 * LCSseq.similarity(piece.key, letters) - 0.52 * (size + len(letters))
                    uneven = 0.25 * abs(size - len(letters)) if piece.is_certain else 0
                    yield range(start, stop), likeness - uneven - cost + recognized.breaks[stop]
                if stop == heard.stop or len(letters) > 1.5 * size + 4:
                    break
                cost += 3 * (stop > start and recognized.pause_ms(stop) > _LONG_PAUSE_MS)
                letters += recognized.keys[stop]

    def _about(self, letters: int, heard: range) -> bool:
        return self.recognized.letters(heard) <= 1.5 * letters + 6

    def _unmatched(self, pieces: Sequence[_Piece], heard: range, inside: bool) -> Iterator[Block]:
        if not pieces:
            yield from self._extra(heard, inside)
            return
        room, done = self._room(heard), heard.start
        for own, span in _claims(pieces, self._verdicts(pieces, heard, room)):
            if span is None:
                yield from (Block("note" if p.is_note else "unspoken", p.words, range(0), room) for p in own)
                continue
            block = self._claim(
                [word for piece in own for word in piece.words], span, range(done, heard.stop)
            )
            yield from self._extra(range(done, block.heard.start), inside)
            yield block
            done = block.heard.stop
        yield from self._extra(range(done, heard.stop), inside)

    def _claim(self, said: Sequence[ScriptWord], span: Span, free: range) -> Block:
        """The words take what was heard in their span or, if that is far too much, its likest part."""
        words, key = self.recognized.words, "".join(word.key for word in said)
        first, last = (
            bisect_left(words, ms, free.start, free.stop, key=middle_ms)
            for ms in (span.start_ms, span.end_ms)
        )
        part = range(first, last)
        if self.recognized.letters(part) > 2 * len(key) + _FEW and len(said) <= _LONGEST_PIECE:
            choices = self._likenesses(_Piece(said, key, False, False), part)
            part = max(choices, key=lambda choice: choice[1], default=(part, 0))[0]
        start_ms = max(span.start_ms, words[part.start - 1].end_ms if part.start > free.start else 0)
        end_ms = min(span.end_ms, words[part.stop].start_ms) if part.stop < free.stop else span.end_ms
        return Block("changed", said, part, Span(start_ms, end_ms))

    def _verdicts(self, pieces: Sequence[_Piece], heard: range, room: Span) -> list[Span | None]:
        asked = [i for i, p in enumerate(pieces) if not p.is_note or (heard and p.words[0].may_be_prose)]
        letters = sum(len(pieces[index].key) for index in asked)
        spans: Sequence[Span | None]
        if not asked:
            spans = []
        elif heard and letters < _FEW and self._comparable(letters, heard):
            words = self.recognized.words
            spans = [Span(words[heard.start].start_ms, words[heard.stop - 1].end_ms)] * len(asked)
        else:
            spans = self.finder(room, [pieces[index].words for index in asked])
        verdicts = dict(zip(asked, spans, strict=True))
        return [verdicts.get(index) for index in range(len(pieces))]

    def _comparable(self, letters: int, heard: range) -> bool:
        return self._about(letters, heard) and letters <= 2 * self.recognized.letters(heard) + 4

    def _room(self, heard: range) -> Span:
        """The time around these words. An aligner stretches words over speech that it has no text for."""
        words, start_ms, end_ms = self.recognized.words, 0, self.duration_ms
        if heard.start:
            word = words[heard.start - 1]
            start_ms = min(word.end_ms, word.start_ms + self._longest_ms(heard.start - 1))
        if heard.stop < len(words):
            word = words[heard.stop]
            end_ms = max(word.start_ms, word.end_ms - self._longest_ms(heard.stop))
        return Span(start_ms, max(end_ms, start_ms))

    def _longest_ms(self, index: int) -> int:
        return _LONGEST_WORD_MS + _LONGEST_LETTER_MS * len(self.recognized.keys[index])

    def _extra(self, heard: range, inside: bool) -> Iterator[Block]:
        if not heard:
            return
        recognized = self.recognized
        alone = min(recognized.pause_ms(heard.start), recognized.pause_ms(heard.stop)) >= PAUSE_MS
        alone = alone or all(recognized.ends[at] for at in (heard.start - 1, heard.stop - 1) if at >= 0)
        if inside or not (recognized.breaks[heard.start] and recognized.breaks[heard.stop]):
            counts = recognized.letters(heard) >= _LEAST_IN_SENTENCE and len(heard) >= _FEWEST_IN_SENTENCE
        else:
            counts = recognized.letters(heard) >= (_LEAST_ALONE if alone else _LEAST_AD_LIB)
        yield Block("ad-lib" if counts else "filler", (), heard)


def _claims(pieces: Sequence[_Piece], spans: Sequence[Span | None]) -> list[tuple[list[_Piece], Span | None]]:
    """Runs of pieces with one verdict. Runs that were given the same span share it."""
    groups = groupby(zip(pieces, spans, strict=True), key=lambda verdict: verdict[1])
    claims = [([piece for piece, _ in group], span) for span, group in groups]
    for span, group in groupby([i for i, claim in enumerate(claims) if claim[1]], key=lambda i: claims[i][1]):
        places = list(group)
        sizes = [sum(len(piece.key) for piece in claims[place][0]) for place in places]
        for place, part in zip(places, divide(span, sizes, LEAST_WORD_MS) if span else (), strict=True):
            claims[place] = claims[place][0], part
    return claims


def _pieces(words: Sequence[ScriptWord], before: ScriptWord | None, after: ScriptWord | None) -> list[_Piece]:
    runs: list[list[ScriptWord]] = []
    # When a part of a note was heard, it is ordinary text.
    spoken_notes = {(word.sentence, word.line) for word in (before, after) if word and word.is_note}
    for word in words:
        if word.may_be_prose and (word.sentence, word.line) in spoken_notes:
            word = word._replace(is_note=False)
        if not runs or _kind(runs[-1][-1]) != _kind(word) or not _together(runs[-1][-1], word):
            runs.append([])
        runs[-1].append(word)
    runs = [part for run in runs for part in _even_parts(run)]
    spoken = [run for run in runs if not run[0].is_note]
    return [
        _Piece(
            run,
            "".join(word.key for word in run),
            before is not None and _together(before, run[0]) and bool(spoken) and run is spoken[0],
            after is not None and _together(run[-1], after) and bool(spoken) and run is spoken[-1],
        )
        for run in runs
    ]


def _kind(word: ScriptWord) -> tuple[bool, bool]:
    return word.is_note, word.is_note and word.may_be_prose


def _even_parts(run: list[ScriptWord]) -> list[list[ScriptWord]]:
    count = -(-len(run) // _LONGEST_PIECE)
    return [run[len(run) * i // count : len(run) * (i + 1) // count] for i in range(count)]


def _together(first: ScriptWord, second: ScriptWord) -> bool:
    return first.sentence == second.sentence
