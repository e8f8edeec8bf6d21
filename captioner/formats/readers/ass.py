"""Reads ASS and SSA. pysubs2 reads the styles; the events are read here, to honour Format and name lines."""

import re
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise

from pysubs2 import SSAFile

from captioner.core.captions import DRAWN_EFFECT, CueSource, FileHeader, NonTextEvent, Position, TextStyle
from captioner.core.errors import InputError
from captioner.core.times import moved
from captioner.core.types import MediaInfo
from captioner.formats.ass_fonts import OWN_FONTS
from captioner.formats.ass_styles import (
    SOURCE_EFFECT,
    authored_document,
    find_style,
    play_size,
    stacked_margins,
    style_name,
)
from captioner.formats.markup import nearest_placement
from captioner.formats.paths import without_folders
from captioner.formats.readers.ass_text import read_event_text
from captioner.formats.readers.clock import Clock, file_clock
from captioner.formats.readers.cue_builder import CueBuilder, LineError, SubtitleFile

_USUAL_FIELDS = ("layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text")
_EVENT = re.compile(r"(dialogue|comment)\s*:\s*(.*)", re.IGNORECASE)
_POSITION = re.compile(r"\\(?:pos|move)\(\s*(-?\d{1,9}(?:\.\d+)?)\s*,\s*(-?\d{1,9}(?:\.\d+)?)")
# Where editors note the project's files.
_PATH_LINE = re.compile(r"^([^:\n]*(?:File|URI|Scripts|Wav) *:[ \t]*)(.*)", re.IGNORECASE | re.MULTILINE)
_NEAR_WHITE = 0xE0
_LOST_EVENT = re.compile(r"\d:\d\d:\d\d\.\d\d,\d")


def read(text: str) -> SubtitleFile:
    head, events, skipped = _split_sections(text)
    header, document = read_head(head)
    used = [
        find_style(document, name)
        for name in {f.get("style", "") for _, kind, f in events if kind == "Dialogue"}
    ]
    has_bold = not all(style.bold for style in used)  # Or else it is the file's typeface, and no emphasis.
    clock = file_clock(" ".join(f["start"] + " " + f["end"] for *_, f in events[:500]))
    builders, wordless = [], []
    for number, kind, fields in events:
        builder = _make_builder(number, fields, document, clock)
        effect = fields.get("effect", "")
        is_cue = effect == SOURCE_EFFECT or (kind == "Dialogue" and effect != DRAWN_EFFECT)
        if is_cue:
            soft_break = "\n" if document.info.get("WrapStyle") == "2" or "\\q2" in fields["text"] else " "
            # In karaoke, a style's colour is the highlight.
            look = partial(_look, document, has_bold=has_bold, has_color="\\k" not in fields["text"].lower())
            read_event_text(fields["text"], builder, look, soft_break)
            _read_position(fields["text"], builder, document)
        if builder.size or (is_cue and not fields["text"]):
            builders.append(builder)
        else:
            raw = f"{kind}: {builder.source.settings},{fields['text']}"
            wordless.append(NonTextEvent(raw, number, builder.start_ms, builder.end_ms))
    _find_shared_cues(builders, document)
    _attach(wordless, [builder for builder in builders if builder.size])
    result = SubtitleFile(builders, header, document.info.get("Language", ""), skipped)
    size = re.fullmatch(r"(\d{1,5})x(\d{1,5})", "x".join(document.info.get(f"PlayRes{a}", "") for a in "XY"))
    if size:
        result.media = MediaInfo(0, int(size[1]), int(size[2]))
    return result


def read_head(head: str) -> tuple[FileHeader, SSAFile]:
    """The sections besides the events, without the paths of their author's machine."""
    head = _PATH_LINE.sub(lambda line: line[1] + "|".join(map(without_folders, line[2].split("|"))), head)
    head = OWN_FONTS.sub("", head)  # They are made afresh for the text that is written.
    try:
        return FileHeader("ass", head), authored_document(head)
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"a Style line has a bad value ({error}).") from error


def _look(document: SSAFile, name: str, *, has_bold: bool, has_color: bool) -> TextStyle:
    style = find_style(document, name)
    rgb = bytes((style.primarycolor.r, style.primarycolor.g, style.primarycolor.b))
    color = f"#{rgb.hex().upper()}" if has_color and min(rgb) < _NEAR_WHITE else None
    return TextStyle(style.italic, style.bold and has_bold, style.underline, style.strikeout, color)


