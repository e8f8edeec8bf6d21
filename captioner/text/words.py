"""Splits text into the units that are timed and highlighted, and joins them again."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from captioner.core.types import Token
from captioner.core.types import join_words as join_words
from captioner.text.languages import base_language
from captioner.text.sentences import has_sentence_mark

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
HANGUL = "\u1100-\u11ff\uac00-\ud7af"
# Thai, Lao, Tibetan, Burmese and Khmer.
SOUTHEAST_ASIAN = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"

NON_STARTERS = "ぁぃぅぇぉっゃゅょゎゕゖァィゥェォッャュョヮヵヶｧｨｩｪｫｬｭｮｯｰﾞﾟー々〻ゝゞヽヾๆฯໆຯៗ"
"""Letters that lengthen or repeat the one before, so that no word or line starts with them."""

_UNSPACED = HAN + KANA + SOUTHEAST_ASIAN
_NO_BREAK_SPACES = "\u00a0\u2007\u202f"
_DASHES = "-‐‑–—―"
_SPEAKER_DASH = re.compile(rf"(?:>>+|[{_DASHES}](?![{_DASHES}\d]))\s*")
_CLAUSE_MARKS = "、。，！？；：…"
# The word model learned from punctuated text, and can join a sentence's ending to the next one's first word.
_JAPANESE_WORD_END = re.compile(rf"\W+|(?:[でま](?:す|した|しょう)|ません|ください)(?=[{HAN}ァ-ヺ])")


def has_script(ranges: str, text: str) -> bool:
    """Whether any character is in the ranges, such as HAN or KANA."""
    return not text.isascii() and _compile_class(ranges).search(text) is not None


def is_unspaced(text: str) -> bool:
    """Whether any character is of a script that is written without spaces between words."""
    return has_script(_UNSPACED, text)


def is_japanese(text: str, language: str) -> bool:
    """Kana settle it. Chinese characters alone go by the language."""
    return has_script(KANA, text) or (has_script(HAN, text) and base_language(language) == "ja")


def fold_letters(text: str) -> str:
    """Its letters and digits alone, in one case, for comparing two spellings."""
    return "".join(filter(str.isalnum, text.casefold()))


def is_opening(char: str) -> bool:
    """Whether the mark belongs to the word after it."""
    return char in "¿¡#＃@№§" or unicodedata.category(char) in ("Ps", "Pi")


def split_graphemes(text: str) -> list[str]:
    from icu4py.breakers import CharacterBreaker

    return list(CharacterBreaker(text, "en"))


def find_offsets(pieces: Iterable[str]) -> set[int]:
    """Where each piece ends in their concatenation. ICU's own offsets count UTF-16 units, not characters."""
    return set(accumulate(map(len, pieces)))


def find_word_edges(text: str, language: str) -> set[int]:
    """Every offset that is not inside a word. In unspaced scripts a dictionary decides, also for Chinese."""
    inside = [char.isalnum() or unicodedata.category(char) in ("Mn", "Mc", "Cf") for char in text]
    edges = {at for at in range(len(text) + 1) if not (0 < at < len(text) and inside[at - 1] and inside[at])}
    for run in () if text.isascii() else _compile_class(_UNSPACED).finditer(text):
        from icu4py.breakers import WordBreaker

        ends = find_offsets(WordBreaker(run[0], "th"))
        if base_language(language) == "ja":
            ends |= _find_boundaries(run[0], language)
        edges |= {run.start() + offset for offset in (0, *ends)}
    return edges


def split_words(text: str, language: str) -> list[Token]:
    """Words with their punctuation. The script decides how text without spaces is cut, not the language.

    Chinese is cut by character, other unspaced scripts by dictionary word. A mark that stands alone, such
    as a French "!" or a speaker's dash, joins its word together with the space between them.
    """
    tokens = []
    for chunk in _attach_marks(text):
        pieces = [chunk] if chunk.isascii() else _cut(chunk, language)
        tokens += [Token(piece, False) for piece in pieces[:-1]]
        tokens.append(Token(pieces[-1]))
    return tokens


@cache
def _compile_class(ranges: str) -> re.Pattern[str]:
    return re.compile(f"[{ranges}]+")


@cache
def _load_japanese_words() -> Any:
    """ICU's dictionary cuts Japanese verbs in the wrong places. BudouX's word model does not."""
    import json
    from importlib.resources import files

    import budoux

    return budoux.Parser(json.loads((files("budoux") / "models" / "ja_word.json").read_bytes()))


