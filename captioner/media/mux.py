"""Copies a recording with a subtitle track added. It encodes nothing, and needs no ffmpeg program."""

import html
import io
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, count
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle

from captioner.core.context import get_logger
from captioner.core.errors import OutputError
from captioner.core.progress import Progress, Step, no_progress
from captioner.media import clock, timed_text
from captioner.media.clock import Packet
from captioner.media.containers import (
    TEXT_CODECS,
    Container,
    codec_name,
    copy_stream,
    find_container,
    fits,
    is_cover,
    warn_left_out,
)
from captioner.media.cover import Cover, find_covers, tag_mov
from captioner.media.fonts import NO_FONTS, Fonts
from captioner.media.probe import declared_duration, picture
from captioner.media.retiming import on_the_clock, router
from captioner.media.source import MediaFile, Source, file_url, local_file, open_container
from captioner.media.tags import repair_tags
from captioner.text.languages import UNDETERMINED, language_name, three_letter_code

log = get_logger(__name__)

# MOV has its own list of languages, and drops a tag that is not on it.
_MOV_LANGUAGES = {
    "cze": "ces",
    "fre": "fra",
    "rum": "ron",
    "slo": "slk",
    "swe": "sve",
    "hrv": "hr ",
    "srp": "sr ",
    "nno": "nor",
    "yue": "chi",
}
# Every player knows these, and older ones do not know font/ttf.
_FONT_TYPES = {".ttf": "application/x-truetype-font", ".otf": "application/vnd.ms-opentype"}
_ASS_HEADER = b"""[Script Info]
PlayResX: 384
PlayResY: 288
[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, BackColour, Alignment
Style: Default,Arial,16,&Hffffff,&Hff000000,2
"""


def subtitle_format(container: str, karaoke: bool) -> str:
    """The format in which `mux` takes its subtitles."""
    if find_container(container).muxer == "matroska":
        return "ass" if karaoke else "srt"
    return "vtt"  # For MP4 too: of the three, only VTT can be turned back into the exact text.


def check_mux(source: Source, container: str) -> None:
    """Raise now what `mux` would raise after the long work."""
    kind = find_container(container)
    with local_file(source) as file, open_container(file) as media:
        _check_fit(file, media, kind, container)


def mux(
    source: Source,
    target: Path,
    subtitles: str,
    *,
    container: str,
    language: str,
    fonts: Fonts = NO_FONTS,
    others: Sequence[tuple[str, str]] = (),
    progress: Progress = no_progress,
) -> None:
    """Write `target` in the container with that extension. A failure may leave part of it behind.

    `others` are further tracks in the same format, each as its language and its text.
    """
    kind, tracks = find_container(container), [(language, subtitles), *others]
    with local_file(source) as file, open_container(file) as media:
        _check_fit(file, media, kind, container)
        label, total_ms = f"Adding subtitles to {file.name}", declared_duration(media) * 1000 or 1
        covers = find_covers(file, media, kind)
        options = {"movflags": "+faststart", "strict": "unofficial"} if kind.is_mp4 else {}
        try:
            with (
                ExitStack() as texts,
                av.open(file_url(target), "w", format=kind.muxer, container_options=options) as output,
            ):
                routes = _add_streams(media, output, kind, container, covers)
                cues = deque(sorted(_add_tracks(tracks, output, kind, texts), key=_start))
                for cover in covers if kind.muxer == "matroska" else ():
                    output.add_attachment(cover.name, cover.mimetype, cover.data)
                _attach_fonts(fonts, media, output)
                output.start_encoding()
                reported = 0.0
                for time, packet in on_the_clock(file, media, list(routes)):
                    while cues and _start(cues[0]) <= time:
                        output.mux(cues.popleft())
                    output.mux(routes[packet.stream_index](packet))
                    if reported + 1000 < time * 1000 < total_ms:
                        reported = time * 1000
                        progress(Step(label, reported, total_ms, "ms", "mux"))
                output.mux(list(cues))
        except av.FFmpegError as error:
            raise OutputError(
                f"Cannot copy {file.name} into a .{container} file: {error.strerror}."
            ) from error
        progress(Step(label, total_ms, total_ms, "ms", "mux"))
    if kind.muxer == "mov":
        if covers:
            tag_mov(target, covers)
        with open_container(MediaFile(target, target.name)) as result:
            for (tag, _), track in zip(tracks, result.streams.subtitles[-len(tracks) :], strict=False):
                if tag != UNDETERMINED and not track.language:
                    log.warning("MOV has no tag for %s, so the track has none. MP4 does.", language_name(tag))


def _attach_fonts(fonts: Fonts, media: InputContainer, output: OutputContainer) -> None:
    """A video that was muxed before keeps the fonts of its other tracks, which may have the same names."""
    taken = {stream.metadata.get("filename") for stream in media.streams}
    for name, data in fonts.items():
        free = next(own for own in chain([name], (f"{n}-{name}" for n in count(2))) if own not in taken)
        output.add_attachment(free, _FONT_TYPES[Path(name).suffix], data)


def _check_fit(file: MediaFile, media: InputContainer, kind: Container, extension: str) -> None:
    for stream in [*filter(None, [picture(media)]), *media.streams.audio]:
        if not fits(stream, kind):
            advice = "Use --burn" if kind.muxer == "matroska" else "Use .mkv, or --burn"
            raise OutputError(
                f"A .{extension} file cannot hold the {codec_name(stream)} {stream.type} of {file.name} "
                f"without encoding it again. {advice}."
            )


