"""Runs the segmentation model over the words, in overlapping windows.

It tells apart up to three local speakers in a window, but knows nothing of who they are in the next.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from captioner.core.activity import frames
from captioner.core.roles import SEGMENTATION_FRAME_MS, SEGMENTATION_WINDOW_MS
from captioner.core.types import Word, middle_ms

Array: TypeAlias = NDArray[Any]

STEP_MS = 2500


@dataclass(frozen=True, slots=True)
class Window:
    words: Array
    """The indices of the words in it, in order."""
    shares: Array
    """[words, 3]: how much of each word each local speaker says. A row sums to less if nobody is heard."""


@dataclass(frozen=True, slots=True)
class Segmentation:
    windows: list[Window]
    voices: Array
    """How many people are expected to be talking in each frame of the recording."""


def window_starts(words: Sequence[Word], duration_ms: int) -> list[int]:
    """Of the windows that hold a word. The last one reaches the recording's end."""
    last = max(-(-(duration_ms - SEGMENTATION_WINDOW_MS) // STEP_MS), 0)
    middles = np.array(list(map(middle_ms, words)))
    steps = np.unique(middles // STEP_MS)[:, None] - np.arange(SEGMENTATION_WINDOW_MS // STEP_MS)
    return [int(step) * STEP_MS for step in np.unique(steps.clip(0, last))]


def gather(words: Sequence[Word], starts: Sequence[int], activities: Iterable[Array]) -> Segmentation:
    """From the model's result for each window. None is kept, so that hours take little memory."""
    spans = (frames(word, SEGMENTATION_FRAME_MS) for word in words)
    edges = np.array([(each.start, each.stop) for each in spans])
    middles, length = edges.sum(axis=1) // 2, SEGMENTATION_WINDOW_MS // SEGMENTATION_FRAME_MS
    order = np.argsort(middles, kind="stable")
    middles = middles[order]
    voices, weights = np.zeros((2, starts[-1] // SEGMENTATION_FRAME_MS + length), np.float32)
    taper = np.hamming(length)  # The model is less sure near a window's ends.
    windows = []
    for start, activity in zip(starts, activities, strict=True):
        first = start // SEGMENTATION_FRAME_MS
        voices[first : first + length] += taper * activity.sum(axis=1)
        weights[first : first + length] += taper
        inside = np.sort(order[slice(*np.searchsorted(middles, [first, first + length]))])
        low, high = (edges[inside] - first).clip(0, length).T
        totals = np.cumsum(np.pad(activity, ((1, 0), (0, 0))), axis=0)
        means = (totals[high] - totals[low]) / np.maximum(high - low, 1)[:, None]
        shares = means / np.maximum(means.sum(axis=1, keepdims=True), 0.5)
        windows.append(Window(inside, shares.astype(np.float32)))
    return Segmentation(windows, voices / np.maximum(weights, 1e-6))


def change_chances(segmentation: Segmentation, count: int) -> Array:
    """For each word, the probability that the word before it is another local speaker's."""
    different, seen = np.zeros((2, count))
    for window in segmentation.windows:
        before, after = window.shares[:-1], window.shares[1:]
        different[window.words[1:]] += (
            np.abs(before - after).sum(axis=1) / 2 - abs(before.sum(1) - after.sum(1)) / 2
        )
        seen[window.words[1:]] += 1
    chances: Array = different / np.maximum(seen, 1)
    return chances
