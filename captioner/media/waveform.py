"""The outline of a recording's sound, for the review page."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from captioner.core.clip import Samples
from captioner.core.progress import Progress
from captioner.core.protocols import Audio
from captioner.core.types import SAMPLES_PER_MS, WAVEFORM_STEP_MS, MediaInfo
from captioner.media.audio import open_audio
from captioner.media.source import MediaFile

_READ_MS = 3000 * WAVEFORM_STEP_MS


def read_sound(file: MediaFile, media: MediaInfo, tracks: Sequence[int], progress: Progress) -> MediaInfo:
    """With what decoding these tracks shows."""
    with ExitStack() as stack:
        audios = [
            stack.enter_context(open_audio(file, track=n, progress=progress, announces=False)) for n in tracks
        ]
        return replace(
            media,
            waveform=waveform(*audios) if audios else b"",
            audio_tracks=tuple(tracks),
            is_sound_broken=any(audio.info.is_sound_broken for audio in audios),
        )


def waveform(*audios: Audio) -> bytes:
    """The peak of each WAVEFORM_STEP_MS, from 0 to 255, where 255 is each sound's highest."""
    steps = -(-max(audio.duration_ms for audio in audios) // WAVEFORM_STEP_MS)
    return bytes(np.rint(np.max([_peaks(audio, steps) for audio in audios], axis=0)).astype(np.uint8))


def _peaks(audio: Audio, steps: int) -> Samples:
    peaks = np.zeros(steps, np.float32)
    for start_ms in range(0, audio.duration_ms, _READ_MS):
        samples = audio.read(start_ms, min(start_ms + _READ_MS, steps * WAVEFORM_STEP_MS))
        part = np.abs(samples).reshape(-1, WAVEFORM_STEP_MS * SAMPLES_PER_MS).max(axis=1)
        peaks[start_ms // WAVEFORM_STEP_MS :][: len(part)] = part
    peaks *= 255 / (peaks.max(initial=0) or 1)
    return peaks
