"""Writes Advanced SubStation Alpha."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pysubs2 import SSAFile

from captioner.core.captions import Captions, Cue
from captioner.core.speakers import speakers_of
from captioner.formats import ass_fonts, ass_styles
from captioner.formats.ass_dialogues import dialogues
from captioner.formats.ass_events import AssContext, event
from captioner.formats.colors import palette
from captioner.formats.font_size import Fitter
from captioner.formats.fonts.families import AUTO, AUTO_KEY, SANS, UNIVERSAL
from captioner.formats.keywords import keyword_colors
from captioner.formats.losses import warn_of_losses
from captioner.formats.markup import wants_karaoke
from captioner.formats.timeline import centisecond_spans, clocked_cues


def write(captions: Captions) -> str:
    document, events = _compose(captions)
    ass_fonts.embed(document, ass_fonts.needed_fonts(document, events, captions.transcript.language))
    # pysubs2 would clamp times at ten hours, so it writes all but the events' lines.
    return document.to_string("ass") + events


def write_for_video(captions: Captions) -> tuple[str, dict[str, bytes]]:
    """The text, and apart from it the files of the built-in fonts that it names, by their names."""
    style = captions.preset.style
    if style.font == AUTO:
        captions = replace(captions, preset=replace(captions.preset, style=replace(style, font=SANS)))
    document, events = _compose(captions)
    if style.font == AUTO and document.info.get(AUTO_KEY) == AUTO:
        for own in document.styles.values():
            own.fontname = SANS if own.fontname == UNIVERSAL else own.fontname
    fonts = ass_fonts.needed_fonts(document, events, captions.transcript.language)
    return document.to_string("ass") + events, fonts


def _compose(captions: Captions) -> tuple[SSAFile, str]:
    cues = clocked_cues(captions)
    context = _make_context(captions, cues)
    look = captions.preset.style
    is_drawn_apart = not context.is_authored and (look.places_words or look.rows > 0)
    events, line = [], 0
    for cue, (start_cs, end_cs) in zip(cues, centisecond_spans(cues), strict=True):
        line = cue.source.line if cue.source and context.is_authored else line
        own = dialogues(cue, start_cs, end_cs, context, ass_styles.SOURCE_EFFECT * is_drawn_apart)
        events += [(line, text) for text in own]
        events += _non_text_events(cue, start_cs, end_cs, line, context)
    if look.rows:
        from captioner.formats import ass_screen

        events += [(line, text) for text in ass_screen.draw(cues, context)]
    elif is_drawn_apart:
        from captioner.formats import ass_looks

        for screen in ass_looks.screens(cues, captions):
            for cue, span in zip(screen, centisecond_spans(screen), strict=True):
                events += [(line, text) for text in ass_looks.draw(cue, *span, context)]
    warn_of_losses(captions, "ASS", ruby=True, drawings=not context.is_authored)
    # The order of events decides which is drawn on top, so an author's is kept.
    return context.document, "".join(text for _, text in sorted(events, key=lambda entry: entry[0]))


def _make_context(captions: Captions, cues: Sequence[Cue]) -> AssContext:
    header, karaoke = captions.transcript.file_header, wants_karaoke(captions)
    keywords = keyword_colors(cues, captions.preset)
    used = Counter(c.source.style_name for c in cues if c.source and c.source.dialect == "ass")
    if header and header.dialect == "ass" and used and not captions.preset.style.rows:
        document, usual = ass_styles.authored_document(header.text), used.most_common(1)[0][0]
        return AssContext(
            captions, document, None, karaoke, usual, colors=palette(captions), keywords=keywords
        )
    karaoke = karaoke or any(cue.source and cue.source.syllables for cue in cues)
    fitter = Fitter(captions)
    document = ass_styles.preset_document(captions, fitter, karaoke)
    names = speakers_of(word for cue in cues for word in cue.words)
    styles = ass_styles.add_speaker_styles(
        document, names, palette(captions, captions.preset.style.color), karaoke
    )
    return AssContext(captions, document, fitter, karaoke, speaker_styles=styles, keywords=keywords)


def _non_text_events(
    cue: Cue, start_cs: int, end_cs: int, line: int, context: AssContext
) -> Iterator[tuple[int, str]]:
    for own in cue.source.non_text_events if cue.source else ():
        if context.is_authored and cue.source and cue.source.dialect == "ass":
            times = (max(start_cs + time_ms // 10, 0) for time_ms in (own.start_ms, own.end_ms))
            yield own.line, event(own.raw, *times)
        elif not own.is_drawing:
            yield line, event(f"Comment: 0,{context.usual_style},,0,0,0,,{own.comment}", start_cs, end_cs)
