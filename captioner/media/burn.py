"""Draws captions into a video's picture, with ffmpeg and libass."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from captioner.core.context import get_logger
from captioner.core.progress import Progress, Step, no_progress
from captioner.core.timecode import caption_rate
from captioner.core.types import MediaInfo
from captioner.media import clock
from captioner.media.backdrop import Backdrop, open_backdrop
from captioner.media.containers import TEXT_CODECS, Container, codec_name, find_container, fits, warn_left_out
from captioner.media.cover import Cover, find_covers, tag_mov
from captioner.media.fonts import ASS_FILTER, NO_FONTS, Fonts, stage_captions
from captioner.media.hdr import is_hdr, x265_parameters
from captioner.media.location import location_streams, location_tags
from captioner.media.probe import declared_duration, describe, measure_streams, picture
from captioner.media.program import find_ffmpeg, run_ffmpeg
from captioner.media.source import (
    MediaFile,
    Source,
    file_url,
    input_arguments,
    local_file,
    open_container,
    temporary_space,
    working_folder,
)

log = get_logger(__name__)

_ENCODER_OPTIONS = {
    "libx264": "-crf 18 -preset veryfast",
    "libx265": "-crf 20 -preset veryfast",
    "libvpx-vp9": "-crf 28 -b:v 0 -deadline good -cpu-used 4 -row-mt 1",
}
_DEFAULT_RATE = Fraction(30)
_SHORTEST_HOLD_S = 0.1


def check_burn(source: Source, container: str) -> None:
    """Raise now what `burn` would raise after the long work."""
    kind = find_container(container)
    with local_file(source) as file, open_container(file) as media:
        clock.check_duration(declared_duration(media), file.name)
        find_ffmpeg(_encoder(media, kind))


def burn(
    source: Source,
    target: Path,
    ass: str,
    *,
    container: str,
    fonts: Fonts = NO_FONTS,
    background: Path | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write `target` in the container with that extension. A failure may leave part of it behind."""
    kind = find_container(container)
    with ExitStack() as stack, local_file(source) as file, open_container(file) as media:
        check_burn(file, container)
        folder = stack.enter_context(working_folder())
        info, program = describe(file, media), find_ffmpeg(_encoder(media, kind))
        stage_captions(program, ass, fonts, folder)
        covers = find_covers(file, media, kind)
        backdrop = stack.enter_context(open_backdrop(file, background))
        shown, end = measure_streams(file)
        is_held = bool(info.width) and max(shown.start, end - shown.end) > _SHORTEST_HOLD_S
        with temporary_space():
            for cover in covers if kind.muxer == "matroska" else ():
                (folder / f"cover{cover.index}").write_bytes(cover.data)
        arguments = [
            *("-v", "error", *_clock_arguments(media)),
            # A graph that is built again for a new frame size would hold the picture at each change.
            *(["-reinit_filter:v", "0"] if is_held else []),
            *input_arguments(file, media),
            *_picture_arguments(media, info, end, is_held, backdrop, folder),
            *_encoder_arguments(file, media, kind),
            *_other_arguments(media, kind, container, location_streams(file), covers),
            *_location_arguments(media),
            *(["-movflags", "+faststart"] if kind.is_mp4 else []),
            *("-max_muxing_queue_size", "9999", "-f", kind.muxer, file_url(target)),
        ]
        label, total_ms = f"Burning captions into {file.name}", round(end * 1000) or 1
        run_ffmpeg(
            program,
            arguments,
            folder,
            lambda ms: progress(Step(label, min(ms, total_ms - 1), total_ms, "ms", "burn")),
        )
        if covers and kind.muxer == "mov":
            tag_mov(target, covers)
        progress(Step(label, total_ms, total_ms, "ms", "burn"))


def frame_rate(info: MediaInfo) -> Fraction:
    """That of the burnt copy."""
    return caption_rate(info.fps) or _DEFAULT_RATE


