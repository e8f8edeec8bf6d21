"""Fits the timing constants that ship with captioner, on TIMIT.

    python benchmarks/fit_word_times.py DATA --heads small   # one Whisper model's entry in attention.json
    python benchmarks/fit_word_times.py DATA --edges         # edges.json

word_times.py makes the same fits with speakers held out.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path

import numpy as np
from single_models import load_model, recognize
from timed_speech import CONDITIONS, Sample, load

from captioner.alignment import edges
from captioner.alignment.boundaries import BoundaryCandidates, Weights
from captioner.alignment.envelope import Envelope
from captioner.alignment.viterbi import Array
from captioner.backends.softmax import softmax
from captioner.backends.whisper import attention
from captioner.backends.whisper.aligner import WhisperAligner
from captioner.backends.whisper.engine import FRAME_MS
from captioner.core.clip import Clip, WordTime
from captioner.core.types import Token
from captioner.text.spoken import spoken_forms

Timed = tuple[Sample, Sequence[WordTime | None]]

KEPT_HEADS = 12
HEAD_CONDITIONS = ("clean", "noise", "interludes")
_JOINED_MS = 30


def minimize(gradient: Callable[[Array], Array], size: int, steps: int) -> Array:
    """L-BFGS from zero. A step is cut back while it overshoots, so the loss itself is never needed."""
    point = np.zeros(size)
    slope = gradient(point)
    history: list[tuple[Array, Array]] = []
    for _ in range(steps):
        step, shares = -slope, []
        for move, change in reversed(history):
            shares.append(move @ step / (move @ change))
            step = step - shares[-1] * change
        move, change = history[-1] if history else (slope / np.linalg.norm(slope), slope)
        step *= move @ change / (change @ change)
        for (move, change), share in zip(history, reversed(shares), strict=True):
            step += move * (share - change @ step / (move @ change))
        for _ in range(8):
            step, tried = 0.4 * step, step
            if (reached := gradient(point + tried)) @ tried < -0.8 * slope @ tried:
                break
        if tried @ (reached - slope) > 0:
            history.append((tried, reached - slope))
        point, slope = point + tried, reached
    return point


def head_examples(aligner: WhisperAligner, sample: Sample) -> tuple[Array, ...]:
    """For every other frame: the nearby tokens' attention, its pause features, and the right choices."""
    settings = aligner.model.settings
    heads = list(product(range(settings.layers), range(settings.heads)))
    decoded = aligner.prepare(sample.clip)
    scores_of, ranges = aligner.cross_attention(decoded, sample.tokens, sample.language)
    looks = attention.log_attention(scores_of(heads))
    owners = {
        token: word
        for word, place in enumerate(ranges)
        if place
        for token in range(int(place[0]), int(np.ceil(place[1])))
    }
    tokens, words = np.array(list(owners.items())).T
    frames = np.arange(0, looks.shape[2], 2)
    moments = (frames + 0.5) * FRAME_MS
    word = (np.searchsorted(sample.truth[:, 0], moments) - 1).clip(0)
    spoken = (moments >= sample.truth[word, 0]) & (moments < sample.truth[word, 1])
    near = np.searchsorted(words, word)[:, None] + np.arange(-3, 6)
    exists = (near >= 0) & (near < len(tokens))
    near = near.clip(0, len(tokens) - 1)
    seen = np.stack([looks[:, tokens[near] + shift, frames[:, None]] for shift in range(3)], axis=-1)
    right = np.column_stack([(words[near] == word[:, None]) & exists & spoken[:, None], ~spoken])
    cues = attention.pause_features(decoded.loudness, looks.shape[2])[frames]
    return seen.transpose(1, 2, 0, 3).astype(np.float16), cues, exists, right


def fit_heads(examples: Sequence[tuple[Array, ...]], heads_per_layer: int) -> attention.AlignmentHeadWeights:
    """A classifier of frames into tokens or pause. The least useful heads are dropped, round by round."""
    cues, exists, right = (np.concatenate([example[part] for example in examples]) for part in (1, 2, 3))
    kept = np.arange(examples[0][0].shape[2])
    while True:
        last = len(kept) <= KEPT_HEADS
        seen = np.concatenate([example[0][:, :, kept] for example in examples], dtype=np.float32)
        weights, pause = _fit_frames(seen, cues, exists, right, 300 if last else 2000, 60 if last else 25)
        if last:
            return attention.AlignmentHeadWeights(
                [divmod(int(head), heads_per_layer) for head in kept], weights, pause
            )
        use = np.abs(weights * seen[::20].std(axis=(0, 1))).sum(axis=1)
        count = max(KEPT_HEADS, int(len(kept) * (0.4 if len(kept) > 60 else 0.7)))
        kept = np.sort(kept[np.argsort(-use)[:count]])


