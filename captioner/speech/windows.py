"""Packs the frames that are kept into windows, cut at the best pauses."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from captioner.core.activity import PAUSE, Activity, frames
from captioner.core.clip import MAX_CLIP_MS, Clip, Samples
from captioner.core.protocols import SPEECH_FRAME_MS, Audio
from captioner.core.types import Span
from captioner.masks import Mask, nearby
from captioner.speech.spans import runs, speech_mask

Window: TypeAlias = tuple[Span, ...]

_SHORTEST_LAST_MS = 4000  # A scrap on its own lacks the context to be recognised well.
_SHORTEST_PASSAGE_MS = 1800
_LONGEST_PASSAGE_MS = 9000
_TARGET_PEAK = 0.25
_MOST_GAIN = 30.0
_PAUSE_REACH_FRAMES = (2, 6, 16)


def duration_ms(window: Window) -> int:
    return sum(piece.duration_ms for piece in window)


def extent(window: Window) -> Span:
    return Span(window[0].start_ms, window[-1].end_ms)


def pack(kept: Mask, activity: Activity, longest_ms: int = MAX_CLIP_MS) -> list[Window]:
    """Windows that are at least two thirds full, but for the last one."""
    indices = np.flatnonzero(kept)
    parts = np.split(indices, np.searchsorted(indices, activity.joins))
    return [window for part in parts for window in _packed(part, activity, longest_ms)]


def speech_windows(activity: Activity) -> list[Window]:
    """Of only what VAD takes for speech."""
    return pack(speech_mask(activity), activity)


def _packed(indices: np.ndarray, activity: Activity, longest_ms: int) -> list[Window]:
    longest, shortest_last = longest_ms // SPEECH_FRAME_MS, _SHORTEST_LAST_MS // SPEECH_FRAME_MS
    cuts = [0]
    while len(indices) - cuts[-1] > longest:
        last = min(cuts[-1] + longest, len(indices) - shortest_last)
        cuts.append(_best_cut(indices, activity, min(cuts[-1] + longest * 2 // 3, last - 1), last))
    return [_window(indices[first:last]) for first, last in pairwise([*cuts, len(indices)]) if last > first]


def halves(window: Window, activity: Activity) -> list[Window]:
    indices = _indices(window)
    cut = _best_cut(indices, activity, len(indices) // 3, len(indices) * 2 // 3)
    return [_window(indices[:cut]), _window(indices[cut:])]


def passages(window: Window, activity: Activity) -> list[Window]:
    """The window cut at its pauses, the longest first, into stretches long enough to tell their language."""
    indices = _indices(window)
    joints = np.flatnonzero(np.diff(indices) > 1) + 1
    pauses = sorted(runs(activity.speech[indices] < PAUSE), key=lambda pause: -pause.duration_ms)
    middles = [(pause.start_ms + pause.end_ms) // (2 * SPEECH_FRAME_MS) for pause in pauses]
    cuts = [0, len(indices)]
    for cut in [*joints.tolist(), *middles]:
        if min(abs(cut - other) for other in cuts) * SPEECH_FRAME_MS >= _SHORTEST_PASSAGE_MS:
            cuts.append(cut)
    parts = [_window(indices[first:last]) for first, last in pairwise(sorted(cuts))]
    return [half for part in parts for half in _shortened(part, activity)]


def _shortened(window: Window, activity: Activity) -> list[Window]:
    if duration_ms(window) <= _LONGEST_PASSAGE_MS:
        return [window]
    return [part for half in halves(window, activity) for part in _shortened(half, activity)]


def joined(windows: Iterable[Window]) -> Window:
    return _window(np.concatenate([_indices(window) for window in windows]))


def within(window: Window, span: Span) -> Window:
    """The part of a window that lies in a span, out to whole frames."""
    start, end = frames(span).start * SPEECH_FRAME_MS, frames(span).stop * SPEECH_FRAME_MS
    parts = (Span(max(piece.start_ms, start), min(piece.end_ms, end)) for piece in window)
    return tuple(part for part in parts if part.duration_ms > 0)


def read_clip(audio: Audio, window: Window) -> Clip:
    """The window's sound. Quiet pieces are raised, or a recogniser skips them beside loud ones."""
    pieces = [Span(piece.start_ms, min(piece.end_ms, audio.duration_ms)) for piece in window]
    sounds = [audio.read(piece.start_ms, piece.end_ms) for piece in pieces]
    return Clip(np.concatenate([_raised(sound) for sound in sounds]), tuple(pieces))


def _raised(sound: Samples) -> Samples:
    peak = float(np.abs(sound).max(initial=1e-9))
    return sound * np.float32(min(max(_TARGET_PEAK / peak, 1.0), _MOST_GAIN))


def _best_cut(indices: np.ndarray, activity: Activity, first: int, last: int) -> int:
    """The place among `indices`, from `first` to `last`, with the least speech around it."""
    reach = max(_PAUSE_REACH_FRAMES)
    places = np.arange(first, last + 1)
    start = max(indices[first] - reach, 0)
    region = slice(start, indices[last] + reach + 1)
    level = activity.level_db[region]
    busy = activity.speech[region] + (level - level.max()) / 60
    cost = sum(nearby(busy, width).mean(axis=1) for width in _PAUSE_REACH_FRAMES)
    removed_ms = (indices[places] - indices[places - 1] - 1) * SPEECH_FRAME_MS
    # Where audio was left out, the cut is already made; the more of it, the likelier a sentence's end.
    total = np.asarray(cost)[indices[places] - start] - 3 * (removed_ms > 0) - np.log1p(removed_ms / 1000)
    return int(places[np.argmin(total - np.linspace(0, 0.5, len(places)))])


def _indices(window: Window) -> np.ndarray:
    return np.concatenate([np.arange(frames(piece).start, frames(piece).stop) for piece in window])


def _window(indices: np.ndarray) -> Window:
    mask = np.zeros(indices[-1] - indices[0] + 1, np.bool_)
    mask[indices - indices[0]] = True
    offset_ms = int(indices[0]) * SPEECH_FRAME_MS
    return tuple(Span(span.start_ms + offset_ms, span.end_ms + offset_ms) for span in runs(mask))
