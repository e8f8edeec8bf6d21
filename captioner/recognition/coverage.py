"""Finds detected speech that has no words, and what to decode again to fill it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from captioner.core.activity import PAUSE, Activity, frames
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.runs import cut_after
from captioner.core.types import Finding, Span, Word, middle_ms
from captioner.speech.windows import Window, extent, within
from captioner.text.sentences import find_sentence_ends

_SPEECH = 0.6
# A breath or an "um" is shorter than this; a skipped phrase is not.
_SHORTEST_OMISSION_MS = 900
_BARE_SPEECH_MS = 350  # Fluent speech leaves less than this between two words.
_VAD_LAG_MS = 128
# An aligner may stretch a word over speech that was skipped, so a word accounts for only so much.
_WORD_MS = 600
_CHARACTER_MS = 120
_SPOKEN_DIGIT_MS = 500
_PAUSE_SLACK_FRAMES = 10  # VAD hears a word for a moment after it has ended.
_PAUSE_REACH_FRAMES = 100

_PHRASE_PAUSE_MS = 1500


def gaps(words: Sequence[Word], whole: Span, shortest_ms: int = _SHORTEST_OMISSION_MS) -> list[Span]:
    """The stretches without words that are long enough to hold an omission."""
    edges = [whole.start_ms]
    for word in words:
        longest_ms = _WORD_MS + sum(_SPOKEN_DIGIT_MS if c.isdigit() else _CHARACTER_MS for c in word.text)
        edges += [word.start_ms, min(word.end_ms, word.start_ms + longest_ms)]
    between = map(Span, edges[0::2], [*edges[1::2], whole.end_ms])
    return [gap for gap in between if gap.duration_ms >= shortest_ms]


def is_omission(pieces: Sequence[Span], activity: Activity) -> bool:
    return total_speech_ms(pieces, activity) >= _SHORTEST_OMISSION_MS


def may_be_omission(pieces: Sequence[Span], activity: Activity) -> bool:
    """Distorted speech only half convinces VAD. That is worth a second look, though not a finding."""
    return total_speech_ms(pieces, activity, PAUSE) >= _SHORTEST_OMISSION_MS


def has_bare_speech(words: Sequence[Word], window: Window, activity: Activity) -> bool:
    """Whether a syllable or two of speech lie between the words anywhere."""
    between = gaps(words, extent(window), _BARE_SPEECH_MS)
    parts = (within(window, Span(gap.start_ms + _VAD_LAG_MS, gap.end_ms)) for gap in between)
    return any(total_speech_ms(part, activity) >= _BARE_SPEECH_MS for part in parts)


def untranscribed(span: Span) -> Finding:
    return Finding("untranscribed", span.start_ms, span.end_ms, "Speech was detected, but no words")


def speech_ms(span: Span, activity: Activity, least: float = _SPEECH) -> int:
    return int(np.sum(activity.speech[frames(span)] >= least)) * SPEECH_FRAME_MS


def total_speech_ms(pieces: Sequence[Span], activity: Activity, least: float = _SPEECH) -> int:
    return sum(speech_ms(piece, activity, least) for piece in pieces)


def sections(gap: Span, words: Sequence[Word], activity: Activity) -> list[Span]:
    """What to decode again, each on its own, to fill a gap: the gap out to the pauses around it.

    Words that this takes in were probably pulled into the skipped speech, so their sentences come too.
    """
    start_ms, end_ms = _pause(activity, gap.start_ms, -1), _pause(activity, gap.end_ms, 1)
    # An edge that lies in speech has a pause on its other side too, and either may end the skipped part.
    inward = (_pause(activity, gap.start_ms, 1), _pause(activity, gap.end_ms, -1))
    cuts = {
        start_ms,
        end_ms,
        *(cut for cut in inward if start_ms < cut < end_ms and _is_pause(activity, cut)),
    }
    for sentence in phrases(words, pause_ms=math.inf):
        if any(start_ms < middle_ms(word) < end_ms for word in sentence):
            first, last = _pause(activity, sentence[0].start_ms, -1), _pause(activity, sentence[-1].end_ms, 1)
            cuts |= {min(first, start_ms), max(last, end_ms)}
    return [Span(*edges) for edges in pairwise(sorted(cuts))]


def _pause(activity: Activity, time_ms: int, direction: int) -> int:
    """The pause at this time or else the next in that direction, or the time's own frame if none is near."""
    frame = min(round(time_ms / SPEECH_FRAME_MS), len(activity.speech) - 1)
    steps = np.arange(-_PAUSE_SLACK_FRAMES, _PAUSE_REACH_FRAMES)
    near = np.clip(frame + direction * steps, 0, len(activity.speech) - 1)
    quiet = near[activity.speech[near] < PAUSE]
    return int(quiet[np.abs(quiet - frame).argmin()] if len(quiet) else frame) * SPEECH_FRAME_MS


def _is_pause(activity: Activity, time_ms: int) -> bool:
    return bool(activity.speech[time_ms // SPEECH_FRAME_MS] < PAUSE)


def replaced(known: Sequence[Word], found: Sequence[Word], region: Span) -> list[Word] | None:
    """The known words with those found in a region in place of their own, if that adds to them."""
    before = [word for word in known if middle_ms(word) <= region.start_ms]
    after = [word for word in known if middle_ms(word) >= region.end_ms]
    dropped = known[len(before) : len(known) - len(after)]
    if _length(found) <= _length(dropped):
        return None
    if before:
        before[-1] = replace(before[-1], end_ms=min(before[-1].end_ms, region.start_ms + 1))
    if after:
        after[0] = replace(after[0], start_ms=max(after[0].start_ms, region.end_ms - 1))
    inside = (
        replace(
            word, start_ms=max(word.start_ms, region.start_ms + 1), end_ms=min(word.end_ms, region.end_ms - 1)
        )
        for word in found
    )
    return [*before, *(word for word in inside if word.end_ms > word.start_ms), *after]


def _length(words: Sequence[Word]) -> int:
    return sum(character.isalnum() for word in words for character in word.text)


def phrases(
    words: Sequence[Word], language: str = "", pause_ms: float = _PHRASE_PAUSE_MS
) -> list[list[Word]]:
    """The words, split at the ends of sentences and at long pauses."""
    ends = zip(find_sentence_ends(words, language), pairwise(words), strict=False)
    cuts = (is_end or after.start_ms - word.end_ms > pause_ms for is_end, (word, after) in ends)
    return cut_after(list(words), cuts)
