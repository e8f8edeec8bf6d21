"""Times lyrics in a full mix.

Whisper reads the words that lie in each of a row of overlapping windows. One path through all of its
attention gives better times, which decide each window's words for the next round.
"""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby

from captioner.alignment.script import song
from captioner.alignment.script.anchors import Anchor, Hearing
from captioner.alignment.script.gaps import Gaps, Judge
from captioner.alignment.script.keys import sound_keys
from captioner.alignment.script.plan import SPOKEN, Entry, lay_over
from captioner.alignment.script.text import ScriptWord, letter_count
from captioner.alignment.viterbi import Array
from captioner.backends.wav2vec2.aligner import CtcAligner
from captioner.backends.whisper.aligner import Places, WhisperAligner
from captioner.core.clip import MAX_CLIP_MS, Clip
from captioner.core.errors import DownloadError
from captioner.core.progress import Step
from captioner.core.types import Span, Token, Word, middle_ms
from captioner.pipeline.loader import unless_refused
from captioner.pipeline.models import Models
from captioner.pipeline.recording import Recording
from captioner.speech.windows import read_clip
from captioner.text.languages import guess_language

log = logging.getLogger(__name__)

_HOP_MS = MAX_CLIP_MS // 2
_SECTION_MS = 200_000  # The path's memory grows with the square of this.
_MOST_ROUNDS = 4
_QUICK_LETTER_MS = 50
# A line that is not sung has less confidence than this, or less confidence times length.
_CLEAR, _CLEAR_LETTER_MS = 0.35, 30
# "Ooh", "la la" and "yeah" are hard for any model to confirm.
_VOCABLE = re.compile(r"(?:[bdlmnp]|sh)?[aeiouyhw]+m?|h?m+|(?:[bdln][aeiou])+")
_SLACK_MS = 15_000  # When lines repeat, the time for one that was missed may lie beside another.

_Reading = tuple[int, tuple[int, ...]]
"""A window's start, and the words that lie in it."""
_Attention = tuple[Array, Array, Places]


