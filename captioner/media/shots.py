"""Finds the hard cuts in a video."""

import threading
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from captioner.core.progress import Progress, Step, no_progress
from captioner.media import clock
from captioner.media.clock import Packet
from captioner.media.probe import declared_duration, picture
from captioner.media.skimming import skim
from captioner.media.source import MediaFile, Source, local_file, open_container
from captioner.media.thumbnails import ChangeMeter, Thumbnailer

_MOST_PIXELS_A_SECOND = 2048 * 1088 * 30  # Beyond this, decoding every frame can outlast recognition.


def find_shot_changes(
    source: Source, stop: threading.Event | None = None, progress: Progress = no_progress
) -> tuple[int, ...]:
    """When each new shot's first frame appears, in ms on the player's clock. Empty once `stop` is set."""
    stop = stop or threading.Event()
    with local_file(source) as file, open_container(file) as container:
        video = picture(container)
        if video is None:
            return ()
        label, total_ms = f"Finding shot changes in {file.name}", declared_duration(container) * 1000
        frames = _FrameClock(container, video)

        def packets() -> Iterator[Packet]:
            for count, packet in enumerate(clock.packets(container, [video]), 1):
                if count % 50 == 0 and 0 < frames.elapsed_ms < total_ms:
                    progress(Step(label, frames.elapsed_ms, total_ms, "ms", "shots"))
                if stop.is_set():
                    return
                yield packet

        reader = Thumbnailer(video, "AUTO")
        if _is_worth_skimming(container, video):
            with open_container(file) as again:
                peeker = Thumbnailer(again.streams[video.index], "SLICE")  # type: ignore[arg-type]
                cuts = skim(packets(), reader, peeker, frames.add)
        else:
            cuts = _in_every_frame(packets(), reader, frames)
        if stop.is_set():
            return ()
        progress(Step(label, total_ms or 1, total_ms or 1, "ms", "shots"))
        return tuple(sorted({cut for cut in frames.times_ms(cuts, file) if cut > 0}))


def _is_worth_skimming(container: InputContainer, video: av.VideoStream) -> bool:
    pixels = video.codec_context.width * video.codec_context.height
    is_large = pixels * (video.guessed_rate or 25) > _MOST_PIXELS_A_SECOND
    # In AVI and in bare streams, only decoding tells the order of the frames.
    return is_large and video.start_time is not None and container.format.name != "avi"


class _FrameClock:
    """Numbers the frames in the order shown, and gives their times on the player's clock."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self._zero, self._is_broadcast = clock.origin(container), clock.is_broadcast(container)
        self._unit, self._step = video.time_base or 0, 1 / float(video.guessed_rate or 25)
        self._runs: list[clock.Run] = []
        self._frames: list[tuple[float, int]] = []
        """Each one's timestamp and run."""
        self._time = self._zero
        self.elapsed_ms = 0.0

    def add(self, pts: int | None) -> int:
        self._time = self._time + self._step if pts is None else float(pts * self._unit)
        self.elapsed_ms = max(self.elapsed_ms, (self._time - self._zero) * 1000)
        clock.extend_runs(self._runs, self._time, self._step)
        self._frames.append((self._time, len(self._runs) - 1))
        return len(self._frames) - 1

    def times_ms(self, numbers: Iterable[int], file: MediaFile) -> Iterator[int]:
        starts = clock.place(self._runs, self._zero, self._is_broadcast, lambda: _sound_runs(file))
        for time, run in (self._frames[number] for number in numbers):
            # Rounded down, as the start of a frame is everywhere else.
            yield int((time + starts[run] - self._runs[run].start) * 1000 + 1e-3)


def _in_every_frame(packets: Iterable[Packet], reader: Thumbnailer, frames: _FrameClock) -> set[int]:
    meter = ChangeMeter()
    for pts, thumbnail in reader.decode(packets):
        frames.add(pts)
        meter.add(thumbnail)
    return set(meter.cuts())


def _sound_runs(file: MediaFile) -> list[clock.Run]:
    with open_container(file) as container:
        return next(iter(clock.packet_runs(container, container.streams.audio[:1]).values()), [])
