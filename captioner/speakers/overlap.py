"""Lists the passages where people talk at once on one channel, since a recogniser follows only one."""

import numpy as np

from captioner.core.roles import SEGMENTATION_FRAME_MS
from captioner.core.types import Finding
from captioner.masks import split_at_gaps
from captioner.speakers.segmentation import Segmentation

_TWO_VOICES = 1.5
_SHORTEST_MS = 1000
"""Less than this is a murmur of assent, or the seam between two turns."""
_LONGEST_GAP_MS = 1000
_MESSAGE = "Voices overlap, so words may be missing or given to the wrong speaker."


def find_overlaps(segmentation: Segmentation) -> list[Finding]:
    times = np.flatnonzero(segmentation.voices >= _TWO_VOICES) * SEGMENTATION_FRAME_MS
    return [
        Finding("overlap", int(passage[0]), int(passage[-1]) + SEGMENTATION_FRAME_MS, _MESSAGE)
        for passage in split_at_gaps(times, _LONGEST_GAP_MS)
        if len(passage) * SEGMENTATION_FRAME_MS >= _SHORTEST_MS
    ]