class Lyrics:
    def __init__(
        self,
        models: Models,
        recording: Recording,
        language: str,
        whisper: WhisperAligner,
        ctc: CtcAligner | None,
    ) -> None:
        self._models = models
        self._recording = recording
        self._language = language
        self._whisper = whisper
        self._ctc = ctc
        # A clip keeps the models' work on it, so a section's clips are kept for its later rounds.
        self._clip = lru_cache(_SECTION_MS // _HOP_MS + 8)(self._read_clip)

    def time(
        self, words: Sequence[ScriptWord], anchors: Sequence[Anchor], hearing: Hearing, judge: Judge
    ) -> list[Entry]:
        """Lines that the recogniser missed are timed with the rest, and only then weighed."""
        doubts = _Doubts(judge, trusts_times=self._whisper.lens is not None)
        gaps = Gaps(hearing, self._recording.audio.duration_ms, doubts)
        try:
            entries = self._timed(lay_over(words, anchors, gaps), doubts)
            if doubts.refuse_unsung(entries):
                entries = self._timed(lay_over(words, anchors, gaps), doubts)
        finally:
            self._clip.cache_clear()
        return [entry for entry in entries if entry.role != "filler"]

    def _timed(self, entries: list[Entry], doubts: "_Doubts") -> list[Entry]:
        places = [place for place, entry in enumerate(entries) if entry.role in (*SPOKEN, "ad-lib")]
        end_ms = self._recording.audio.duration_ms
        for part, span in _sections([entries[place] for place in places], end_ms):
            section = [entries[places[index]] for index in part]
            words = self._follow(section, span, [doubts.room_of(entry) for entry in section])
            for index, entry, word in zip(part, section, words, strict=True):
                entries[places[index]] = entry._replace(word=word)
            self._models.report(
                Step(f"Timing the lyrics in {self._recording.name}", span.end_ms, end_ms, "ms")
            )
        return entries

    def _follow(self, section: Sequence[Entry], span: Span, rooms: Sequence[Span | None]) -> list[Word]:
        words = [entry.word for entry in section]
        keys = sound_keys(words, self._language)
        ends = [
            a.word.ends_line or not (a.source and b.source) or a.source.sentence != b.source.sentence
            for a, b in zip(section, [*section[1:], section[-1]], strict=True)
        ]
        scheduler, frames = self._models.scheduler, span.duration_ms // song.FRAME_MS
        if frames < len(words):
            return words
        onsets = song.onset_scores(self._recording.audio.read(span.start_ms, span.end_ms))
        letters = self._letters(span, frames)
        starts = self._window_starts(span)
        reaches = [room or _middle(word) for word, room in zip(words, rooms, strict=True)]
        read: dict[_Reading, _Attention] = {}
        for _ in range(_MOST_ROUNDS):
            readings = [(start, inside) for start in starts if (inside := _inside(reaches, start))]
            new = [reading for reading in readings if reading not in read]
            if not new:
                break
            read |= zip(new, scheduler.follow(partial(scheduler.run, self._read, words), new), strict=True)
            evidence = song.Evidence(keys, frames)
            for start, inside in readings:
                evidence.add((start - span.start_ms) // song.FRAME_MS, inside, *read[start, inside])
            sung = scheduler.run(evidence.follow, ends, letters, onsets)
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
            timed_by=self._whisper.name,
        )

    def _window_starts(self, span: Span) -> range:
        last_ms = min(span.end_ms - _HOP_MS // 2, self._recording.audio.duration_ms - _HOP_MS)
        first_ms = max(span.start_ms - _HOP_MS // 2, 0) // _HOP_MS * _HOP_MS
        return range(first_ms, max(last_ms, first_ms + 1), _HOP_MS)

    def _read_clip(self, start_ms: int) -> Clip:
        return read_clip(self._recording.audio, (Span(start_ms, start_ms + MAX_CLIP_MS),))

    def _read(self, words: Sequence[Word], reading: _Reading) -> _Attention:
        start_ms, inside = reading
        tokens = [Token(words[index].text, words[index].space_after) for index in inside]
        return self._whisper.evidence(self._clip(start_ms), tokens, self._language)

    def _letters(self, span: Span, frames: int) -> Array:
        letters, ctc, scheduler = song.no_letters(frames), self._ctc, self._models.scheduler
        if ctc is None:
            return letters
        starts = range(span.start_ms // MAX_CLIP_MS * MAX_CLIP_MS, span.end_ms, MAX_CLIP_MS)
        outputs = scheduler.follow(lambda start: scheduler.run(ctc.log_probs, self._clip(start)), starts)
        for start, log_probs in zip(starts, outputs, strict=True):
            frame = (start - span.start_ms) // song.FRAME_MS
            if len(log_probs) > 1:
                scores = song.letter_scores(log_probs, ctc.model.alphabet)[:, max(-frame, 0) : frames - frame]
                letters[:, max(frame, 0) : max(frame, 0) + scores.shape[1]] = scores
        return letters


def open_lyrics(models: Models, recording: Recording, language: str, text: str) -> Lyrics | None:
    """None if the user chose an aligner other than Whisper's."""
    whisper = next(models.aligners.in_turn(language, singing=True))
    if not isinstance(whisper, WhisperAligner):
        return None
    ctc = None
    # Though it knows only English, it hears enough letters to help wherever the alphabet is Latin.
    if models.aligners.is_auto and guess_language(text[:2000]) is None:
        try:
            ctc = unless_refused("ctc", partial(models.aligners.load, "ctc"))
        except DownloadError as error:
            log.info("Timing the lyrics without the help of ctc. %s", error)
    return Lyrics(models, recording, language, whisper, ctc if isinstance(ctc, CtcAligner) else None)


class _Doubts:
    """A Judge that lets in every line that could fit, until it has seen where the line was put."""

    def __init__(self, judge: Judge, *, trusts_times: bool) -> None:
        """Without fitted heads, attention finds a place for any line, so its times prove nothing."""
        self._judge = judge
        self._trusts_times = trusts_times
        self._rooms: dict[int, Span] = {}
        self._refused: set[int] = set()

    def __call__(self, room: Span, sentences: Sequence[Sequence[ScriptWord]]) -> Sequence[Span | None]:
        if sum(map(letter_count, sentences)) * _QUICK_LETTER_MS > room.duration_ms + _SLACK_MS:
            return self._judge(room, sentences)
        self._rooms |= {word.number: room for sentence in sentences for word in sentence}
        return [None if sentence[0].number in self._refused else room for sentence in sentences]

    def room_of(self, entry: Entry) -> Span | None:
        return self._rooms.get(entry.source.number) if entry.source else None

    def refuse_unsung(self, entries: Sequence[Entry]) -> bool:
        """Whether any line was refused."""
        for room, group in groupby(entries, key=self.room_of):
            if room is None:
                continue
            timed = [(entry.source, entry.word) for entry in group if entry.source]
            lines = [list(line) for _, line in groupby(timed, key=lambda pair: pair[0].sentence)]
            clear = [self._is_clearly_sung(line, room) for line in lines]
            if all(clear):
                continue
            # The judge gets every line, since it knows a line better after the one before.
            texts = [[source for source, _ in line] for line in lines]
            for text, is_clear, span in zip(texts, clear, self._judge(room, texts), strict=True):
                if not (is_clear or span):
                    self._refused.update(word.number for word in text)
        return bool(self._refused)

    def _is_clearly_sung(self, line: Sequence[tuple[ScriptWord, Word]], room: Span) -> bool:
        """A line that is not sung gets squeezed in, where the attention is faint."""
        letters = letter_count(source for source, _ in line)
        if all(_VOCABLE.fullmatch(source.key) for source, _ in line):
            return room.duration_ms >= 2 * _QUICK_LETTER_MS * letters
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


def _sections(entries: Sequence[Entry], end_ms: int) -> Iterator[tuple[range, Span]]:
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
