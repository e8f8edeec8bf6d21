"""Decides which frames of a recording are worth a recogniser's time. A mask has a value for each frame."""

from collections.abc import Iterable

import numpy as np

from captioner.core.activity import Activity, frames
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import Span
from captioner.masks import Mask, nearby, true_runs
from captioner.speech.activity import SILENCE_DB

_SPEECH_STARTS = 0.5
_SPEECH_LASTS = 0.25
_SHORTEST_SPEECH_MS = 96
_LEAD_MS = 192
_TAIL_MS = 256
_MASKED_EDGE_MS = 384
_KEPT_PAUSE_MS = 320  # Beyond the lead and the tail.
_KEPT_SOUND_MS = 1500

# Hum and hiss waver by less than this within a second or so; voices by more, unless in a loud mix.
_LIVELY_DB = 8.0
_LIVELY_REACH_FRAMES = 24
_LOUD_DB = -32.0
_FLICKER_MS = 200
_QUIETEST_SOUND_DB = SILENCE_DB + 15
_SHORTEST_SOUND_MS = 400


def runs(mask: Mask) -> list[Span]:
    return [Span(start * SPEECH_FRAME_MS, stop * SPEECH_FRAME_MS) for start, stop in true_runs(mask)]


def mask_of(spans: Iterable[Span], like: Mask) -> Mask:
    mask = np.zeros_like(like)
    for span in spans:
        mask[frames(span)] = True
    return mask


def speech_mask(activity: Activity) -> Mask:
    """What VAD takes for speech, with room for the soft sounds at its edges."""
    likely = activity.speech >= _SPEECH_LASTS
    speech = [
        span
        for span in runs(likely)
        if span.duration_ms >= _SHORTEST_SPEECH_MS and activity.speech[frames(span)].max() >= _SPEECH_STARTS
    ]
    return _padded(speech, likely)


def sound_mask(activity: Activity) -> Mask:
    """Sound of any kind that is loud, or rises above its own background for a moment."""
    level = activity.level_db
    if not len(level):
        return np.zeros(0, np.bool_)
    around = nearby(level, _LIVELY_REACH_FRAMES)
    floor, peak = around.min(axis=1), around.max(axis=1)
    lively = (peak - floor > _LIVELY_DB) & (level > np.maximum(floor + 3, _QUIETEST_SOUND_DB))
    return _bridged(lively | (level > _LOUD_DB), _FLICKER_MS)


def other_sound_mask(speech: Mask, sound: Mask) -> Mask:
    """Sound that VAD rejected. It may be music or noise, or else singing or a whisper."""
    rest = [span for span in runs(sound & ~speech) if span.duration_ms >= _SHORTEST_SOUND_MS]
    return _bridged(_padded(rest, speech), _KEPT_SOUND_MS) & ~speech


def with_margins(kept: Mask, sound: Mask) -> Mask:
    """Add what is too near to be worth the risk of cutting a word."""
    # Under music or noise, VAD misses the first and last syllables.
    wider = (Span(span.start_ms - _MASKED_EDGE_MS, span.end_ms + _MASKED_EDGE_MS) for span in runs(kept))
    kept = _bridged(kept | (mask_of(wider, kept) & sound), _KEPT_PAUSE_MS)
    kept = mask_of((span for span in runs(kept) if span.duration_ms >= _SHORTEST_SOUND_MS // 2), kept)
    for gap in runs(_bridged(kept, _KEPT_SOUND_MS) & ~kept):
        kept[frames(gap)] = sound[frames(gap)].mean() > 0.5
    return kept


def _padded(spans: Iterable[Span], like: Mask) -> Mask:
    return mask_of((Span(span.start_ms - _LEAD_MS, span.end_ms + _TAIL_MS) for span in spans), like)


def _bridged(mask: Mask, longest_ms: int) -> Mask:
    end_ms = len(mask) * SPEECH_FRAME_MS
    gaps = [
        gap for gap in runs(~mask) if gap.duration_ms <= longest_ms and gap.start_ms and gap.end_ms < end_ms
    ]
    return mask | mask_of(gaps, mask)
