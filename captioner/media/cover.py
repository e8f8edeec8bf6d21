"""Carries cover art into a copy. MP4 keeps it as a stream, Matroska as an attachment, and MOV as a tag."""

from dataclasses import dataclass
from pathlib import Path

from av.container import InputContainer

from captioner.core.errors import OutputError
from captioner.media import clock
from captioner.media.containers import Container, codec_name, is_cover
from captioner.media.source import MediaFile, open_container

# For each codec: its extension, its MIME type, and the code of its type in an iTunes tag.
_KINDS = {
    "mjpeg": ("jpg", "image/jpeg", 13),
    "png": ("png", "image/png", 14),
    "bmp": ("bmp", "image/bmp", 27),
}


@dataclass(frozen=True, slots=True)
class Cover:
    index: int
    """That of its stream."""
    name: str
    mimetype: str
    type_code: int
    data: bytes


def find_covers(file: MediaFile, media: InputContainer, kind: Container) -> list[Cover]:
    """The covers that this container can hold."""
    indices = [s.index for s in media.streams.video if is_cover(s) and codec_name(s) in _KINDS]
    covers: list[Cover] = []
    for index in indices if kind.muxer != "webm" else ():
        with open_container(file) as second:
            stream = second.streams[index]
            extension, mimetype, type_code = _KINDS[codec_name(stream)]
            # Matroska's players look for the name "cover".
            name = stream.metadata.get("filename") or f"cover{len(covers) or ''}.{extension}"
            if packet := next(clock.packets(second, [stream]), None):
                covers.append(Cover(index, name, mimetype, type_code, bytes(packet)))
    return covers


def tag_mov(path: Path, covers: list[Cover]) -> None:
    """Add covers to a MOV file that FFmpeg wrote, since it tags only MP4 with them.

    The grown index goes at the end and the old one becomes padding, so that no sample moves.
    """
    images = (_box(b"data", cover.type_code.to_bytes(4), bytes(4), cover.data) for cover in covers)
    handler = _box(b"hdlr", bytes(8), b"mdirappl", bytes(9))
    tag = _box(b"meta", bytes(4), handler, _box(b"ilst", _box(b"covr", *images)))
    try:
        with path.open("r+b") as file:
            file.seek(int.from_bytes(file.read(4)))  # With faststart, the index follows the first box.
            start, size, name = file.tell(), int.from_bytes(file.read(4)), file.read(4)
            assert name == b"moov"
            content, children, tags = file.read(size - 8), [], b""
            while content:
                size = int.from_bytes(content[:4])
                child, content = content[:size], content[size:]
                if child[4:8] == b"udta":
                    tags = child[8:]
                else:
                    children.append(child)
            file.seek(start + 4)
            file.write(b"free")
            file.seek(0, 2)
            file.write(_box(b"moov", *children, _box(b"udta", tags, tag)))
    except OSError as error:
        raise OutputError(f"Cannot add the cover art: {error.strerror or error}.") from error


def _box(name: bytes, *parts: bytes) -> bytes:
    return (8 + sum(map(len, parts))).to_bytes(4) + name + b"".join(parts)
