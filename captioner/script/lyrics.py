"""Times lyrics in a full mix.

The words in each of a row of overlapping windows are teacher-forced. One path through all of the decoder's
attention gives better times, which decide each window's words for the next round.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from captioner.alignment.viterbi import Array
from captioner.core.activity import Recording
from captioner.core.clip import MAX_CLIP_MS
from captioner.core.progress import Step
from captioner.core.roles import AttentionAligner, DecodedClip, Inference, TokenRanges
from captioner.core.types import FASTEST_LETTER_MS, Span, Token, Word, middle_ms
from captioner.script import song
from captioner.script.anchors import Anchor, RecognizedText
from captioner.script.findings import announce_dropped
from captioner.script.gaps import Gaps, LineFinder
from captioner.script.keys import phonetic_keys
from captioner.script.plan import SPOKEN, AlignedWord, match_script
from captioner.script.text import ScriptWord, letter_count
from captioner.speech.windows import read_clip

_HOP_MS = MAX_CLIP_MS // 2
_SECTION_MS = 200_000  # The path's memory grows with the square of this.
_MOST_ROUNDS = 4
# A line that is not sung has less confidence than this, or less confidence times length.
_CLEAR, _CLEAR_LETTER_MS = 0.35, 30
# "Ooh", "la la" and "yeah" are hard for any model to confirm.
_VOCABLE = re.compile(r"(?:[bdlmnp]|sh)?[aeiouyhw]+m?|h?m+|(?:[bdln][aeiou])+")
_SLACK_MS = 15_000  # When lines repeat, the time for one that was missed may lie beside another.

_WindowText = tuple[int, tuple[int, ...]]
"""A window's start, and the words that lie in it."""
_Attention = tuple[Array, Array, TokenRanges]


