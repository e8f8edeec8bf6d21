"""Reads our own word file. Keys that this release does not know are ignored."""

import re
from dataclasses import replace
from typing import get_args

from captioner.core.captions import Cue, FileHeader, Transcript, TranslatedSentence, Translation
from captioner.core.errors import InputError, OptionError
from captioner.core.runs import cut_by_sizes
from captioner.core.syllables import sung_syllables
from captioner.core.timecode import parse_fps
from captioner.core.types import Finding, FindingKind, MediaInfo, Word
from captioner.formats.names import tidy_name
from captioner.formats.paths import without_folders
from captioner.formats.readers.json_fields import (
    Row,
    as_whole_number,
    confidence,
    optional,
    rows,
    span,
    speaker,
    to_ms,
    word_text,
)
from captioner.formats.readers.word_times import remove_overlaps
from captioner.formats.spacing import usually_spaced
from captioner.formats.wordfile import VERSION
from captioner.text.languages import find_language

MAX_STEP_BACK_MS = 2000
"""Unnamed speakers who overlap put words a little out of order. More than this is a mistake in the file."""

_OWN_SPACES = "\u3000\xa0\u2007\u202f"
_BREAKING_SPACE = re.compile(r"[^\S\xa0\u2007\u202f]+")


def read(document: Row, language: str) -> Transcript:
    version = optional(document, "version", int, "the file")
    if version != VERSION:
        raise InputError(
            f"this release reads word files of version {VERSION}, not {version}. Upgrade captioner."
        )
    if "words" not in document:
        raise InputError("it has no 'words'.")
    words = _words(rows(document, "words", "the file"))
    cues, header = _cues(document, words) if document.get("cues") is not None else ((), None)
    if cues:
        ordered = [word for cue in cues for word in cue.words]
    else:
        ordered = [word for word in words if word.text]
        refuse_disorder([(word.text, word.start_ms, word.speaker) for word in ordered])
        ordered = sorted(remove_overlaps(ordered), key=lambda word: word.start_ms)
    # Release 0.1.0 named a model's folder by its whole path.
    table = optional(document, "models", dict, "the file") or {}
    models = {role: optional(table, role, str, "'models'") or "" for role in table if role.isprintable()}
    # Without the key, as in release 0.1.0, only aligned cues came with models.
    stated = optional(document, "cue_times", str, "the file")
    is_aligned = stated == "aligned" if stated else bool(models)
    return Transcript(
        language,
        tuple(ordered),
        _media(optional(document, "media", dict, "the file") or {}),
        {role: without_folders(name) for role, name in models.items()},
        _findings(rows(document, "findings", "the file"), models.get("recognizer", "")),
        cues,
        header,
        cue_times="aligned" if is_aligned and cues else "authored",
        is_from_file=True,
        translations=_translations(rows(document, "translations", "the file")),
    )


def refuse_disorder(starts: list[tuple[str, int, str]]) -> None:
    """Each is a word, its start and its speaker. Someone else's sentence may be listed whole."""
    latest: dict[str, tuple[str, int]] = {}
    for text, start_ms, name in starts:
        before, before_ms = latest.get(name, (text, start_ms))
        latest[name] = text, start_ms
        if start_ms < before_ms - MAX_STEP_BACK_MS:
            raise InputError(
                f"its words are out of order: '{text.strip()[:40]}' starts at {start_ms / 1000} s, "
                f"but follows '{before.strip()[:40]}' at {before_ms / 1000} s."
            )


def _words(table: list[Row]) -> list[Word]:
    """A word whose text was deleted by hand stays for now, since cues count it."""
    texts = [word_text(row, f"word {number}") for number, row in enumerate(table, 1)]
    texts = [text if text.isalnum() else _tidy(text, row) for text, row in zip(texts, table, strict=True)]
    words = []
    for number, (row, text) in enumerate(zip(table, texts, strict=True), 1):
        where = f"word {number} ('{text[:40]}')"
        start_ms, end_ms = span(row, where)
        if end_ms < start_ms:
            raise InputError(f"{where} ends before it starts.")
        space_after = optional(row, "space_after", bool, where)
        if space_after is None:
            space_after = usually_spaced(text, texts[number] if number < len(texts) else "")
        timed_by = without_folders(optional(row, "timed_by", str, where) or "")
        ends_line = optional(row, "ends_line", bool, where) or False
        name = speaker(row, where)
        mark = optional(row, "mark", str, where) or ""
        mark = mark if text.startswith(mark) and text != mark else ""  # The word may have been corrected.
        word = Word(text, start_ms, end_ms, space_after, confidence(row), timed_by, ends_line, name, mark)
        words.append(_with_syllables(word, row, where) if row.get("syllables") else word)
    return words


def _tidy(text: str, row: Row) -> str:
    """A wide or no-break space stays at the end of a word that has no other space after it."""
    tidy = _BREAKING_SPACE.sub(" ", text).strip()
    keeps_end = tidy and text[-1] in _OWN_SPACES and row.get("space_after") is False
    return tidy + text[-1] if keeps_end else tidy