def _fit_frames(
    seen: Array, cues: Array, exists: Array, right: Array, penalty: float, steps: int
) -> tuple[Array, Array]:
    flat, size, scale = seen.reshape(exists.size, -1), seen[0, 0].size, 5
    penalties = np.concatenate([np.full(size, penalty), np.ones(cues.shape[1])])

    def gradient(point: Array) -> Array:
        point = point.astype(np.float32)
        tokens = np.where(exists, (flat @ point[:size]).reshape(exists.shape), -1e3)
        scores = np.column_stack([tokens, scale * cues @ point[size:]])
        excess = softmax(scores) - softmax(np.where(right, scores, -1e4))
        return (
            np.concatenate([excess[:, :-1].ravel() @ flat, scale * excess[:, -1] @ cues]) + penalties * point
        )

    point = minimize(gradient, len(penalties), steps).astype(np.float32)
    return point[:size].reshape(-1, 3), scale * point[size:]


def edge_examples(
    sample: Sample, times: Sequence[WordTime | None]
) -> tuple[BoundaryCandidates, Array, Array]:
    """The choices, the share of the truth that each holds, and the roles that can be judged."""
    sound = Envelope(sample.clip.samples)
    spoken = [forms[0] if forms else "" for forms in spoken_forms(sample.tokens, sample.language)]
    sides, boundaries = edges.find_boundaries(
        sound, [0, sample.clip.duration_ms], times, spoken, sample.language
    )
    choices = BoundaryCandidates(sound, boundaries)
    ends = np.array([[np.nan if left is None else sample.truth[left, 1]] for left, _ in sides])
    starts = np.array([[np.nan if right is None else sample.truth[right, 0]] for _, right in sides])
    joined = starts - ends < _JOINED_MS
    wanted = np.stack([joined, ~joined & ~np.isnan(ends), ~joined & ~np.isnan(starts)])
    misses = np.abs(choices.moments - np.nan_to_num([(starts + ends) / 2, ends, starts]))
    truth = np.exp(-np.minimum(misses, 200) / 6) * choices.open * wanted
    totals = truth.sum(axis=2, keepdims=True)
    neighbours = np.array([[None in pair or pair[1] - pair[0] == 1] for pair in sides])
    reachable = ((totals > 0.5) == wanted).all(axis=0) & neighbours
    judged = reachable & ~np.isnan([ends + starts, ends, starts])
    return choices, (truth / np.maximum(totals, 1e-9)).astype(np.float32), judged


def fit_edges(timed: Sequence[Timed], sound: Array | None = None) -> Weights:
    """The likeliest weights. Given `sound`, only those that depend on the kind of raw times are fitted."""
    examples = [edge_examples(*pair) for pair in timed]
    first = examples[0][0]
    sides, cues, distances = first.sides.shape[2], first.cues.shape[2], first.distances.shape[3]
    size = sum(len(choices.moments) for choices, _, _ in examples) / 2800
    penalties = size * np.repeat([3, 20, 10, 0.3], [cues, (sides - 1) * cues, 2 * sides, 3 * distances])
    scale = 1 / np.sqrt(penalties + 40 * size)

    def unpack(point: Array) -> Weights:
        own, shift, distance = np.split(
            (point * scale).astype(np.float32), [sides * cues, sides * (cues + 2)]
        )
        return Weights(
            own.reshape(sides, -1) if sound is None else sound, shift.reshape(2, -1), distance.reshape(3, -1)
        )

    def gradient(point: Array) -> Array:
        weights, total = unpack(point), penalties * point * scale
        for choices, truth, judged in examples:
            excess = ((choices.probabilities(weights) - truth) * judged).astype(np.float32)
            heard = np.einsum("rjs,jrc->sc", choices.sides, excess.transpose(1, 0, 2) @ choices.cues)
            shift = np.einsum("rjs,rj->rs", choices.sides, (excess * choices.offsets).sum(axis=2))
            distance = excess.reshape(3, 1, -1) @ choices.distances.reshape(3, -1, distances)
            total += np.concatenate(
                [heard.ravel() * (sound is None), shift[0], shift[1:].sum(0), distance.ravel()]
            )
        return total * scale

    return unpack(minimize(gradient, len(scale), 50))


