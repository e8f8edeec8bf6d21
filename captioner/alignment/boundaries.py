"""Where one word ends and the next starts, as a log-linear model over the moments near the raw times.

Two words either join at one moment, or the first ends and the second starts after a pause. Each choice is
scored by the sound around it, given the letters on each side, and by its distance from the raw times.
The three roles in the arrays below are a join, an end and a start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from captioner.alignment.envelope import STEP_MS, Envelope
from captioner.alignment.letters import PAUSE, SOUNDS
from captioner.alignment.viterbi import Array

_INWARD, _OUTWARD = 160 // STEP_MS, 320 // STEP_MS  # How far an edge may move into its word, and out of it.
_KNOTS_MS = np.array([-320, -160, -80, -40, 0, 40, 80, 160, 320], np.float32)
_NEVER = -1e4


class WordBoundary(NamedTuple):
    """The place between two words, in the clip's milliseconds. At the edge of a piece, one side is PAUSE."""

    earliest: int
    end: int
    start: int
    latest: int
    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Weights:
    sound: Array
    """[sides, cues]. The sides are: any, each of SOUNDS on the left, and each on the right."""
    shift: Array
    """[2, sides]: how the letters move a join, and an edge beside a pause."""
    distance: Array
    """[roles, distances]"""


class BoundaryCandidates:
    """The moments open to some boundaries, [boundaries, moments], with what is known about each."""

    def __init__(self, envelope: Envelope, boundaries: Sequence[WordBoundary]) -> None:
        earliest, end, start, latest, left, right = np.array(boundaries).T[..., None]
        after_end = np.minimum(end, start) // STEP_MS + np.arange(-_INWARD, _OUTWARD)
        before_start = np.maximum(start // STEP_MS - _OUTWARD, after_end[:, -1:] + 1) + np.arange(
            _INWARD + _OUTWARD
        )
        steps = np.hstack([after_end, before_start])
        self.moments = steps * STEP_MS
        steps = steps.clip(0, len(envelope.loudness) - 1)
        self.cues = envelope.cues()[steps]

        inside = (self.moments > earliest - STEP_MS) & (self.moments <= latest)
        from_end, from_start = self.moments - end, self.moments - start
        may_end = inside & (from_end < _OUTWARD * STEP_MS) & (from_start <= _INWARD * STEP_MS)
        may_start = inside & (from_start >= -_OUTWARD * STEP_MS) & (from_start <= _INWARD * STEP_MS)
        self.two_words = ((left != PAUSE) & (right != PAUSE))[:, 0]
        self.open = np.stack([may_end & may_start & self.two_words[:, None], may_end, may_start])
        """[roles, boundaries, moments]"""

        eye, pause = np.eye(len(SOUNDS), dtype=np.float32), np.full_like(left, PAUSE)
        self.sides = np.stack(
            [
                np.hstack([np.ones_like(left, np.float32), eye[one[:, 0]], eye[other[:, 0]]])
                for one, other in ((left, right), (left, pause), (pause, right))
            ]
        )
        """[roles, boundaries, sides]"""
        from_middle = (from_end + from_start) / 2
        self.offsets = np.tanh(np.stack([from_middle, from_end, from_start]).astype(np.float32) / 80)

        # A pause should hold little sound.
        heard = np.cumsum(envelope.loudness[steps] * inside, axis=1) * STEP_MS / 100
        middle = np.where(left == PAUSE, earliest, np.where(right == PAUSE, latest, (end + start) // 2))
        heard -= np.where(self.moments <= middle, heard, 0).max(axis=1, keepdims=True)
        gap = np.broadcast_to(np.minimum(start - end, 400) / 100, steps.shape)
        ramps = _ramps(from_end), _ramps(from_start)
        blank = np.zeros_like(ramps[0])
        self.distances = np.stack(
            [
                np.dstack([*ramps, np.ones_like(gap), gap]),
                np.dstack([ramps[0], blank, -heard, np.zeros_like(gap)]),
                np.dstack([blank, ramps[1], heard, np.zeros_like(gap)]),
            ]
        ).astype(np.float32)
        """[roles, boundaries, moments, distances]"""

    def scores(self, weights: Weights) -> Array:
        """[roles, boundaries, moments]"""
        scores = np.einsum("jmc,rjc->rjm", self.cues, np.einsum("rjs,sc->rjc", self.sides, weights.sound))
        scores += np.einsum("rjs,rs->rj", self.sides, weights.shift[[0, 1, 1]])[..., None] * self.offsets
        scores += np.einsum("rjmd,rd->rjm", self.distances, weights.distance)
        allowed: Array = np.where(self.open, scores, _NEVER)
        return allowed

    def probabilities(self, weights: Weights) -> Array:
        """[roles, boundaries, moments]. Joins and ends add up to 1, as do joins and starts."""
        scores = self.scores(weights).astype(np.float64)
        peaks = scores.max(axis=2, keepdims=True)
        join, end, start = np.exp(np.maximum(scores - peaks, -200))
        ordered = self.two_words[:, None]
        ends_before = np.where(ordered, end.cumsum(axis=1) - end, 1)
        starts_after = np.where(ordered, start[:, ::-1].cumsum(axis=1)[:, ::-1] - start, 1)
        join *= ordered * np.exp((peaks[0] - peaks[1] - peaks[2]).clip(-200, 200))
        masses = np.stack([join, end * starts_after, start * ends_before])
        probabilities: Array = masses / (
            masses.sum(axis=2, keepdims=True)[[1, 1, 2]] + join.sum(axis=1)[:, None]
        )
        return probabilities

    def decide(self, weights: Weights) -> tuple[Array, Array]:
        """Each boundary's end and start: the medians, which have the least expected error."""
        join, end, start = self.probabilities(weights)
        rows = np.arange(len(join))
        ends, starts = (
            self.moments[rows, ((join + own).cumsum(axis=1) >= 0.5).argmax(axis=1)] for own in (end, start)
        )
        joined, middles = join.sum(axis=1) > 0.5, (ends + starts) // 2
        return np.where(joined, middles, ends), np.where(joined, middles, starts)


def _ramps(offsets: Array) -> Array:
    """A piecewise-linear basis: for each gap between knots, how far the offset has gone through it."""
    ramps: Array = (offsets[..., None].astype(np.float32) - _KNOTS_MS[:-1]).clip(0, np.diff(_KNOTS_MS)) / 40
    at_zero: Array = (-_KNOTS_MS[:-1]).clip(0, np.diff(_KNOTS_MS)) / 40
    return np.asarray(ramps - at_zero)
