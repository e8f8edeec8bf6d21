"""One path through a song's words, scored by a decoder's attention and by the melody.

A syllable is one frame of onset, then its letters, each held for any time. A rest may follow a word, more
cheaply at the end of a line. So held notes and instrumental breaks need no rules of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from captioner.alignment.melody import FRAME_MS, LAG_MS, Melody
from captioner.alignment.viterbi import Array, best_path
from captioner.core.runs import cut_by_sizes
from captioner.core.types import Span

_REST_AFTER_LINE, _REST_IN_LINE = -0.5, -1.5  # Against a pause in speech.
_UNCOVERED, _UNCOVERED_REST = 1e-6, 4.0  # For frames that no window with words covers.
_ONSET, _VOICE = 1.3, 0.4  # Against attention, for each standard deviation.
_BREAK_FRAMES = 75
_FIRST_LETTER = -1.0  # A first letter is short, which keeps the start near the frame where it is heard.
_ONCE = -100.0  # So that an onset takes no more than its one frame.
_FADE_FRAMES = 150  # Attention is less sure near the ends of a window.
_JOINED_MS = 300  # A shorter rest is a part of the note before it.


@dataclass(frozen=True, slots=True)
class Sung:
    span: Span
    support: float
    """How far the word's frames score above a rest, on average."""
    syllable_starts_ms: tuple[int, ...]


class LetterScores:
    """Scores for every letter of some words, in every frame of a part of a song."""

    def __init__(self, keys: Sequence[Sequence[str]], frames: int) -> None:
        """`keys` has the letters of each syllable of each word."""
        self._keys = [key or "-" for word in keys for key in word]
        self._words = cut_by_sizes(range(len(self._keys)), map(len, keys))
        self._firsts = list(accumulate(map(len, self._keys), initial=0))
        self._attention = np.zeros((self._firsts[-1], frames), np.float32)
        self._rests = np.zeros(frames, np.float32)
        self._weights = np.full(frames, _UNCOVERED, np.float32)

    def add(
        self,
        frame: int,
        words: Sequence[int],
        scores: Array,
        pauses: Array,
        places: Sequence[tuple[float, float] | None],
        *,
        by_syllable: bool,
    ) -> None:
        """One window's attention, which starts at `frame` and has two columns for each frame.

        `places` has the tokens of each of the words, or of each of their syllables.
        """
        count = len(pauses) // 2
        first, last = max(-frame, 0), min(count, len(self._rests) - frame)
        if last <= first:
            return
        fade = np.minimum(np.minimum(np.arange(1, count + 1), np.arange(count, 0, -1)) / _FADE_FRAMES, 1)
        fade, columns = fade[first:last], slice(frame + first, frame + last)
        tokens = scores[:, 2 * first : 2 * last].reshape(len(scores), -1, 2).mean(axis=2) * fade
        units = [self._words[word] for word in words]
        units = [range(at, at + 1) for unit in units for at in unit] if by_syllable else units
        for unit, place in zip(units, places, strict=True):
            if place:
                letters = slice(self._firsts[unit.start], self._firsts[unit.stop])
                size = letters.stop - letters.start
                own = (place[0] + (np.arange(size) + 0.5) / size * (place[1] - place[0])).astype(int)
                self._attention[letters, columns] += tokens[own]
        self._rests[columns] += pauses[2 * first : 2 * last].reshape(-1, 2).mean(axis=1) * fade
        self._weights[columns] += fade

    def best_times(self, ends_line: Sequence[bool], melody: Melody) -> list[Sung] | None:
        """Times from the first frame. None if there are more words than frames."""
        levels = melody.voice_levels(3)
        voice = ((levels - np.median(levels)) / (levels.std() + 1e-9)).clip(-1.5, 1.5)
        # Attention comes to a word early, while the singer still draws breath.
        heard_rests = self._rests / self._weights - _VOICE * voice.astype(np.float32)
        rests = np.where(self._weights > _UNCOVERED, heard_rests, _UNCOVERED_REST)
        rows: list[int] = []
        costs: list[float] = []
        starts = []
        for first, key in zip(self._firsts, self._keys, strict=False):
            starts.append(len(rows))
            rows += [first, *range(first, first + len(key)), first + len(key) - 1]
            costs += [_ONCE, _FIRST_LETTER * (len(key) > 1), *[0] * len(key)]
        scores = np.empty((len(rows) + 2, len(rests)), np.float32)
        np.divide(self._attention[rows], self._weights, out=scores[:-2])
        scores[:-2] += np.array(costs, np.float32)[:, None] - rests
        scores[starts] += _ONSET * melody.onsets
        # An instrumental break may come anywhere, even in the middle of what was written as a line.
        voiced = (self._attention.max(axis=0) / self._weights > rests).astype(np.float32)
        is_break = (
            np.convolve(voiced, np.ones(_BREAK_FRAMES))[_BREAK_FRAMES // 2 :][: len(rests)]
            < _BREAK_FRAMES / 4
        )
        scores[-2] = np.where(is_break, _REST_AFTER_LINE, _REST_IN_LINE)
        scores[-1] = _REST_AFTER_LINE

        chain, states = [len(rows) + 1], []
        bounds = [*starts, len(rows)]
        for word, ends in zip(self._words, ends_line, strict=True):
            own = bounds[word.start : word.stop + 1]
            states.append([len(chain) + row - own[0] for row in own])
            chain += [*range(own[0], own[-1]), len(rows) + ends]
        required = set(starts)
        path = best_path(scores, chain, [row not in required for row in chain])
        if path is None:
            return None
        earned = scores[np.repeat(chain, np.diff(path.bounds)), np.arange(len(rests))]
        frames = [path.bounds[own].tolist() for own in states]
        return [
            Sung(
                span,
                (float(earned[own[0] : own[-1]].sum()) - _ONCE * (len(own) - 1)) / (own[-1] - own[0]),
                tuple(frame * FRAME_MS + LAG_MS for frame in own[:-1]),
            )
            for span, own in zip(_spans([(own[0], own[-1]) for own in frames]), frames, strict=True)
        ]


def _spans(frames: Sequence[Sequence[int]]) -> list[Span]:
    times = [(start * FRAME_MS + LAG_MS, end * FRAME_MS + LAG_MS) for start, end in frames]
    following = [start for start, _ in times[1:]] + [times[-1][1]]
    return [
        Span(start, later if later - end <= _JOINED_MS else end)
        for (start, end), later in zip(times, following, strict=True)
    ]
