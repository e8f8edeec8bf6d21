"""Decodes one audio track into a spool, noting where its timestamps jump and where it is damaged."""

import gc
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import av
import av.filter
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from captioner.core.types import SAMPLE_RATE
from captioner.media.clock import Packet, Run, packet_span, packets_and_failures
from captioner.media.spool import Block, Spool
from captioner.media.truncation import ends_mid_packet

_BLOCK_S = 2
_PIECE_S = 0.5  # Converted at once. Single frames would be slower, and whole blocks need large buffers.

# Timestamps wobble in many containers. A small difference from the count of samples matters only if it lasts.
_JUMP_S = 0.1
_DRIFT_S = 0.008
_DRIFT_FRAMES = 12

# These hide damage unless asked to check. MP3 is left out, since some encoders write wrong checksums.
_CHECKSUMMED = {"ac3", "eac3", "flac"}
# These have no timestamps, so only the count of unreadable bytes tells how much is lost.
_BARE_FORMATS = {"aac", "ac3", "eac3", "mp3"}
_TAG_MARKS = (b"ID3\x02", b"ID3\x03", b"ID3\x04", b"APETAGEX", b"LYRICSBEGIN")

# PyAV's filter graphs refer to themselves, so their buffers wait for a full collection.
_GRAPHS_PER_COLLECTION = 10
_large_graphs = itertools.count(1)


@dataclass(slots=True)
class SoundRun(Run):
    blocks: list[Block] = field(default_factory=list)
    follows_damage: bool = False
    is_cut: bool = False
    """It marks the end of a stream whose last packet is incomplete."""


Report = Callable[[float, list[SoundRun]], None]
"""Gets the seconds decoded and the runs so far, after each block."""


def decode(container: InputContainer, stream: av.AudioStream, spool: Spool, report: Report) -> list[SoundRun]:
    """The track's sound; a last run with no blocks marks damage at the end."""
    with ThreadPoolExecutor(1, "captioner-resampler") as helper:
        return _decode(container, stream, partial(_Resampler, spool, helper), report)


def _decode(
    container: InputContainer,
    stream: av.AudioStream,
    resampler_for: Callable[[av.AudioFrame, list[Block]], "_Resampler"],
    report: Report,
) -> list[SoundRun]:
    runs: list[SoundRun] = []
    resampler: _Resampler | None = None
    is_damaged, drifting, done = False, 0, 0.0
    expected = float((stream.start_time or 0) * (stream.time_base or 0))
    last: deque[Packet] = deque(maxlen=2)
    for time, frame in _frames(container, stream, last):
        if frame is None:
            is_damaged, expected = True, expected if time is None else time
            continue
        time = expected if time is None else time
        drift = abs(time - expected)
        drifting = drifting + 1 if drift > _DRIFT_S else 0
        is_break = is_damaged or drift > _JUMP_S or drifting > _DRIFT_FRAMES
        if resampler is None or is_break or not resampler.takes(frame):
            if resampler is not None:
                resampler.finish()
            runs.append(SoundRun(time, follows_damage=is_damaged))
            resampler = resampler_for(frame, runs[-1].blocks)
            is_damaged, drifting = False, 0
        seconds = frame.samples / frame.sample_rate
        runs[-1].length += seconds
        done += seconds
        expected = runs[-1].end
        if resampler.add(frame):
            report(done, runs)
    if resampler is not None:
        resampler.finish()
        is_cut = len(last) == 2 and ends_mid_packet(container.format.name, *last)
        if is_damaged or is_cut:
            runs.append(SoundRun(max(expected, runs[-1].end), follows_damage=True, is_cut=is_cut))
    return runs


def _frames(
    container: InputContainer, stream: av.AudioStream, last: deque[Packet]
) -> Iterator[tuple[float | None, av.AudioFrame | None]]:
    """Each frame with its timestamp, or no frame and the time at which a damaged packet ends.

    Each packet that is read is added to `last`.
    """
    decoder, unit = stream.codec_context, float(stream.time_base or 0)
    decoder.thread_count = 1
    if decoder.name in _CHECKSUMMED:
        decoder.options = {"err_detect": "crccheck+explode"}
    junk = _JunkMeter() if container.format.name in _BARE_FORMATS else None

    def stamped(frames: list[av.AudioFrame]) -> Iterator[tuple[float | None, av.AudioFrame]]:
        for frame in frames:
            if frame.samples and frame.sample_rate > 0:
                yield None if frame.pts is None or junk else frame.pts * unit, frame

    for packet in packets_and_failures(container, [stream]):
        if packet is None:
            yield None, None
            continue
        last.append(packet)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            if junk is None:
                span = packet_span(packet)
                yield sum(span) if span else None, None
                continue
            frames = []
        yield from stamped(frames)
        if junk and junk.finds_loss(packet, frames):
            yield float((stream.start_time or 0) * unit) + junk.time, None
    with suppress(av.FFmpegError):
        yield from stamped(decoder.decode(None))


