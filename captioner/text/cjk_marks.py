"""Gives recognised Chinese and Japanese their own punctuation.

Whisper mixes ASCII marks with full-width ones, and often writes none. These languages have no spaces or
capitals, so nothing then shows where a sentence ends. The words' endings and the pauses do.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from captioner.core.runs import cut_after
from captioner.core.types import Word
from captioner.text.cjk_endings import (
    CERTAIN_PAUSE_MS,
    CLAUSE_PAUSE_MS,
    POLITE_LAST_LETTERS,
    find_chinese_mark,
    find_japanese_mark,
)
from captioner.text.sentences import has_sentence_mark
from captioner.text.words import HAN, KANA, has_script, is_opening

LANGUAGES = ("ja", "zh", "yue")

_FULL_WIDTH = str.maketrans(",.?!:;", "，。？！：；")
_NARROW_MARKS = frozenset(",.?!:;，")
_CJK = f"{HAN}{KANA}」』）》"
# The marks in "1,000", "3.5" and "..." stay, and so does a full stop after Latin letters, as in "Inc.".
_ASCII_MARKS = re.compile(
    rf"(?<=[{_CJK}])(?:[,?!:;]+|\.(?![.\dA-Za-z]))|(?<=[A-Za-z\d%])[,?!;]+(?=\s?[{_CJK}])|(?<=[\d%])\.(?=\s?[{_CJK}])"
)

_LONGEST_SENTENCE = 60
"""Characters. A longer run without a mark has lost its punctuation, however it ends."""
_CONTEXT = 6


def punctuate(words: Sequence[Word], language: str, *, needs_pause: bool = False) -> list[Word]:
    """One speaker's words, with the same letters and times. `needs_pause` adds marks only in silence."""
    marked = [
        word if _NARROW_MARKS.isdisjoint(word.text) else _widen(words, index, language)
        for index, word in enumerate(words)
    ]
    for run in cut_after(range(len(marked)), [has_sentence_mark(word.text) for word in marked]):
        marks = _find_missing(marked, run, language, is_bare=False)
        text = "".join(marked[index].text for index in run)
        if marks or len(text) > _LONGEST_SENTENCE or not has_sentence_mark(text):
            marks = _find_missing(marked, run, language, is_bare=True)
        for index, mark in marks.items():
            if needs_pause and _find_pause(words, index) < CLAUSE_PAUSE_MS:
                continue
            marked[index] = replace(marked[index], text=marked[index].text + mark, space_after=False)
    return marked


def _find_pause(words: Sequence[Word], index: int) -> int:
    return words[index + 1].start_ms - words[index].end_ms if index + 1 < len(words) else CERTAIN_PAUSE_MS


def _widen(words: Sequence[Word], index: int, language: str) -> Word:
    word = words[index]
    before = words[index - 1].text[-1:] if index else ""
    after = words[index + 1].text[:1] if index + 1 < len(words) else ""
    text = _ASCII_MARKS.sub(lambda found: found[0].translate(_FULL_WIDTH), before + word.text + after)
    text = text[len(before) : len(before) + len(word.text)]
    if language == "ja":
        text = re.sub(r"，(?!\d)", "、", text)
    return (
        word
        if text == word.text
        else replace(word, text=text, space_after=word.space_after and text[-1].isascii())
    )


def _find_missing(words: Sequence[Word], run: range, language: str, *, is_bare: bool) -> dict[int, str]:
    """The marks to add, by word. Unless the run is known to be bare, only those that are beyond doubt."""
    marks = {}
    for index in run:
        word, pause_ms = words[index], _find_pause(words, index)
        if pause_ms < CLAUSE_PAUSE_MS and not word.space_after and word.text[-1:] not in POLITE_LAST_LETTERS:
            continue
        text = "".join([other.text for other in words[max(index - _CONTEXT, run.start) : index + 1]])[
            -_CONTEXT:
        ]
        after = "".join(other.text for other in words[index + 1 : index + 4])
        if not (text[-1:].isalnum() and has_script(HAN + KANA, text)):
            continue
        if after and not (after[0].isalnum() or is_opening(after[0])):
            continue
        if word.space_after and has_script(HAN + KANA, text[-1]) and has_script(HAN + KANA, after[:1]):
            pause_ms = max(pause_ms, CLAUSE_PAUSE_MS)  # Whisper writes a space for a mark.
        if not is_bare and pause_ms < CERTAIN_PAUSE_MS:
            pause_ms = 0
        if mark := (find_japanese_mark if language == "ja" else find_chinese_mark)(text, after, pause_ms):
            marks[index] = mark
    return marks
