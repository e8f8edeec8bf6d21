"""What a file says about its length and its picture."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Disposition

from captioner.core.timecode import STANDARD_RATES
from captioner.core.types import MediaInfo
from captioner.media.clock import Run, origin, packets, placed_runs
from captioner.media.source import MediaFile, Source, local_file, open_container
from captioner.media.tags import tags_of, title_and_artist

GUESSED_LENGTHS = ("aac", "mp3")
"""Formats whose length may be a wild estimate."""
_FASTEST_GUESS = 120


def probe(source: Source, needed_ms: int = 0) -> MediaInfo:
    """The length is measured if the header's falls short of `needed_ms`, or may be a guess."""
    with local_file(source) as file, open_container(file) as container:
        info = describe(file, container)
        if needed_ms > info.duration_ms or (needed_ms and container.format.name in GUESSED_LENGTHS):
            return replace(info, duration_ms=round(measure_streams(file)[1] * 1000))
        return info


def measure_streams(file: MediaFile) -> tuple[Run, float]:
    """When the picture plays, and when the recording ends, by their packets and on the player's clock."""
    with open_container(file) as container:
        spans = {
            index: Run(runs[0][1], max(start + run.length for run, start in runs) - runs[0][1])
            for index, runs in placed_runs(container).items()
            if runs
        }
        end, video = max((span.end for span in spans.values()), default=0.0), picture(container)
        if video is None:
            return Run(0), end
        if video.index in spans:
            return spans[video.index], end
        # AVI and bare streams may give their pictures no times.
        length = float((video.duration or 0) * (video.time_base or 0))
        return Run(0, length or end), max(end, length)


def describe(file: MediaFile, container: InputContainer) -> MediaInfo:
    """Reads no packet from `container`."""
    duration_ms = round(declared_duration(container) * 1000)
    video, (title, artist) = picture(container), title_and_artist(container)
    if video is None or not video.codec_context.width or not video.codec_context.height:
        return MediaInfo(duration_ms, title=title, artist=artist)
    width = round(video.codec_context.width * (video.sample_aspect_ratio or 1))
    height = video.codec_context.height
    if _is_turned(file, container):
        width, height = height, width
    groups = [tags_of(video), tags_of(container), *map(tags_of, container.streams)]
    timecode = next((tags["timecode"] for tags in groups if "timecode" in tags), None)
    return MediaInfo(duration_ms, width, height, _frame_rate(video), timecode, title=title, artist=artist)


def declared_duration(container: InputContainer) -> float:
    """In seconds on the player's clock; 0 if the file does not say."""
    seconds = (container.duration or 0) / av.time_base
    if container.format.name.startswith(("asf", "matroska", "nut")):  # These count from timestamp zero.
        seconds -= origin(container)
    return max(seconds, 0.0)


def picture(container: InputContainer) -> av.VideoStream | None:
    """The main video stream. Cover art is not one."""
    still = Disposition.attached_pic | Disposition.timed_thumbnails
    videos = [v for v in container.streams.video if v.codec_context is not None and not v.disposition & still]
    return max(videos, key=lambda video: bool(video.disposition & Disposition.default), default=None)


def _frame_rate(video: av.VideoStream) -> Fraction | None:
    rate, average = video.guessed_rate, video.average_rate
    # The guess can be a rate of fields, or just the tick of a variable rate's clock.
    if not rate or (average and (rate == 2 * average or rate > _FASTEST_GUESS)):
        rate = average
    if not rate or rate >= 1000:
        return None
    # Containers that count in milliseconds store 29.97 or 19001/317 for what is really a standard rate.
    nearest = min(STANDARD_RATES, key=lambda standard: abs(standard - rate))
    return nearest if abs(nearest / rate - 1) < 0.0004 else Fraction(rate.numerator, rate.denominator)


def _is_turned(file: MediaFile, container: InputContainer) -> bool:
    if not container.format.name.startswith(("mov", "matroska")):
        return False
    frame = first_frame(file)  # PyAV shows the display matrix only on a decoded frame.
    return frame is not None and quarter_turns(frame) % 2 == 1


def quarter_turns(frame: av.VideoFrame) -> int:
    """Anticlockwise, to stand it upright."""
    return round(frame.rotation / 90)


def first_frame(file: MediaFile) -> av.VideoFrame | None:
    """For its side data. The picture is not fully decoded."""
    with open_container(file) as container, suppress(av.FFmpegError):
        video = picture(container)
        assert video is not None
        video.codec_context.thread_count = 1
        video.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        for packet in islice(packets(container, [video]), 300):
            if packet.is_keyframe:
                return next(iter(video.decode(packet) or video.decode(None)), None)
    return None
