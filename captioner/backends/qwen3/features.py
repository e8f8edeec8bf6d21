"""Qwen3's front end, and how its encoder divides the sound."""

import numpy as np

from captioner.backends.mel import whisper_mel
from captioner.backends.sessions import Array
from captioner.core.clip import Samples

BANDS = 128
CHUNK_FRAMES = 100
"""The convolutions see this many frames at a time."""
CHUNK_TOKENS = 13
WINDOW_FRAMES = 800
"""Attention stays inside this many frames."""
FEWEST_SAMPLES = 8000


def log_mel(samples: Samples) -> Array:
    """[1, BANDS, frames]. Unlike Whisper's, it is not padded to 30 s."""
    peak = max(float(np.abs(samples).max(initial=0)), 1.0)
    padded = np.pad(samples / peak, (0, max(FEWEST_SAMPLES - len(samples), 0)))
    return whisper_mel(padded, BANDS).astype(np.float32)[None]


def audio_tokens(frames: int) -> int:
    """13 a second. That is not the rate of the aligner's classes, so no time may be derived from it."""
    chunks, rest = divmod(frames, CHUNK_FRAMES)
    return chunks * CHUNK_TOKENS + -(-rest // 8)
