"""Applies a preset's rules for script and punctuation. Every word keeps its place and its times."""

import re
from collections.abc import Sequence
from dataclasses import replace

from captioner.core.preset import Text
from captioner.core.types import Word
from captioner.text.chinese import convert_script, count_scripts


def respell(words: Sequence[Word], rules: Text, is_authored: bool) -> Sequence[Word]:
    """The changes that can lengthen a line, which therefore come before the lines are broken."""
    if rules.chinese_script != "keep":
        words = _unify_script(words, rules.chinese_script, is_authored)
    if not rules.house_style:
        return words
    marks = {old: new for old, new in rules.replace.items() if new.strip()}
    return [
        _retype(word, _space_marks(_replace_marks(word.text, marks), rules.space_before)) for word in words
    ]


def finish_line(line: Sequence[Word], rules: Text) -> tuple[Word, ...]:
    """The changes that remove punctuation, which the line breaker needed to see."""
    if not rules.house_style:
        return tuple(line)
    blanks = {old: new for old, new in rules.replace.items() if not new.strip()}
    finished = []
    for word in line[:-1]:
        text = _replace_marks(word.text, blanks)
        word = _retype(word, text.strip(" "))
        if text[-1:].isspace():
            word = replace(word, space_after=text[-1] == " ")
        finished.append(word)
    text = _replace_marks(line[-1].text, blanks).strip()
    return (
        *finished,
        _retype(line[-1], text if text.endswith("..") else text.rstrip(rules.drop_at_line_end)),
    )


def _retype(word: Word, text: str) -> Word:
    return replace(word, text=text) if text != word.text and text.strip() else word


def _unify_script(words: Sequence[Word], script: str, is_authored: bool) -> Sequence[Word]:
    # A word may depend on its neighbours: 发 is 髮 in 头发 and 發 in 发现.
    text = "".join([word.text + " " * word.space_after for word in words])
    if script == "auto":
        simplified, traditional = count_scripts(text)
        script = "traditional" if is_authored and traditional > simplified else "simplified"
    converted = convert_script(text, script)
    if converted == text:
        return words
    unified, offset = [], 0
    for word in words:
        unified.append(_retype(word, converted[offset : offset + len(word.text)]))
        offset += len(word.text) + word.space_after
    return unified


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
