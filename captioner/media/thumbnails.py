"""Decodes a video into thumbnails, and finds the hard cuts in a row of them."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeAlias

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from captioner.media.clock import Packet, decoded

Thumbnail: TypeAlias = NDArray[np.int16]
"""[3, height, width]: brightness and colour."""

LEAST_CHANGE = 8.0  # In the units of `difference`.
CONTEXT = 5  # Frames on each side whose changes show how much the shot itself moves.

_WIDTH, _HEIGHT = 96, 54
_REACH = 3  # Frames on each side. A change that is undone within them is a flash.
_LEAST_RATIO = 2.5


class Thumbnailer:
    def __init__(self, video: av.VideoStream, threads: str) -> None:
        self._decoder, self._reformatter = video.codec_context, VideoReformatter()
        # Blocky pictures make the same thumbnails, sooner.
        self._decoder.options = {"skip_loop_filter": "all"}
        self._decoder.thread_type = threads

    def decode(self, packets: Iterable[Packet]) -> Iterator[tuple[int | None, Thumbnail]]:
        """Each frame with its packet's pts. This starts afresh, and an earlier call's frames are lost."""
        self._decoder.flush_buffers()
        for frame in decoded(self._decoder, packets):
            with suppress(av.FFmpegError):
                small = self._reformatter.reformat(
                    frame, _WIDTH, _HEIGHT, "yuv444p", interpolation="POINT", threads=1
                )
                yield frame.pts, small.to_ndarray().astype(np.int16)


def difference(one: Thumbnail, other: Thumbnail) -> float:
    """The mean, in levels out of 255, summed over brightness and colour."""
    return 3 * float(np.abs(one - other).mean())


class ChangeMeter:
    """Measures how much each frame differs from those before it."""

    def __init__(self) -> None:
        self._recent: deque[Thumbnail] = deque(maxlen=_REACH)
        self._changes: list[float] = []
        self._lasting: list[float] = []
        """The least difference between any frame before this one and any frame from it on."""

    def add(self, thumbnail: Thumbnail) -> None:
        least = np.inf
        differences = [difference(thumbnail, earlier) for earlier in self._recent] or [0.0]
        self._changes.append(differences[-1])
        self._lasting.append(least)
        for back, each in enumerate(differences):
            least = min(least, each)
            index = back - len(differences)
            self._lasting[index] = min(self._lasting[index], least)
        self._recent.append(thumbnail)

    def cuts(self) -> Iterator[int]:
        """The places, in the order of adding, of the frames that start a shot."""
        changes = self._changes
        for index, change in enumerate(self._lasting):
            if change > LEAST_CHANGE:
                around = changes[max(index - CONTEXT, 1) : index] + changes[index + 1 : index + 1 + CONTEXT]
                # The largest may be another cut. A mean is too low where frames are repeated.
                usual = sorted([0.0, *around])[-2 if len(around) == 2 * CONTEXT else -1]
                if change > _LEAST_RATIO * usual:
                    yield index
