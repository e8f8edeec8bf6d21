"""Drops fillers and stutters. Where a repeat could be meant, it stays."""

import re
from collections.abc import Sequence

from captioner.core.preset import Preset
from captioner.cues.text_options.draft import Draft
from captioner.cues.text_options.removal import Remover, capitalize
from captioner.text.grammar import COMMA, Lexicon, Shape
from captioner.text.terms import TermFinder
from captioner.text.words import is_unspaced, split_marks

_BOUND = frozenset({"article", "preposition", "conjunction", "subordinator", "relative", "subject"})
_FUNCTION_WORDS = _BOUND | {"determiner", "clitic", "auxiliary"}
"""People stumble over these. A repeat of any other word is more often emphasis: "very very", "long long"."""
_LONGEST_REPEAT = 4
_ANSWERS = ("oh", "huh", "hum")  # With these, "uh" says something.
_CUT_OFF = re.compile(r"[-–—]+")
_STAMMER = re.compile(r"([^\W\d_]{1,4})-((?:\1-)*)(\1.*)", re.IGNORECASE)
_CONSONANTS = re.compile(r"[b-df-hj-np-tv-zб-джзк-нп-тф-щ]+", re.IGNORECASE)


def drop_fillers(draft: Draft, preset: Preset) -> None:
    remover = Remover(draft, Lexicon(preset.grammar.words, preset.language), preset.language)
    texts, is_cased = list(draft.texts), not draft.text.isupper()
    for start, end, _ in TermFinder(preset.text.fillers, preset.language).find(draft.text):
        first, stop, filler = draft.word_at(start), draft.word_at(end - 1) + 1, draft.text[start:end]
        opening, core, closing = split_marks(draft.text[draft.starts[first] : draft.starts[stop]].strip())
        following = split_marks(texts[stop])[1].lower() if stop < len(texts) and not closing else ""
        is_quoted = opening[-1:] in tuple("\"“„«'‘") and closing.lstrip(".,")[:1] in tuple("\"”“»'’")
        is_question = "?" in closing and filler.istitle()
        is_acronym = is_cased and len(filler) > 1 and filler.isupper()
        if core == filler and not (is_quoted or is_question or is_acronym or following in _ANSWERS):
            remover.remove(first, stop)


def drop_stutters(draft: Draft, preset: Preset) -> None:
    lexicon = Lexicon(preset.grammar.words, preset.language)
    meant = {word.lower() for word in preset.text.meant_repeats}
    draft.texts[:] = [_without_stammer(text, lexicon, meant, preset.language) for text in draft.texts]
    texts, remover = list(draft.texts), Remover(draft, lexicon, preset.language)
    shapes, index = list(map(lexicon.describe, texts)), 0
    while index + 1 < len(texts):
        size = _count_false_start(texts, shapes, index, meant)
        if size and not any(map(draft.pauses_after, range(index, index + size))):
            remover.remove(index, index + size, is_repeat=True)
            index += size
        else:
            index += 1


def _without_stammer(text: str, lexicon: Lexicon, meant: set[str], language: str) -> str:
    """Such as "w-w-what" and "I-I". In "re-read" and "D-Day" the hyphen is spelling."""
    opening, core, closing = split_marks(text) if "-" in text else ("", "", "")
    if not (stammer := _STAMMER.fullmatch(core)) or core.lower() in meant:
        return text
    part, more, word = stammer.groups()
    shape = lexicon.describe(word)
    if part.lower() == shape.head.partition("'")[0]:
        is_stammer = bool({"article", "subject"} & set(shape.head_classes)) and word.lower() not in meant
    else:
        is_stammer = bool(_CONSONANTS.fullmatch(part) or more)
    if not is_stammer:
        return text
    return opening + (capitalize(word, language) if part[0].isupper() else word) + closing


def _count_false_start(texts: Sequence[str], shapes: Sequence[Shape], at: int, meant: set[str]) -> int:
    """How many words from here on the speaker says again."""
    shape, following = shapes[at], shapes[at + 1]
    _, core, closing = split_marks(texts[at])
    if shape.head and following.head.startswith(shape.head) and not following.opening and core.isalpha():
        is_letter = len(core) == 1 and core.islower() and not closing and shape.head_classes == ("word",)
        if _CUT_OFF.fullmatch(closing) or (is_letter and _CONSONANTS.match(core) and following.head != core):
            return 1
    if _FUNCTION_WORDS.isdisjoint(shape.head_classes):
        return 0
    for size in range(1, min(_LONGEST_REPEAT, (len(texts) - at) // 2) + 1):
        one, other = shapes[at : at + size], shapes[at + size : at + 2 * size]
        if (
            [(s.head, s.tail) for s in one] == [(s.head, s.tail) for s in other]
            and not any(s.mark for s in (*one[:-1], *other[:-1]))
            and not any(s.opening for s in (*one[1:], *other))
            and not _may_be_meant(shapes, at, size, meant)
        ):
            return size
    return 0


def _may_be_meant(shapes: Sequence[Shape], at: int, size: int, meant: set[str]) -> bool:
    first, last, again = shapes[at], shapes[at + size - 1], shapes[at + size]
    stop = at + 2 * size
    while size == 1 and stop < min(len(shapes), at + 9) and shapes[stop].head == first.head:
        stop += 1
    before, after = shapes[at - 1] if at else None, shapes[stop] if stop < len(shapes) else None
    opens_clause = not before or bool(before.mark)
    # "No, no." and "I will, I will!" are complete, and a new capital starts a name or a sentence.
    if last.mark not in ("", COMMA) or shapes[stop - 1].mark or again.is_capital > first.is_capital:
        return True
    if is_unspaced(first.head):
        return not (opens_clause and "subject" in first.head_classes)
    if size == 1:  # "If you can, can you..." has two clauses.
        is_parted = bool(last.mark) and not opens_clause and _BOUND.isdisjoint(last.tail_classes)
        return first.head in meant or is_parted
    is_chain = before and before.tail == last.tail  # "on and on and on"
    is_chain = is_chain or (after and after.head == first.head and "conjunction" in last.tail_classes)
    # "Do it, do it" and "we won, we won" say something twice.
    is_whole = last.mark and (
        _BOUND.isdisjoint(first.head_classes) or _FUNCTION_WORDS.isdisjoint(last.tail_classes)
    )
    is_whole = is_whole or (size > 2 and _FUNCTION_WORDS.isdisjoint(last.tail_classes))  # "I'm still angry"
    return bool(is_chain or is_whole or "number" in last.tail_classes)
