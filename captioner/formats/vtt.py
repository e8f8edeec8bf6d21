"""Writes WebVTT, with a time stamp before each word for karaoke."""

from collections.abc import Iterator
from html import escape

from captioner.core.captions import Captions, Cue, TextStyle
from captioner.core.colors import BASIC_COLORS
from captioner.core.timecode import format_clock
from captioner.formats.colors import Palette, palette
from captioner.formats.direction import embed_lines
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import (
    Element,
    Mark,
    compose,
    emphasis,
    html_marks,
    karaoke_steps,
    own_marks,
    placement,
    turns,
    wants_karaoke,
)
from captioner.formats.names import spread_names, voice_after
from captioner.formats.timeline import clocked_cues

_CLASSES = {color: name for name, color in BASIC_COLORS.items()}


def write(captions: Captions) -> str:
    colors, background = palette(captions), captions.preset.style.background
    # A player that knows the classes and not the rules keeps its white text.
    box = (
        f"bg_{_CLASSES[background]}"
        if background in _CLASSES and captions.preset.style.color == "#FFFFFF"
        else ""
    )
    blocks = [_header(captions, colors)]
    for cue in clocked_cues(captions):
        heading = f"{format_clock(cue.start_ms)} --> {format_clock(cue.end_ms)}"
        if (source := cue.source) and source.dialect == "vtt":
            heading = f"{source.identifier}\n{heading} {source.settings}".strip("\n").rstrip()
        else:
            heading += _settings(cue, captions)
        own, notes = own_marks(cue, "vtt", colors), list(_notes(cue))
        if own is not None:
            own = _with_present_voices(cue, own)
        marks = _voiced_marks(cue, colors, box) if own is None else own
        blocks += [text for is_before, text in notes if is_before]
        marks = embed_lines(cue, marks, captions.transcript.language, is_own=own is not None)
        lines = compose(cue, _add_stamps(cue, marks, wants_karaoke(captions)), _escape)
        blocks += ["\n".join([heading, *lines]), *(text for is_before, text in notes if not is_before)]
    warn_of_losses(captions, "VTT", drawings=True)
    return "\n\n".join(blocks) + "\n"


def _header(captions: Captions, colors: Palette) -> str:
    """Chromium lacks WebVTT's built-in classes, and ffmpeg 5 reads no cue after a STYLE block.

    So the rules stand in a comment, where Chromium still finds them and other players pass over them.
    """
    own = captions.transcript.file_header
    header = own.text if own and own.dialect == "vtt" else "WEBVTT"
    rules = [f"::cue(.{_class(color)}) {{ color: {color}; }}" for color in dict.fromkeys(colors.values())]
    if background := captions.preset.style.background:
        color = captions.preset.style.color  # A player's own white may not show on it.
        rules.append(
            f"::cue {{ background-color: {background};{f' color: {color};' * (color != '#FFFFFF')} }}"
        )
    rules = [rule for rule in rules if rule not in header]
    return "\n".join([header, "", "NOTE", "STYLE", *rules]) if rules else header


def _notes(cue: Cue) -> Iterator[tuple[bool, str]]:
    """The cue's comments, and whether each stands before it."""
    for event in cue.source.non_text_events if cue.source else ():
        if cue.source and not event.is_drawing:
            raw = event.raw if event.raw.startswith("NOTE") else f"NOTE {event.comment}".replace("-->", "->")
            yield event.line < cue.source.line, raw.rstrip()


def _with_present_voices(cue: Cue, marks: list[Mark]) -> list[Mark] | None:
    """The author's tags, with the speaker that the words have now. None if they must be made afresh."""
    voices = [(*mark[:2], name) for mark in marks if (name := voice_after(mark.markup)) is not None]
    names = [word.speaker for word in cue.words]
    if spread_names(cue.words, voices) == names:
        return marks
    if len(set(names)) > 1:
        return _with_renamed_voices(cue, marks)
    opening = [Mark(0, 0, f"<v {_escape(names[0])}>")] * bool(names[0])
    return opening + [mark for mark in marks if voice_after(mark.markup) is None]


def _with_renamed_voices(cue: Cue, marks: list[Mark]) -> list[Mark] | None:
    """None unless the speakers still change where the author's voices do."""
    words, renamed, voices = cue.words, [], []
    for mark in marks:
        name = voice_after(mark.markup)
        if name and words[mark.word].speaker not in ("", name):
            name = words[mark.word].speaker
            mark = mark._replace(markup=f"{mark.markup.split()[0]} {_escape(name)}>")
        renamed.append(mark)
        voices += [] if name is None else [(*mark[:2], name)]
    return renamed if spread_names(words, voices) == [word.speaker for word in words] else None


def _voiced_marks(cue: Cue, colors: Palette, box: str) -> list[Mark]:
    parts, marks, first = turns(cue), [], 0
    for speaker, part in parts:
        own, end = html_marks(part, _elements, colors), part.text_end
        if box:
            own = [Mark(0, 0, f"<c.{box}>"), *own, Mark(*end, "</c>")]
        if speaker:
            own = [Mark(0, 0, f"<v {_escape(speaker)}>"), *own, *[Mark(*end, "</v>")] * (len(parts) > 1)]
        marks += [mark._replace(word=first + mark.word) for mark in own]
        first += len(part.words)
    return marks


def _add_stamps(cue: Cue, marks: list[Mark], every_word: bool) -> list[Mark]:
    """Stamps must rise strictly and lie strictly inside the cue, so a word may share the one before it."""
    stamps, last_ms = [], cue.start_ms
    for step in karaoke_steps(cue, every_word):
        if last_ms < step.start_ms < cue.end_ms:
            last_ms = step.start_ms
            stamps.append(Mark(step.word, step.offset, f"<{format_clock(last_ms)}>"))
    if not every_word or (cue.source and cue.source.dialect == "vtt" and cue.source.syllables):
        return stamps + marks
    # Browsers match :past and :future on elements only, so each word that no tag splits gets one.
    words = cue.words
    split = {
        mark.word
        for mark in stamps + marks
        if len(words[mark.word].mark) < mark.offset < len(words[mark.word].text)
    }
    whole = [(index, word) for index, word in enumerate(words) if index not in split]
    closing = [Mark(index, len(word.text), "</c>") for index, word in whole]
    return closing + stamps + marks + [Mark(index, len(word.mark), "<c>") for index, word in whole]


def _escape(text: str) -> str:
    return escape(text, quote=False)


def _class(color: str) -> str:
    return _CLASSES.get(color, f"color{color[1:]}")  # YouTube's form.


def _elements(style: TextStyle) -> list[Element]:
    elements = [Element.named(letter) for letter in emphasis(style) if letter != "s"]
    if style.color:
        elements.insert(0, Element.named("c", "." + _class(style.color)))
    return elements + [Element("<ruby>", f"<rt>{_escape(style.ruby)}</rt></ruby>")] * bool(style.ruby)


def _settings(cue: Cue, captions: Captions) -> str:
    point = cue.source.position if cue.source else None
    row, column = divmod((point.anchor if point else placement(cue, captions)) - 1, 3)
    line = ("", " line:50%,center", " line:0")[row]
    if point:
        line = f" line:{point.y:g}%{(',end', ',center', '')[row]} position:{point.x:g}%"
    return line + (" align:left", "", " align:right")[column]
