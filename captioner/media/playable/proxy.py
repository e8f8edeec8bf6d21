"""Encodes a small, upright H.264 picture that is quick to make and to seek in."""

import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import cast

import av
import av.filter
from av.container import OutputContainer
from av.sidedata.sidedata import Type
from av.video.frame import PictureType

from captioner.media import clock
from captioner.media.clock import Packet
from captioner.media.hdr import HDR_TRANSFERS

_LONG_SIDE, _SHORT_SIDE = 640, 360
_TICKS = 90_000
_SHORTEST_FRAME = _TICKS // 65
_LONGEST_FRAME = _TICKS  # A held picture is repeated, so that a seek always finds one close by.
_ENCODER = {"preset": "superfast", "crf": "27", "maxrate": "1000k", "bufsize": "2000k", "g": "50", "bf": "0"}
_BT709 = 1


class Proxy:
    def __init__(self, video: av.VideoStream, size: tuple[int, int], output: OutputContainer) -> None:
        """`size` is the picture's as it is displayed."""
        scale = min(_LONG_SIDE / max(size), _SHORT_SIDE / min(size), 1)
        self._size = width, height = tuple(max(round(side * scale / 2), 1) * 2 for side in size)
        rate = min(video.guessed_rate or Fraction(25), Fraction(60))
        self._stream = output.add_stream("h264", rate, _ENCODER)
        encoder = self._stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base = self._stream.time_base = Fraction(1, _TICKS)
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
        self._decoder = video.codec_context
        self._decoder.thread_type = encoder.thread_type = "AUTO"
        if scale <= 0.5:  # Shrinking hides the blocks.
            self._decoder.options = {"skip_loop_filter": "all"}
        self._unit, self._is_avi = float(video.time_base or 0), video.container.format.name == "avi"
        self._frame_ticks = round(_TICKS / rate)
        self._graph: av.filter.Graph | None = None
        self._format: object = None

    def packets(self, source: Iterable[Packet], end_s: float) -> Iterator[Packet]:
        """The first picture is shown from zero, and the last good one through damage and to the end."""
        held, last = None, -self._frame_ticks
        # A damaged timestamp must not freeze the rest. A file that states no length has only the usual limit.
        latest = (end_s + clock.LONGEST_DROPOUT if end_s else clock.MAX_HOURS * 3600) * _TICKS
        for frame in clock.decoded(self._decoder, source):
            time = self._time_of(frame, last + self._frame_ticks)
            if not 0 <= time <= latest or (held is not None and time < last + _SHORTEST_FRAME):
                continue
            small = self._shrunk(frame)
            first = 0 if held is None else last + _LONGEST_FRAME
            yield from self._encode(held or small, range(first, time - _SHORTEST_FRAME, _LONGEST_FRAME))
            held, last = small, time if held is not None or time > _SHORTEST_FRAME else 0
            yield from self._encode(held, [last])
        if held is not None:
            end = round(end_s * _TICKS) - self._frame_ticks
            if end > last + self._frame_ticks:
                yield from self._encode(held, [*range(last + _LONGEST_FRAME, end, _LONGEST_FRAME), end])
            yield from cast(list[Packet], self._stream.encode(None))

    def _time_of(self, frame: av.VideoFrame, expected: int) -> int:
        if not self._is_avi:
            return expected if frame.pts is None else round(frame.pts * self._unit * _TICKS)
        # AVI has only the order of decoding, which runs ahead of the picture by the decoder's delay.
        delay = self._decoder.reorder_depth * self._frame_ticks
        return expected if frame.dts is None else max(round(frame.dts * self._unit * _TICKS) - delay, 0)

    def _encode(self, frame: av.VideoFrame, times: Iterable[int]) -> Iterator[Packet]:
        frame.pict_type = PictureType.NONE  # Or each of an editing codec's frames would be a keyframe.
        frame.time_base, frame.duration = Fraction(1, _TICKS), self._frame_ticks
        for time in times:
            frame.pts = time
            yield from cast(list[Packet], self._stream.encode(frame))

    def _shrunk(self, frame: av.VideoFrame) -> av.VideoFrame:
        format = frame.width, frame.height, frame.format.name, frame.interlaced_frame, frame.colorspace
        if self._graph is None or format != self._format:  # A broadcast can change any of these.
            self._graph, self._format = self._graph_for(frame), format
        self._graph.push(frame)
        return cast(av.VideoFrame, self._graph.pull())

    def _graph_for(self, frame: av.VideoFrame) -> av.filter.Graph:
        turns = _turns(frame)
        width, height = self._size[:: -1 if ("transpose", "cclock_flip") in turns else 1]
        filters: list[tuple[str, str | None]] = [("field", "top")] * frame.interlaced_frame
        scale = f"{width}:{height}:flags=bilinear:out_range=tv:out_color_matrix=bt709"
        if frame.color_trc in HDR_TRANSFERS:
            # Converting is slow, so it comes after shrinking. Highlights clip, and faces keep their light.
            filters.append(("scale", f"{width}:{height}:flags=bilinear"))
            scale += ":out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
        filters += [("scale", scale), ("format", "yuv420p"), *turns, ("setsar", "1")]
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add(
            "buffer",
            video_size=f"{frame.width}x{frame.height}",
            pix_fmt=frame.format.name,
            time_base=f"1/{_TICKS}",
            colorspace=str(int(frame.colorspace)),
            range=str(int(frame.color_range)),
        )
        nodes = [graph.add(name, arguments) for name, arguments in filters]
        graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
        return graph


def _turns(frame: av.VideoFrame) -> list[tuple[str, str | None]]:
    """The filters that do what the display matrix asks, which may be to mirror as well as to turn."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return []
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))  # x' = ax + cy, and y' = bx + dy.
    is_turned = abs(b) > abs(a)
    across, down = (c, b) if is_turned else (a, d)
    turns: list[tuple[str, str | None]] = [("transpose", "cclock_flip")] * is_turned
    return turns + [("hflip", None)] * (across < 0) + [("vflip", None)] * (down < 0)
