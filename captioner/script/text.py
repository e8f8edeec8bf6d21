"""An author's text as words, each with its line and sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from captioner.core.captions import Cue
from captioner.core.types import Token, Word
from captioner.script.keys import phonetic_keys
from captioner.text.sentences import ends_sentence
from captioner.text.words import split_words

_BRACKETED = (
    r"\[[^\[\]]{0,500}\] | \([^()]{0,500}\) | （[^（）]{0,200}） | 【[^【】]{0,200}】 | \{[^{}]{0,500}\}"
)
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_NAME = r"[^\W\d_][\w.'’#-]{0,24} (?:[ ][\w.'’#&-]{1,24}){0,3}"
_NOTES = re.compile(
    rf"""
      ^ [-–—>* ]{{0,4}} (?:[\[(]?{_CLOCK}[\])]?[ ])? {_NAME} (?:[ ]?(?:{_BRACKETED}))? \W?(?::(?![\d/])|：)
    | ^ (?:{_NAME}[ ])? {_CLOCK} $
    | ^ (?:INT|EXT)\b\. .* | ^ \#{{1,6}}[ ] .*
    | {_BRACKETED} | \*[^*\n]{{1,100}}\* | <[^<>\n]{{1,100}}>
    """,
    re.VERBOSE | re.MULTILINE,
)
_SONG_PART = (
    r"(?:(?:pre-?)?chorus|verse|bridge|intro|outro|hook|refrain|instrumental|solo|repeat|[x×] ?\d|\d ?[x×])"
)
_SONG_PARTS = re.compile(
    rf"^{_SONG_PART}[ \dx×]*$|\([^()]{{0,30}}?\b{_SONG_PART}\b[^()]{{0,30}}\)|\b[x×]\d$", re.I | re.M
)
_LONGEST_HEADING = 4  # Words in a line of capitals, such as a name above a speech in a screenplay.


class ScriptWord(NamedTuple):
    text: str
    space_after: bool
    key: str
    number: int
    """Its place among the script's words, from 0."""
    line: int
    """In the file, counted from 1."""
    ends_line: bool
    sentence: int
    """The same for the words that are spoken, or left out, together."""
    is_note: bool
    """It looks like a speaker label, a sound cue or a direction, so it counts only if it is heard."""
    may_be_prose: bool = False
    """A note that could be ordinary text, such as an aside in round brackets, or words before a colon."""

    def at(self, start_ms: int, end_ms: int, timed_by: str, confidence: float | None = None) -> Word:
        return Word(self.text, start_ms, end_ms, self.space_after, confidence, timed_by, self.ends_line)


class _Line(NamedTuple):
    number: int
    tokens: Sequence[Token | Word]
    runs_on: bool
    """Its last sentence may go on in the next line."""


def words_of_text(text: str, language: str, *, sung: bool = False) -> list[ScriptWord]:
    rows = [split_words(row, language) for row in text.split("\n")]
    if sung:
        return _describe([_Line(i + 1, row, False) for i, row in enumerate(rows) if row], language, sung)
    inner_ends = [any(ends_sentence(token.text) for token in row[:-1]) for row in [*rows, []]]
    # Sentences that end in the middle of lines show that the text was wrapped, not broken on purpose.
    lines = (_Line(i + 1, row, inner_ends[i] or inner_ends[i + 1]) for i, row in enumerate(rows) if row)
    return _describe(list(lines), language)


def words_of_cues(cues: Iterable[Cue], language: str) -> list[ScriptWord]:
    lines = [
        _Line(cue.source.line if cue.source else 0, line, index + 1 < len(cue.lines))
        for cue in cues
        for index, line in enumerate(cue.lines)
    ]
    return _describe(lines, language)


def letter_count(words: Iterable[ScriptWord]) -> int:
    return sum(len(word.key) for word in words)


def _describe(lines: Sequence[_Line], language: str, sung: bool = False) -> list[ScriptWord]:
    keys = phonetic_keys([token for line in lines for token in line.tokens], language)
    notes = _find_notes(lines, sung)
    words: list[ScriptWord] = []
    sentence = 0
    for line in lines:
        for left, token in zip(range(len(line.tokens) - 1, -1, -1), line.tokens, strict=True):
            text, number = token.text, len(words)
            key, last = keys[number], not left
            is_note = notes[number] or not key
            words.append(
                ScriptWord(text, token.space_after, key, number, line.number, last, sentence, is_note)
            )
            sentence += (last and not line.runs_on) or ends_sentence(text)
    return _with_prose_marked(words)


def _with_prose_marked(words: list[ScriptWord]) -> list[ScriptWord]:
    """Labels and directions come in square brackets or in capitals, or come again."""
    groups = groupby(words, key=lambda word: word.is_note and word.line)
    runs = [
        (" ".join(word.text for word in run), run) for line, group in groups if line for run in [list(group)]
    ]
    counts = Counter(text for text, _ in runs)
    for text, run in runs:
        if counts[text] == 1 and not re.search(r"[\[\]【】]", text) and not (text.isupper() and ":" in text):
            for word in run:
                words[word.number] = word._replace(may_be_prose=bool(word.key))
    return words


def _find_notes(lines: Sequence[_Line], sung: bool) -> list[bool]:
    spelled = [[token.text + " " * token.space_after for token in line.tokens] for line in lines]
    for row in spelled:
        row[-1] = row[-1].rstrip(" ") + "\n"
    parts = [part for row in spelled for part in row]
    text = "".join(parts)
    # In lyrics, round brackets hold backing vocals, unless they name a part of the song.
    marked = re.sub("[()（）]", "'", _SONG_PARTS.sub(_blank, text)) if sung else text
    blanked = _NOTES.sub(_blank, marked)
    if not text.isupper():
        rows = zip(blanked.split("\n"), spelled, strict=False)
        blanked = "\n".join(" " * len(row) if _is_heading(row, len(words)) else row for row, words in rows)
    ends = list(accumulate(map(len, parts)))
    return [
        blanked[end - len(part) : end] != part and not any(map(str.isalnum, blanked[end - len(part) : end]))
        for part, end in zip(parts, ends, strict=True)
    ]


def _blank(match: re.Match[str]) -> str:
    return re.sub(".", " ", match[0])


def _is_heading(line: str, words: int) -> bool:
    return words <= _LONGEST_HEADING and line.isupper() and not line.rstrip().endswith(("!", "?", ".", ","))
