"""Tells a file that was cut short from a whole one. FFmpeg reads either without complaint."""

import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal

import av

from captioner.core.errors import InputError
from captioner.media.clock import Packet

_SLACK_BYTES = 16  # Some writers count their own header twice.
_PLACEHOLDER_RANGE = 1 << 24
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"styp")
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_LONGEST_OGG_PAGE = 65_307

# Formats whose header gives a length in time and none in bytes. Elsewhere FFmpeg may only estimate one.
_TIMED_FORMATS = {"ape", "flac", "flv", "mxf", "tta", "wv"}
# Formats that are a series of frames, each of which gives its own size.
_FRAMED_FORMATS = {"aac", "ac3", "dts", "eac3", "loas", "mp3", "mpeg", "mpegts"}


def cut_short(name: str, reason: str) -> InputError:
    return InputError(
        f"{name} is truncated: {reason}. Copy or download it again. To caption the part that is there, "
        "first save it as a whole file: ffmpeg -i INPUT -c copy OUTPUT.mkv"
    )


def check_size(path: Path, name: str) -> None:
    size, declared = path.stat().st_size, declared_size(path)
    if declared is not None and declared > size + _SLACK_BYTES:
        raise cut_short(name, f"it has {size:,} bytes of at least {declared:,}")


def declared_size(path: Path) -> int | None:
    """The fewest bytes that the file's own structure calls for, if it says."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8192)
        if head[:4] == b"RIFF":
            return _riff_end(file)
        if head[:4] == b"FORM":
            return _chunk_end(head[4:8], "big")
        if head[:4] in (b"RF64", b"BW64"):
            return _chunk_end(head[20:28], "little")
        if head[:4] == b"riff":  # Wave64
            return _chunk_end(head[16:24], "little", 0)
        if head[:4] == b"\x1a\x45\xdf\xa3":
            return _matroska_end(head)
        if head[:4] == b"caff":
            before, _, after = head.partition(b"data")
            return _chunk_end(after[:8], "big", len(before) + 12)
        if head[:4] == b"\x30\x26\xb2\x75":
            return _chunk_end(head.partition(_ASF_PROPERTIES)[2][24:32], "little", 0)
        if head[4:8] in _MP4_BOXES:
            return _mp4_end(file, size)
        if head[:4] == b"OggS":
            return _ogg_end(file, size)
    return None


def declares_duration(path: Path, format_name: str) -> bool:
    """Whether FFmpeg's duration comes from a header that has no length in bytes."""
    if format_name != "mp3":
        return format_name in _TIMED_FORMATS
    with path.open("rb") as file:
        head = file.read(10)
        tag_size = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
        file.seek(10 + tag_size if head[:3] == b"ID3" else 0)
        rest = path.stat().st_size - file.tell()
        header = re.search(
            rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})|VBRI.{6}(.{4})", file.read(64), re.S
        )
    # A file with more bytes than its header counts has had another joined on.
    return header is not None and rest < int.from_bytes(header[1] or header[2])


def ends_mid_packet(format_name: str, before: Packet, last: Packet) -> bool:
    """Whether the last frame is shorter than its own header says. Decoders pad it and say nothing."""
    whole, tail = bytes(before), bytes(last)
    decoder = last.stream.codec_context if last.stream else None
    # What does not open with the sync word is a tag or junk.
    if format_name not in _FRAMED_FORMATS or decoder is None or not whole.startswith(tail[:2]):
        return False
    with suppress(av.FFmpegError, ValueError):  # Not every codec has a parser.
        # Given more bytes, the parser takes those that the frame lacks.
        frames = av.CodecContext.create(decoder.name, "r").parse(tail + whole * 3)
        return bool(frames) and frames[0].size > len(tail)
    return False


def _chunk_end(field: bytes, order: Literal["little", "big"], start: int = 8) -> int | None:
    size = int.from_bytes(field, order)
    # A writer that cannot seek back leaves zero, or nearly the largest signed or unsigned number.
    largest = 1 << 8 * len(field)
    is_unknown = min(abs(size - largest // 2), largest - size) < _PLACEHOLDER_RANGE
    return None if not size or is_unknown else start + size


def _riff_end(file: BinaryIO) -> int | None:
    """An AVI of more than a gigabyte is a series of RIFF chunks."""
    end = file.seek(0)
    while (chunk := file.read(8))[:4] == b"RIFF":
        next_end = _chunk_end(chunk[4:], "little", end + 8)
        if next_end is None:
            return None
        end = file.seek(next_end)
    return end


def ends_mid_element(path: Path) -> bool:
    """Whether a Matroska file that states no size, as a live recording's, stops inside a cluster or block."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        while position < size:
            file.seek(position)
            head = file.read(12).ljust(12, b"\x80")
            id_width = 9 - head[0].bit_length()
            if id_width > 4 or not head[id_width]:
                return False  # Padding or damage, which the decoder reports.
            width, length = _element_size(head[id_width:])
            position += id_width + width + (length or 0)  # An element of unknown size is entered.
    return position > size


def _matroska_end(head: bytes) -> int | None:
    before, _, after = head.partition(_MATROSKA_SEGMENT)
    if not after or not after[0]:
        return None
    width, size = _element_size(after)
    return None if size is None else len(before) + len(_MATROSKA_SEGMENT) + width + size


def _element_size(field: bytes) -> tuple[int, int | None]:
    """The width of a Matroska size field, and its value if that is known."""
    width = 9 - field[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(field[:width]) & unknown
    return width, None if size == unknown else size


def _mp4_end(file: BinaryIO, size: int) -> int:
    position = 0
    while position < size:
        file.seek(position)
        box = file.read(16)
        length = int.from_bytes(box[:4])
        if length == 1:
            length = int.from_bytes(box[8:])
        if length < 8 or (position + length > size and box[4:8] not in _MP4_BOXES):
            break  # A box that runs to the end of the file, or a phone's private trailer.
        position += length
    return position


def _ogg_end(file: BinaryIO, size: int) -> int | None:
    """The end of the last page. Its end-of-stream flag proves nothing: voice recorders omit it."""
    start = file.seek(max(size - _LONGEST_OGG_PAGE, 0))
    before, mark, after = file.read().rpartition(b"OggS\0")
    if not mark:
        return None
    page = (mark + after).ljust(27, b"\xff")
    return start + len(before) + 27 + page[26] + sum(page[27 : 27 + page[26]])
