"""Measures word times when Qwen3's are checked against Whisper's attention, with a stand-in for Qwen3.

    python benchmarks/cross_check.py DATA small

The stand-in is made from the labels. In the rows marked "astray", the attention gets gross errors too.
Whisper's heads and the edge step are fitted again without the speakers that they are measured on.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from fit_word_times import Timed, fit_edges, load_aligner
from timed_speech import CONDITIONS, Sample, load
from word_times import fold, held_out_times, summary

from captioner.alignment import edges
from captioner.alignment.cross_check import CrossChecked
from captioner.alignment.timing import time_words
from captioner.alignment.viterbi import Array
from captioner.core.clip import WordTime

STEP_MS = 80
JITTER_MS = 30
GROSS_RUNS = 0.025  # For each word. A run has one to three words.
GROSS_MS = (300, 1000)
DRAWS = 5


@dataclass(frozen=True)
class Fixed:
    name: str
    times: Sequence[WordTime | None]

    def covers(self, language: str) -> bool:
        return True

    def align(self, clip, words, language) -> list[WordTime | None]:
        return list(self.times)


def with_gross_errors(times: Array, random: np.random.Generator) -> Array:
    """Runs of words are moved, and push aside those in their way, as an aligner keeps its words in order."""
    times = times.copy()
    for first in np.flatnonzero(random.random(len(times)) < GROSS_RUNS):
        last = min(first + random.integers(1, 4), len(times))
        times[first:last] += random.choice([-1, 1]) * random.uniform(*GROSS_MS)
        times[:first] = np.minimum(times[:first], times[first, 0])
        times[last:] = np.maximum(times[last:], times[last - 1, 1])
    return times.clip(0)


def stand_in(sample: Sample, random: np.random.Generator) -> Fixed:
    """It is as sure of its gross errors as of the rest."""
    times = with_gross_errors(sample.truth, random) + random.laplace(0, JITTER_MS, sample.truth.shape)
    steps = np.sort((times / STEP_MS).round().clip(0).ravel()).reshape(-1, 2).astype(int) * STEP_MS
    return Fixed("qwen3", [WordTime(start, end, 0.95) for start, end in steps.tolist()])


def astray(times: Sequence[WordTime | None], random: np.random.Generator) -> list[WordTime | None]:
    known = np.array([(time.start_ms, time.end_ms) for time in times if time], float)
    moved = iter(with_gross_errors(known, random).astype(int).tolist())
    return [time and replace(time, start_ms=(span := next(moved))[0], end_ms=span[1]) for time in times]


def measure(timed: Sequence[Timed], errors: dict[str, list[Array]], seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    for sample, raw in list(timed) * DRAWS:
        coarse, fine, faulty = (
            stand_in(sample, random),
            Fixed("whisper", raw),
            Fixed("whisper", astray(raw, random)),
        )
        for name, aligner in {
            "stand-in": coarse,
            "attention": fine,
            "both": CrossChecked(coarse, fine),
            "attention, astray": faulty,
            "both, astray": CrossChecked(coarse, faulty),
        }.items():
            words = time_words(sample.clip, sample.tokens, sample.language, [aligner])
            errors.setdefault(name, []).append([(w.start_ms, w.end_ms) for w in words] - sample.truth)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds en-timit and nospeech")
    parser.add_argument("model", help="a Whisper")
    parser.add_argument("--condition", choices=CONDITIONS, default="clean")
    arguments = parser.parse_args()
    conditions = {"clean": load(arguments.data, condition=arguments.condition)}
    errors: dict[str, list[Array]] = {}
    for held, times in enumerate(held_out_times(load_aligner(arguments.model), conditions)):
        fitted = fit_edges([pair for pair in times["clean"] if fold(pair[0]) != held])
        weights = {"attention": fitted, "exact": edges.load_weights("exact")}
        with patch.object(edges, "load_weights", weights.__getitem__):
            measure([pair for pair in times["clean"] if fold(pair[0]) == held], errors)
    print(f"{'error in ms':24} {'mean':>6} {'median':>6} {'over 200':>8} {'words':>6}")
    for name, found in errors.items():
        print(f"{name:24} {summary(found)}")


if __name__ == "__main__":
    main()
