"""Compares timed words with the speech that was detected, in both directions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from captioner.core.activity import Activity
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import Span, Word

_SPEECH = 0.6
# A breath or an "um" is shorter than this; a skipped phrase is not.
_SHORTEST_OMISSION_MS = 900
# An aligner may stretch a word over speech that was skipped, so a word accounts for only so much.
_WORD_MS = 600
_CHARACTER_MS = 120
_SPOKEN_DIGIT_MS = 500
_MOST_MISPLACED_WORDS = 4

_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\W_]*$")
_PHRASE_PAUSE_MS = 1500
_SURE_SPEECH = 0.8
_SURE_SHARE = 0.4


def gaps(words: Sequence[Word], extent: Span) -> list[Span]:
    """The stretches without words that are long enough to hold an omission."""
    edges = [extent.start_ms]
    for word in words:
        longest_ms = _WORD_MS + sum(_SPOKEN_DIGIT_MS if c.isdigit() else _CHARACTER_MS for c in word.text)
        edges += [word.start_ms, min(word.end_ms, word.start_ms + longest_ms)]
    between = map(Span, edges[0::2], [*edges[1::2], extent.end_ms])
    return [gap for gap in between if gap.duration_ms >= _SHORTEST_OMISSION_MS]


def is_omission(pieces: Sequence[Span], activity: Activity) -> bool:
    return sum(speech_ms(piece, activity) for piece in pieces) >= _SHORTEST_OMISSION_MS


def speech_ms(span: Span, activity: Activity) -> int:
    return int(np.sum(activity.speech_between(span.start_ms, span.end_ms) >= _SPEECH)) * SPEECH_FRAME_MS


def phrases(words: Sequence[Word]) -> list[list[Word]]:
    """The words, split at the ends of sentences and at long pauses."""
    result: list[list[Word]] = []
    for before, word in zip([None, *words], words, strict=False):
        if (
            before is None
            or _SENTENCE_END.search(before.text)
            or word.start_ms - before.end_ms > _PHRASE_PAUSE_MS
        ):
            result.append([])
        result[-1].append(word)
    return result


def surely_spoken(phrase: Sequence[Word], activity: Activity) -> bool:
    """Whether the detector alone vouches for these words: they lie on clear speech, and fit in it."""
    speech = np.concatenate([activity.speech_between(word.start_ms, word.end_ms) for word in phrase])
    sure = int(np.sum(speech >= _SURE_SPEECH))
    return sure >= _SURE_SHARE * len(speech) and sure >= 2 * len(phrase)


def fitted(found: Sequence[Word], known: Sequence[Word], gap: Span) -> list[Word]:
    """Words found in a gap, held inside it, without those that the words on either side already have.

    When the first alignment was off, the gap holds speech whose words are known, only misplaced.
    """
    before = [word for word in known if word.start_ms < gap.start_ms]
    after = known[len(before) :]
    new, old = _spellings(found), _spellings(known)
    head = _overlap(old[: len(before)], new)
    tail = len(new) - _overlap(new[head:], old[len(old) - len(after) :])
    clamped = (
        replace(word, start_ms=max(word.start_ms, gap.start_ms), end_ms=min(word.end_ms, gap.end_ms))
        for word in found[head:tail]
    )
    return [word for word in clamped if word.end_ms > word.start_ms]


def _spellings(words: Sequence[Word]) -> list[str]:
    return ["".join(filter(str.isalnum, word.text.casefold())) for word in words]


def _overlap(first: list[str], second: list[str]) -> int:
    """How many words end `first` and also begin `second`. More than a few is a real repetition."""
    most = min(len(first), len(second), _MOST_MISPLACED_WORDS)
    return next((count for count in range(most, 0, -1) if first[-count:] == second[:count]), 0)
