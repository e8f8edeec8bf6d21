"""Writes a playable copy: an MP4 that starts at zero, with one sound, one picture and none of the tags."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from captioner.core.errors import OutputError
from captioner.core.progress import Progress, Step
from captioner.core.protocols import SpeechDetector
from captioner.core.types import WAVEFORM_STEP_MS, MediaInfo
from captioner.media.audio import open_audio
from captioner.media.clock import Packet
from captioner.media.playable.plan import Plan
from captioner.media.playable.proxy import Proxy
from captioner.media.playable.soundtrack import encode_sound
from captioner.media.probe import describe, picture
from captioner.media.retiming import on_the_clock, router
from captioner.media.source import MediaFile, file_url, open_container

_RECIPE = 3  # Raised when copies are made differently, so that the old ones are not used.


def copy_key(file: MediaFile, media: MediaInfo) -> str:
    """Changes whenever a copy of the file at this path would."""
    status = file.path.stat()
    return f"{_RECIPE} {status.st_size} {status.st_mtime_ns} {media.audio_tracks}"


@dataclass(frozen=True, slots=True)
class Copier:
    file: MediaFile
    media: MediaInfo
    plan: Plan
    load_detector: Callable[[], SpeechDetector]
    """It chooses among channels as the job did."""
    progress: Progress

    @property
    def _end_ms(self) -> int:
        """A header understates the length of recordings that were joined."""
        return max(self.media.duration_ms, len(self.media.waveform) * WAVEFORM_STEP_MS)

    def write_sound(self, target: Path) -> None:
        replace(self, plan=replace(self.plan, picture=None)).write(target)

    def write(self, target: Path, sound: Path | None = None) -> None:
        """`sound` is what `write_sound` wrote, if anything. A failure may leave part of the file."""
        what = "copy" if self.plan.picture else "copy of the sound"
        label, total_ms = f"Making a playable {what} of {self.file.name}", self._end_ms or 1
        options, reported_ms = {"movflags": "+faststart"}, -1000.0
        try:
            with ExitStack() as stack:
                output = stack.enter_context(av.open(file_url(target), "w", "mp4", container_options=options))
                parts = [self._picture(output, stack), self._sound(output, stack, sound)]
                output.start_encoding()
                for packet in heapq.merge(*parts, key=_time_ms):
                    time_ms = _time_ms(packet)
                    output.mux(packet)
                    if time_ms >= reported_ms + 1000:
                        reported_ms = time_ms
                        self.progress(Step(label, min(max(time_ms, 0), total_ms - 1), total_ms, "ms", "copy"))
        except av.FFmpegError as error:
            raise OutputError(
                f"Cannot make a playable copy of {self.file.name}: {error.strerror}."
            ) from error
        self.progress(Step(label, total_ms, total_ms, "ms", "copy"))

    def _picture(self, output: OutputContainer, stack: ExitStack) -> Iterator[Packet]:
        if self.plan.picture is None:
            return iter(())
        source = stack.enter_context(open_container(self.file))
        video = picture(source)
        assert video is not None
        if self.plan.picture == "copy":
            return _copied(self.file, source, video, output)
        shown = describe(self.file, source)
        timed = on_the_clock(self.file, source, [video.index], may_jump=self.media.is_sound_broken)
        proxy = Proxy(video, (shown.width or 2, shown.height or 2), output)
        return proxy.packets((packet for _, packet in timed), self._end_ms / 1000)

    def _sound(self, output: OutputContainer, stack: ExitStack, made: Path | None) -> Iterator[Packet]:
        if self.plan.sound is None:
            return iter(())
        if self.plan.sound == "copy" or made is not None:
            file, number = (MediaFile(made, self.file.name), 1) if made else (self.file, self.plan.tracks[0])
            source = stack.enter_context(open_container(file))
            return _copied(file, source, source.streams.audio[number - 1], output)
        detector = self.load_detector()
        opened = (
            open_audio(self.file, track=track, detector=detector, progress=self.progress, announces=False)
            for track in self.plan.tracks
        )
        return encode_sound([stack.enter_context(each) for each in opened], output, self._end_ms / 1000)


def _copied(
    file: MediaFile, source: InputContainer, stream: Stream, output: OutputContainer
) -> Iterator[Packet]:
    copy = output.add_stream_from_template(stream, opaque=True)
    copy.disposition = Disposition.default
    packets = (packet for _, packet in on_the_clock(file, source, [stream.index]))
    return map(router(copy, is_mp4=True), _held_from_zero(packets) if stream.type == "video" else packets)


def _held_from_zero(packets: Iterator[Packet]) -> Iterator[Packet]:
    """Shows the first frame from the start, since Firefox misplaces a picture that starts later."""
    for first in islice(packets, 1):
        late = max(first.pts or 0, 0)
        first.pts, first.duration = (first.pts or 0) - late, (first.duration or 0) + late
        first.dts = None if first.dts is None else first.dts - late
        yield first
    yield from packets


def _time_ms(packet: Packet) -> float:
    return 1000 * float(packet.time_base) * (packet.dts or 0)
