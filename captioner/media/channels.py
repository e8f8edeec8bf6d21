"""Chooses the mix of a track's channels in which its speech is clearest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captioner.core.protocols import SPEECH_FRAME_MS, SpeechDetector
from captioner.media.automix import automix
from captioner.media.spool import MOST_BALANCE, NORMAL_LEVEL, SILENT, Block, Mix, Spool, Weights

_FIRST: Weights = (1.0, 0.0)
_SECOND: Weights = (0.0, 1.0)
_SUM: Weights = (0.5, 0.5)
_DIFFERENCE: Weights = (0.5, -0.5)

# Levels and their ratios are powers: 0.1 is -10 dB.
_QUIET_LEVEL = 10**-3.2
_MOST_GAIN = 10**6.0
_LEAST_SPEECH_MS = 250
_SAMPLED_BLOCKS = 24


@dataclass(frozen=True, slots=True)
class ChannelSpeechScorer:
    """Runs VAD on blocks in a given mix. Without a detector it finds no speech, so levels decide."""

    spool: Spool
    detector: SpeechDetector | None

    def has_speech(self, block: Block, weights: Weights) -> bool:
        power = block.power(weights)
        if self.detector is None or power < SILENT:
            return False
        samples = self.spool.read(block, weights) * np.float32(math.sqrt(NORMAL_LEVEL / power))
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
    weights: list[Weights] = [(1.0,)] * len(blocks)
    notices = []
    for count in sorted({len(block.stored) for block in blocks} - {1}):  # A broadcast can change its layout.
        indices = [index for index, block in enumerate(blocks) if len(block.stored) == count]
        part = [blocks[index] for index in indices]
        mix = _mix_stereo(part, scorer) if count == 2 else automix(part, scorer.spool, scorer.detector)
        notices += mix.notices
        for index, chosen in zip(indices, mix.weights, strict=True):
            weights[index] = chosen
    return Mix(at_usable_level(blocks, weights), notices)


def at_usable_level(blocks: Sequence[Block], weights: list[Weights]) -> list[Weights]:
    level = loud_level([block.power(chosen) for block, chosen in zip(blocks, weights, strict=True)])
    if SILENT < level < _QUIET_LEVEL or level > 1:  # Floating-point sound can lie far above full scale.
        gain = math.sqrt(min(NORMAL_LEVEL / level, _MOST_GAIN))
        weights = [np.asarray(chosen, np.float32) * np.float32(gain) for chosen in weights]
    return weights


def _mix_stereo(blocks: Sequence[Block], scorer: ChannelSpeechScorer) -> Mix:
    def throughout(weights: Weights, *notices: str) -> Mix:
        return Mix([weights] * len(blocks), list(notices))

    left, right = (loud_level([block.powers[side] for block in blocks]) for side in (0, 1))
    if min(left, right) < SILENT:
        return throughout(_FIRST if left > right else _SECOND)
    correlations = [float(b.products[0, 1]) / math.sqrt(math.prod(b.powers) + SILENT**2) for b in blocks]
    audible = [value for value, block in zip(correlations, blocks, strict=True) if sum(block.powers) > SILENT]
    if min(audible) > 0.99:
        return throughout(_SUM)

    if np.median(np.abs(audible)) < 0.2:  # Two unrelated signals, and not one stereo picture.
        # A channel is dropped only when VAD has checked all of it.
        with_speech = scorer.any_speech(blocks, _FIRST), scorer.any_speech(blocks, _SECOND)
        if all(with_speech):
            boost = math.sqrt(min(max(left, right) / min(left, right), MOST_BALANCE))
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
        opposed = _blocks_losing_speech(opposed, blocks, scorer)
    if any(opposed):
        return Mix([_DIFFERENCE if flag else _SUM for flag in opposed], [f"in places, {notice}"])
    # Louder music that is in phase can hide speech that is not.
    if not scorer.any_speech(blocks, _SUM, _SAMPLED_BLOCKS):
        differences = [_DIFFERENCE] * len(blocks)
        if scorer.speech_share(blocks, differences) > 0.3:
            return Mix(differences, [notice])
    return throughout(_SUM)


def _blocks_losing_speech(
    suspect: Sequence[bool], blocks: Sequence[Block], scorer: ChannelSpeechScorer
) -> list[bool]:
    """The suspect blocks in which the sum would lose speech that the difference has."""
    lost = [
        flag
        and scorer.has_speech(block, _DIFFERENCE)
        and (block.power(_SUM) < 0.01 * block.power(_DIFFERENCE) or not scorer.has_speech(block, _SUM))
        for flag, block in zip(suspect, blocks, strict=True)
    ]
    # The first and last words may reach into the blocks on either side.
    return [flag and any(lost[max(index - 1, 0) : index + 2]) for index, flag in enumerate(suspect)]


def loud_level(powers: Sequence[float]) -> float:
    """The power of the louder parts, which neither pauses nor a few bangs move."""
    audible = sorted(power for power in powers if power > SILENT)
    return audible[int(0.9 * (len(audible) - 1))] if audible else 0.0


def _scattered(count: int) -> list[int]:
    """Every index, in an order of which any beginning is spread evenly."""
    return sorted(range(count), key=lambda index: (index * 0.6180339887 + 0.5) % 1)
