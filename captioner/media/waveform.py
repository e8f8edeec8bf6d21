"""The outline of a recording's sound, for the review page."""

import numpy as np

from captioner.core.protocols import Audio
from captioner.core.types import SAMPLES_PER_MS, WAVEFORM_STEP_MS

_READ_MS = 3000 * WAVEFORM_STEP_MS


def waveform(audio: Audio) -> bytes:
    """The peak of each WAVEFORM_STEP_MS, from 0 to 255, where 255 is the recording's highest."""
    steps = -(-audio.duration_ms // WAVEFORM_STEP_MS)
    peaks = np.zeros(steps, np.float32)
    for start_ms in range(0, audio.duration_ms, _READ_MS):
        samples = audio.read(start_ms, min(start_ms + _READ_MS, steps * WAVEFORM_STEP_MS))
        part = np.abs(samples).reshape(-1, WAVEFORM_STEP_MS * SAMPLES_PER_MS).max(axis=1)
        peaks[start_ms // WAVEFORM_STEP_MS :][: len(part)] = part
    peaks *= 255 / (peaks.max(initial=0) or 1)
    return np.rint(peaks).astype(np.uint8).tobytes()
