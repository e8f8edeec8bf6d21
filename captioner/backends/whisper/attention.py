"""Reads from Whisper's cross-attention which token each frame of sound belongs to."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from captioner.alignment.envelope import STEP_MS
from captioner.backends.sessions import Array
from captioner.backends.softmax import softmax
from captioner.backends.whisper.engine import FRAME_MS
from captioner.backends.whisper.vocabulary import Head, Settings

TABLE = Path(__file__).with_name("attention.json")

_FAINT = 3e-4  # A share of attention under this says nothing.
_LEADING = 0.2  # A head with this weight on its own token follows the speech by itself.

PLAIN_PAUSE = np.array([5, -2, -2, 0, 0], np.float32)
"""AlignmentHeadWeights.pause for a model without fitted heads."""


@dataclass(frozen=True, slots=True)
class AlignmentHeadWeights:
    """The heads of one model that follow the speech, and how to weigh them.

    Some heads look at the token being written, others at the one before it or the one after. Together they
    bracket a token more tightly than any of them does alone.
    """

    heads: list[Head]
    weights: Array
    """[heads, 3]: for the steps that write the token before, the token itself, and the token after."""
    pause: Array
    """For each of `pause_features`."""

    def token_scores(self, scores: Array) -> Array:
        """[heads, steps, frames] from these heads become [steps, frames]."""
        mixed = np.einsum("hk,hsf->ksf", self.weights, log_attention(scores))
        total: Array = mixed[0, :-2] + mixed[1, 1:-1] + mixed[2, 2:]
        return total


def family(settings: Settings) -> str:
    """Tells the published models apart. A fine-tune keeps these settings, and its heads keep their roles."""
    return " ".join(f"{layer}.{head}" for layer, head in settings.alignment_heads)


@cache
def load_head_weights(family: str) -> AlignmentHeadWeights | None:
    for entry in json.loads(TABLE.read_bytes()).values():
        if entry["family"] == family:
            heads = [(layer, head) for layer, head in entry["heads"]]
            return AlignmentHeadWeights(
                heads, np.array(entry["weights"], np.float32), np.array(entry["pause"], np.float32)
            )
    return None


def log_attention(scores: Array) -> Array:
    """0 where a head does not look. An empty step is added before the first and after the last."""
    return np.pad(np.log(softmax(scores) / _FAINT + 1), ((0, 0), (1, 1), (0, 0)))


def pause_features(loudness: Array, frames: int) -> Array:
    """[frames, features]"""
    steps = FRAME_MS // STEP_MS
    loudness = np.pad(loudness, (3 * steps, 4 * steps), "edge")[: (frames + 6) * steps]
    framed = loudness.reshape(-1, steps).mean(axis=1)
    near, wide = framed[3:-3], np.convolve(framed, np.full(7, 1 / 7), "valid")
    cues = [np.ones(frames), np.minimum(5 * near, 1), near, np.minimum(5 * wide, 1), wide]
    return np.column_stack(cues).astype(np.float32)


def later_heads(settings: Settings) -> list[list[Head]]:
    """The later half of the decoder, layer by layer. Its mean is more exact than the publisher's heads."""
    layers = range(settings.layers // 2, settings.layers)
    return [[(layer, head) for head in range(settings.heads)] for layer in layers]


def timing_heads(settings: Settings) -> list[Head]:
    """All that word times are read from."""
    fitted = load_head_weights(family(settings))
    return fitted.heads if fitted else [head for layer in later_heads(settings) for head in layer]


def path_heads(settings: Settings) -> list[Head]:
    """The heads for a runtime that can only average a fixed set."""
    if fitted := load_head_weights(family(settings)):
        return [head for head, own in zip(fitted.heads, fitted.weights[:, 1], strict=True) if own > _LEADING]
    return settings.alignment_heads


def plain_token_scores(shares: Array, lag: int) -> Array:
    """Without fitted heads: each token's share of each frame's attention, as a score from 0 upward.

    The attention runs `lag` frames behind the sound.
    """
    timely = shares.take(np.arange(shares.shape[1]) + lag, axis=1, mode="clip")
    result: Array = np.log(1000 * timely / (timely.sum(axis=0) + 0.02) + 1)
    return result
