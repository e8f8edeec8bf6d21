"""One line of an ASS document's events, and what all of them are written from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pysubs2 import SSAFile

from captioner.core.captions import DRAWN_EFFECT, Captions, Cue
from captioner.core.types import Word
from captioner.formats.ass_styles import color_code, parse_color
from captioner.formats.colors import Palette
from captioner.formats.font_size import Fitter
from captioner.formats.markup import WORD_JOINER, Mark, compose, emphasis, style_changes

_ESCAPES = str.maketrans({"\\": "\\" + WORD_JOINER, "{": "\\{", "}": "\\}", "\xa0": "\\h"})


@dataclass(frozen=True, slots=True)
class AssContext:
    """What every event of one document is written from."""

    captions: Captions
    document: SSAFile
    fitter: Fitter | None
    """None if the document holds the author's styles, and not the preset's."""
    karaoke: bool
    usual_style: str = "Default"
    """For cues that name none, such as ad-libs added to an author's file."""
    speaker_styles: Mapping[str, str] = field(default_factory=dict)
    colors: Palette = field(default_factory=dict)
    """For speakers who have no style of their own."""
    keywords: Mapping[Word, str] = field(default_factory=dict)
    """Their colours."""

    @property
    def is_authored(self) -> bool:
        return self.fitter is None

    def style_of(self, speaker: str) -> str:
        return self.speaker_styles.get(speaker, self.usual_style)

    def drawn_fields(self, speaker: str = "", layer: int = 0) -> str:
        """All but the times and the text, for an event that a look draws."""
        return f"{layer},{self.style_of(speaker)},{name_field(speaker)},0,0,0,{DRAWN_EFFECT}"


def event(untimed: str, start_cs: int, end_cs: int) -> str:
    """`untimed` is the line without its start and end."""
    kind_and_layer, rest = untimed.split(",", 1)
    return f"{kind_and_layer},{_clock(start_cs)},{_clock(end_cs)},{rest}\n"


def _clock(cs: int) -> str:
    return f"{cs // 360_000}:{cs // 6000 % 60:02}:{cs // 100 % 60:02}.{cs % 100:02}"


def name_field(speaker: str) -> str:
    return speaker.replace(",", ";")  # A field cannot hold a comma.


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def event_text(cue: Cue, marks: Iterable[Mark]) -> str:
    return "\\N".join(compose(cue, marks, escape))


def styling_marks(cue: Cue, colors: Palette) -> list[Mark]:
    """Override tags for the emphasis and colours of a cue that has no ASS styles of its own."""
    marks = []
    for word, offset, before, after in style_changes(cue, colors):
        was, now = emphasis(before), emphasis(after)
        codes = [f"\\{letter}1" for letter in now if letter not in was]
        codes += [f"\\{letter}" + "0" * (letter != "b") for letter in was if letter not in now]
        if after.color != before.color:
            codes.append(color_code(1, parse_color(after.color)) if after.color else "\\1c")
        if codes:
            marks.append(Mark(word, offset, "{" + "".join(codes) + "}"))
    return marks
