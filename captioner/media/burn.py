"""Draws captions into a video's picture, with ffmpeg and libass."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer
from av.video.reformatter import ColorTrc

from captioner.core.context import get_logger
from captioner.core.progress import Progress, Step, no_progress
from captioner.core.scratch import temporary_folder
from captioner.core.types import MediaInfo
from captioner.media import clock
from captioner.media.containers import TEXT_CODECS, Container, codec_name, find_container, fits, warn_left_out
from captioner.media.fonts import check_fonts
from captioner.media.location import location_streams, location_tags
from captioner.media.probe import declared_duration, describe, picture
from captioner.media.program import find_ffmpeg, run_ffmpeg
from captioner.media.source import Source, file_url, local_file, open_container, temporary_space

log = get_logger(__name__)

_ENCODER_OPTIONS = {
    "libx264": "-crf 18 -preset veryfast",
    "libx265": "-crf 20 -preset veryfast -x265-params log-level=error",
    "libvpx-vp9": "-crf 28 -b:v 0 -deadline good -cpu-used 4 -row-mt 1",
}
_LOWEST_RATE = 10  # A slide show needs more frames than it has, or captions would change late.
_DEFAULT_RATE = 30


def check_burn(source: Source, container: str) -> None:
    """Raise now what `burn` would raise after the long work."""
    kind = find_container(container)
    with local_file(source) as file, open_container(file) as media:
        clock.check_duration(declared_duration(media), file.name)
        find_ffmpeg(_encoder(media, kind))


def burn(source: Source, target: Path, ass: str, *, container: str, progress: Progress = no_progress) -> None:
    """Write `target` in the container with that extension. A failure may leave part of it behind."""
    kind = find_container(container)
    with ExitStack() as stack, local_file(source) as file, open_container(file) as media:
        check_burn(file, container)
        with temporary_space():
            folder = stack.enter_context(temporary_folder())
        info, program = describe(file, media), find_ffmpeg(_encoder(media, kind))
        check_fonts(program, ass, folder)
        if not info.width:  # The length in an audio file's header may be a guess.
            ends = (
                run.end for runs in clock.packet_runs(media, media.streams.audio).values() for run in runs
            )
            info = replace(info, duration_ms=round((max(ends, default=0) - clock.origin(media)) * 1000))
        # Under a fixed name in ffmpeg's working folder, no path of the user's enters the filter graph.
        with temporary_space():
            (folder / "captions.ass").write_bytes(ass.encode())
        arguments = [
            *("-v", "error", "-protocol_whitelist", "file", *_clock_arguments(media)),
            *("-f", media.format.name.partition(",")[0], "-i", file.url),
            *_picture_arguments(media, info, kind),
            *_other_arguments(media, kind, container, location_streams(file)),
            *_location_arguments(media),
            *(["-movflags", "+faststart"] if kind.is_mp4 else []),
            *("-max_muxing_queue_size", "9999", "-f", kind.muxer, file_url(target)),
        ]
        label, total_ms = f"Burning captions into {file.name}", info.duration_ms or 1
        run_ffmpeg(
            program,
            arguments,
            folder,
            lambda ms: progress(Step(label, min(ms, total_ms - 1), total_ms, "ms", "burn")),
        )
        progress(Step(label, total_ms, total_ms, "ms", "burn"))


def _clock_arguments(media: InputContainer) -> list[str]:
    if clock.is_broadcast(media):  # ffmpeg closes up the joins, which it would not do under -copyts.
        return ["-dts_delta_threshold", str(clock.LONGEST_DROPOUT)]
    return ["-copyts", "-itsoffset", f"{-clock.origin(media):.6f}"]


def _is_hdr(media: InputContainer) -> bool:
    video = picture(media)
    return video is not None and video.codec_context.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


def _encoder(media: InputContainer, kind: Container) -> str:
    return "libvpx-vp9" if kind.muxer == "webm" else "libx265" if _is_hdr(media) else "libx264"


def _picture_arguments(media: InputContainer, info: MediaInfo, kind: Container) -> list[str]:
    video, encoder = picture(media), _encoder(media, kind)
    if video is None or not info.width or not info.height:
        log.info("There is no picture, so the captions are drawn on black.")
        canvas = f"color=black:s=1280x720:r={_DEFAULT_RATE}:d={info.duration_ms / 1000}"
        arguments = ["-f", "lavfi", "-i", canvas, "-map", "1:0"]
        filters = []
    else:
        arguments = ["-map", f"0:{video.index}"]
        # ffmpeg turns the picture upright first. Pixels are made square, or the text would be stretched.
        filters = [
            "yadif=deint=interlaced",
            f"fps={info.fps if info.fps and info.fps >= _LOWEST_RATE else _DEFAULT_RATE}",
            f"scale={info.width + info.width % 2}:{info.height + info.height % 2}",
            "setsar=1",
        ]
    filters += [f"format={'yuv420p10le' if _is_hdr(media) else 'yuv420p'}", "ass=captions.ass"]
    arguments += ["-vf", ",".join(filters), "-c:v", encoder, *_ENCODER_OPTIONS[encoder].split()]
    if encoder == "libx265" and kind.is_mp4:
        arguments += ["-tag:v", "hvc1"]  # Apple's players refuse the default tag.
    return arguments + (["-timecode", info.timecode] if info.timecode else [])


def _location_arguments(media: InputContainer) -> list[str]:
    """A burnt copy is made to be shared, so it does not say where it was filmed."""
    scopes = [("g", media.metadata), *(("s", stream.metadata) for stream in media.streams)]
    scopes += [(f"c:{number}", chapter["metadata"]) for number, chapter in enumerate(media.chapters())]
    tags = dict.fromkeys((scope, key) for scope, metadata in scopes for key in location_tags(metadata))
    return [word for scope, key in tags for word in (f"-metadata:{scope}", f"{key}=")]  # No value removes it.


def _other_arguments(
    media: InputContainer, kind: Container, extension: str, positions: set[int]
) -> list[str]:
    arguments: list[str] = []
    main, count = picture(media), 1
    for stream in media.streams:
        name = codec_name(stream)
        if stream is main:
            continue
        if stream.index in positions:
            log.info("Stream %d records where the video was made, so it is left out.", stream.index)
            continue
        if stream.type == "audio" and name.startswith(kind.audio_codecs) and name != "aac_latm":
            options = {"c": "copy"}
        elif isinstance(stream, av.AudioStream) and stream.codec_context is not None:
            log.info("A .%s file does not take %s audio, so it is encoded again.", extension, name)
            # Filling holes keeps the sound in step. Opus knows 5.1 only with rear speakers.
            layouts = ",aformat=channel_layouts=mono|stereo|5.1|7.1" * (kind.muxer == "webm")
            options = {
                "c": "libopus" if kind.muxer == "webm" else "aac",
                "b": f"{96 * min(stream.codec_context.channels or 2, 6)}k",
                "filter": f"aresample=48000:async=1{layouts}",
            }
        elif stream.type in ("subtitle", "attachment") and fits(stream, kind):
            options = {"c": "copy"}
        elif name in TEXT_CODECS:
            options = {"c": kind.text_codec}
        else:
            warn_left_out(stream, media, extension)
            continue
        arguments += ["-map", f"0:{stream.index}"]
        for option, value in options.items():
            arguments += [f"-{option}:{count}", value]
        count += 1
    return arguments