def _attach_marks(text: str) -> list[str]:
    """Split at whitespace, except around marks that stand alone and inside "10 000" with a no-break space."""
    found = re.findall(r"(\s*)(\S+)", text.rstrip())
    chunks: list[list[str]] = []
    leads = False
    quotes = 0
    for index, (space, chunk) in enumerate(found):
        space = space if len(space) == 1 and space in _NO_BREAK_SPACES else " "
        before = found[index - 1][1] if index else ""
        if any(map(str.isalnum, chunk)):
            joins = leads or (space != " " and before[-1:].isdigit() and chunk[0].isdigit())
            leads = False
        else:
            after = found[index + 1][1] if index + 1 < len(found) else ""
            opens = quotes % 2 == 0 if chunk == '"' else leads_next_word(chunk, before, after)
            joins = bool(chunks) and (leads or not opens)
            leads = leads or opens or not chunks
        if joins:
            chunks[-1] += (space, chunk)
        else:
            chunks.append([chunk])
        quotes += chunk.count('"')
    joined = ["".join(parts) for parts in chunks]
    if leads and len(joined) > 1:
        joined[-2:] = [" ".join(joined[-2:])]
    return joined


def split_marks(text: str) -> tuple[str, str, str]:
    """The punctuation before a word, the word, and the punctuation after it. Marks alone count as after."""
    start, end = 0, len(text)
    while end and not text[end - 1].isalnum() and unicodedata.category(text[end - 1])[0] != "M":
        end -= 1
    while start < end and not text[start].isalnum():
        start += 1
    return text[:start], text[start:end], text[end:]


def split_dash(text: str) -> tuple[str, str]:
    """The dash that opens a word, with its space, and the rest. A minus sign is no dash."""
    dash = None if text[:1].isalnum() else _SPEAKER_DASH.match(text)
    return (dash[0], text[dash.end() :]) if dash else ("", text)


def leads_next_word(mark: str, before: str, after: str) -> bool:
    """Whether a mark that stands alone belongs to the next word."""
    if mark[0] in _DASHES or mark[0] in ">♪♫":
        opens_turn = (has_sentence_mark(before) or before.rstrip().endswith(":")) and not after[:1].islower()
        return opens_turn or mark in (">>", before)
    if unicodedata.category(mark[-1]) == "Sc":
        return after[:1].isdigit() and not before[-1:].isdigit()
    return is_opening(mark[-1])


def _cut(chunk: str, language: str) -> list[str]:
    if not is_unspaced(chunk) or (has_script(HANGUL, chunk) and base_language(language) == "ko"):
        return [chunk]
    boundaries = _find_boundaries(chunk, language)
    letters = [index for index, char in enumerate(chunk) if char.isalnum()]
    cuts = [0]
    for last, first in pairwise(letters):
        if first not in boundaries or chunk[first] in NON_STARTERS:
            continue
        between = chunk[last + 1 : first]
        if chunk[last].isdigit() and chunk[first].isdigit() and between in ".,:．：":
            continue
        if is_unspaced(chunk[last] + chunk[first]) or any(mark in _CLAUSE_MARKS for mark in between):
            cut = _step_over_openers(chunk, last, first)
            if not chunk[cut - 1].isspace():
                cuts.append(cut)
    return [chunk[start:end] for start, end in pairwise([*cuts, len(chunk)])]


def _find_boundaries(chunk: str, language: str) -> set[int]:
    from icu4py.breakers import WordBreaker

    clusters = find_offsets(split_graphemes(chunk))
    if is_japanese(chunk, language):
        certain = {match.end() for match in _JAPANESE_WORD_END.finditer(chunk)}
        return clusters & (find_offsets(_load_japanese_words().parse(chunk)) | certain)
    for run in _compile_class(SOUTHEAST_ASIAN).finditer(chunk):
        words = find_offsets(WordBreaker(run[0], "th"))
        clusters -= {run.start() + offset for offset in range(1, len(run[0])) if offset not in words}
    return clusters


def _step_over_openers(chunk: str, last: int, first: int) -> int:
    """The cut between two letters: after the marks that close the first, before those that open the next."""
    while first - 1 > last:
        mark = chunk[first - 1]
        signs_number = chunk[first].isdigit() and (mark in "+-−±" or unicodedata.category(mark) == "Sc")
        opens_quote = mark == '"' and chunk.count('"', 0, first) % 2 == 1
        if not (is_opening(mark) or signs_number or opens_quote):
            break
        first -= 1
    return first
