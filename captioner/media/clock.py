"""Turns a stream's timestamps into the player's clock. Times here are seconds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from captioner.core.errors import InputError
from captioner.core.runs import cut_after

Packet: TypeAlias = "av.Packet[Stream]"

MAX_HOURS = 100

_LONGEST_OVERLAP = 0.5  # Further back than this, the timestamps have started again.
LONGEST_DROPOUT = 60.0  # In a broadcast stream, a longer jump is a join between two recordings.
_LONGEST_STRAY = 12.0  # One bad timestamp misplaces a whole Matroska cluster.
_MOST_STRAY_RUNS = 8
_MOST_FAILURES = 1000


@dataclass(slots=True)
class Run:
    """A part of one stream whose timestamps are continuous."""

    start: float
    length: float = 0.0

    @property
    def end(self) -> float:
        return self.start + self.length


def origin(container: InputContainer) -> float:
    """The timestamp that a player shows as zero: that of the earliest stream."""
    start = (container.start_time or 0) / av.time_base
    return 0.0 if -0.1 < start < 0 else start  # An encoder's lead-in is not played.


def is_broadcast(container: InputContainer) -> bool:
    """Whether the format, like MPEG-TS, lets recordings be joined end to end."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


def check_duration(seconds: float, name: str) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(
            f"{name} runs to {seconds / 3600:,.0f} hours by its timestamps, and the limit is {MAX_HOURS}. "
            "Split it, or repair it if that length is wrong."
        )


def packets(container: InputContainer, streams: Sequence[Stream]) -> Iterator[Packet]:
    """The packets of these streams, reading on past damage. Other streams are skipped unread."""
    return (packet for packet in packets_and_failures(container, streams) if packet is not None)


def packets_and_failures(container: InputContainer, streams: Sequence[Stream]) -> Iterator["Packet | None"]:
    """The same, with None wherever the container could not be read."""
    wanted = {stream.index for stream in streams}
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in wanted else Discard.all
    failures = 0
    while streams and failures < _MOST_FAILURES:
        try:
            for packet in container.demux(list(streams)):
                if packet.size:
                    failures = 0
                    yield packet
            return
        except av.FFmpegError:
            failures += 1
            yield None
        except IndexError:  # PyAV, at the very end, if a new stream appeared on the way.
            return


def decoded(decoder: av.VideoCodecContext, source: Iterable[Packet]) -> Iterator[av.VideoFrame]:
    """The frames of these packets, to the last that the decoder holds back. Damage is passed over."""
    for packet in chain(source, [None]):
        with suppress(av.FFmpegError):
            yield from decoder.decode(packet)


def packet_runs(container: InputContainer, streams: Sequence[Stream]) -> dict[int, list[Run]]:
    """Each stream's runs by its index, found without decoding."""
    runs: dict[int, list[Run]] = {stream.index: [] for stream in streams}
    for packet in packets(container, streams):
        if span := packet_span(packet):
            extend_runs(runs[packet.stream_index], *span)
    return runs


def placed_runs(container: InputContainer) -> dict[int, list[tuple[Run, float]]]:
    """The runs of each picture and sound stream, with where each starts on the player's clock."""
    streams = container.streams
    runs, placed = packet_runs(container, [*streams.video, *streams.audio]), {}
    for index, own in runs.items():
        others = [runs[i] for i in runs if streams[i].type != streams[index].type]
        starts = place(own, origin(container), is_broadcast(container), (others[0] if others else []).copy)
        placed[index] = list(zip(own, starts, strict=True))
    return placed


def packet_span(packet: Packet) -> tuple[float, float] | None:
    """A packet's timestamp and length."""
    unit = float(packet.time_base)
    return None if packet.pts is None else (packet.pts * unit, (packet.duration or 0) * unit)


def extend_runs(runs: list[Run], start: float, length: float) -> None:
    """Add a packet or a frame to the last run, or start a new run with it."""
    if not runs or abs(start - runs[-1].end) > _LONGEST_OVERLAP:  # Pictures are stored out of order.
        runs.append(Run(start))
    runs[-1].length = max(runs[-1].length, start + length - runs[-1].start)


def place(
    runs: Sequence[Run], zero: float, broadcast: bool, companion: Callable[[], Sequence[Run]] = list
) -> list[float]:
    """Where each run starts on the player's clock.

    Holes stay. Recordings that were joined follow one another, each as long as the longer of its sound and
    its picture; `companion` gives the runs of that other stream, and is called only if there is a join.
    """
    parts = _parts(runs, broadcast)
    others = _parts(companion(), broadcast) if len(parts) > 1 else []
    if len(others) == 1:  # The other stream plays on, so this one has only dropped out.
        parts = _parts(runs, broadcast=False)
    starts: list[float] = []
    end = 0.0
    for index, part in enumerate(parts):
        together = part + others[index] if len(others) == len(parts) else part
        shift = end - min(run.start for run in together) if index else -zero
        starts += [run.start + shift for run in part]
        end = max(run.end for run in together) + shift
    return starts


def _parts(runs: Sequence[Run], broadcast: bool) -> list[list[Run]]:
    """The runs, grouped by the recording that they came from."""
    runs = _without_strays(runs)
    jumps = (run.start - before.end for before, run in pairwise(runs))
    return cut_after(
        runs, (jump < -_LONGEST_OVERLAP or (broadcast and jump > LONGEST_DROPOUT) for jump in jumps)
    )


def _without_strays(runs: Sequence[Run]) -> list[Run]:
    """Put back in line each run that jumps away when the stream soon carries on as if it had not."""
    result = list(runs[:1])
    for index in range(1, len(runs)):
        run, end = runs[index], result[-1].end
        skipped = run.length
        for later in runs[index + 1 : index + 1 + _MOST_STRAY_RUNS]:
            if skipped > _LONGEST_STRAY:
                break
            if -0.1 < later.start - (end + skipped) < _LONGEST_STRAY:
                if run.start < end - _LONGEST_OVERLAP or run.end > later.start + 0.1:
                    run = Run(end, run.length)
                break
            skipped += later.length
        result.append(run)
    return result
