"""Finds the hard cuts in a video."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from captioner.core.progress import Progress, Step, no_progress
from captioner.media import clock
from captioner.media.probe import declared_duration, picture
from captioner.media.source import MediaFile, Source, local_file, open_container

_WIDTH, _HEIGHT = 96, 54
_REACH = 3  # Frames on each side. A change that is undone within them is a flash.
_CONTEXT = 5  # Frames on each side whose changes show how much the shot itself moves.
_LEAST_CHANGE = 8.0  # Mean difference in levels out of 255, summed over brightness and colour.
_LEAST_RATIO = 2.5


def find_shot_changes(
    source: Source, stop: threading.Event | None = None, progress: Progress = no_progress
) -> tuple[int, ...]:
    """When each new shot's first frame appears, in ms on the player's clock. Empty once `stop` is set."""
    with local_file(source) as file, open_container(file) as container:
        video = picture(container)
        if video is None:
            return ()
        label, total_ms = f"Finding shot changes in {file.name}", declared_duration(container) * 1000
        zero, runs, meter = clock.origin(container), list[clock.Run](), _ChangeMeter()
        times: list[float] = []
        run_numbers: list[int] = []
        for time, thumbnail in _thumbnails(container, video):
            if stop is not None and stop.is_set():
                return ()
            clock.extend_runs(runs, time, 1 / float(video.guessed_rate or 25))
            times.append(time)
            run_numbers.append(len(runs) - 1)
            meter.add(thumbnail)
            if len(times) % 50 == 0 and 0 < (done_ms := (time - zero) * 1000) < total_ms:
                progress(Step(label, done_ms, total_ms, "ms", "shots"))
        starts = clock.place(runs, zero, clock.is_broadcast(container), lambda: _sound_runs(file))
        shifts = [start - run.start for start, run in zip(starts, runs, strict=True)]
        progress(Step(label, total_ms or 1, total_ms or 1, "ms", "shots"))
    # Rounded down, as the start of a frame is everywhere else.
    cuts_ms = {int((times[index] + shifts[run_numbers[index]]) * 1000 + 1e-3) for index in meter.cuts()}
    return tuple(sorted(cut for cut in cuts_ms if cut > 0))


class _ChangeMeter:
    """Measures how much each frame differs from those before it."""

    def __init__(self) -> None:
        self._recent: deque[NDArray[np.int16]] = deque(maxlen=_REACH)
        self._changes: list[float] = []
        self._lasting: list[float] = []
        """The least difference between any frame before this one and any frame from it on."""

    def add(self, thumbnail: NDArray[np.int16]) -> None:
        least = np.inf
        differences = [3 * float(np.abs(thumbnail - earlier).mean()) for earlier in self._recent] or [0.0]
        self._changes.append(differences[-1])
        self._lasting.append(least)
        for back, difference in enumerate(differences):
            least = min(least, difference)
            index = back - len(differences)
            self._lasting[index] = min(self._lasting[index], least)
        self._recent.append(thumbnail)

    def cuts(self) -> Iterator[int]:
        changes = self._changes
        for index, change in enumerate(self._lasting):
            if change > _LEAST_CHANGE:
                around = changes[max(index - _CONTEXT, 1) : index] + changes[index + 1 : index + 1 + _CONTEXT]
                # The largest may be another cut. A mean is too low where frames are repeated.
                usual = sorted([0.0, *around])[-2 if len(around) == 2 * _CONTEXT else -1]
                if change > _LEAST_RATIO * usual:
                    yield index


def _thumbnails(
    container: InputContainer, video: av.VideoStream
) -> Iterator[tuple[float, NDArray[np.int16]]]:
    decoder, reformatter = video.codec_context, VideoReformatter()
    decoder.options = {"skip_loop_filter": "all"}  # Blocky pictures make the same thumbnails, sooner.
    decoder.thread_type = "AUTO"
    time, step = clock.origin(container), 1 / float(video.guessed_rate or 25)
    for packet in chain(clock.packets(container, [video]), [None]):
        with suppress(av.FFmpegError):
            for frame in decoder.decode(packet):
                time = time + step if frame.pts is None else float(frame.pts * (video.time_base or 0))
                small = reformatter.reformat(
                    frame, _WIDTH, _HEIGHT, "yuv444p", interpolation="POINT", threads=1
                )
                yield time, small.to_ndarray().astype(np.int16)


def _sound_runs(file: MediaFile) -> list[clock.Run]:
    with open_container(file) as container:
        return next(iter(clock.packet_runs(container, container.streams.audio[:1]).values()), [])
