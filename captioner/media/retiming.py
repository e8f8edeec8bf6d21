"""Moves a recording's packets onto the player's clock, and into another container."""

from collections.abc import Callable, Iterator

from av.container import InputContainer
from av.rational import AVRational
from av.stream import Stream

from captioner.media import clock
from captioner.media.clock import Packet
from captioner.media.source import MediaFile, open_container


def router(copy: Stream, *, is_mp4: bool) -> Callable[[Packet], Packet]:
    """Hands a stream's packets to its copy."""
    last: int | None = None

    def route(packet: Packet) -> Packet:
        nonlocal last
        packet.stream = copy
        unit = copy.time_base or packet.time_base  # The muxer chooses it when it writes the header.
        packet.rescale_ts(AVRational(unit.numerator, unit.denominator))
        if packet.dts is not None and copy.type != "subtitle":
            # Muxers refuse a packet that is not later than the last, as happens at a join.
            last = packet.dts = packet.dts if last is None else max(packet.dts, last + is_mp4)
            packet.pts = last if packet.pts is None else max(packet.pts, last)
        return packet

    return route


def on_the_clock(
    file: MediaFile, media: InputContainer, indices: list[int], *, may_jump: bool = False
) -> Iterator[tuple[float, Packet]]:
    """The packets of these streams with their times, moved onto the clock that the subtitles use.

    Joins are looked for in a broadcast stream, or if the caller knows that the timestamps `may_jump`.
    """
    zero, shifts = clock.origin(media), _join_shifts(file) if may_jump or clock.is_broadcast(media) else {}
    runs: dict[int, list[clock.Run]] = {index: [] for index in shifts}
    shift, time = -zero, 0.0
    for packet in clock.packets(media, [media.streams[index] for index in indices]):
        index, span = packet.stream_index, clock.packet_span(packet)
        if index in shifts and span:
            clock.extend_runs(runs[index], *span)
            shift = shifts[index][len(runs[index]) - 1]
        ticks = round(shift / packet.time_base)
        if packet.pts is not None:
            packet.pts += ticks
        if packet.dts is not None:
            packet.dts += ticks
            time = float(packet.dts * packet.time_base)
        yield time, packet


def _join_shifts(file: MediaFile) -> dict[int, list[float]]:
    """For each picture and sound stream, how far each of its runs must move."""
    with open_container(file) as media:
        placed = clock.placed_runs(media)
    return {index: [start - run.start for run, start in runs] for index, runs in placed.items()}