def _with_syllables(word: Word, row: Row, where: str) -> Word:
    """They follow a word that was moved by hand. One that was respelled to another length loses them."""
    table = rows(row, "syllables", where)
    where = f"a syllable of {where}"
    texts = [optional(each, "text", str, where) or "" for each in table]
    spans = [span(each, where) for each in table]
    as_saved = replace(word, start_ms=spans[0][0], end_ms=spans[-1][1])
    return replace(word, syllables=sung_syllables(as_saved, texts, [start_ms for start_ms, _ in spans]))


def _cues(document: Row, words: list[Word]) -> tuple[tuple[Cue, ...], FileHeader | None]:
    # It loads the subtitle readers, which a recogniser's words do not need.
    from captioner.formats.readers.saved_styling import read_header, read_source, with_source_speakers

    table = rows(document, "cues", "the file")
    counts = [
        list(map(as_whole_number, optional(row, "lines", list, f"cue {number}") or []))
        for number, row in enumerate(table, 1)
    ]
    flat = [count for lines in counts for count in lines]
    if table and not (all(type(count) is int and count > 0 for count in flat) and sum(flat) == len(words)):
        raise InputError(
            f"the 'lines' of its cues do not add up to its {len(words)} words. "
            "Correct them, or remove 'cues' to break the words afresh."
        )
    cues, by_cue = [], cut_by_sizes(words, map(sum, counts))
    for number, (row, own, line_counts) in enumerate(zip(table, by_cue, counts, strict=True), 1):
        written = cut_by_sizes(with_source_speakers(row, own, f"cue {number}"), line_counts)
        kept = [[word for word in line if word.text] for line in written]
        ordered = tuple(remove_overlaps([word for line in kept for word in line]))
        if lines := tuple(filter(None, cut_by_sizes(ordered, map(len, kept)))):
            source = read_source(row, [word for line in written for word in line], f"cue {number}")
            cues.append(Cue(*span(row, f"cue {number}"), lines, source))
    return tuple(sorted(cues, key=lambda cue: cue.start_ms)), read_header(document) if cues else None


def _media(row: Row) -> MediaInfo:
    where = "'media'"
    width, height = optional(row, "width", int, where), optional(row, "height", int, where)
    if any(side is not None and not 0 < side < 100_000 for side in (width, height)):
        raise InputError(f"{where} has an impossible frame size.")
    try:
        fps = parse_fps(str(row["fps"])) if row.get("fps") else None
    except OptionError as error:
        raise InputError(f"'fps' in {where}: {error}") from error
    shots = (to_ms(seconds, "'shot_changes'") for seconds in optional(row, "shot_changes", list, where) or ())
    tracks = optional(row, "audio_tracks", list, where) or []
    if not all(type(track) is int and track > 0 for track in tracks):
        raise InputError(f"'audio_tracks' in {where} must list the numbers of tracks, counted from 1.")
    return MediaInfo(
        duration_ms=max(to_ms(row.get("duration"), where) or 0, 0),
        width=width,
        height=height,
        fps=fps,
        timecode=optional(row, "timecode", str, where),
        shot_changes_ms=tuple(sorted(time_ms for time_ms in shots if time_ms is not None)),
        audio_tracks=tuple(dict.fromkeys(tracks)),
        title=tidy_name(optional(row, "title", str, where) or ""),
        artist=tidy_name(optional(row, "artist", str, where) or ""),
    )


def _translations(table: list[Row]) -> tuple[Translation, ...]:
    translations: dict[str, Translation] = {}
    for number, row in enumerate(table, 1):
        where = f"translation {number}"
        language = find_language(optional(row, "language", str, where) or "")
        if language is None or language in translations:
            raise InputError(f"{where} needs a 'language' of its own, such as \"de\".")
        sentences = []
        for place, each in enumerate(rows(row, "sentences", where), 1):
            at = f"sentence {place} of {where}"
            texts = (optional(each, key, str, at) or "" for key in ("source", "text"))
            source, text = (_BREAKING_SPACE.sub(" ", text).strip() for text in texts)
            if not source:
                raise InputError(f"{at} has no 'source'.")
            start_ms, end_ms = (to_ms(each.get(key), at) or 0 for key in ("start", "end"))
            sentences.append(TranslatedSentence(source, text, start_ms, end_ms))
        translator = without_folders(optional(row, "translator", str, where) or "")
        translations[language] = Translation(language, translator, tuple(sentences))
    return tuple(translations.values())


def _findings(table: list[Row], recognizer: str) -> tuple[Finding, ...]:
    findings = []
    for number, row in enumerate(table, 1):
        if row.get("kind") in get_args(FindingKind):
            where = f"finding {number}"
            message = optional(row, "message", str, where) or ""
            message = message.replace(recognizer, without_folders(recognizer))
            findings.append(
                Finding(row["kind"], *span(row, where), message, optional(row, "line", int, where))
            )
    return tuple(findings)
