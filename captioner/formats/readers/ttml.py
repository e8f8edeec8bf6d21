"""Reads TTML, IMSC, DFXP and iTT: text, times, emphasis, and whether a cue is at the top."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from xml.parsers import expat

from captioner.core.captions import CueSource, Look
from captioner.core.errors import OptionError
from captioner.core.timecode import frame_start_ms, parse_timecode
from captioner.formats.markup import PLAIN
from captioner.formats.readers.clock import parse_clock
from captioner.formats.readers.draft import Document, Draft, LineError
from captioner.formats.readers.html_text import find_color
from captioner.formats.readers.json_fields import MAX_NESTING
from captioner.formats.readers.stretches import MAX_HOURS, MAX_TIME_MS

_OFFSET = re.compile(r"(\d{1,18}(?:\.\d{1,18})?)(h|ms|m|s|f|t)")
_WITH_FRAMES = re.compile(r"(\d+:\d\d:\d\d)[:;](\d{2,3})(?:\.\d+)?")
_STYLES = ("fontStyle", "fontWeight", "textDecoration", "color", "ruby", "origin", "displayAlign")
_NOT_SHOWN = ("metadata", "desc", "title")


@dataclass(frozen=True, slots=True)
class _Scope:
    """What an element hands down to its children."""

    begin_ms: int = 0
    end_ms: int | None = None
    look: Look = PLAIN
    region: str = ""
    is_hidden: bool = False
    is_timed: bool = False
    keeps_space: bool = False


def read(text: str) -> Document:
    reader = _Reader()
    try:
        reader.parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise LineError(error.lineno, f"not valid XML ({expat.ErrorString(error.code)}).") from error
    return Document(reader.drafts, language=reader.root.get("lang", ""))


class _Reader:
    def __init__(self) -> None:
        self.drafts: list[Draft] = []
        self.root: dict[str, str] = {}
        self._named: dict[str, dict[str, str]] = {}
        self._scopes = [_Scope()]
        self._draft: Draft | None = None
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._add_text
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype

    def _error(self, problem: str) -> LineError:
        return LineError(self.parser.CurrentLineNumber, problem)

    def _refuse_doctype(self, *declaration: object) -> None:
        raise self._error("this XML has a DOCTYPE, which TTML does not use. captioner reads no other XML.")

    def _open(self, element: str, attributes: dict[str, str]) -> None:
        name, parent = element.rpartition(":")[2], self._scopes[-1]
        own = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        if len(self._scopes) > MAX_NESTING:
            raise self._error(f"the XML is nested deeper than the limit of {MAX_NESTING} levels.")
        if len(self._scopes) == 1:
            if name != "tt":
                raise self._error(f"this XML is <{name[:40]}>, not TTML. captioner reads no other XML.")
            self.root = own
        if own.get("timeContainer") == "seq":
            raise self._error("sequential time containers are not supported.")
        inherited = [self._named.get(style, {}) for style in own.get("style", "").split()]
        style = {
            key: value for values in (*inherited, own) for key, value in values.items() if key in _STYLES
        }
        if name in ("style", "region"):
            self._named[own.get("id", "")] = style
        scope = self._scope(name, own, style, parent)
        self._scopes.append(scope)
        if name == "p" and self._draft is None:
            if scope.end_ms is None:
                raise self._error("this paragraph has no end time.")
            source = CueSource("ttml", self.parser.CurrentLineNumber, placement=self._placement(scope.region))
            self._draft = Draft(scope.begin_ms, scope.end_ms, source)
            self.drafts.append(self._draft)
        elif self._draft and name == "br":
            self._draft.add_text("\n")
        elif self._draft and scope.is_timed:
            self._draft.add_stamp(scope.begin_ms)

    def _scope(self, name: str, own: dict[str, str], style: dict[str, str], parent: _Scope) -> _Scope:
        # Timecode labels name frames of the video, where other times count from the parent's beginning.
        origin = 0 if self.root.get("timeBase") == "smpte" else parent.begin_ms
        begin_ms = origin + self._time(own["begin"]) if "begin" in own else parent.begin_ms
        end_ms = begin_ms + self._time(own["dur"]) if "dur" in own else parent.end_ms
        return _Scope(
            begin_ms,
            origin + self._time(own["end"]) if "end" in own else end_ms,
            # The body's style is the file's whole look, not emphasis.
            _apply(style, parent.look) if name in ("p", "span") else parent.look,
            own.get("region", parent.region),
            parent.is_hidden or name in _NOT_SHOWN or style.get("ruby") in ("text", "delimiter"),
            "begin" in own,
            own["space"] == "preserve" if "space" in own else parent.keeps_space,
        )

    def _close(self, element: str) -> None:
        self._scopes.pop()
        if element.rpartition(":")[2] == "p":
            self._draft = None

    def _add_text(self, text: str) -> None:
        scope = self._scopes[-1]
        if self._draft and not scope.is_hidden:
            if scope.look != self._draft.look:
                self._draft.add_tag("", scope.look)
            self._draft.add_text(text if scope.keeps_space else text.replace("\n", " "))

    def _placement(self, region: str) -> int | None:
        area = self._named.get(region, {})
        is_high = re.search(r"\s[0-2]?\d(\.\d+)?%$", area.get("origin", " 0%"))
        return 8 if is_high and area.get("displayAlign") == "before" else None

    def _time(self, text: str) -> int:
        line = self.parser.CurrentLineNumber
        try:
            if offset := _OFFSET.fullmatch(text.strip()):
                time_ms = int(Fraction(offset[1]) * self._unit_ms(offset[2]))
            elif not (framed := _WITH_FRAMES.fullmatch(text.strip())):
                time_ms = parse_clock(text, line)
            elif self.root.get("timeBase") == "smpte":
                separator = ";" if self.root.get("dropMode") == "dropNTSC" else ":"
                frame = parse_timecode(framed[1] + separator + framed[2], self._fps())
                time_ms = frame_start_ms(frame, self._fps())
            else:
                time_ms = parse_clock(framed[1], line) + frame_start_ms(int(framed[2]), self._fps())
        except (OptionError, ValueError, ZeroDivisionError) as error:
            raise self._error(f"the time {text[:40]} does not fit the file's frame or tick rate.") from error
        if abs(time_ms) > MAX_TIME_MS:
            raise self._error(f"the time {text[:40]} is past the limit of {MAX_HOURS} hours.")
        return time_ms

    def _fps(self) -> Fraction:
        numerator, denominator = map(int, self.root.get("frameRateMultiplier", "1 1").split())
        if (numerator, denominator) == (999, 1000):  # Apple's way of writing NTSC rates.
            numerator, denominator = 1000, 1001
        return Fraction(int(self.root.get("frameRate", 30)) * numerator, denominator)

    def _unit_ms(self, unit: str) -> Fraction:
        if unit == "t" and ("tickRate" in self.root or "frameRate" not in self.root):
            return Fraction(1000, int(self.root.get("tickRate", 1)))
        if unit in ("t", "f"):
            return 1000 / self._fps()
        return Fraction({"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}[unit])


def _apply(style: dict[str, str], look: Look) -> Look:
    if "fontStyle" in style:
        look = replace(look, italic=style["fontStyle"] != "normal")
    if "fontWeight" in style:
        look = replace(look, bold=style["fontWeight"] == "bold")
    if "textDecoration" in style:
        lines = style["textDecoration"].split()
        look = replace(look, underline="underline" in lines, strike="lineThrough" in lines)
    if "color" in style:
        color = find_color(style["color"])
        look = replace(look, color=None if color == "#FFFFFF" else color)
    return look
