"""Reads word files, subtitles and scripts. A file's content decides its format, not its name."""

import re
import unicodedata
from importlib import import_module
from pathlib import Path
from typing import Any

from captioner.core.captions import Transcript
from captioner.core.context import get_logger
from captioner.core.errors import InputError, OptionError
from captioner.core.types import MediaInfo
from captioner.formats.readers.draft import Document, LineError
from captioner.formats.timeline import list_some
from captioner.text.languages import find_language, guess_language

logger = get_logger(__name__)

MAX_BYTES = 100_000_000

_LEAST_SAMPLE = 500
"""Letter statistics often mistake the language of fewer characters than this."""

_CONTROL_CODES = bytes(code for code in range(32) if code not in b"\t\n\r")

SUFFIXES = frozenset({".json", ".srt", ".vtt", ".ass", ".ssa", ".lrc", ".ttml", ".itt", ".dfxp"})

_SIGNATURES = {
    "json": r'\A\s*(\{\s*["}]|\[\s*(\{\s*"|\]\s*\Z|\[\s*\[))',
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
    text = _decode(data, name, encoding)
    suffix = Path(name).suffix.lower()
    kind = timed_format(text) or (suffix[1:] if suffix in (".json", ".lrc") else None)
    if not text.strip():
        raise EmptyFileError(f"{name} is empty.")
    if kind is None:
        raise InputError(f"{name} has no timed text that captioner reads: SRT, VTT, ASS, TTML, LRC or JSON.")
    try:
        if kind == "json":
            return _from_json(text, language)
        # Imported by name, so that reading SRT does not wait for the ASS and XML libraries.
        return _from_subtitles(import_module(f"captioner.formats.readers.{kind}").read(text), name, language)
    except InputError as error:
        raise InputError(f"{name}{',' if isinstance(error, LineError) else ':'} {error}") from error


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


def _decode(data: bytes, name: str, encoding: str | None) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES // 10**6} MB for text.")
    if encoding is None and _is_plain_utf8(data):
        encoding = "utf-8"
    if encoding is None:
        import chardet

        # The seven-bit encodings left out are long obsolete, and plain ASCII can pass for them.
        encoding = chardet.detect(
            data,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            exclude_encodings=["utf-7", "hz"],
            prefer_superset=True,
            max_bytes=MAX_BYTES,
        )["encoding"]
        if encoding and not encoding.lower().startswith("utf") and not data.isascii():
            _refuse_damaged_utf8(data, name)
            logger.info("Reading %s as %s. If its letters come out wrong, give --encoding.", name, encoding)
    if encoding is None:
        raise InputError(f"{name} is not text in a known encoding. If it is text, give --encoding.")
    try:
        text = data.decode(encoding)
    except LookupError as error:
        raise OptionError(f"Unknown encoding '{encoding}'. Try utf-8, utf-16, cp1252 or gbk.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{name}, line {line}: not valid {encoding}. Give the right --encoding.") from error
    # Joined files have byte-order marks inside, and DOS editors end a file with Ctrl-Z.
    text = re.sub(
        r"\r\r\n|\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n", text.replace("\ufeff", "").rstrip("\0\x1a")
    )
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: binary data. The file is damaged, or needs --encoding.")
    return unicodedata.normalize("NFC", text)


def _is_plain_utf8(data: bytes) -> bool:
    """Spares most jobs the import of chardet. Control codes may mean UTF-16, ISO-2022 or binary data."""
    try:
        data.decode()
    except UnicodeError:
        return False
    return len(data.translate(None, _CONTROL_CODES)) == len(data)


def _refuse_damaged_utf8(data: bytes, name: str) -> None:
    """One stray byte makes UTF-8 pass for a code page, which would garble every other accent."""
    text = data.decode(errors="replace")
    bad = text.count("\ufffd")
    if bad and len(text) - len(text.encode("ascii", "ignore")) > 4 * bad:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(f"{name}, line {line}: not UTF-8, as the rest is. Mend it, or give --encoding.")


def _choose_language(given: str | None, stated: object, sample: str) -> str:
    language = given or (find_language(stated) if isinstance(stated, str) else None) or guess_language(sample)
    if language is None and len(sample) >= _LEAST_SAMPLE:
        import chardet

        language = find_language(chardet.detect(sample.encode(errors="replace"))["language"] or "")
    return language or "und"


def _from_json(text: str, language: str | None) -> Transcript:
    from captioner.formats.readers import whisper_json, wordfile
    from captioner.formats.readers.json_fields import parse_json, rows

    document: Any = parse_json(text)
    if isinstance(document, list):
        is_words = not document or (isinstance(document[0], dict) and "word" in document[0])
        document = {"words" if is_words else "segments": document}
    if not isinstance(document, dict) or not ({"words", "segments", "version"} & document.keys()):
        raise InputError("this JSON has neither 'words' nor 'segments', so it is not a word file.")
    segments, words = rows(document, "segments", "the file"), rows(document, "words", "the file")
    sample = " ".join(str(row.get("word", row.get("text", ""))) for row in (words or segments)[:800])
    language = _choose_language(language, document.get("language"), sample)
    if "version" in document and "segments" not in document:
        return wordfile.read(document, language)
    if words and not any(segment.get("words") for segment in segments):
        return whisper_json.read([{"words": words, "text": document.get("text")}], language)
    return whisper_json.read(segments, language)


def _from_subtitles(document: Document, name: str, language: str | None) -> Transcript:
    drafts = [draft for draft in document.drafts if draft.size]
    if empty := [draft.source.line for draft in document.drafts if not draft.size]:
        logger.warning("%s: left out cues that have no text, at line %s.", name, list_some(empty))
    if document.skipped_lines:
        logger.warning(
            "%s: ignored text outside any cue, at line %s.", name, list_some(document.skipped_lines)
        )
    sample = " ".join("".join(draft.parts) for draft in drafts[:200])
    language = _choose_language(language, document.language, sample)
    cues = tuple(draft.finish(language) for draft in sorted(drafts, key=lambda draft: draft.start_ms))
    words = tuple(word for cue in cues for word in cue.words)
    width, height = document.frame_size
    return Transcript(language, words, MediaInfo(0, width, height), cues=cues, sheet=document.sheet)
