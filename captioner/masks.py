"""Moving windows and runs, over values that have one entry for each frame, on their last axis."""

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]


def nearby(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """For each value, a row of those within `reach` of it. It is a view, so it takes no memory."""
    # Most rows are short, and np.pad and sliding_window_view take longer to set up than the work on them.
    first, last = (values[..., [end]].repeat(reach, axis=-1) for end in (0, -1))
    padded = np.concatenate([first, values, last], axis=-1)
    shape, strides = (*values.shape, 2 * reach + 1), (*padded.strides, padded.strides[-1])
    return as_strided(padded, shape, strides, writeable=False)


def widened(mask: Mask, reach: int) -> Mask:
    return np.asarray(nearby(mask, reach).any(axis=-1))


def lasting(mask: Mask, reach: int) -> Mask:
    """Without the runs that are too short to hold a frame and `reach` more on either side."""
    return widened(~widened(~mask, reach), reach)


def true_runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of true values in a mask with one axis."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def split_at_gaps(places: NDArray[Any], longest_step: float) -> list[NDArray[Any]]:
    """Rising numbers, cut wherever the next is further on than that."""
    return np.split(places, np.flatnonzero(np.diff(places) > longest_step) + 1)
