"""Checks a coarse aligner's times against a finer one's, and lets the sound settle their disputes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

import numpy as np

from captioner.alignment.candidates import CandidateTiming
from captioner.alignment.envelope import STEP_MS, Envelope
from captioner.alignment.repair import MIN_WORD_MS, usable_times
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import Aligner
from captioner.core.types import Token

_AGREED_MS = 160  # Two of Qwen3's steps.
_SPEECH_LOUDNESS = 0.3
_LOUD_NAT_MS = 30  # So much full loudness under a word is worth a nat.
_LENGTH_SPREAD = 0.5  # Of the logarithm of a word's length, given its letters and the clip's pace.
_FINE_PRIOR = 2.0  # In nats. The finer aligner is the one whose errors have been measured.
_DISPUTED = 0.7  # What is left of a word's confidence, even when the sound is clear about it.


@dataclass(frozen=True, slots=True)
class CrossChecked:
    """An aligner whose times `time_words` checks against a second one's."""

    coarse: Aligner
    fine: Aligner

    @property
    def name(self) -> str:
        return self.coarse.name

    def covers(self, language: str) -> bool:
        return self.coarse.covers(language)

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        return self.coarse.align(clip, words, language)


def reconciled(coarse: CandidateTiming, fine: CandidateTiming, envelope: Envelope) -> CandidateTiming:
    """The fine times where the two agree, and for each run of other words those that fit the sound better."""
    times, names, trust = list(fine.times), list(fine.names), list(fine.trust)
    pairs = {}
    for index, (one, two) in enumerate(zip(coarse.times, fine.times, strict=True)):
        if one and two:
            pairs[index] = one, two
        elif one:
            times[index], names[index] = one, coarse.names[index]
    if not pairs:
        return max(fine, coarse, key=CandidateTiming.score)
    letters = [len(form) + 1 for form in fine.spoken]
    letter_ms = median(_length_ms(time) / letters[i] for i, pair in pairs.items() for time in pair)

    def fit(time: WordTime, index: int) -> float:
        """In nats: a word should lie on sound, and take about as long as its letters do."""
        loudness = envelope.loudness[time.start_ms // STEP_MS : time.end_ms // STEP_MS]
        heard = float(np.minimum(loudness / _SPEECH_LOUDNESS - 1, 1).sum()) * STEP_MS / _LOUD_NAT_MS
        stretch = math.log(_length_ms(time) / (letter_ms * letters[index])) / _LENGTH_SPREAD
        return heard - stretch**2 / 2 + math.log(max(time.confidence, 0.01))

    for agree, group in groupby(pairs, key=lambda index: _agree(*pairs[index])):
        run = list(group)
        if agree:
            for index in run:
                one, two = pairs[index]
                times[index] = replace(two, confidence=max(one.confidence, two.confidence))
                names[index] = f"{coarse.names[index]}+{fine.names[index]}"
            continue
        lead = sum(fit(pairs[i][0], i) - fit(pairs[i][1], i) for i in run) - _FINE_PRIOR
        for index in run:
            trust[index] = _DISPUTED / (1 + math.exp(-abs(lead)))
            if lead > 0:
                times[index], names[index] = _with_agreed_edges(*pairs[index]), coarse.names[index]
    return replace(fine, times=usable_times(times, fine.duration_ms), names=names, trust=trust)


def _length_ms(time: WordTime) -> int:
    return max(time.end_ms - time.start_ms, MIN_WORD_MS)


def _agree(one: WordTime, two: WordTime) -> bool:
    return max(abs(one.start_ms - two.start_ms), abs(one.end_ms - two.end_ms)) <= _AGREED_MS


def _with_agreed_edges(coarse: WordTime, fine: WordTime) -> WordTime:
    start, end = (
        finer if abs(finer - own) <= _AGREED_MS else own
        for own, finer in ((coarse.start_ms, fine.start_ms), (coarse.end_ms, fine.end_ms))
    )
    return replace(coarse, start_ms=start, end_ms=end) if start < end else coarse
