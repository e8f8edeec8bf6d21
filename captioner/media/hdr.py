"""What a burnt copy needs to stay HDR."""

import struct
from fractions import Fraction

from av.container import InputContainer
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorTrc

from captioner.core.context import get_logger
from captioner.media.probe import first_frame, picture
from captioner.media.source import MediaFile

log = get_logger(__name__)

HDR_TRANSFERS = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67
_DYNAMIC = {Type.DYNAMIC_HDR_PLUS: "HDR10+", Type.DOVI_RPU_BUFFER: "Dolby Vision"}
# x265 counts chromaticity in steps of 0.00002, and luminance in steps of 0.0001 cd/m².
_MASTERING_UNITS = (50_000,) * 8 + (10_000,) * 2


def is_hdr(media: InputContainer) -> bool:
    video = picture(media)
    return video is not None and video.codec_context.color_trc in HDR_TRANSFERS


def x265_parameters(file: MediaFile) -> list[str]:
    """The mastering display and light levels, which ffmpeg hands to the encoder only from version 7."""
    frame = first_frame(file)
    found = {} if frame is None else {kind: bytes(item) for kind, item in frame.side_data.items()}
    parameters = []
    if display := found.get(Type.MASTERING_DISPLAY_METADATA):
        # The layout is that of AVMasteringDisplayMetadata.
        *terms, has_primaries, has_luminance = struct.unpack_from("22i", display)
        if has_primaries and has_luminance and all(terms[1::2]):
            values = map(Fraction, terms[::2], terms[1::2])
            steps = [round(value * unit) for value, unit in zip(values, _MASTERING_UNITS, strict=True)]
            parameters.append(
                "master-display=G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*steps)
            )
    if light := found.get(Type.CONTENT_LIGHT_LEVEL):
        parameters.append("max-cll={},{}".format(*struct.unpack_from("2I", light)))
    for kind, name in _DYNAMIC.items():
        if kind in found:
            log.warning("The burnt copy is HDR, but without the %s metadata. --mux keeps it.", name)
    return parameters
