"""Encodes the sound that captioner heard, which is on the player's clock whatever the file's timestamps."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.container import OutputContainer

from captioner.core.protocols import Audio
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS
from captioner.media.channels import loud_level
from captioner.media.clock import Packet

_BLOCK_MS = 2000
_MOST_GAIN = 100
_ENCODER = {"b": "48k", "aac_coder": "fast", "aac_tns": "0", "aac_pns": "0"}


def encode_sound(tracks: Sequence[Audio], output: OutputContainer, end_s: float) -> Iterator[Packet]:
    """Adds the stream at once. Tracks are mixed at equal loudness, and silence fills out the recording."""
    stream = output.add_stream("aac", SAMPLE_RATE, _ENCODER, layout="mono")
    end_ms = max(round(end_s * 1000), *(track.duration_ms for track in tracks))
    return _packets(tracks, stream, end_ms)


def _packets(tracks: Sequence[Audio], stream: av.AudioStream, end_ms: int) -> Iterator[Packet]:
    levels = [_level(track) for track in tracks] if len(tracks) > 1 else [1.0]
    gains = [min((max(levels) / level) ** 0.5, _MOST_GAIN) if level else 1 for level in levels]
    for start_ms in range(0, end_ms, _BLOCK_MS):
        parts = [track.read(start_ms, min(start_ms + _BLOCK_MS, end_ms)) for track in tracks]
        mix = np.clip(np.einsum("t,ts", np.array(gains, np.float32), parts), -1, 1)
        frame = av.AudioFrame.from_ndarray(mix[None], "fltp", "mono")
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = start_ms * SAMPLES_PER_MS
        yield from cast(list[Packet], stream.encode(frame))
    yield from cast(list[Packet], stream.encode(None))


def _level(track: Audio) -> float:
    starts = range(0, track.duration_ms, _BLOCK_MS)
    return loud_level([float(track.read(start, start + _BLOCK_MS).var()) for start in starts])