class LyricsTimer:
    def __init__(
        self, inference: Inference, recording: Recording, language: str, aligner: AttentionAligner
    ) -> None:
        self._inference = inference
        self._recording = recording
        self._language = language
        self._aligner = aligner
        self._encoded: dict[int, DecodedClip] = {}
        """By the window's start. A section's windows are kept for its later rounds."""

    def time(
        self,
        words: Sequence[ScriptWord],
        anchors: Sequence[Anchor],
        recognized: RecognizedText,
        finder: LineFinder,
    ) -> list[AlignedWord]:
        """Lines that the recogniser missed are timed with the rest, and only then weighed."""
        missed = _MissedLines(finder, trusts_times=self._aligner.has_fitted_heads)
        gaps = Gaps(recognized, self._recording.audio.duration_ms, missed)
        entries = self._timed(match_script(words, anchors, gaps), missed)
        if missed.reject_unsung(entries):
            entries = self._timed(match_script(words, anchors, gaps), missed)
        announce_dropped(entries, [entry.word for entry in entries if entry.role == "ad-lib"])
        # Fillers keep the recogniser's times, which are out of order with the song's.
        return [entry for entry in entries if entry.role != "filler"]

    def _timed(self, entries: list[AlignedWord], missed: "_MissedLines") -> list[AlignedWord]:
        places = [place for place, entry in enumerate(entries) if entry.role in (*SPOKEN, "ad-lib")]
        end_ms = self._recording.audio.duration_ms
        for part, span in _sections([entries[place] for place in places], end_ms):
            section = [entries[places[index]] for index in part]
            words = self._time_section(section, span, [missed.room_of(entry) for entry in section])
            for index, entry, word in zip(part, section, words, strict=True):
                entries[places[index]] = entry._replace(word=word)
            self._inference.progress(
                Step(f"Timing the lyrics in {self._recording.name}", span.end_ms, end_ms, "ms", "align")
            )
        return entries

    def _time_section(
        self, section: Sequence[AlignedWord], span: Span, rooms: Sequence[Span | None]
    ) -> list[Word]:
        words = [entry.word for entry in section]
        keys = phonetic_keys(words, self._language)
        ends = [
            a.word.ends_line or not (a.source and b.source) or a.source.sentence != b.source.sentence
            for a, b in zip(section, [*section[1:], section[-1]], strict=True)
        ]
        executor, frames = self._inference.executor, span.duration_ms // song.FRAME_MS
        if frames < len(words):
            return words
        onsets = song.onset_scores(self._recording.audio.read(span.start_ms, span.end_ms))
        starts = self._window_starts(span)
        self._encoded = {start: self._encoded[start] for start in starts if start in self._encoded}
        reaches = [room or _middle(word) for word, room in zip(words, rooms, strict=True)]
        attended: dict[_WindowText, _Attention] = {}
        for _ in range(_MOST_ROUNDS):
            windows = [(start, inside) for start in starts if (inside := _inside(reaches, start))]
            new = [window for window in windows if window not in attended]
            if not new:
                break
            attended |= zip(new, executor.call_each(partial(self._attend, words), new), strict=True)
            scores = song.LetterScores(keys, frames)
            for start, inside in windows:
                scores.add((start - span.start_ms) // song.FRAME_MS, inside, *attended[start, inside])
            sung = executor.call(scores.best_times, ends, onsets)
            if sung:
                words = [self._word(word, own, span) for word, own in zip(words, sung, strict=True)]
            reaches = list(map(_middle, words))
        return words

    def _word(self, word: Word, sung: song.Sung, section: Span) -> Word:
        return replace(
            word,
            start_ms=section.start_ms + sung.span.start_ms,
            end_ms=min(section.start_ms + sung.span.end_ms, section.end_ms),
            confidence=round(1 / (1 + math.exp(1 - max(sung.support, -20))), 3),
            timed_by=self._aligner.name,
        )

    def _window_starts(self, span: Span) -> range:
        last_ms = min(span.end_ms - _HOP_MS // 2, self._recording.audio.duration_ms - _HOP_MS)
        first_ms = max(span.start_ms - _HOP_MS // 2, 0) // _HOP_MS * _HOP_MS
        return range(first_ms, max(last_ms, first_ms + 1), _HOP_MS)

    def _attend(self, words: Sequence[Word], window: _WindowText) -> _Attention:
        start_ms, inside = window
        if start_ms not in self._encoded:
            clip = read_clip(self._recording.audio, (Span(start_ms, start_ms + MAX_CLIP_MS),))
            self._encoded[start_ms] = self._aligner.prepare(clip)
        tokens = [Token(words[index].text, words[index].space_after) for index in inside]
        return self._aligner.frame_scores(self._encoded[start_ms], tokens, self._language)


class _MissedLines:
    """A LineFinder that lets in every line that could fit, until it has seen where the line was put."""

    def __init__(self, finder: LineFinder, *, trusts_times: bool) -> None:
        """Without fitted heads, attention finds a place for any line, so its times prove nothing."""
        self._finder = finder
        self._trusts_times = trusts_times
        self._rooms: dict[int, Span] = {}
        self._rejected: set[int] = set()

    def __call__(self, room: Span, sentences: Sequence[Sequence[ScriptWord]]) -> Sequence[Span | None]:
        if sum(map(letter_count, sentences)) * FASTEST_LETTER_MS > room.duration_ms + _SLACK_MS:
            return self._finder(room, sentences)
        self._rooms |= {word.number: room for sentence in sentences for word in sentence}
        return [None if sentence[0].number in self._rejected else room for sentence in sentences]

    def room_of(self, entry: AlignedWord) -> Span | None:
        return self._rooms.get(entry.source.number) if entry.source else None

    def reject_unsung(self, entries: Sequence[AlignedWord]) -> bool:
        """Whether any line was rejected."""
        for room, group in groupby(entries, key=self.room_of):
            if room is None:
                continue
            timed = [(entry.source, entry.word) for entry in group if entry.source]
            lines = [list(line) for _, line in groupby(timed, key=lambda pair: pair[0].sentence)]
            clear = [self._is_clearly_sung(line, room) for line in lines]
            if all(clear):
                continue
            # The finder gets every line, since it knows a line better after the one before.
            texts = [[source for source, _ in line] for line in lines]
            for text, is_clear, span in zip(texts, clear, self._finder(room, texts), strict=True):
                if not (is_clear or span):
                    self._rejected.update(word.number for word in text)
        return bool(self._rejected)

    def _is_clearly_sung(self, line: Sequence[tuple[ScriptWord, Word]], room: Span) -> bool:
        """A line that is not sung gets squeezed in, where the attention is faint."""
        letters = letter_count(source for source, _ in line)
        if all(_VOCABLE.fullmatch(source.key) for source, _ in line):
            return room.duration_ms >= 2 * FASTEST_LETTER_MS * letters
        confidence = sum(word.confidence or 0 for _, word in line) / len(line)
        sung_ms = sum(word.end_ms - word.start_ms for _, word in line)
        return (
            self._trusts_times and confidence >= _CLEAR and confidence * sung_ms >= _CLEAR_LETTER_MS * letters
        )


def _middle(word: Word) -> Span:
    return Span(middle_ms(word), middle_ms(word))


def _inside(reaches: Sequence[Span], start_ms: int) -> tuple[int, ...]:
    return tuple(
        i for i, r in enumerate(reaches) if r.end_ms >= start_ms and r.start_ms < start_ms + MAX_CLIP_MS
    )


def _sections(entries: Sequence[AlignedWord], end_ms: int) -> Iterator[tuple[range, Span]]:
    """Cut in the longest rests between words that were heard."""

    def cut_ms(index: int) -> int:
        between_ms = (entries[index - 1].word.end_ms + entries[index].word.start_ms) // 2
        return between_ms // song.FRAME_MS * song.FRAME_MS

    def firmness(index: int) -> tuple[int, int]:
        heard = sum(entry.role == "same" for entry in entries[max(index - 2, 0) : index + 2])
        return heard, entries[index].word.start_ms - entries[index - 1].word.end_ms

    first = start_ms = 0
    while first < len(entries):
        start_ms = max(
            start_ms, (entries[first].word.start_ms - 4 * _HOP_MS) // song.FRAME_MS * song.FRAME_MS
        )
        stop = next(
            (i for i in range(first + 1, len(entries)) if entries[i].word.end_ms > start_ms + _SECTION_MS),
            len(entries),
        )
        if stop < len(entries):
            stop = max(range((first + stop + 1) // 2, stop + 1), key=firmness)
        limit_ms = cut_ms(stop) if stop < len(entries) else end_ms
        yield range(first, stop), Span(start_ms, min(limit_ms, entries[stop - 1].word.end_ms + 4 * _HOP_MS))
        first, start_ms = stop, limit_ms
