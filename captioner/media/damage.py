"""Reports the parts of a decoded track whose sound is missing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import av
from av.container import InputContainer

from captioner.core.types import Finding
from captioner.media.clock import origin, packet_span, packets
from captioner.media.decode import SoundRun
from captioner.media.probe import declared_duration
from captioner.media.source import MediaFile, open_container
from captioner.media.truncation import cut_short, declared_size, declares_duration, ends_mid_element

_DAMAGED = "The audio is damaged here and was treated as silence."
_MISSING = "The audio track has a gap here, which was treated as silence."
_BROKEN_OFF = "The audio breaks off here: the rest of the file is damaged, or it was cut short."
_SHORTEST_GAP_S = 0.06
_END_TOLERANCE_S = 0.3
_MERGE_MS = 1000
_TS_PACKET_SIZES = (188, 192, 204)


def find_damage(
    file: MediaFile, container: InputContainer, runs: Sequence[SoundRun], starts: Sequence[float]
) -> tuple[Finding, ...]:
    """Raises InputError if the recording stops short of the length that its header gives."""
    findings: list[Finding] = []

    def note(start: float, end: float, message: str) -> None:
        start_ms = max(round(min(start, end) * 1000), 0)
        end_ms = max(round(end * 1000), start_ms + 1)
        if findings and start_ms - findings[-1].end_ms < _MERGE_MS:
            findings[-1] = replace(findings[-1], end_ms=max(end_ms, findings[-1].end_ms))
        else:
            findings.append(Finding("damaged", start_ms, end_ms, message))

    end, shift = 0.0, starts[0] - runs[0].start
    for run, start in zip(runs, starts, strict=True):
        is_first, is_join = run is runs[0], abs(start - run.start - shift) > 0.001
        # A recording that was cut from a stream begins mid-packet, and taggers leave junk after an MP3.
        is_edge = is_first or (not run.blocks and not run.is_cut and container.format.name == "mp3")
        if run.follows_damage and (not is_edge or start - end > _END_TOLERANCE_S):
            note(end, start, _DAMAGED if run.blocks else _BROKEN_OFF)
        elif not is_edge and not is_join and start - end > _SHORTEST_GAP_S:
            note(end, start, _MISSING)
        end, shift = start + run.length, start - run.start

    declared, format_name = declared_duration(container), container.format.name
    if end < declared - _END_TOLERANCE_S:
        is_timed = declares_duration(file.path, format_name)
        if is_timed or declared_size(file.path) is not None:
            reached = max(end, _last_timestamp(file, end))
            if is_timed and reached < declared - _END_TOLERANCE_S:
                raise cut_short(file.name, f"it stops after {reached:.1f} s of {declared:.1f} s")
            if reached < declared - 1:  # Every byte is there, but the last of them cannot be read.
                note(end, declared, _BROKEN_OFF)
    if format_name == "mpegts" and all(file.path.stat().st_size % size for size in _TS_PACKET_SIZES):
        note(end, end, _BROKEN_OFF)
    if (
        format_name.startswith("matroska")
        and declared_size(file.path) is None
        and ends_mid_element(file.path)
    ):
        note(end, end, _BROKEN_OFF)
    return tuple(findings)


def _last_timestamp(file: MediaFile, after: float) -> float:
    """Where the longest stream ends: sound may rightly stop before the picture does."""
    with open_container(file) as container:
        zero, last = origin(container), 0.0
        if len(container.streams) > 1:
            with suppress(av.FFmpegError):
                # Well before the end: in MXF, a seek past it gives packets made-up timestamps.
                container.seek(round((zero + max(after - 5, 0)) * av.time_base))
            for packet in packets(container, list(container.streams)):
                if span := packet_span(packet):
                    last = max(last, sum(span) - zero)
    return last
