"""Applies a preset's rules for punctuation. Every word keeps its place and its times."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from captioner.core.captions import Transcript
from captioner.core.preset import Text
from captioner.core.types import Word

_DOUBLE_QUOTE = re.compile('["“”]')


def punctuate(transcript: Transcript, rules: Text) -> Transcript:
    """The changes that can lengthen a line, which therefore come before the lines are broken."""
    if not rules.house_style:
        return transcript
    marks = {old: new for old, new in rules.replace.items() if new.strip()}
    words = tuple(
        _with_text(word, _space_marks(_replace_marks(word.text, marks), rules.space_before))
        for word in _set_quotes(transcript.cue_words, rules.quotes)
    )
    return transcript.with_words(words)


def finish_line(line: Sequence[Word], rules: Text) -> tuple[Word, ...]:
    """The changes that remove punctuation, which the line breaker needed to see."""
    if not rules.house_style:
        return tuple(line)
    blanks = {old: new for old, new in rules.replace.items() if not new.strip()}
    finished = []
    for word in line[:-1]:
        if word.text.isalnum():
            finished.append(word)
            continue
        text = _replace_marks(word.text, blanks)
        word = _with_text(word, text.strip(" "))
        if text[-1:].isspace():
            word = replace(word, space_after=text[-1] == " ")
        finished.append(word)
    text = _replace_marks(line[-1].text, blanks).strip()
    return (
        *finished,
        _with_text(line[-1], text if text.endswith("..") else text.rstrip(rules.drop_at_line_end)),
    )


def _with_text(word: Word, text: str) -> Word:
    return replace(word, text=text) if text != word.text and text.strip() else word


def _set_quotes(words: Sequence[Word], quotes: str) -> Iterator[Word]:
    """A mark's place in its word says whether it opens or closes, since its shape differs by language."""
    is_open = False

    def restyle(mark: re.Match[str]) -> str:
        nonlocal is_open
        before, after = mark.string[: mark.start()], mark.string[mark.end() :]
        leads, trails = (any(map(str.isalnum, side)) for side in (after, before))
        if leads == trails or (before[-1:].isdigit() and not is_open):  # An abbreviation, or inches.
            return mark[0]
        is_open = leads
        return quotes[0] if leads else quotes[1]

    for word in words:
        yield _with_text(word, _DOUBLE_QUOTE.sub(restyle, word.text)) if quotes else word


def _replace_marks(text: str, marks: dict[str, str]) -> str:
    for old, new in marks.items():
        if len(old) > 1:
            text = text.replace(old, new)
        elif old in text:
            # The marks in "3.5", "1,000" and "a.org" are no punctuation.
            mark = re.escape(old)
            text = re.sub(rf"(?<![A-Za-z\d]){mark}|{mark}(?![A-Za-z\d])", new.replace("\\", r"\\"), text)
    return text


def _space_marks(text: str, marks: str) -> str:
    if not marks or text.isalnum():
        return text
    spaced = re.escape(marks)
    text = re.sub(rf"(?<=[^\s{spaced}])(?=[{spaced}]\W*$)", " ", text)
    return re.sub(r"(?<=«)(?=\S)|(?<=\S)(?=»)", " ", text) if "»" in marks else text
