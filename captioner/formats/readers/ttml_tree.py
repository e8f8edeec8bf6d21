"""Parses TTML within our limits, and rewrites its dialects as the standard TTML that ttconv reads."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree.ElementTree import ElementTree, TreeBuilder
from xml.parsers import expat

from ttconv.imsc import namespaces

from captioner.formats.readers.clock import parse_clock
from captioner.formats.readers.cue_builder import LineError
from captioner.formats.readers.json_fields import MAX_NESTING
from captioner.formats.readers.ttml_spans import flatten_spans, speaker_names
from captioner.formats.readers.word_times import MAX_HOURS
from captioner.text.languages import is_right_to_left

OPEN_END_S = 1000 * MAX_HOURS * 3600
"""Stands for an end that the file does not give."""

_AGENT, _ALIGN = f"{{{namespaces.TTS}}}agent", f"{{{namespaces.TTS}}}textAlign"
_STANDARD_TIME = re.compile(
    r"\d{1,18}(\.\d{1,18})?(h|ms|m|s|f|t)|\d{2,9}:[0-5]\d:[0-5]\d(\.\d{1,18}|:\d{2,3})?"
)
_TIMECODE = re.compile(r"(\d{1,9}):(\d\d:\d\d)[:;](\d{2,3})(?:\.\d+)?")
_SECONDS = re.compile(r"\d{1,9}(\.\d{1,9})?")
_APPLE_LYRICS_NAMESPACES = {
    "http://music.apple.com/lyric-ttml-internal",
    "http://itunes.apple.com/lyric-ttml-extensions",
}


class Paragraph(NamedTuple):
    line: int
    has_own_times: bool
    speaker: str


@dataclass(slots=True)
class _OpenElement:
    is_sequence: bool = False
    media_begin_ms: int = 0
    """Followed only where times count from the start of the media."""
    agent: str = ""


def parse(text: str) -> tuple[ElementTree, list[Paragraph]]:
    """ttconv keeps no ids, so each <p> has its index in the list as its xml:lang."""
    builder = _Builder()
    try:
        builder.parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise LineError(error.lineno, f"not valid XML ({expat.ErrorString(error.code)}).") from error
    root = builder.tree.close()
    names = speaker_names(root)
    flatten_spans(root, names)
    return ElementTree(root), [p._replace(speaker=names.get(p.speaker, "")) for p in builder.paragraphs]


class _Builder:
    def __init__(self) -> None:
        self.tree = TreeBuilder()
        self.paragraphs: list[Paragraph] = []
        self._open = [_OpenElement()]
        self._is_apple_lyrics = self._is_right_to_left = False
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self.tree.data
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype

    def _error(self, problem: str) -> LineError:
        return LineError(self.parser.CurrentLineNumber, problem)

    def _refuse_doctype(self, *declaration: object) -> None:
        raise self._error("this XML has a DOCTYPE, which TTML does not use. captioner reads no other XML.")

    def _start(self, element: str, attributes: dict[str, str]) -> None:
        name, is_root = element.rpartition(":")[2], len(self._open) == 1
        if len(self._open) > MAX_NESTING:
            raise self._error(f"the XML is nested deeper than the limit of {MAX_NESTING} levels.")
        if is_root:
            if name != "tt":
                raise self._error(f"this XML is <{name[:40]}>, not TTML. captioner reads no other XML.")
            self._is_apple_lyrics = not _APPLE_LYRICS_NAMESPACES.isdisjoint(attributes.values())
            self._is_right_to_left = is_right_to_left(attributes.get("xml:lang", ""))
            # iTT's way of writing NTSC rates.
            attributes = {key: "1000 1001" if v == "999 1000" else v for key, v in attributes.items()}
        own = {_qualified(key, is_root): value for key, value in attributes.items()}
        agent = own.get(_AGENT, self._open[-1].agent)
        # ttconv makes these left and right.
        if self._is_right_to_left and own.get(_ALIGN) in ("start", "end"):
            own[_ALIGN] = "right" if own[_ALIGN] == "start" else "left"
        if name == "p":
            own[_qualified("xml:lang")] = str(len(self.paragraphs))
            has_times = not own.keys().isdisjoint(("begin", "end", "dur"))
            self.paragraphs.append(Paragraph(self.parser.CurrentLineNumber, has_times, agent))
        self._open.append(self._standardise_times(own, self._open[-1]))
        self._open[-1].agent = agent
        if name == "body":  # Some files put paragraphs straight into the body.
            self.tree.start(f"{{{namespaces.TTML}}}body", {})
            name = "div"
        self.tree.start(f"{{{namespaces.TTML}}}{name}", own)

    def _end(self, element: str) -> None:
        self._open.pop()
        name = element.rpartition(":")[2]
        for closed in ("div", "body") if name == "body" else (name,):
            self.tree.end(f"{{{namespaces.TTML}}}{closed}")

    def _standardise_times(self, own: dict[str, str], parent: _OpenElement) -> _OpenElement:
        opened = _OpenElement(own.get("timeContainer") == "seq", parent.media_begin_ms)
        for key in own.keys() & {"begin", "end", "dur"}:
            time = own[key] = own[key].strip()
            if timecode := _TIMECODE.fullmatch(time):
                time = own[key] = f"{timecode[1]:0>2}:{timecode[2]}:{timecode[3]}"
            if _STANDARD_TIME.fullmatch(time) and not (self._is_apple_lyrics and ":" in time):
                continue
            line = self.parser.CurrentLineNumber
            time_ms = round(float(time) * 1000) if _SECONDS.fullmatch(time) else parse_clock(time, line)
            # Apple's lyrics, which short times also give away, count from the start of the media.
            if key != "dur" and (self._is_apple_lyrics or time.count(":") < 2):
                if key == "begin":
                    opened.media_begin_ms = max(time_ms, parent.media_begin_ms)
                time_ms -= parent.media_begin_ms
            own[key] = f"{max(time_ms, 0)}ms"
        # ttconv ends such an element too early: it does not add the begin to its children's ends.
        if "begin" in own and "end" not in own and "dur" not in own and not parent.is_sequence:
            own["end"] = f"{OPEN_END_S}s"
        return opened


def _qualified(attribute: str, is_root: bool = False) -> str:
    """Goes by the local name, since DFXP drafts have other namespaces and some files declare none."""
    prefix, _, name = attribute.rpartition(":")
    if name in ("id", "lang", "space"):
        return f"{{{namespaces.XML}}}{name}"
    if is_root and name != "extent":
        return f"{{{namespaces.TTP}}}{name}"
    return f"{{{namespaces.TTS}}}{name}" if prefix else name
