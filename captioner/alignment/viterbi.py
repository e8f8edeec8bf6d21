"""The best way through a chain of states, left to right."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Path:
    bounds: Array
    """State i holds the frames from bounds[i] up to bounds[i + 1]: none, if it was skipped."""
    score: float


def best_path(scores: Array, chain: Sequence[int], optional: Sequence[bool]) -> Path | None:
    """Share every frame among the states, in order, for the highest total score.

    `scores` is [rows, frames] and finite. State i earns row chain[i], and holds at least one frame unless it
    is optional. None means too few frames. The memory needed is one byte for each state and frame.
    """
    frames = scores.shape[1]
    if not len(chain) or len(chain) - sum(optional) > frames:
        return None
    totals = np.zeros((len(scores), frames + 1))
    np.cumsum(scores, axis=1, dtype=np.float64, out=totals[:, 1:])
    # A stay in one state earns the difference of two totals, so a running maximum finds the best entry for
    # every exit at once. That takes a few array operations for each state, and none for each frame.
    best = np.full(frames + 1, -np.inf)
    best[0] = 0
    entries = np.empty((len(chain), frames + 1), bool)
    for entry, row, may_skip in zip(entries, chain, optional, strict=True):
        total = totals[row]
        gain = best - total
        peak = np.fmax.accumulate(gain)
        np.equal(gain, peak, out=entry)
        if may_skip:
            np.add(peak, total, out=best)
        else:
            np.add(peak[:-1], total[1:], out=best[1:])
            best[0] = -np.inf
    bounds = [frames]
    for entry, may_skip in zip(entries[::-1], reversed(optional), strict=True):
        bounds.append(entry[: bounds[-1] + may_skip].tobytes().rindex(1))
    return Path(np.array(bounds[::-1]), float(best[-1]))
