"""Applies a preset's rules for script and punctuation. Every word keeps its place and its times."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from captioner.core.captions import Cue, Transcript
from captioner.core.preset import Text
from captioner.core.types import Word
from captioner.text.chinese import convert_script, count_scripts


def unify_script(transcript: Transcript, rules: Text) -> Transcript:
    """The transcript in the preset's Chinese script, if it names one."""
    if rules.chinese_script == "keep":
        return transcript
    words = _list_words(transcript)
    # A word may depend on its neighbours: 发 is 髮 in 头发 and 發 in 发现.
    text = "".join([word.text + " " * word.space_after for word in words])
    script: str = rules.chinese_script
    if script == "auto":
        is_authored = (
            transcript.cues or "recognizer" not in transcript.models or any(word.ends_line for word in words)
        )
        simplified, traditional = count_scripts(text)
        script = "traditional" if is_authored and traditional > simplified else "simplified"
    converted = convert_script(text, script)
    if converted == text:
        return transcript
    unified, offset = [], 0
    for word in words:
        unified.append(_with_text(word, converted[offset : offset + len(word.text)]))
        offset += len(word.text) + word.space_after
    return replace(transcript, words=tuple(unified), cues=_refill(transcript.cues, unified))


def punctuate(transcript: Transcript, rules: Text) -> Transcript:
    """The changes that can lengthen a line, which therefore come before the lines are broken."""
    if not rules.house_style:
        return transcript
    marks = {old: new for old, new in rules.replace.items() if new.strip()}
    words = tuple(
        _with_text(word, _space_marks(_replace_marks(word.text, marks), rules.space_before))
        for word in _list_words(transcript)
    )
    return replace(transcript, words=words, cues=_refill(transcript.cues, words))


def finish_line(line: Sequence[Word], rules: Text) -> tuple[Word, ...]:
    """The changes that remove punctuation, which the line breaker needed to see."""
    if not rules.house_style:
        return tuple(line)
    blanks = {old: new for old, new in rules.replace.items() if not new.strip()}
    finished = []
    for word in line[:-1]:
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


def _list_words(transcript: Transcript) -> Sequence[Word]:
    return [word for cue in transcript.cues for word in cue.words] or transcript.words


def _refill(cues: Sequence[Cue], words: Sequence[Word]) -> tuple[Cue, ...]:
    supply = iter(words)
    return tuple(
        replace(cue, lines=tuple(tuple(islice(supply, len(line))) for line in cue.lines)) for cue in cues
    )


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