def _add_streams(
    media: InputContainer, output: OutputContainer, kind: Container, extension: str, covers: list[Cover]
) -> dict[int, Callable[[Packet], list[Packet]]]:
    """For each stream that is kept, a function from one of its packets to those to write."""
    zero = clock.origin(media)
    output.metadata.update(media.metadata)
    chapters = media.chapters()
    for chapter in chapters:
        repair_tags(chapter["metadata"])
        shift = round(zero / (chapter["time_base"] or 1))
        chapter["start"], chapter["end"] = max(chapter["start"] - shift, 0), max(chapter["end"] - shift, 0)
    output.set_chapters(chapters)
    routes = {}
    for stream in media.streams:
        if "timecode" in stream.metadata:
            output.metadata.setdefault("timecode", stream.metadata["timecode"])
        if is_cover(stream) and kind.muxer != "mp4":  # As a stream, it would be a second video track.
            if not any(stream.index == cover.index for cover in covers):
                warn_left_out(stream, media, extension)
        elif fits(stream, kind):
            routes[stream.index] = _copier(stream, output, kind)
        elif isinstance(stream, SubtitleStream) and codec_name(stream) in TEXT_CODECS:
            routes[stream.index] = _converter(stream, output, kind)
        else:
            warn_left_out(stream, media, extension)
    return routes


def _copier(stream: Stream, output: OutputContainer, kind: Container) -> Callable[[Packet], list[Packet]]:
    copy = copy_stream(stream, output)
    if kind.is_mp4 and codec_name(stream) == "hevc" and _codec(stream).codec_tag != "hev1":
        _codec(copy).codec_tag = "hvc1"  # Apple's players refuse the default tag.
    route = router(copy, is_mp4=kind.is_mp4)
    return lambda packet: [route(packet)]


def _codec(stream: Stream) -> av.CodecContext:
    assert stream.codec_context is not None
    return stream.codec_context


def _converter(
    stream: SubtitleStream, output: OutputContainer, kind: Container
) -> Callable[[Packet], list[Packet]]:
    """Carries the text of a subtitle track that the container cannot hold in its present format."""
    track = _text_track(output, kind)
    track.metadata.update(
        {key: stream.metadata[key] for key in ("language", "title") if key in stream.metadata}
    )
    track.disposition = stream.disposition

    def route(packet: Packet) -> list[Packet]:
        events = stream.codec_context.decode(packet)
        lines = [
            event.dialogue.decode(errors="replace") for event in events if isinstance(event, AssSubtitle)
        ]
        span = packet.pts or 0, packet.duration or 0
        return [_text_packet("\n".join(lines), *span, packet.time_base, track, kind)] if any(lines) else []

    return route


def _add_tracks(
    tracks: Sequence[tuple[str, str]], output: OutputContainer, kind: Container, stack: ExitStack
) -> list[Packet]:
    """Their cues, which last as long as the stack. The first track becomes the only default."""
    for other in output.streams.subtitles:
        other.disposition &= ~Disposition.default
    first, cues = tracks[0][1], []
    demuxer = "webvtt" if first.startswith("WEBVTT") else "ass" if first.startswith("[") else "srt"
    for number, (language, content) in enumerate(tracks):
        text = stack.enter_context(av.open(io.BytesIO(content.encode()), "r", format=demuxer))
        cues += _add_track(text, output, kind, language, is_default=not number)
    return cues


def _start(cue: Packet) -> float:
    return float((cue.pts or 0) * cue.time_base)


def _add_track(
    text: InputContainer, output: OutputContainer, kind: Container, language: str, *, is_default: bool
) -> list[Packet]:
    stream = text.streams[0]
    cues = list(clock.packets(text, [stream]))
    if kind.is_mp4:
        track = _text_track(output, kind)
        timed = ((cue.pts or 0, (cue.pts or 0) + (cue.duration or 0), bytes(cue).decode()) for cue in cues)
        cues = [_packet(*sample, stream.time_base, track) for sample in timed_text.samples(timed)]
    else:
        track = copy_stream(stream, output)
        for cue in cues:
            cue.stream = track
    code = three_letter_code(language, kind.language_codes)
    track.metadata["language"] = _MOV_LANGUAGES.get(code, code) if kind.muxer == "mov" else code
    track.disposition = Disposition.default if is_default else Disposition(0)
    return cues


def _text_track(output: OutputContainer, kind: Container) -> Stream:
    track = output.add_stream(kind.text_codec, time_base=Fraction(1, 1000))
    assert isinstance(track, SubtitleStream)
    track.codec_context.subtitle_header = _ASS_HEADER
    return track


def _text_packet(text: str, start: int, duration: int, unit: Any, track: Stream, kind: Container) -> Packet:
    data = (html.escape(text, quote=False) if kind.muxer == "webm" else text).encode()
    return _packet(timed_text.plain_sample(text) if kind.is_mp4 else data, start, duration, unit, track)


def _packet(data: bytes, start: int, duration: int, unit: Any, track: Stream) -> Packet:
    packet: Packet = av.Packet(data)
    packet.stream, packet.time_base, packet.is_keyframe = track, unit, True
    packet.pts, packet.dts, packet.duration = start, start, duration
    return packet
