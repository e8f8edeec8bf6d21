"""The containers that --mux and --burn write, and what each can hold."""

import io
from dataclasses import dataclass
from typing import Literal

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from captioner.core.context import get_logger
from captioner.core.errors import OptionError

log = get_logger(__name__)

TEXT_CODECS = ("srt", "subrip", "ass", "ssa", "webvtt", "mov_text", "text")


@dataclass(frozen=True, slots=True)
class Container:
    muxer: str
    text_codec: str
    """The encoder of its plain subtitles."""
    language_codes: Literal["B", "T"]
    """The variant of ISO 639-2 that it keeps."""
    audio_codecs: tuple[str, ...]
    """How the names begin of those that any recent ffmpeg copies into it, and that players then accept."""

    @property
    def is_mp4(self) -> bool:
        return self.text_codec == "mov_text"


_MP4_AUDIO = ("aac", "mp3", "ac3", "eac3", "alac")
_PCM = ("pcm_s16", "pcm_s24le", "pcm_s24be", "pcm_s32", "pcm_f32")
_MP4 = Container("mp4", "mov_text", "T", _MP4_AUDIO)
_CONTAINERS = {
    "mp4": _MP4,
    "m4v": _MP4,
    "mov": Container("mov", "mov_text", "B", _MP4_AUDIO + _PCM),
    "mkv": Container(
        "matroska", "srt", "B", (*_MP4_AUDIO, *_PCM, "mp2", "flac", "opus", "vorbis", "dts", "truehd")
    ),
    "webm": Container("webm", "webvtt", "B", ("opus", "vorbis")),
}


def find_container(extension: str) -> Container:
    if extension.lower() not in _CONTAINERS:
        known = ", ".join(f".{name}" for name in _CONTAINERS)
        raise OptionError(f"Cannot write a video whose name ends in '.{extension}'. Use one of {known}.")
    return _CONTAINERS[extension.lower()]


def codec_name(stream: Stream) -> str:
    return "unknown" if stream.codec_context is None else stream.codec_context.codec.canonical_name


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def copy_stream(stream: Stream, output: OutputContainer) -> Stream:
    """Add a stream that takes this one's packets as they are."""
    copy: Stream = output.add_stream_from_template(stream, opaque=True)
    copy.metadata.update(stream.metadata)
    copy.disposition = stream.disposition
    return copy


def fits(stream: Stream, container: Container) -> bool:
    """Whether the container takes a copy of the stream. Only writing a header tells for certain."""
    if stream.type == "attachment":
        return container.muxer == "matroska"
    if stream.type not in ("video", "audio", "subtitle"):
        return False
    try:
        with av.open(io.BytesIO(), "w", format=container.muxer) as trial:
            copy_stream(stream, trial)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


def warn_left_out(stream: Stream, source: InputContainer, extension: str) -> None:
    # Timecode and chapter tracks are written afresh, from the tags and the list of chapters.
    if stream.type == "data" and ("timecode" in stream.metadata or source.chapters()):
        return
    what = "cover art" if is_cover(stream) else stream.type
    log.warning("The .%s file cannot hold stream %d (%s), so it is left out.", extension, stream.index, what)
