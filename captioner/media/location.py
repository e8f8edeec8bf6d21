"""Finds where a recording says that it was made."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

import av

from captioner.media.source import MediaFile, open_container

_KEYS = re.compile(
    r"location|6709|gps|latitude|longitude|altitude|coordinates|geotag|xyz|^loci", re.IGNORECASE
)
# ISO 6709, as in +48.8577+002.2950/, and the forms that drones, dashboard cameras and XMP use.
_POSITION = re.compile(
    r"[+-]\d{2,6}\.\d+[+-]\d{3,7}\.\d+|GPS ?\( ?-?\d|(?i:latitude)\W{1,3}\d|\$G[PN](RMC|GGA),"
)
_TRACK_FILES = (".gpx", ".kml", ".kmz", ".nmea")
_PACKETS_READ = 2000


def location_tags(metadata: Mapping[str, str]) -> list[str]:
    return [key for key, value in metadata.items() if _KEYS.search(key) or _POSITION.search(value)]


def location_streams(file: MediaFile) -> set[int]:
    """The indices of attached GPS tracks, and of subtitle tracks in which a camera logs its position."""
    with open_container(file) as media:
        found = {
            s.index for s in media.streams if s.metadata.get("filename", "").lower().endswith(_TRACK_FILES)
        }
        subtitles = {stream.index for stream in media.streams.subtitles}
        with suppress(av.FFmpegError):
            for packet in islice(media.demux(), _PACKETS_READ) if subtitles else ():
                if packet.stream_index in subtitles and _POSITION.search(bytes(packet).decode("latin-1")):
                    found.add(packet.stream_index)
    return found
