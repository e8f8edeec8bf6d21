"""Reads TTML, IMSC, DFXP and iTT through ttconv: text, times, emphasis, speakers and each cue's place.

It walks ttconv's model. ttconv's own snapshots of a document (ISDs) take quadratic time and lose karaoke.
"""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from ttconv import model
from ttconv.imsc.reader import to_model
from ttconv.isd import ISD
from ttconv.style_properties import DisplayType, ShowBackgroundType
from ttconv.style_properties import StyleProperties as Styles

from captioner.core.captions import CueSource, TextStyle
from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.wording import list_some
from captioner.formats.direction import EMBED, POP, without_embeddings
from captioner.formats.markup import PLAIN
from captioner.formats.readers import ttml_tree
from captioner.formats.readers.cue_builder import CueBuilder, LineError, SubtitleFile
from captioner.formats.readers.ttml_spans import labels
from captioner.formats.readers.word_times import MAX_HOURS, MAX_TIME_MS

logger = get_logger(__name__)
# ttconv logs each style that it skips. Lost text is reported here, with its line.
logging.getLogger("ttconv").setLevel(logging.CRITICAL)

_OPEN_END_MS = ttml_tree.OPEN_END_S * 1000
_LAST_CUE_MS = 10_000
"""How long text without an end stays after the file's last time, as in ttconv."""

_Interval = tuple[int, int]


class _Run(NamedTuple):
    """A piece of text, or what an element hands down to the text inside it."""

    shown: list[_Interval]
    text: str = ""
    style: TextStyle = PLAIN
    region: Any = None
    paragraph: int | None = None
    timed_span: _Interval | None = None
    speaker: str = ""
    column: int = 1
    """0, 1 or 2: text that is aligned left, in the centre or right."""


def read(text: str) -> SubtitleFile:
    tree, paragraphs = ttml_tree.parse(text)
    runs: dict[int | None, list[_Run]] = defaultdict(list)
    try:
        document = to_model(tree)
        if (body := document.get_body()) is not None:
            for run in _runs(body, Fraction(0), _Run([(0, _OPEN_END_MS)])):
                runs[run.paragraph].append(run)
        has_regions, rows = any(True for _ in document.iter_regions()), _region_rows(document)
    except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"not valid TTML ({error}).") from error
    builders = []
    for index, paragraph in enumerate(paragraphs):
        # Once a document has regions, text outside them is not shown.
        visible = [run for run in runs[index] if run.region is not None or not has_regions]
        cues = list(_as_karaoke(visible) if paragraph.has_own_times else _as_displayed(visible))
        for (start_ms, end_ms), cue_runs in cues or [((0, 0), [])]:
            row = max(
                (rows.get(run.region.get_id(), 0) for run in cue_runs if run.region is not None), default=0
            )
            place = 3 * row + 1 + (cue_runs[0].column if cue_runs else 1)
            source = CueSource("ttml", paragraph.line, placement=None if place == 2 else place)
            builders.append(_make_builder(start_ms, end_ms, source, cue_runs, paragraph))
    _close_open_ends(builders)
    return SubtitleFile(builders, language=document.get_lang())


def _runs(element: Any, origin: Fraction, outer: _Run) -> Iterator[_Run]:
    """The text in an element, in order. `origin` is its parent's begin, in seconds."""
    if isinstance(element, model.Br):
        yield outer._replace(text="\n")
    elif isinstance(element, model.Text):
        keeps_space = element.parent().get_space() is model.WhiteSpaceHandling.PRESERVE
        yield outer._replace(
            text=element.get_text() if keeps_space else element.get_text().replace("\n", " ")
        )
    else:
        run = outer._replace(shown=_intersect(outer.shown, _display_intervals(element, origin)))
        if (region := element.get_region()) is not None and region is not outer.region:
            if outer.region is not None:
                return
            run = _styled(region, run)._replace(
                region=region, shown=_intersect(run.shown, _display_intervals(region, Fraction(0)))
            )
        if isinstance(element, model.P):
            run = run._replace(paragraph=int(element.get_lang()))
        elif isinstance(element, model.Span) and run.shown and (element.get_begin() or element.get_end()):
            run = run._replace(timed_span=run.shown[0])
        if isinstance(element, model.Span):
            speaker, reading = labels(element.get_lang())
            if speaker or reading:
                style = replace(run.style, ruby=reading or run.style.ruby)
                run = run._replace(speaker=speaker or run.speaker, style=style)
        run = _styled(element, run)
        if isinstance(element.parent(), model.Body):  # Bold for the whole file is its typeface.
            run = run._replace(style=replace(run.style, bold=False))
        begin = origin + element.get_begin() if element.get_begin() else origin
        for child in element:
            yield from _runs(child, begin, run)


def _interval(origin: Fraction, begin: Fraction | None, end: Fraction | None) -> _Interval:
    end_ms = _OPEN_END_MS if end is None else round((origin + end) * 1000)
    return round((origin + begin) * 1000) if begin else round(origin * 1000), end_ms


