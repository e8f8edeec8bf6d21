"""One font of a file, at one weight, through HarfBuzz."""

from pathlib import Path

import uharfbuzz as hb

WIN_METRICS = slice(74, 78)
"""The ascent and descent in the OS/2 table. ASS's font size is their sum, and not the em."""


class Face:
    def __init__(self, path: Path, index: int, weight: int, line_height: float = 0) -> None:
        """The line's height is in ems. 0 takes the font's own."""
        self.path, self.weight = path, weight
        self.source = hb.Face(hb.Blob.from_file_path(path), index)
        self._font = hb.Font(self.source)
        self._font.set_variations({"wght": weight})
        self.height = round(line_height * self.source.upem) or self._own_height()
        """In the font's units."""

    def has(self, char: str) -> bool:
        return bool(self._font.get_nominal_glyph(ord(char)))

    def width(self, text: str, language: str) -> float:
        """Of text in one script, as a share of ASS's font size."""
        buffer = hb.Buffer()
        buffer.add_str(text)
        buffer.language = language
        buffer.guess_segment_properties()
        hb.shape(self._font, buffer)
        return float(sum(glyph.x_advance for glyph in buffer.glyph_positions) / self.height)

    def _own_height(self) -> int:
        metrics = self.source.reference_table("OS/2").data[WIN_METRICS]
        extents = self._font.get_font_extents("ltr")
        stated = int.from_bytes(metrics[:2], signed=True) + int.from_bytes(metrics[2:], signed=True)
        return int(stated or extents.ascender - extents.descender or self.source.upem)
