"""One path through a song's words, scored by a decoder's attention and by onsets.

A word is one frame of onset, then its letters, each held for any time. A rest may follow, more cheaply at the
end of a line. So held notes and instrumental breaks need no rules of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from captioner.alignment.viterbi import Array, best_path
from captioner.core.clip import Samples
from captioner.core.types import SAMPLES_PER_MS, Span

FRAME_MS = 40

_REST_AFTER_LINE, _REST_IN_LINE = -0.5, -1.5  # Against a pause in speech.
_UNCOVERED, _UNCOVERED_REST = 1e-6, 4.0  # For frames that no window with words covers.
_BREAK_FRAMES = 75
_FIRST_LETTER = -1.0  # A first letter is short, which keeps the start near the frame where it is heard.
_ONCE = -100.0  # So that an onset takes no more than its one frame.
_FADE_FRAMES = 150  # Attention is less sure near the ends of a window.
_LAG_MS = 20
_JOINED_MS = 300  # A shorter rest is a part of the note before it.
_SPECTRUM = 1024
_VOICE_BINS = slice(13, 260)  # From 200 Hz to 4 kHz.


@dataclass(frozen=True, slots=True)
class Sung:
    span: Span
    support: float
    """How far the word's frames score above a rest, on average."""


class LetterScores:
    """Scores for every letter of some words, in every frame of a part of a song."""

    def __init__(self, keys: Sequence[str], frames: int) -> None:
        self._keys = [key or "-" for key in keys]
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
    ) -> None:
        """One window's attention, which starts at `frame` and has two columns for each frame."""
        count = len(pauses) // 2
        first, last = max(-frame, 0), min(count, len(self._rests) - frame)
        if last <= first:
            return
        fade = np.minimum(np.minimum(np.arange(1, count + 1), np.arange(count, 0, -1)) / _FADE_FRAMES, 1)
        fade, columns = fade[first:last], slice(frame + first, frame + last)
        tokens = scores[:, 2 * first : 2 * last].reshape(len(scores), -1, 2).mean(axis=2) * fade
        for word, place in zip(words, places, strict=True):
            if place:
                size = len(self._keys[word])
                own = (place[0] + (np.arange(size) + 0.5) / size * (place[1] - place[0])).astype(int)
                self._attention[self._firsts[word] : self._firsts[word + 1], columns] += tokens[own]
        self._rests[columns] += pauses[2 * first : 2 * last].reshape(-1, 2).mean(axis=1) * fade
        self._weights[columns] += fade

    def best_times(self, ends_line: Sequence[bool], onsets: Array) -> list[Sung] | None:
        """Times from the first frame. None if there are more words than frames."""
        rests = np.where(self._weights > _UNCOVERED, self._rests / self._weights, _UNCOVERED_REST)
        rows: list[int] = []
        costs, starts = [], []
        for first, key in zip(self._firsts, self._keys, strict=False):
            starts.append(len(rows))
            rows += [first, *range(first, first + len(key)), first + len(key) - 1]
            costs += [_ONCE, _FIRST_LETTER * (len(key) > 1), *[0] * len(key)]
        scores = np.empty((len(rows) + 2, len(rests)), np.float32)
        np.divide(self._attention[rows], self._weights, out=scores[:-2])
        scores[:-2] += np.array(costs, np.float32)[:, None] - rests
        scores[starts] += onsets
        # An instrumental break may come anywhere, even in the middle of what was written as a line.
        voiced = (self._attention.max(axis=0) / self._weights > rests).astype(np.float32)
        is_break = (
            np.convolve(voiced, np.ones(_BREAK_FRAMES))[_BREAK_FRAMES // 2 :][: len(rests)]
            < _BREAK_FRAMES / 4
        )
        scores[-2] = np.where(is_break, _REST_AFTER_LINE, _REST_IN_LINE)
        scores[-1] = _REST_AFTER_LINE

        chain, states = [len(rows) + 1], []
        for start, stop, ends in zip(starts, [*starts[1:], len(rows)], ends_line, strict=True):
            states.append((len(chain), len(chain) + stop - start))
            chain += [*range(start, stop), len(rows) + ends]
        required = set(starts)
        path = best_path(scores, chain, [row not in required for row in chain])
        if path is None:
            return None
        earned = scores[np.repeat(chain, np.diff(path.bounds)), np.arange(len(rests))]
        frames = path.bounds[np.array(states)].tolist()
        support = [(float(earned[start:end].sum()) - _ONCE) / (end - start) for start, end in frames]
        return [Sung(*pair) for pair in zip(_spans(frames), support, strict=True)]


def _spans(frames: Sequence[Sequence[int]]) -> list[Span]:
    times = [(start * FRAME_MS + _LAG_MS, end * FRAME_MS + _LAG_MS) for start, end in frames]
    following = [start for start, _ in times[1:]] + [times[-1][1]]
    return [
        Span(start, later if later - end <= _JOINED_MS else end)
        for (start, end), later in zip(times, following, strict=True)
    ]


def onset_scores(samples: Samples) -> Array:
    """For each frame, how much new sound starts in the voice's range, in standard deviations."""
    hop = FRAME_MS * SAMPLES_PER_MS
    windows = sliding_window_view(np.pad(samples, _SPECTRUM // 2), _SPECTRUM)[::hop][: len(samples) // hop]
    spectrum = np.fft.rfft(windows * np.hanning(_SPECTRUM).astype(np.float32))[:, _VOICE_BINS]
    levels = np.log1p(np.abs(spectrum) / (samples.std() + 1e-9))
    rises = np.maximum(np.diff(levels, axis=0, prepend=levels[:1]), 0).mean(axis=1)
    scores: Array = ((rises - rises.mean()) / (rises.std() + 1e-9)).clip(max=4)
    return scores