def _clock_arguments(media: InputContainer) -> list[str]:
    if clock.is_broadcast(media):  # ffmpeg closes up the joins, which it would not do under -copyts.
        return ["-dts_delta_threshold", str(clock.LONGEST_DROPOUT)]
    return ["-copyts", "-itsoffset", f"{-clock.origin(media):.6f}"]


def _encoder(media: InputContainer, kind: Container) -> str:
    return "libvpx-vp9" if kind.muxer == "webm" else "libx265" if is_hdr(media) else "libx264"


def _picture_arguments(
    media: InputContainer, info: MediaInfo, end: float, is_held: bool, backdrop: Backdrop | None, folder: Path
) -> list[str]:
    """`is_held` repeats the first and last frames over the sound that plays before and after them."""
    video, fps = picture(media), frame_rate(backdrop.frame if backdrop else info)
    if backdrop:
        arguments, filters = backdrop.stage(folder, fps, end)
    else:
        assert video and info.width and info.height
        arguments = ["-map", f"0:{video.index}"]
        rate = f"fps={fps}"
        held = [f"{rate}:start_time=0", "tpad=stop=-1:stop_mode=clone", f"trim=end={end:.3f}"]
        # ffmpeg turns the picture upright first. Pixels are made square, or the text would be stretched.
        filters = [
            *(["scale=iw:ih"] if is_held else []),  # Gives the later filters one size throughout.
            "yadif=deint=interlaced",
            *(held if is_held else [rate]),
            f"scale={info.width + info.width % 2}:{info.height + info.height % 2}",
            "setsar=1",
        ]
    filters.append(f"format={'yuv420p10le' if is_hdr(media) else 'yuv420p'}")
    # The ass filter truncates floating-point times, so 3.7 s becomes 3.699 and a cue comes a frame late.
    # It is shown each frame a tenth of a millisecond later.
    filters += ["settb=1/1000000", "setpts=PTS+100", ASS_FILTER, f"fps={fps}"]
    arguments += ["-filter:v:0", ",".join(filters)]
    return arguments + (["-timecode", info.timecode] if info.timecode else [])


def _encoder_arguments(file: MediaFile, media: InputContainer, kind: Container) -> list[str]:
    encoder = _encoder(media, kind)
    arguments = ["-c:v:0", encoder, *_ENCODER_OPTIONS[encoder].split()]
    if encoder == "libx265":
        arguments += ["-x265-params", ":".join(["log-level=error", *x265_parameters(file)])]
        if kind.is_mp4:
            arguments += ["-tag:v:0", "hvc1"]  # Apple's players refuse the default tag.
    elif is_hdr(media) and x265_parameters(file):
        log.warning("VP9 may lose the HDR mastering display and light levels. Burn to .mp4 to keep them.")
    return arguments


def _location_arguments(media: InputContainer) -> list[str]:
    """A burnt copy is made to be shared, so it does not say where it was filmed."""
    scopes = [("g", media.metadata), *(("s", stream.metadata) for stream in media.streams)]
    scopes += [(f"c:{number}", chapter["metadata"]) for number, chapter in enumerate(media.chapters())]
    tags = dict.fromkeys((scope, key) for scope, metadata in scopes for key in location_tags(metadata))
    return [word for scope, key in tags for word in (f"-metadata:{scope}", f"{key}=")]  # No value removes it.


def _other_arguments(
    media: InputContainer, kind: Container, extension: str, positions: set[int], covers: list[Cover]
) -> list[str]:
    arguments: list[str] = []
    main, count = picture(media), 1
    for stream in media.streams:
        name = codec_name(stream)
        if stream is main or any(stream.index == cover.index for cover in covers):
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
    for number, cover in enumerate(covers, count):
        if kind.muxer == "mp4":
            arguments += ["-map", f"0:{cover.index}", f"-c:{number}", "copy"]
            arguments += [f"-disposition:{number}", "attached_pic"]
        elif kind.muxer == "matroska":
            arguments += ["-attach", f"cover{cover.index}", f"-metadata:s:{number}", f"filename={cover.name}"]
            arguments += [f"-metadata:s:{number}", f"mimetype={cover.mimetype}"]
    return arguments
