"""Opens what the user gave, and nothing that it points to."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeAlias

import av
from av.container import InputContainer

from captioner.core.errors import InputError, OutputError
from captioner.core.files import file_or_stream
from captioner.core.scratch import is_temporary, temporary_folder
from captioner.media.tags import KEEP_TAG_BYTES, repair_tags
from captioner.media.truncation import check_size

# These demuxers open other files or addresses, except "tty", which would show any text as a video.
_REFUSED = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sap", "sdp", "tty", "vobsub"}
INPUT_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": ",".join(sorted(av.formats_available - _REFUSED)),
}
UNNAMED = "The piped input"
"""What messages call a stream, or a temporary copy."""
_PLAYLIST_MARKS = (b"#extm3u", b"ffconcat", b"<mpd", b"[playlist]", b"m=audio", b"<asx", b"<playlist")


@dataclass(frozen=True, slots=True)
class MediaFile:
    path: Path
    """A regular file."""
    name: str
    """What messages call it."""

    @property
    def url(self) -> str:
        return file_url(self.path)


Source: TypeAlias = Path | BinaryIO | MediaFile


def file_url(path: Path) -> str:
    """FFmpeg would take the start of a bare name such as "http:x" or "a:b.mp4" for a protocol."""
    return f"file:{path.absolute()}"


@contextmanager
def local_file(source: Source) -> Iterator[MediaFile]:
    """The source as a regular file. A pipe is copied first, since an index may come at its very end."""
    if isinstance(source, MediaFile):
        yield source
        return
    is_named = isinstance(source, Path) and source.parent != _descriptors() and not is_temporary(source)
    name = str(source) if is_named else UNNAMED
    with ExitStack() as stack:
        try:
            path = _regular_file(source, stack)
            with path.open("rb") as file:
                is_empty = not file.read(1)
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror or error}.") from error
        if is_empty:
            raise InputError(f"{name} is empty.")
        yield MediaFile(path, name)


@contextmanager
def open_container(file: MediaFile, **options: str) -> Iterator[InputContainer]:
    check_size(file.path, file.name)
    try:
        container = av.open(file.url, options=INPUT_OPTIONS | options, **KEEP_TAG_BYTES)
    except av.FFmpegError as error:
        with file.path.open("rb") as stream:
            head = stream.read(1024).lower()
        if any(mark in head for mark in _PLAYLIST_MARKS):
            raise InputError(
                f"{file.name} is a playlist, and playlists are not followed. Give the recording itself."
            ) from error
        raise InputError(f"{file.name} is not a video or audio file, or its header is damaged.") from error
    with container:
        for tags in [container.metadata, *(stream.metadata for stream in container.streams)]:
            repair_tags(tags)
        yield container


def demuxer_name(container: InputContainer) -> str:
    """The first of its names, such as "mov" for MP4."""
    return container.format.name.partition(",")[0]


def input_arguments(file: MediaFile, container: InputContainer) -> list[str]:
    """For the ffmpeg program to open the file as `open_container` did, and nothing else."""
    return ["-protocol_whitelist", "file", "-f", demuxer_name(container), "-i", file.url]


@contextmanager
def temporary_space() -> Iterator[None]:
    """Explains a failure to write a temporary file."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write a temporary file in {tempfile.tempdir or 'any folder'}: "
            f"{error.strerror or error}. Free some space, or set TMPDIR to a folder that has room."
        ) from error


@contextmanager
def working_folder() -> Iterator[Path]:
    """A temporary folder. A failure to make it is explained, and any in the block is left as it is."""
    with ExitStack() as stack:
        with temporary_space():
            folder = stack.enter_context(temporary_folder())
        yield folder


def _descriptors() -> Path:
    return Path(f"/proc/{os.getpid()}/fd")


def _regular_file(source: Path | BinaryIO, stack: ExitStack) -> Path:
    source = file_or_stream(source, stack)
    if isinstance(source, Path):
        return source
    with temporary_space():
        descriptors = _descriptors()
        # A file with no name is gone even if the process is killed.
        if sys.platform == "linux" and descriptors.is_dir():
            path = descriptors / str(stack.enter_context(tempfile.TemporaryFile()).fileno())  # noqa: SIM115
        else:
            path = stack.enter_context(temporary_folder()) / "input"
        with path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    return path
