"""Puts clips of different lengths into one array."""

from collections.abc import Sequence

import numpy as np

from captioner.backends.sessions import Array

MASKED = -3e4
"""Added to a score, it hides a frame from attention. It fits in float16."""


def padded(arrays: Sequence[Array]) -> Array:
    """Stacked, each with zeros after the end of its first axis."""
    batch = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(batch, arrays, strict=True):
        row[: len(array)] = array
    return batch


def real_frames(lengths: Sequence[int]) -> dict[str, Array]:
    """The feed that a graph's `Padding` reads."""
    return {"is_real": padded([np.ones(length, np.float32) for length in lengths])}
