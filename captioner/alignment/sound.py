"""What the edge step hears in a clip."""

import numpy as np

from captioner.alignment.viterbi import Array
from captioner.core.clip import Samples


class Sound:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples

    def sounding(self) -> Array:
        frames = np.pad(self._samples, (0, 160 - len(self._samples) % 160)).reshape(-1, 160)
        level = np.log10((frames**2).mean(axis=1) + 1e-10)
        low, high = np.percentile(level, [10, 90])
        return np.repeat(level > low + 0.3 * (high - low), 10)[: len(self._samples) // 16]
