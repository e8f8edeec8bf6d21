"""Writes the JSON word file, from which any other format can be made again with no model."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise

from captioner.core.captions import Captions, Cue, CueSource, Translation
from captioner.core.syllables import syllable_starts
from captioner.core.types import Finding, MediaInfo, Word
from captioner.formats.spacing import usually_spaced

VERSION = 1
"""Raised only for a change that older releases would misread. They ignore keys that they do not know."""

_GUARDED = re.compile(r"[<{\\]")
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def write(captions: Captions) -> str:
    """One word a line, so that the file is easy to correct by hand and to compare."""
    transcript = captions.spoken
    words = transcript.words
    head = {"version": VERSION, "language": transcript.language}
    # A voice memo's title can be the address at which it was made.
    is_song = captions.preset.singing or any(word.syllables for word in words)
    media = transcript.media if is_song else replace(transcript.media, title="", artist="")
    extras = {"media": _media(media), "models": transcript.models}
    tail: dict[str, object] = {}
    tables = {"words": _words(words)}
    if transcript.cues and sum(len(cue.words) for cue in transcript.cues) == len(words):
        head["cue_times"] = transcript.cue_times
        tables["cues"] = [_cue(cue) for cue in transcript.cues]
        if header := transcript.file_header:
            tail["header"] = {"format": header.dialect, "text": header.text}
    if transcript.findings:
        tables["findings"] = [_finding(finding) for finding in transcript.findings]
    members = [f'"{key}": {_encode(value)}' for key, value in (head | extras).items() if value]
    members += [_table(key, list(map(_encode, rows))) for key, rows in tables.items()]
    if transcript.translations:
        members.append(_table("translations", list(map(_translation, transcript.translations))))
    members += [f'"{key}": {_encode(value)}' for key, value in tail.items()]
    return "{\n  " + ",\n  ".join(members) + "\n}\n"


def _table(key: str, rows: Sequence[str], indent: str = "  ") -> str:
    body = f",\n  {indent}".join(rows)
    return f'"{key}": [\n  {indent}{body}\n{indent}]' if rows else f'"{key}": []'


def _translation(translation: Translation) -> str:
    sentences = [
        {"start": each.start_ms / 1000, "end": each.end_ms / 1000, "source": each.source, "text": each.text}
        for each in translation.sentences
    ]
    indent = " " * 6
    members = [
        f'"language": {_encode(translation.language)}',
        f'"translator": {_encode(translation.translator)}',
        _table("sentences", list(map(_encode, sentences)), indent),
        _table("words", list(map(_encode, _words(translation.words))), indent),
    ]
    return "{" + ",".join(f"\n{indent}{member}" for member in members) + "\n    }"


def _words(words: Sequence[Word]) -> list[dict[str, object]]:
    following = [word.text for word in words[1:]] + [""] * bool(words)
    return [_word(word, after) for word, after in zip(words, following, strict=True)]


def _word(word: Word, following: str) -> dict[str, object]:
    row: dict[str, object] = {"word": word.text, "start": word.start_ms / 1000, "end": word.end_ms / 1000}
    if not word.space_after or not usually_spaced(word.text, following):
        row["space_after"] = word.space_after
    if word.speaker:
        row["speaker"] = word.speaker
    if word.mark:
        row["mark"] = word.mark
    if word.confidence is not None and math.isfinite(word.confidence):
        row["confidence"] = round(float(word.confidence), 3)
    if word.timed_by:
        row["timed_by"] = word.timed_by
    if word.ends_line:
        row["ends_line"] = True
    if word.syllables and len(starts := syllable_starts(word)) > 1:
        row["syllables"] = [
            {"text": word.text[first:stop], "start": start_ms / 1000, "end": end_ms / 1000}
            for (first, start_ms), (stop, end_ms) in pairwise([*starts, (len(word.text), word.end_ms)])
        ]
    return row


def _cue(cue: Cue) -> dict[str, object]:
    return {
        "start": cue.start_ms / 1000,
        "end": cue.end_ms / 1000,
        "lines": [len(line) for line in cue.lines],
    } | ({"source": source} if cue.source and (source := _source(cue.source, cue.words)) else {})


def _source(source: CueSource, words: tuple[Word, ...]) -> dict[str, object]:
    """Empty for a cue with no styling."""

    def place(word: int, offset: int) -> dict[str, object]:
        # "end" still closes a word whose spelling has been corrected by hand.
        return {"word": word} | _stated(offset="end" if offset >= len(words[word].text) else offset)

    styling = _stated(
        id=source.identifier,
        settings=source.settings,
        placement=source.placement,
        position=source.position and asdict(source.position),
        tags=[place(t.word, t.offset) | _stated(raw=t.raw, **asdict(t.style)) for t in source.tags],
        syllables=[
            place(s.word, s.offset) | _stated(share=round(s.share, 6), effect=s.effect)
            for s in source.syllables
        ],
        events=[
            _stated(raw=event.raw, line=event.line, start=event.start_ms / 1000, end=event.end_ms / 1000)
            for event in source.non_text_events
        ],
    )
    # SRT guards other text against being read as tags, but writes its own as the author did.
    is_verbatim = source.dialect == "srt" and any(_GUARDED.search(word.text) for word in words)
    return {"format": source.dialect, "line": source.line} | styling if styling or is_verbatim else {}


def _stated(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}


def _finding(finding: Finding) -> dict[str, object]:
    row = {"kind": finding.kind, "start": finding.start_ms / 1000, "end": finding.end_ms / 1000}
    return row | {"message": finding.message} | ({"line": finding.line} if finding.line else {})


def _media(media: MediaInfo) -> dict[str, object]:
    facts = {
        "duration": media.duration_ms / 1000,
        "width": media.width,
        "height": media.height,
        "fps": media.fps and str(media.fps),
        "timecode": media.timecode,
        "shot_changes": [time_ms / 1000 for time_ms in media.shot_changes_ms],
        "audio_tracks": list(media.audio_tracks),
        "title": media.title,
        "artist": media.artist,
    }
    return {key: value for key, value in facts.items() if value}
