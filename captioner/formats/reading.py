"""Reads word files, subtitles and scripts. A file's content decides its format, not its name."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from captioner.core.captions import Cue, Transcript, join_cues
from captioner.core.context import get_logger
from captioner.core.errors import InputError
from captioner.core.wording import list_some
from captioner.formats.decoding import decode
from captioner.formats.readers.cue_builder import LineError, SubtitleFile
from captioner.text.language_id import guess_language
from captioner.text.languages import UNDETERMINED, find_language

logger = get_logger(__name__)

MAX_BYTES = 100_000_000

SUFFIXES = frozenset({".json", ".srt", ".vtt", ".ass", ".ssa", ".lrc", ".ttml", ".itt", ".dfxp", ".stl"})

_SIGNATURES = {
    "json": r'\A\s*(\{\s*["}]|\[\s*(\{\s*"|\]\s*\Z|\[\s*\[))',
    "stl": r"\A(?-i:[\d ]{3}STL\d\d\.01)",
    "vtt": r"\A\s*WEBVTT",
    "ttml": r"\A\s*<(\?xml|!--|!DOCTYPE|(\w+:)?tt\b)",
    "ass": r"^[ \t]*(\[Script Info\]|\[V4\+? Styles\]|Dialogue: ?(Marked=)?\d+, ?\d+:)",
    "srt": r"^[ \t]*(\d{1,9} )?-?\d{1,9}: ?\d[\d:.,; ]{0,20}([-–—]{1,3} ?(>|&gt;)|→)",
    "lrc": r"^[ \t]*\[\d{1,4}:\d\d[.:]\d{2,3}\]",
}


class EmptyFileError(InputError):
    """A failed export leaves such a file, but so does SRT of a recording with no speech."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text in composed form, with "\\n" for every kind of line end and no byte-order mark."""
    return _decode(_read_bytes(path), str(path), encoding)


def read_transcript(path: Path, encoding: str | None = None, language: str | None = None) -> Transcript:
    """The words of a word file or of subtitles. A language that is given wins over the file's own."""
    return parse_transcript(_read_bytes(path), str(path), encoding, language)


def parse_transcript(
    data: bytes, name: str, encoding: str | None = None, language: str | None = None
) -> Transcript:
    text = data[:16].decode("latin-1") if is_stl(data) else _decode(data, name, encoding, language)
    suffix = Path(name).suffix.lower()
    kind = timed_format(text) or (suffix[1:] if suffix in (".json", ".lrc") else None)
    if not text.strip():
        raise EmptyFileError(f"{name} is empty.")
    if kind is None:
        raise InputError(
            f"{name} has no timed text that captioner reads: SRT, VTT, ASS, TTML, LRC, EBU-STL or JSON."
        )
    try:
        if kind == "json":
            return _from_json(text, language)
        # Imported by name, so that reading SRT does not wait for the ASS and XML libraries.
        reader = import_module(f"captioner.formats.readers.{kind}")
        return _from_subtitles(reader.read(data if kind == "stl" else text), name, language)
    except InputError as error:
        raise InputError(f"{name}{',' if isinstance(error, LineError) else ':'} {error}") from error


def is_stl(data: bytes) -> bool:
    """The one binary format."""
    return (
        data[3:6] == b"STL" and len(data) <= MAX_BYTES and timed_format(data[:16].decode("latin-1")) == "stl"
    )


def timed_format(text: str) -> str | None:
    """The format that the text is in, or None for text without times."""
    kind, earliest = None, len(text)
    for candidate, signature in _SIGNATURES.items():
        if match := re.compile(signature, re.MULTILINE | re.IGNORECASE).search(text, 0, earliest):
            kind, earliest = candidate, match.start()
    return kind


def _read_bytes(path: Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _decode(data: bytes, name: str, encoding: str | None, language: str | None = None) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB for text.")
    return decode(data, name, encoding, language)


def _choose_language(given: str | None, stated: object, sample: str) -> str:
    stated_tag = find_language(stated) if isinstance(stated, str) else None
    return given or stated_tag or guess_language(sample) or UNDETERMINED


def _from_json(text: str, language: str | None) -> Transcript:
    from captioner.formats.readers import whisper_json, wordfile
    from captioner.formats.readers.json_fields import parse_json, rows
    from captioner.formats.readers.time_units import convert_milliseconds

    document: Any = parse_json(text)
    if isinstance(document, list):
        is_words = not document or (isinstance(document[0], dict) and "word" in document[0])
        document = {"words" if is_words else "segments": document}
    if not isinstance(document, dict) or not ({"words", "segments", "version"} & document.keys()):
        raise InputError("this JSON has neither 'words' nor 'segments', so it is not a word file.")
    segments, words = rows(document, "segments", "the file"), rows(document, "words", "the file")
    sample = " ".join(str(row.get("word", row.get("text", ""))) for row in (words or segments)[:800])
    language = _choose_language(language, document.get("language"), sample)
    convert_milliseconds(document)
    if "version" in document and "segments" not in document:
        return wordfile.read(document, language)
    if words and not any(segment.get("words") for segment in segments):
        return whisper_json.read_flat(words, segments, document.get("text"), language)
    return whisper_json.read(segments, language)


def _from_subtitles(document: SubtitleFile, name: str, language: str | None) -> Transcript:
    builders = [builder for builder in document.builders if builder.size]
    if empty := [builder.source.line for builder in document.builders if not builder.size]:
        logger.warning("%s: left out cues that show no text, at line %s.", name, list_some(empty))
    if document.skipped_lines:
        logger.warning(
            "%s: ignored text outside any cue, at line %s.", name, list_some(document.skipped_lines)
        )
    sample = " ".join("".join(builder.parts) for builder in builders[:: len(builders) // 100 + 1])
    language = _choose_language(language, document.language, sample)
    groups: list[list[Cue]] = []
    for builder in builders:
        if not builder.continues:
            groups.append([])
        groups[-1].append(builder.finish(language))
    joined = (join_cues(own, own[0].start_ms, own[0].end_ms) if own[1:] else own[0] for own in groups)
    cues = tuple(sorted(joined, key=lambda cue: cue.start_ms))
    words = tuple(word for cue in cues for word in cue.words)
    return Transcript(language, words, document.media, cues=cues, file_header=document.file_header)