def _display_intervals(element: Any, origin: Fraction) -> list[_Interval]:
    """When an element is active and neither its style nor a <set> gives it display="none"."""
    active = _interval(origin, element.get_begin(), element.get_end())
    display = element.get_style(Styles.Display)
    if not (steps := [s for s in element.iter_animation_steps() if s.style_property is Styles.Display]):
        return [] if display is DisplayType.none else [active]
    changes = [(_interval(origin + (element.get_begin() or 0), s.begin, s.end), s.value) for s in steps]
    times = sorted({*active, *(time for interval, _ in changes for time in interval)})
    values = [display] * len(times)
    for (begin, end), value in changes:
        first, last = bisect_left(times, begin), bisect_left(times, end)
        values[first:last] = [value] * (last - first)
    shown = [
        pair for pair, value in zip(pairwise(times), values, strict=False) if value is not DisplayType.none
    ]
    return _intersect([active], shown)


def _intersect(first: list[_Interval], second: list[_Interval]) -> list[_Interval]:
    pairs = ((max(a[0], b[0]), min(a[1], b[1])) for a in first for b in second)
    return [(begin, end) for begin, end in pairs if begin < end]


def _as_karaoke(runs: list[_Run]) -> Iterator[tuple[_Interval, list[_Run]]]:
    """One cue for as long as the paragraph shows text. A span that is shown twice makes it several."""
    if any(len(run.shown) > 1 for run in runs):
        yield from _as_displayed([run._replace(timed_span=None) for run in runs])
    elif times := [run.shown[0] for run in runs if run.shown and run.text.strip()]:
        yield (min(times)[0], max(end for _, end in times)), [run for run in runs if run.shown]


def _as_displayed(runs: list[_Run]) -> Iterator[tuple[_Interval, list[_Run]]]:
    """A cue for each interval in which the paragraph shows the same text."""
    times = sorted({time for run in runs if run.text.strip() for interval in run.shown for time in interval})
    shown: list[list[_Run]] = [[] for _ in times[1:]]
    separator: list[_Run] = []
    for run in runs:
        # Spaces between spans are shown all the time, so they go only with the text that follows them.
        if not run.text.strip():
            separator.append(run)
            continue
        for begin, end in run.shown:
            for index in range(bisect_left(times, begin), bisect_left(times, end)):
                shown[index] += [*separator, run]
        separator = []
    return ((interval, cue) for interval, cue in zip(pairwise(times), shown, strict=True) if cue)


def _make_builder(
    start_ms: int, end_ms: int, source: CueSource, runs: list[_Run], paragraph: ttml_tree.Paragraph
) -> CueBuilder:
    if start_ms > MAX_TIME_MS or MAX_TIME_MS < end_ms < _OPEN_END_MS:
        raise LineError(source.line, f"a time is past the limit of {MAX_HOURS} hours.")
    builder, span = CueBuilder(start_ms, end_ms, source), None
    lines = "".join(run.text for run in runs).split("\n")
    keeps_controls = any(EMBED in line or POP in line for line in without_embeddings(lines))
    for run in runs:
        if paragraph.has_own_times and run.timed_span not in (None, span):
            span = run.timed_span
            builder.add_timestamp(run.shown[0][0])
        builder.set_speaker(run.speaker or paragraph.speaker)
        if run.style != builder.style and run.text != "\n":
            builder.add_tag("", run.style)
        builder.add_text(run.text if keeps_controls else run.text.replace(EMBED, "").replace(POP, ""))
    return builder


def _close_open_ends(builders: list[CueBuilder]) -> None:
    if endless := [builder for builder in builders if builder.end_ms >= _OPEN_END_MS]:
        last_ms = max(
            builder.start_ms if builder.end_ms >= _OPEN_END_MS else builder.end_ms for builder in builders
        )
        for builder in endless:
            builder.end_ms = last_ms + _LAST_CUE_MS
        lines = list_some([builder.source.line for builder in endless])
        logger.warning("The TTML at line %s has no end time, so it ends 10 s after all else.", lines)


def _region_rows(document: Any) -> dict[str, int]:
    """Each region's row: 0 at the bottom, 1 in the middle, 2 at the top. This empties the document."""
    document.set_body(None)
    for region in list(document.iter_regions()):
        region.set_begin(None)
        region.set_style(Styles.ShowBackground, ShowBackgroundType.always)
        # ttconv skips an origin in cells, and the default would lift every such region to the top.
        if not region.has_style(Styles.Origin) and not region.has_style(Styles.Position):
            document.remove_region(region.get_id())
    rows = {}
    for region in ISD.from_model(document, 0).iter_regions():
        down = {"before": 0, "center": 0.5, "after": 1}[region.get_style(Styles.DisplayAlign).name]
        y = region.get_style(Styles.Origin).y.value + down * region.get_style(Styles.Extent).height.value
        rows[region.get_id()] = (y < 30) + (y < 60)
    return rows


def _styled(element: Any, run: _Run) -> _Run:
    align = element.get_style(Styles.TextAlign)
    column = {"start": 0, "center": 1, "end": 2}[align.name] if align else run.column
    return run._replace(style=_emphasis(element, run.style), column=column)


def _emphasis(element: Any, style: TextStyle) -> TextStyle:
    if slant := element.get_style(Styles.FontStyle):
        style = replace(style, italic=slant.name != "normal")
    if weight := element.get_style(Styles.FontWeight):
        style = replace(style, bold=weight.name == "bold")
    if lines := element.get_style(Styles.TextDecoration):
        style = replace(style, underline=bool(lines.underline), strike=bool(lines.line_through))
    if color := element.get_style(Styles.Color):
        digits = bytes(color.components[:3]).hex().upper()
        style = replace(style, color=None if digits == "FFFFFF" else f"#{digits}")
    return style