class OwnTimes:
    """A recogniser's own times, for the words that it heard right."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._recognizer = load_model(name).recognizer

    def covers(self, language: str) -> bool:
        return self._recognizer.covers(language)

    def align(self, clip: Clip, words: Sequence[Token], language: str) -> list[WordTime | None]:
        heard = recognize(self._recognizer, clip, language).timed
        texts = (spoken_forms(each, language) for each in (words, [token for token, _ in heard]))
        times: list[WordTime | None] = [None] * len(words)
        for own, other, size in SequenceMatcher(None, *texts, autojunk=False).get_matching_blocks():
            times[own : own + size] = [time for _, time in heard[other : other + size]]
        return times


@dataclass(frozen=True)
class WithHeads(WhisperAligner):
    """The whisper aligner with these weights, or with none, in place of those that ship."""

    weights: attention.AlignmentHeadWeights | None = None

    @property
    def head_weights(self) -> attention.AlignmentHeadWeights | None:
        return self.weights


def load_aligner(name: str):
    """ctc, parakeet, or a Whisper model. With -plain after its name, the model does without fitted heads."""
    if name == "parakeet":
        return OwnTimes(name)
    aligner = load_model(name.removesuffix("-plain")).aligner
    return WithHeads(aligner.model) if name.endswith("-plain") else aligner


def raw_times(aligner, samples: Sequence[Sample]) -> list[Timed]:
    return [(sample, aligner.align(sample.clip, sample.tokens, sample.language)) for sample in samples]


def coarse_times(samples: Sequence[Sample]) -> list[Timed]:
    """Stands for an aligner that aims at the true edges in steps of 80 ms, and misses by about 35 ms."""
    random = np.random.default_rng(0)
    timed = []
    for sample in samples:
        times = np.sort(
            ((sample.truth + random.laplace(0, 30, sample.truth.shape)) / 80).round().clip(0) * 80
        )
        timed.append((sample, [WordTime(int(start), int(end)) for start, end in times]))
    return timed


def _save(path: Path, changes: dict[str, dict[str, object]]) -> None:
    table = (json.loads(path.read_bytes()) if path.exists() else {}) | changes
    entries = (
        f'  "{name}": {{\n'
        + ",\n".join(f'    "{key}": {json.dumps(value)}' for key, value in entry.items())
        + "\n  }"
        for name, entry in table.items()
    )
    path.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def _rounded(values: Array) -> list:
    return (values.astype(float).round(2) + 0).tolist()


def save_heads(data: Path, model: str, conditions: Sequence[str]) -> None:
    aligner = load_aligner(model)
    samples = (sample for condition in conditions for sample in load(data, condition=condition))
    fitted = fit_heads([head_examples(aligner, sample) for sample in samples], aligner.model.settings.heads)
    family = attention.family(aligner.model.settings)
    entry = {
        "family": family,
        "heads": fitted.heads,
        "weights": _rounded(fitted.weights),
        "pause": _rounded(fitted.pause),
    }
    _save(attention.TABLE, {model: entry})


def save_edges(data: Path) -> None:
    samples = [sample for condition in CONDITIONS for sample in load(data, condition=condition)]
    few = [sample for condition in ("clean", "noise") for sample in load(data, condition=condition)]
    spikes = fit_edges(raw_times(load_aligner("ctc"), samples))
    attended = [
        pair
        for name, part in (("base", samples), ("tiny", few))
        for pair in raw_times(load_aligner(name), part)
    ]
    fitted = {
        "spikes": spikes,
        "attention": fit_edges(attended, spikes.sound),
        "steps": fit_edges(raw_times(load_aligner("parakeet"), few), spikes.sound),
        "exact": fit_edges(coarse_times(samples), spikes.sound),
    }
    table = {
        kind: {"shift": _rounded(each.shift), "distance": _rounded(each.distance)}
        for kind, each in fitted.items()
    }
    _save(edges.TABLE, {"all": {"sound": _rounded(spikes.sound)}, **table})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds en-timit and nospeech")
    parser.add_argument("--heads", action="append", default=[], metavar="MODEL")
    parser.add_argument(
        "--conditions", nargs="+", choices=CONDITIONS, default=HEAD_CONDITIONS, help="for --heads"
    )
    parser.add_argument("--edges", action="store_true")
    arguments = parser.parse_args()
    for model in arguments.heads:
        save_heads(arguments.data, model, arguments.conditions)
    if arguments.edges:
        save_edges(arguments.data)


if __name__ == "__main__":
    main()