def _read_position(text: str, builder: CueBuilder, document: SSAFile) -> None:
    """A moving sign counts as standing where it starts."""
    if point := _POSITION.search(text):
        sides = zip(point.groups(), play_size(document), strict=True)
        x, y = (round(min(max(float(at) / side * 100, 0), 100), 2) for at, side in sides)
        position = Position(x, y, builder.source.placement or 2)
        builder.source = replace(builder.source, position=position, placement=nearest_placement(x, y))


def _split_sections(text: str) -> tuple[str, list[tuple[int, str, dict[str, str]]], list[int]]:
    """Everything but the events; each event's line, kind and fields; and lines among them that are none."""
    head, events, skipped = [], [], []
    names: tuple[str, ...] = _USUAL_FIELDS
    in_events = False
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if event := _EVENT.fullmatch(line):
            values = event[2].split(",", len(names) - 1)
            if len(values) == len(names):
                events.append((number, event[1].title(), dict(zip(names, values, strict=True))))
            elif event[1].lower() == "dialogue":
                raise LineError(number, f"this Dialogue has {len(values)} of its {len(names)} fields.")
        elif _LOST_EVENT.search(line) and not re.match(r";|(Picture|Sound|Movie|Command|Data):", line):
            raise LineError(number, "this looks like a cue, but does not begin with 'Dialogue:'.")
        elif line.startswith("[") and line.endswith("]"):
            in_events = line.lower() == "[events]"
            head.append(line.title() if line.lower() in ("[script info]", "[v4+ styles]") else line)
        elif not in_events:
            head.append(re.sub(r"(?i)^style\s*:", "Style:", line))
        elif line.lower().startswith("format:"):
            names = tuple(name.strip().replace("actor", "name") for name in line[7:].lower().split(","))
            if not {"start", "end"} <= set(names) or names[-1] != "text":
                raise LineError(number, "the events' Format must name Start and End, and end with Text.")
        elif line and not line.startswith(";"):
            skipped.append(number)
    return "\n".join(head), events, skipped


def _make_builder(number: int, fields: dict[str, str], document: SSAFile, clock: Clock) -> CueBuilder:
    layer, name = fields.get("layer", "").strip(), fields.get("style", "Default").strip().lstrip("*")
    speaker = fields.get("name", "").strip()
    margins = [fields.get(f"margin{side}", "0").strip() for side in "lrv"]
    layer = layer if layer.lstrip("-").isdigit() else "0"  # SSA has "Marked=0" here.
    settings = ",".join([layer, name, speaker, *margins, fields.get("effect", "")])
    place = int(find_style(document, name).alignment)
    source = CueSource("ass", number, settings=settings, placement=None if place == 2 else place)
    builder = CueBuilder(clock(fields["start"], number), clock(fields["end"], number), source)
    builder.set_speaker(speaker)
    return builder


def _find_shared_cues(builders: list[CueBuilder], document: SSAFile) -> None:
    """An event has one name, so a cue that people share is written as a stack of them. Mark such stacks."""
    for _, group in groupby(builders, lambda b: (b.start_ms, b.end_ms, b.source.placement)):
        events = list(group)
        if len(events) < 2 or not all(event.size and not event.source.position for event in events):
            continue
        layers, styles, names, lefts, rights, margins, effects = zip(
            *(event.source.settings.split(",") for event in events), strict=True
        )
        is_personal = all(
            own == (style_name(name) or "Default") for own, name in zip(styles, names, strict=True)
        )
        is_alike = len(set(zip(layers, lefts, rights, effects, strict=True))) == 1
        line_counts = ["".join(event.parts).count("\n") + 1 for event in events]
        stack = stacked_margins(
            find_style(document, styles[-1]), line_counts, events[0].source.placement or 2
        )
        if (
            is_personal
            and is_alike
            and margins == tuple(map(str, stack))
            and all(a != b for a, b in pairwise(names))
        ):
            for event in events[1:]:
                event.continues = True


def _attach(non_text_events: list[NonTextEvent], builders: list[CueBuilder]) -> None:
    """Tie each comment or drawing to the last cue that starts before it, so that they move together."""
    builders = sorted(builders, key=lambda builder: builder.start_ms)
    groups = defaultdict(list)
    for event in non_text_events if builders else ():
        index = max(bisect_right(builders, event.start_ms, key=lambda builder: builder.start_ms) - 1, 0)
        groups[index].append(moved(event, -builders[index].start_ms))
    for index, group in groups.items():
        builders[index].source = replace(builders[index].source, non_text_events=tuple(group))