class _JunkMeter:
    """Keeps time in a bare stream of frames. Bytes that hold no frame count at the average bit rate."""

    def __init__(self) -> None:
        self.time = 0.0
        self._seconds = 0.0
        self._bytes = self._count = self._largest = 0

    def finds_loss(self, packet: Packet, frames: list[av.AudioFrame]) -> bool:
        seconds = sum(frame.samples / (frame.sample_rate or 1) for frame in frames)
        self.time += seconds
        # The parser hands on junk together with the frame next to it. No real frame is this large.
        if seconds and packet.size <= max(2 * self._largest, 4096):
            self._seconds += seconds
            self._bytes += packet.size
            self._count += 1
            self._largest = max(self._largest, packet.size)
            return False
        if not self._count or any(mark in bytes(packet) for mark in _TAG_MARKS):
            return False
        self.time += max(packet.size * self._seconds / self._bytes - seconds, 0)
        return True


class _Resampler:
    """Gathers frames of one format into blocks at SAMPLE_RATE.

    The `helper` converts and stores one block while the next is decoded, which nothing else can speed up.
    """

    def __init__(self, spool: Spool, helper: Executor, frame: av.AudioFrame, blocks: list[Block]) -> None:
        self._spool, self._helper, self._blocks = spool, helper, blocks
        self._format = frame.sample_rate, frame.layout, frame.format.name
        self._fifo = av.AudioFifo()
        self._piece_size = round(_PIECE_S * frame.sample_rate) or 1
        self._pieces: list[av.AudioFrame | None] = []
        self._storing: Future[Block | None] | None = None
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        rate, layout, sample_format = self._format
        graph.link_nodes(
            graph.add("abuffer", sample_rate=str(rate), sample_fmt=sample_format, channel_layout=layout.name),
            graph.add("aformat", "fltp"),
            graph.add("aresample", str(SAMPLE_RATE)),
            # PyAV miscounts the planes of a frame that has eight or more.
            graph.add("aformat", "fltp" if layout.nb_channels <= 2 else "flt"),
            graph.add("abuffersink"),
        ).configure()

    def takes(self, frame: av.AudioFrame) -> bool:
        return self._format == (frame.sample_rate, frame.layout, frame.format.name)

    def add(self, frame: av.AudioFrame) -> bool:
        """True if that completed a block."""
        frame.pts = None
        self._fifo.write(frame)
        is_complete = False
        while self._fifo.samples >= self._piece_size:
            self._pieces.append(self._fifo.read(self._piece_size))
            if len(self._pieces) * _PIECE_S >= _BLOCK_S:
                is_complete |= self._collect()
                self._storing, self._pieces = self._helper.submit(self._store, self._pieces), []
        return is_complete

    def finish(self) -> None:
        self._collect()
        rest = [self._fifo.read()] if self._fifo.samples else []
        if block := self._store([*self._pieces, *rest, None]):
            self._blocks.append(block)
        if len(self._blocks) > 1 and next(_large_graphs) % _GRAPHS_PER_COLLECTION == 0:
            gc.collect()

    def _collect(self) -> bool:
        """Waits for the helper's block. True if there was one."""
        block, self._storing = self._storing.result() if self._storing else None, None
        if block:
            self._blocks.append(block)
        return block is not None

    def _store(self, pieces: list[av.AudioFrame | None]) -> Block | None:
        """None among the pieces ends the sound."""
        parts = [part for piece in pieces for part in self._converted(piece)]
        return (
            self._spool.add(np.ascontiguousarray(np.concatenate(parts, 1, dtype=np.float32)))
            if parts
            else None
        )

    def _converted(self, piece: av.AudioFrame | None) -> Iterator[NDArray[Any]]:
        self._graph.push(piece)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                frame = cast(av.AudioFrame, self._graph.pull())
                samples = frame.to_ndarray()
                yield samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
