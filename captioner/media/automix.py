"""Mixes three or more channels by opening each one only where it has the clearest speech.

A layout says little: field recorders label microphones as 5.1, and ambisonic channels cancel when summed.
Arrays here have the shape (channels, frames), in VAD's frames.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from captioner.core.clip import Samples
from captioner.core.protocols import SPEECH_FRAME_MS, SpeechDetector
from captioner.core.types import SAMPLES_PER_MS
from captioner.masks import Mask, lasting, nearby, widened
from captioner.media.spool import DITHER, MOST_BALANCE, NORMAL_LEVEL, SILENT, Block, Mix, Spool, Weights, solo

_FRAME = SPEECH_FRAME_MS * SAMPLES_PER_MS
_BLOCKS_PER_PASS = 16

# Reaches, in frames to either side.
_SYLLABLE = 3
_WORD = 8
_PHRASE = 32
_PAUSE = 64

# Ratios of power.
_BEST_SNR = 10**5.0  # Without a ceiling, faint spill over digital silence would look clean.
_SPILL = 0.1  # Speech this much less clear than on another channel has leaked from it.
_STEADY = 2.0


def automix(blocks: Sequence[Block], spool: Spool, detector: SpeechDetector | None) -> Mix:
    """Gains for blocks that all have the same number of channels."""
    sizes = [max(block.count // _FRAME, 1) for block in blocks]
    count = len(blocks[0].powers)
    measured = [_measure(blocks, sizes, channel, spool, detector) for channel in range(count)]
    speech, power = (np.stack(arrays) for arrays in zip(*measured, strict=True))
    levels = np.array([_speech_level(row[mask]) for row, mask in zip(power, speech, strict=True)])
    snr = _snr(power, levels)
    # Raised to the level of speech, a decoder's dither in an empty channel can fool VAD. But it is steady.
    turns, order = _find_turns(speech & (snr > _STEADY), snr)
    used = np.asarray(turns.any(axis=1))

    gains = np.ones(count, np.float32)
    if used.any():
        own = np.array([_speech_level(power[channel, turns[channel]]) for channel in np.flatnonzero(used)])
        gains[used] = np.sqrt(np.minimum(own.max() / own, MOST_BALANCE))
    # A channel stays open through its pauses, for the words that VAD misses, unless another takes over.
    is_open = widened(turns, _WORD) | (widened(turns, _PAUSE) & ~turns.any(axis=0))
    varies = _varies(blocks)
    weights: list[Weights] = []
    signs = np.ones(count, np.float32)
    for block, gate in zip(blocks, np.split(is_open, np.cumsum(sizes)[:-1], axis=1), strict=True):
        gate[:, ~gate.any(axis=0)] = _without_speech(block, used, varies)[:, None]
        _align_polarity(signs, block, gains * gate.any(axis=1), order)
        is_constant = (gate == gate[:, :1]).all()
        weights.append(gate[:, 0] * gains * signs if is_constant else gate * (gains * signs)[:, None])
    return Mix(weights, [_notice(used)])


def _measure(
    blocks: Sequence[Block], sizes: Sequence[int], channel: int, spool: Spool, detector: SpeechDetector | None
) -> tuple[Mask, Samples]:
    """Where one channel has speech, and the power of each frame."""
    speech, powers, weights = [], [], solo(channel, len(blocks[0].powers))
    for first in range(0, len(blocks), _BLOCKS_PER_PASS):
        part, counts = blocks[first : first + _BLOCKS_PER_PASS], sizes[first : first + _BLOCKS_PER_PASS]
        frames = np.concatenate(
            [np.resize(spool.read(b, weights), (size, _FRAME)) for b, size in zip(part, counts, strict=True)]
        )
        powers.append(frames.var(axis=1) + np.float32(SILENT))
        # A silent channel, or a copy of an earlier one, has nothing new to hear.
        if detector is None or not any(block.is_distinct(channel) for block in part):
            speech.append(np.zeros(len(frames), np.bool_))
            continue
        # VAD passes over quiet speech.
        frames *= np.sqrt(2 * NORMAL_LEVEL / nearby(powers[-1], _PHRASE).max(axis=-1))[:, None]
        speech.append(detector.detect(frames.ravel()) > 0.5)
    return lasting(np.concatenate(speech), _SYLLABLE), np.concatenate(powers)


def _speech_level(powers: Samples) -> float:
    return float(np.quantile(powers, 0.9)) if len(powers) else SILENT


def _snr(power: Samples, levels: NDArray[np.float64]) -> Samples:
    """How far the sound rises above its own background, which no gain knob changes."""
    floor = np.maximum(nearby(power, _PAUSE).min(axis=-1), (levels / _BEST_SNR).astype(np.float32)[:, None])
    return np.asarray(nearby(power, _WORD).max(axis=-1) / floor, np.float32)


def _find_turns(speech: Mask, snr: Samples) -> tuple[Mask, list[int]]:
    """Where each channel has speech that no better channel carries, and the channels from the best down."""
    clear = snr >= _SPILL * (snr * speech).max(axis=0)
    order = np.argsort(-(np.log(np.maximum(snr, 2)) * speech).sum(axis=1), kind="stable").tolist()
    turns, carried = np.zeros_like(speech), np.zeros_like(speech[0])
    for channel in order:
        heard = speech[channel] & clear[channel]
        # A turn may start or end while another is under way.
        turns[channel] = widened(lasting(heard & ~carried, _SYLLABLE), _PHRASE) & heard
        carried |= widened(turns[channel], _WORD) & clear[channel]
    return turns, order


def _varies(blocks: Sequence[Block]) -> Mask:
    """False for the channels of tone, timecode or hiss, and for empty ones."""
    low, high = np.quantile([block.powers for block in blocks], (0.1, 1), axis=0)
    return np.asarray(high > np.maximum(_STEADY * low, DITHER))


def _without_speech(block: Block, used: Mask, varies: Mask) -> Mask:
    """The channels to open far from any speech. VAD rejects singing and whispers, which may be anywhere."""
    if not used.any():
        return varies if varies.any() else ~used
    powers = np.array(block.powers)
    return np.asarray(used | (varies & (_SPILL * powers > powers[used].sum())))


def _align_polarity(signs: Samples, block: Block, gains: Samples, order: Sequence[int]) -> None:
    """Invert each open channel that would cancel the better ones."""
    mixed = np.zeros_like(gains)
    for channel in order:
        if gains[channel]:
            shared = signs[channel] * float((block.products[channel] * mixed).sum())
            if shared < -0.2 * np.sqrt(block.power(mixed) * block.powers[channel]):
                signs[channel] *= -1
            mixed[channel] = signs[channel] * gains[channel]


def _notice(used: Mask) -> str:
    numbers = [str(channel + 1) for channel in np.flatnonzero(used)]
    if not numbers:
        return f"no speech stands out on any of the {len(used)} channels; mixing them."
    listing = " and ".join(filter(None, [", ".join(numbers[:-1]), numbers[-1]]))
    return f"taking speech from channel{'s' * (len(numbers) > 1)} {listing} of {len(used)}."
