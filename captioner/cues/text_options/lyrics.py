"""Marks cues as sung, as delivery specifications ask: a note at each end, and italics."""

from collections.abc import Sequence
from dataclasses import replace

from captioner.core.captions import Cue, CueSource, Tag, TextStyle
from captioner.core.preset import Preset
from captioner.cues.bad_breaks import BreakJudge
from captioner.cues.text_options.draft import Draft
from captioner.cues.units import UnitMaker
from captioner.text.width import measure

_NOTES = "♪♫♩♬"
_ITALIC_TAGS = {"ass": (r"{\i1}", r"{\i0}"), "srt": ("<i>", "</i>"), "vtt": ("<i>", "</i>")}


def drop_notes(draft: Draft, preset: Preset) -> None:
    """The author's own, which would be doubled."""
    marks = _NOTES + preset.text.lyric_mark
    draft.texts[:] = [text.strip(marks + " ") if set(text) & set(marks) else text for text in draft.texts]


def with_room_for_notes(preset: Preset) -> Preset:
    """The preset to cut cues by. A cue of one line takes both notes."""
    layout, mark = preset.layout, preset.text.lyric_mark
    room = 2 * measure(f"{mark} ", layout.counting) if mark else 0
    return replace(preset, layout=replace(layout, max_chars=max(layout.max_chars - room, 1)))


def mark_as_sung(cues: Sequence[Cue], preset: Preset) -> tuple[Cue, ...]:
    mark = preset.text.lyric_mark
    judge = BreakJudge(preset, UnitMaker(preset))  # The full width may allow a better break.
    noted = (judge.mend(_add_notes(cue, mark)) if mark else cue for cue in cues)
    return tuple(map(_italicize, noted) if preset.text.lyric_italics else noted)


def _add_notes(cue: Cue, mark: str) -> Cue:
    lines, lead = [list(line) for line in cue.lines], f"{mark} "
    first = lines[0][0]
    # A speaker's dash stays first. The note joins it as text that karaoke does not light.
    lines[0][0] = replace(
        first, text=first.mark + lead + first.text[len(first.mark) :], mark=first.mark + lead
    )
    lines[-1][-1] = replace(lines[-1][-1], text=f"{lines[-1][-1].text} {mark}")
    if source := cue.source:
        end = cue.text_end

        def move(word: int, offset: int) -> int:
            return offset + len(lead) * ((word == 0 and offset > 0) + ((word, offset) == end))

        tags = tuple(replace(tag, offset=move(tag.word, tag.offset)) for tag in source.tags)
        syllables = tuple(replace(s, offset=s.offset + len(lead) * (s.word == 0)) for s in source.syllables)
        source = replace(source, tags=tags, syllables=syllables)
    return replace(cue, lines=tuple(map(tuple, lines)), source=source)


def _italicize(cue: Cue) -> Cue:
    source = cue.source or CueSource("ttml", 0)
    opening, closing = _ITALIC_TAGS.get(source.dialect, ("", ""))
    own = [tag for tag in source.tags if not tag.raw or tag.raw.lower() not in (opening, closing)]
    tags = [replace(tag, style=replace(tag.style, italic=True)) for tag in own]
    plain = Tag(0, 0, opening, TextStyle(italic=True))
    end = Tag(*cue.text_end, closing, TextStyle())
    return replace(cue, source=replace(source, tags=(plain, *tags, end)))
