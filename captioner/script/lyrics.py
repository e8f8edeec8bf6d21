"""Times lyrics in a full mix.

The words in each of a row of overlapping windows are teacher-forced. One path through all of the decoder's
attention gives better times, which decide each window's words for the next round. The last round also reads
them a syllable at a time, since one token often spans several.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise, starmap
from typing import NamedTuple

from captioner.alignment.melody import FRAME_MS, Melody
from captioner.alignment.notes import with_syllables
from captioner.alignment.viterbi import Array
from captioner.core.activity import Recording
from captioner.core.clip import MAX_CLIP_MS
from captioner.core.progress import Step
from captioner.core.roles import AttentionAligner, DecodedClip, Inference, TokenRanges
from captioner.core.runs import cut_after, cut_by_sizes
from captioner.core.types import FASTEST_LETTER_MS, Finding, Span, Token, Word, middle_ms
from captioner.script import song
from captioner.script.anchors import Anchor, RecognizedText
from captioner.script.findings import announce_dropped, guessed_passages
from captioner.script.gaps import Gaps, LineFinder
from captioner.script.keys import phonetic_keys
from captioner.script.plan import SPOKEN, AlignedWord, match_script
from captioner.script.squeezed import Placed, are_vocables, place_squeezed
from captioner.script.text import ScriptWord, letter_count
from captioner.speech.windows import read_clip
from captioner.text.syllables import split_syllables
from captioner.text.words import is_unspaced

_HOP_MS = MAX_CLIP_MS // 2
_SECTION_MS = 200_000  # The path's memory grows with the square of this.
_MOST_ROUNDS = 4
# A line that is not sung has less confidence than this, or less confidence times length.
_CLEAR, _CLEAR_LETTER_MS = 0.35, 30
_BREATH_MS = 300
_SLACK_MS = 15_000  # When lines repeat, the time for one that was missed may lie beside another.

_Attention = tuple[Array, Array, TokenRanges]


class _Reading(NamedTuple):
    """A window, and the words that are teacher-forced in it."""

    start_ms: int
    words: tuple[int, ...]
    by_syllable: bool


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
    ) -> tuple[list[AlignedWord], list[Finding]]:
        """The words, and the passages whose times are a guess.

        Lines that the recogniser missed are timed with the rest, and only then weighed.
        """
        missed = _MissedLines(finder, trusts_times=self._aligner.has_fitted_heads)
        gaps = Gaps(recognized, self._recording.audio.duration_ms, missed)
        entries, placed = self._timed(match_script(words, anchors, gaps), missed.room_of)
        if missed.reject_unsung(entries):
            entries, placed = self._timed(match_script(words, anchors, gaps), missed.room_of)
        for place, (word, verdict) in placed.items():
            is_left_out = verdict == "no room" and entries[place].source
            entries[place] = entries[place]._replace(
                word=word, role="unspoken" if is_left_out else entries[place].role
            )
        guessed = {place for place, (_, verdict) in placed.items() if verdict == "guessed"}
        announce_dropped(entries, [entry.word for entry in entries if entry.role == "ad-lib"])
        # Fillers keep the recogniser's times, which are out of order with the song's.
        return [entry for entry in entries if entry.role != "filler"], list(
            guessed_passages(entries, guessed)
        )

    def time_recognized(self, words: Sequence[Word]) -> list[Word]:
        """A recogniser's own words, timed as lyrics are. They keep its confidence."""
        _, placed = self._timed([AlignedWord("ad-lib", word) for word in words], lambda entry: None)
        return [
            replace(placed[at].word, confidence=word.confidence) if at in placed else word
            for at, word in enumerate(words)
        ]

    def _timed(
        self, entries: list[AlignedWord], room_of: Callable[[AlignedWord], Span | None]
    ) -> tuple[list[AlignedWord], dict[int, Placed]]:
        """The entries with the path's times, and by their places what the melody makes of those."""
        places = [place for place, entry in enumerate(entries) if entry.role in (*SPOKEN, "ad-lib")]
        audio, placed = self._recording.audio, dict[int, Placed]()
        for part, span in _sections([entries[place] for place in places], audio.duration_ms):
            own = places[part.start : part.stop]
            section = [entries[place] for place in own]
            if span.duration_ms < FRAME_MS:
                continue
            melody, lines = Melody(audio.read(span.start_ms, span.end_ms), span.start_ms), _lines(section)
            words = self._time_section(section, lines, melody, span, list(map(room_of, section)))
            for place, word in zip(own, words, strict=True):
                entries[place] = entries[place]._replace(word=word)
            keys = phonetic_keys(words, self._language)
            placed |= zip(own, place_squeezed(words, keys, lines, melody, span, self._language), strict=True)
            label = f"Timing the lyrics in {self._recording.name}"
            self._inference.progress(Step(label, span.end_ms, audio.duration_ms, "ms", "align"))
        return entries, placed

    def _time_section(
        self,
        section: Sequence[AlignedWord],
        lines: Sequence[range],
        melody: Melody,
        span: Span,
        rooms: Sequence[Span | None],
    ) -> list[Word]:
        words = [entry.word for entry in section]
        syllables = [split_syllables(word.text, self._language) for word in words]
        letters = phonetic_keys([Token(text) for own in syllables for text in own], self._language)
        keys = cut_by_sizes(letters, map(len, syllables))
        ends = [at == line[-1] for line in lines for at in line]
        executor, starts = self._inference.executor, self._window_starts(span)
        self._encoded = {start: self._encoded[start] for start in starts if start in self._encoded}
        reaches = [room or _middle(word) for word, room in zip(words, rooms, strict=True)]
        attended: dict[_Reading, _Attention] = {}
        for round_number in range(1, _MOST_ROUNDS + 2):
            readings = [
                _Reading(start, inside, False) for start in starts if (inside := _inside(reaches, start))
            ]
            is_last = round_number > _MOST_ROUNDS or all(reading in attended for reading in readings)
            if is_last:
                readings += [reading._replace(by_syllable=True) for reading in readings]
            # An encoding serves one pass at a time, so a window's two readings are not made together.
            for _, group in groupby(
                [each for each in readings if each not in attended], lambda r: r.by_syllable
            ):
                new = list(group)
                attended |= zip(
                    new, executor.call_each(partial(self._attend, words, syllables), new), strict=True
                )
            scores = song.LetterScores(keys, len(melody.onsets))
            for each in readings:
                scores.add(
                    melody.frame(each.start_ms), each.words, *attended[each], by_syllable=each.by_syllable
                )
            if sung := executor.call(scores.best_times, ends, melody):
                words = [self._word(*own, span) for own in zip(words, syllables, sung, strict=True)]
            if is_last:
                break
            reaches = list(map(_middle, words))
        return words

    def _word(self, word: Word, syllables: Sequence[str], sung: song.Sung, section: Span) -> Word:
        word = replace(
            word,
            start_ms=section.start_ms + sung.span.start_ms,
            end_ms=min(section.start_ms + sung.span.end_ms, section.end_ms),
            confidence=round(1 / (1 + math.exp(1 - max(sung.support, -20))), 3),
            timed_by=self._aligner.name,
        )
        return with_syllables(word, syllables, [section.start_ms + ms for ms in sung.syllable_starts_ms])

    def _window_starts(self, span: Span) -> range:
        last_ms = min(span.end_ms - _HOP_MS // 2, self._recording.audio.duration_ms - _HOP_MS)
        first_ms = max(span.start_ms - _HOP_MS // 2, 0) // _HOP_MS * _HOP_MS
        return range(first_ms, max(last_ms, first_ms + 1), _HOP_MS)

    def _attend(
        self, words: Sequence[Word], syllables: Sequence[Sequence[str]], reading: _Reading
    ) -> _Attention:
        start_ms, inside, by_syllable = reading
        if start_ms not in self._encoded:
            clip = read_clip(self._recording.audio, (Span(start_ms, start_ms + MAX_CLIP_MS),))
            self._encoded[start_ms] = self._aligner.prepare(clip)
        tokens = []
        for index in inside:
            *firsts, last = syllables[index] if by_syllable else [words[index].text]
            # A space makes the tokenizer end a token there, as it does anyway between characters.
            tokens += [Token(text, not is_unspaced(text)) for text in firsts]
            tokens.append(Token(last, words[index].space_after))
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
        if are_vocables([source.key for source, _ in line]):
            return room.duration_ms >= 2 * FASTEST_LETTER_MS * letters
        confidence = sum(word.confidence or 0 for _, word in line) / len(line)
        sung_ms = sum(word.end_ms - word.start_ms for _, word in line)
        return (
            self._trusts_times and confidence >= _CLEAR and confidence * sung_ms >= _CLEAR_LETTER_MS * letters
        )


def _lines(section: Sequence[AlignedWord]) -> list[range]:
    def ends_line(a: AlignedWord, b: AlignedWord) -> bool:
        if a.source and b.source:
            return a.word.ends_line or a.source.sentence != b.source.sentence
        is_apart = b.word.start_ms - a.word.end_ms >= _BREATH_MS or not a.word.text[-1].isalnum()
        return bool(a.source or b.source) or is_apart or b.word.text[0].isupper()

    return cut_after(range(len(section)), starmap(ends_line, pairwise(section)))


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
        return between_ms // FRAME_MS * FRAME_MS

    def firmness(index: int) -> tuple[int, int]:
        heard = sum(entry.role == "same" for entry in entries[max(index - 2, 0) : index + 2])
        return heard, entries[index].word.start_ms - entries[index - 1].word.end_ms

    first = start_ms = 0
    while first < len(entries):
        start_ms = max(start_ms, (entries[first].word.start_ms - 4 * _HOP_MS) // FRAME_MS * FRAME_MS)
        stop = next(
            (i for i in range(first + 1, len(entries)) if entries[i].word.end_ms > start_ms + _SECTION_MS),
            len(entries),
        )
        if stop < len(entries):
            stop = max(range((first + stop + 1) // 2, stop + 1), key=firmness)
        limit_ms = cut_ms(stop) if stop < len(entries) else end_ms
        yield range(first, stop), Span(start_ms, min(limit_ms, entries[stop - 1].word.end_ms + 4 * _HOP_MS))
        first, start_ms = stop, limit_ms
