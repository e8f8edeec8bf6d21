"""The speech stage: masks, packing, and the way back to the recording's clock."""

import numpy as np
import pytest

from captioner.core.activity import Activity
from captioner.core.clip import MAX_CLIP_MS
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import SAMPLES_PER_MS, Span
from captioner.speech import spans, windows


class Ramp:
    """Sound whose every sample tells its own time."""

    def __init__(self, duration_ms):
        self.duration_ms = duration_ms

    def read(self, start_ms, end_ms):
        return (1 + np.arange(start_ms * SAMPLES_PER_MS, end_ms * SAMPLES_PER_MS) // SAMPLES_PER_MS).astype(
            "f"
        )


def activity_of(*stretches):
    """From pairs of seconds and a probability of speech."""
    speech = np.concatenate([np.full(round(s * 1000 / SPEECH_FRAME_MS), p, "f") for s, p in stretches])
    return Activity(speech, np.where(speech > 0.5, -20, -70).astype("f"))


def random_activity(seed):
    random = np.random.default_rng(seed)
    return activity_of(*((random.exponential(6 - 4 * (i % 2)) + 0.1, 0.9 - 0.9 * (i % 2)) for i in range(60)))


def frames_of(parts):
    return [
        frame
        for part in parts
        for span in part
        for frame in range(span.start_ms, span.end_ms, SPEECH_FRAME_MS)
    ]


@pytest.mark.parametrize("seed", range(15))
def test_packing_and_cutting_keep_every_frame_once(seed):
    activity = random_activity(seed)
    kept = spans.speech_mask(activity)
    packed = windows.pack(kept, activity)
    assert frames_of(packed) == (np.flatnonzero(kept) * SPEECH_FRAME_MS).tolist()
    assert all(windows.duration_ms(window) <= MAX_CLIP_MS for window in packed)
    assert all(windows.duration_ms(window) >= MAX_CLIP_MS * 0.66 for window in packed[:-1])
    for window in packed:
        assert windows.joined(windows.halves(window, activity)) == window
        assert windows.joined(windows.passages(window, activity)) == window


@pytest.mark.parametrize("seed", range(5))
def test_a_time_in_a_clip_maps_back_exactly(seed):
    activity = random_activity(seed)
    audio = Ramp(len(activity.speech) * SPEECH_FRAME_MS - 7)
    for window in windows.pack(spans.speech_mask(activity), activity):
        clip = windows.read_clip(audio, window)
        for time in range(0, clip.duration_ms, 337):
            assert clip.locate(time, time + 1).start_ms + 1 == clip.samples[time * SAMPLES_PER_MS]


def test_a_long_stretch_is_cut_in_its_pause():
    activity = activity_of((24, 0.9), (0.3, 0.1), (20, 0.9))
    first, _ = windows.pack(np.ones(len(activity.speech), bool), activity)
    assert 24_000 <= first[-1].end_ms <= 24_300


def test_an_intro_is_trimmed_and_a_blip_is_not_speech():
    activity = activity_of((8, 0), (0.03, 0.9), (12, 0), (3, 0.9), (5, 0))
    assert spans.runs(spans.speech_mask(activity)) == [Span(19_840, 23_296)]


def test_a_loud_steady_mix_is_screened():
    activity = Activity(np.zeros(600, "f"), np.full(600, -14, "f"))
    assert spans.other_sound_mask(spans.speech_mask(activity), spans.sound_mask(activity)).all()


def test_steady_noise_needs_no_screening_but_lively_sound_does():
    level = np.full(600, -40, "f")
    level[300:400] += np.tile([25, 25, 25, 10, 4], 20)
    activity = Activity(np.zeros(600, "f"), level)
    (screened,) = spans.runs(spans.other_sound_mask(spans.speech_mask(activity), spans.sound_mask(activity)))
    assert 9000 < screened.start_ms <= 9600
    assert 12_800 <= screened.end_ms < 13_400
