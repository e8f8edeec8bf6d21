"""Chooses the mix of a track's channels in which its speech is clearest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captioner.core.protocols import SPEECH_FRAME_MS, SpeechDetector
from captioner.media.spool import SILENT, Block, Spool, Weights

_FIRST: Weights = (1.0, 0.0)
_SECOND: Weights = (0.0, 1.0)
_SUM: Weights = (0.5, 0.5)
_DIFFERENCE: Weights = (0.5, -0.5)
_ALL: Weights = (1.0, 0.5)

# Levels and their ratios are powers: 0.1 is -10 dB.
_NORMAL_LEVEL = 10**-2.0
_QUIET_LEVEL = 10**-3.2
_MOST_GAIN = 10**6.0
_MOST_BALANCE = 10**4.0
_LEAST_SPEECH_MS = 250
_SAMPLED_BLOCKS = 24


@dataclass(frozen=True, slots=True)
class Mix:
    weights: list[Weights]
    """One for each block."""
    notices: list[str]


@dataclass(frozen=True, slots=True)
class ChannelSpeechScorer:
    """Runs VAD on blocks in a given mix. Without a detector it finds no speech, so levels decide."""

    spool: Spool
    detector: SpeechDetector | None

    def has_speech(self, block: Block, weights: Weights) -> bool:
        power = block.power(weights)
        if self.detector is None or power < SILENT:
            return False
        samples = self.spool.read(block, weights) * np.float32(math.sqrt(_NORMAL_LEVEL / power))
        return int((self.detector.detect(samples) > 0.5).sum()) * SPEECH_FRAME_MS >= _LEAST_SPEECH_MS

    def any_speech(self, blocks: Sequence[Block], weights: Weights, most: int | None = None) -> bool:
        """Whether any block has speech. They are tried from all over the file, so that a yes comes soon."""
        return any(self.has_speech(blocks[index], weights) for index in _scattered(len(blocks))[:most])

    def speech_share(self, blocks: Sequence[Block], weights: Sequence[Weights]) -> float:
        """Roughly how much of the sound is speech, from 0 to 1."""
        audible = [i for i in _scattered(len(blocks)) if blocks[i].power(weights[i]) > SILENT]
        sample = audible[:_SAMPLED_BLOCKS]
        return sum(self.has_speech(blocks[index], weights[index]) for index in sample) / max(len(sample), 1)


def choose_mix(blocks: Sequence[Block], scorer: ChannelSpeechScorer) -> Mix:
    weights, notices = [_FIRST] * len(blocks), []
    for layout, choose in (("stereo", _mix_stereo), ("surround", _mix_surround)):
        if indices := [index for index, block in enumerate(blocks) if block.layout == layout]:
            mix = choose([blocks[index] for index in indices], scorer)
            notices += mix.notices
            for index, chosen in zip(indices, mix.weights, strict=True):
                weights[index] = chosen
    level = _level([block.power(chosen) for block, chosen in zip(blocks, weights, strict=True)])
    if SILENT < level < _QUIET_LEVEL or level > 1:  # Floating-point sound can lie far above full scale.
        gain = math.sqrt(min(_NORMAL_LEVEL / level, _MOST_GAIN))
        weights = [(a * gain, b * gain) for a, b in weights]
    return Mix(weights, notices)


def _mix_stereo(blocks: Sequence[Block], scorer: ChannelSpeechScorer) -> Mix:
    def throughout(weights: Weights, *notices: str) -> Mix:
        return Mix([weights] * len(blocks), list(notices))

    left, right = (_level([block.powers[side] for block in blocks]) for side in (0, 1))
    if min(left, right) < SILENT:
        return throughout(_FIRST if left > right else _SECOND)
    correlations = [b.product / math.sqrt(b.powers[0] * b.powers[1] + SILENT**2) for b in blocks]
    audible = [value for value, block in zip(correlations, blocks, strict=True) if sum(block.powers) > SILENT]
    if min(audible) > 0.99:
        return throughout(_SUM)

    if np.median(np.abs(audible)) < 0.2:  # Two unrelated signals, and not one stereo picture.
        # A channel is dropped only when VAD has checked all of it.
        with_speech = scorer.any_speech(blocks, _FIRST), scorer.any_speech(blocks, _SECOND)
        if all(with_speech):
            boost = math.sqrt(min(max(left, right) / min(left, right), _MOST_BALANCE))
            return throughout((0.5 * boost, 0.5) if left < right else (0.5, 0.5 * boost))
        if any(with_speech):
            side = "left" if with_speech[0] else "right"
            return throughout(
                _FIRST if with_speech[0] else _SECOND, f"only the {side} channel has speech; using it."
            )

    notice = "the channels are in opposite phase; inverting one so that they do not cancel."
    # An edit can join sources of either phase, so each block decides for itself.
    opposed = [value < -0.5 for value in correlations]
    if sum(opposed) > 0.5 * len(audible):
        return Mix([_SUM if value > 0.5 else _DIFFERENCE for value in correlations], [notice])
    if any(opposed):
        opposed = _blocks_losing_speech(_DIFFERENCE, _SUM, opposed, blocks, scorer)
    if any(opposed):
        return Mix([_DIFFERENCE if flag else _SUM for flag in opposed], [f"in places, {notice}"])
    # Louder music that is in phase can hide speech that is not.
    if not scorer.any_speech(blocks, _SUM, _SAMPLED_BLOCKS):
        differences = [_DIFFERENCE] * len(blocks)
        if scorer.speech_share(blocks, differences) > 0.3:
            return Mix(differences, [notice])
    return throughout(_SUM)


def _mix_surround(blocks: Sequence[Block], scorer: ChannelSpeechScorer) -> Mix:
    if not scorer.any_speech(blocks, _FIRST):
        return Mix([_ALL] * len(blocks), ["no speech was found in the centre channel; mixing all channels."])
    # A broadcast can carry stereo items, with an empty centre, inside a surround track.
    weak = [block.powers[0] < 0.1 * block.powers[1] for block in blocks]
    elsewhere = _blocks_losing_speech(_SECOND, _FIRST, weak, blocks, scorer)
    notice = "taking dialogue from the centre channel"
    if any(elsewhere):
        notice += ", and from all channels where the centre has none"
    return Mix([_ALL if flag else _FIRST for flag in elsewhere], [f"{notice}."])


def _blocks_losing_speech(
    other: Weights,
    usual: Weights,
    suspect: Sequence[bool],
    blocks: Sequence[Block],
    scorer: ChannelSpeechScorer,
) -> list[bool]:
    """The suspect blocks in which the usual mix would lose speech that the other one has."""
    lost = [
        flag
        and scorer.has_speech(block, other)
        and (block.power(usual) < 0.01 * block.power(other) or not scorer.has_speech(block, usual))
        for flag, block in zip(suspect, blocks, strict=True)
    ]
    # The first and last words may reach into the blocks on either side.
    return [flag and any(lost[max(index - 1, 0) : index + 2]) for index, flag in enumerate(suspect)]


def _level(powers: Sequence[float]) -> float:
    """The power of the louder parts, which neither pauses nor a few bangs move."""
    audible = sorted(power for power in powers if power > SILENT)
    return audible[int(0.9 * (len(audible) - 1))] if audible else 0.0


def _scattered(count: int) -> list[int]:
    """Every index, in an order of which any beginning is spread evenly."""
    return sorted(range(count), key=lambda index: (index * 0.6180339887 + 0.5) % 1)
