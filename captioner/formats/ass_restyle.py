"""Changes the look of an author's ASS styles, and keeps their signs, drawings, layers and comments."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from pysubs2 import SSAFile

from captioner.core.captions import Captions, Cue, CueSource, FileHeader, Transcript
from captioner.formats.ass_styles import (
    SOURCE_EFFECT,
    authored_document,
    find_style,
    parse_color,
    play_size,
    preset_document,
)
from captioner.formats.font_size import Fitter
from captioner.formats.fonts.families import AUTO_KEY

_ATTRIBUTES = {
    "bold": ["bold"],
    "outline_color": ["outlinecolor"],
    "outline": ["outline"],
    "shadow": ["shadow"],
    "background": ["borderstyle", "outlinecolor", "backcolor", "outline", "shadow"],
    "position": ["alignment"],
    "margin_vertical": ["marginv"],
    "margin_landscape": ["marginv"],
    "margin_horizontal": ["marginl", "marginr"],
}
# Emphasis, a place on the keypad, and our own fitting of a long line: any look can take these over.
_PORTABLE = re.compile(r"(\{(\\([biusq]\d*|an\d))*\}|\{\\q0\\fs\d*\})?")


def restyle(captions: Captions, keys: Collection[str]) -> Transcript:
    """The transcript with these fields of the preset's style laid over its own styles."""
    transcript, look = captions.transcript, captions.preset.style
    sources = [cue.source for cue in transcript.cues if cue.source and cue.source.dialect == "ass"]
    # Karaoke is a whole look, which is laid out for the video where that loses nothing.
    if not transcript.file_header or not sources:
        return replace(transcript, file_header=None)
    document = authored_document(transcript.file_header.text)
    is_whole_look = "karaoke" in keys or look.places_words
    # Words that were placed one by one would collide in another font or size.
    if any(source.settings.endswith(SOURCE_EFFECT) for source in sources) or (
        is_whole_look and _is_plain(sources, document)
    ):
        return replace(transcript, file_header=None)
    used = Counter(source.style_name for source in sources)
    main = find_style(document, used.most_common(1)[0][0]).copy()
    sung = [find_style(document, name) for name in {s.style_name for s in sources if s.syllables}]
    changes = list(_changes(captions, document, keys, main.fontsize))
    if "font" in keys:
        document.info.pop(AUTO_KEY, None)
    if not {"outline", "shadow", "background"}.isdisjoint(keys):
        # Or else they would count the video's pixels.
        document.info["ScaledBorderAndShadow"] = "yes"
    for style in document.styles.values():
        is_elsewhere = style.alignment != main.alignment
        for attribute, value in changes:
            if attribute.startswith("margin") and is_elsewhere:
                continue
            if attribute == "fontsize":
                style.fontsize = round(style.fontsize * value / (main.fontsize or 1), 1)
            # What sets a style apart from the dialogue's, such as a colour, stays.
            elif attribute == "fontname" or getattr(style, attribute) == getattr(main, attribute):
                setattr(style, attribute, value)
        is_sung = any(style is other for other in sung)
        if "color" in keys and (is_sung or style.primarycolor == main.primarycolor):
            setattr(style, "secondarycolor" if is_sung else "primarycolor", parse_color(look.color))
        if "highlight_color" in keys and is_sung:
            style.primarycolor = parse_color(look.highlight_color)
    cues = tuple(map(_without_effects, transcript.cues)) if "effect" in keys else transcript.cues
    return replace(transcript, cues=cues, file_header=FileHeader("ass", document.to_string("ass")))


def _changes(
    captions: Captions, document: SSAFile, keys: Collection[str], size: float
) -> Iterator[tuple[str, Any]]:
    """The preset's values in the units of the author's canvas."""
    width, height = play_size(document)
    media = captions.transcript.media
    if media.width and media.height:  # Renderers scale letters with the frame's height.
        frame = replace(media, width=max(round(height * media.width / media.height), 1), height=height)
    else:
        frame = replace(media, width=width, height=height)
    on_canvas = replace(captions, transcript=replace(captions.transcript, media=frame))
    wanted = preset_document(on_canvas, Fitter(on_canvas), karaoke=False).styles["Default"]
    wanted.marginl = wanted.marginr = round(width * captions.preset.style.margin_horizontal / 100)
    if "font" in keys:
        yield "fontname", wanted.fontname
    if "size" in keys:
        yield "fontsize", wanted.fontsize
    else:
        scale = size / (wanted.fontsize or 1)
        wanted.outline, wanted.shadow = round(wanted.outline * scale, 2), round(wanted.shadow * scale, 2)
    for key in _ATTRIBUTES.keys() & set(keys):
        yield from ((attribute, getattr(wanted, attribute)) for attribute in _ATTRIBUTES[key])


def _is_plain(sources: list[CueSource], document: SSAFile) -> bool:
    first, *others = (find_style(document, name) for name in {source.style_name for source in sources})
    return all(style == first for style in others) and not any(
        source.non_text_events
        or not source.settings.startswith("0,")
        or any(tag.style.color or not _PORTABLE.fullmatch(tag.raw) for tag in source.tags)
        for source in sources
    )


def _without_effects(cue: Cue) -> Cue:
    if cue.source is None:
        return cue
    syllables = tuple(replace(syllable, effect=None) for syllable in cue.source.syllables)
    return replace(cue, source=replace(cue.source, syllables=syllables))
