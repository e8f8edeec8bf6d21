"""Settles a doubt about the language by reading the same sound in both.

A strong accent can pass for its speaker's first language, and would then come out translated. So would
speech in another language, if it were held to the expected one. A translation is the less fluent reading.
"""

from enum import IntEnum

from rapidfuzz import fuzz, utils

from captioner.core.clip import Recognition
from captioner.recognition.decoding_faults import loops
from captioner.text.language_id import language_shares

CLEAR_LEAD = 0.1
"""In a reading's confidence."""

_GIBBERISH = 0.35  # To beat a reading less confident than this proves nothing.
_SAME_TEXT = 85  # Percent of characters in common.
_SURE_TEXT_SHARE = 0.9


class Verdict(IntEnum):
    EXPECTED = 0
    UNSURE = 1
    OTHER = 2


def compare_readings(
    expected: str, in_expected: Recognition, other: str, in_other: Recognition, lead: float
) -> Verdict:
    """`lead` is how much more confident the other language's reading must be."""
    if fuzz.ratio(in_expected.text, in_other.text, processor=utils.default_process) >= _SAME_TEXT:
        # The model wrote what it heard, whatever it was told.
        share = language_shares(in_other.text, [expected, other])[other]
        if max(share, 1 - share) >= _SURE_TEXT_SHARE:
            return Verdict.OTHER if share >= _SURE_TEXT_SHARE else Verdict.EXPECTED
    theirs, ours = _fluency(in_other, in_expected), _fluency(in_expected, in_other)
    if theirs > max(ours, _GIBBERISH) + lead:
        return Verdict.OTHER
    return Verdict.EXPECTED if ours > theirs + CLEAR_LEAD else Verdict.UNSURE


def _fluency(reading: Recognition, rival: Recognition) -> float:
    """A model is sure of a loop, and of a stock phrase in place of a whole passage."""
    is_stub = len(reading.text.encode()) < len(rival.text.encode()) / 4
    return 0.0 if is_stub or loops(reading) else reading.confidence
