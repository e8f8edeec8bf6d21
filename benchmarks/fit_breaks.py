"""Fits the line breaker's weights to open subtitles and writes them to captioner/cues/weights/.

    python benchmarks/fit_breaks.py DATA

The model is a semi-Markov conditional random field: a way to break a text scores the sum of its breaks'
features (cues/break_features.py) and its lines' lengths. Lengths are shares of each file's own line limit,
so subtitles with long lines teach the same lesson as those with short ones. Every fact about word classes
has one weight shared by all languages, which serves the languages without data, plus a correction for each
language with data and another for unpunctuated text.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from subtitle_sets import FITTED_SETS, Reference, find_breaks, read_references

from captioner.config.presets import load_preset
from captioner.cues import break_features
from captioner.cues.units import UnitMaker
from captioner.text.grammar import SENTENCE
from captioner.text.width import measure

LINE_KINDS = 6  # Whether a line opens a sentence, by the three kinds of mark that may end it.
OWN_WEIGHTS = ("en", "fr", "th")
MODEL_SET = "accessibility en"
"""The set closest to two lines of 42 characters. Its habits are kept and the others' are discarded."""
LONGEST_LINE = 18
"""In units. The text is cut at any longer line."""
PASSAGE = 120
MIN_COUNT = 3
PENALTY = {"class": 3.0, "correction": 10.0, "word": 10.0, "line": 0.3, "set": 0.5}
"""L2 penalties, chosen by cross-validation over the fitted sets."""
STEPS = 80


@dataclass
class Passage:
    """A stretch of one file between two of its breaks. Each list has an entry for the gap after each unit."""

    facts: list[list[tuple[str, str]]]
    breaks: list[bool]
    widths: list[float]
    spaces: list[float]
    marks: list[str]
    mark_before: str


def make_passages(reference: Reference) -> list[Passage]:
    preset = load_preset(reference.language, overrides={"layout.max_chars": 1000})
    limit = float(np.percentile([measure(line, preset.layout.counting) for line in reference.lines], 97))
    words = reference.time_evenly()
    units = UnitMaker(preset).group(words)
    ends = list(accumulate(len("".join(word.text.split())) for word in words))
    human = find_breaks(reference.lines) | {ends[-1]}
    breaks = [ends[unit.stop - 1] in human for unit in units]
    widths, spaces = [unit.width / limit for unit in units], [unit.space / limit for unit in units]
    shapes = [unit.shape for unit in units]
    gaps = break_features.gap_features(shapes, np.add(widths, spaces).tolist())
    facts = [
        _assign_tables(
            reference, is_bare, [feature for make, *facts in groups for feature in make(*facts)] + rare
        )
        for is_bare, groups, rare in gaps
    ] + [[]]
    marks = [shape.mark for shape in shapes]

    passages, start = [], 0
    for first, stop in pairwise([0, *(index + 1 for index, is_break in enumerate(breaks) if is_break)]):
        too_long = stop - first > LONGEST_LINE or sum(widths[first:stop] + spaces[first : stop - 1]) > 1
        if too_long or stop - start > PASSAGE or stop == len(units):
            end = first if too_long or stop - start > PASSAGE else stop
            if end > start:
                columns = (column[start:end] for column in (facts, breaks, widths, spaces, marks))
                passages.append(Passage(*columns, marks[start - 1]))
            start = stop if too_long else end
    return passages


def _assign_tables(reference: Reference, is_bare: bool, names: list[str]) -> list[tuple[str, str]]:
    """Pair each fact with every table that has a weight for it."""
    own = reference.language if reference.language in OWN_WEIGHTS else None
    # How readily a set breaks, and how reliably it punctuates, are its own habits.
    habits = f"set {reference.collection} {reference.language}" + " bare" * is_bare
    facts = [(habits, name) for name in (names[:2] if names[0] == "stop" else names[:1])]
    for name in names:
        tables = [own] if name[0] == "=" else ["shared", own]
        facts += [(table, name) for table in tables if table]
        if is_bare:
            facts += [(f"{table} bare", name) for table in tables if table]
    return facts


class Field:
    """The passages as arrays, indexed by the gap where a line ends, its number of units, and the passage."""

    def __init__(self, passages: list[Passage]) -> None:
        counts = Counter(fact for passage in passages for facts in passage.facts for fact in facts)
        self.facts = sorted(fact for fact, count in counts.items() if count >= MIN_COUNT)
        numbers = {fact: number for number, fact in enumerate(self.facts)}
        self.sizes = np.array([len(passage.breaks) for passage in passages])
        self.shape = (PASSAGE + 1, LONGEST_LINE, len(passages))
        self.chosen = np.zeros(self.shape, bool)
        knots = np.full(self.shape, -1.0, np.float32)
        cells, fact_numbers = [], []
        for column, passage in enumerate(passages):
            self._lay_out(passage, knots[:, :, column], self.chosen[:, :, column])
            for gap, facts in enumerate(passage.facts, 1):
                found = [numbers[fact] for fact in facts if fact in numbers]
                fact_numbers += found
                cells += [gap * len(passages) + column] * len(found)
        self.cells, self.fact_numbers = np.array(cells), np.array(fact_numbers)
        self.lines = np.flatnonzero(knots >= 0)
        self.knot = knots.ravel()[self.lines].astype(int)
        self.beyond = knots.ravel()[self.lines] - self.knot

    @staticmethod
    def _lay_out(passage: Passage, knots: np.ndarray, chosen: np.ndarray) -> None:
        offsets = [0.0, *accumulate(np.add(passage.widths, passage.spaces).tolist())]
        marks, last_break = [passage.mark_before, *passage.marks], 0
        for stop in range(1, len(offsets)):
            for first in range(stop - 1, max(stop - LONGEST_LINE, 0) - 1, -1):
                width = offsets[stop] - offsets[first] - passage.spaces[stop - 1]
                if width > 1.0001:
                    break
                kind = 3 * (marks[first] == SENTENCE) + break_features.find_mark_kind(marks[stop])
                start = kind * break_features.LINE_KNOTS
                knots[stop, stop - first - 1] = start + min(width, 0.999) * (break_features.LINE_KNOTS - 1)
            if passage.breaks[stop - 1]:
                chosen[stop, stop - last_break - 1], last_break = True, stop

    def differentiate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood of the human breaks and its gradient. Line weights come last."""
        gaps, _, count = self.shape
        fact_weights, line_weights = weights[: len(self.facts)], weights[len(self.facts) :]
        breaks = np.bincount(self.cells, fact_weights[self.fact_numbers], gaps * count).reshape(
            gaps, 1, count
        )
        odds = np.zeros(self.shape)
        lengths = line_weights[self.knot] * (1 - self.beyond) + line_weights[self.knot + 1] * self.beyond
        odds.ravel()[self.lines] = np.exp(lengths)
        odds *= np.exp(breaks)
        forward, backward = np.zeros((2, LONGEST_LINE + gaps, count))
        forward[LONGEST_LINE] = 1
        backward[LONGEST_LINE + self.sizes, np.arange(count)] = 1
        expected = np.zeros(self.shape)
        for gap in range(1, gaps):
            expected[gap] = odds[gap] * forward[gap : gap + LONGEST_LINE][::-1]
            forward[LONGEST_LINE + gap] = expected[gap].sum(0)
        for gap in range(gaps - 1, 0, -1):
            backward[gap : gap + LONGEST_LINE] += (odds[gap] * backward[LONGEST_LINE + gap])[::-1]
        total = backward[LONGEST_LINE]
        excess = expected * (backward[LONGEST_LINE:] / total)[:, None] - self.chosen
        by_line = excess.ravel()[self.lines]
        gradient = [
            np.bincount(self.fact_numbers, excess.sum(1).ravel()[self.cells], len(self.facts)),
            np.bincount(self.knot, by_line * (1 - self.beyond), len(line_weights))
            + np.bincount(self.knot + 1, by_line * self.beyond, len(line_weights)),
        ]
        return np.log(total).sum() - np.log(odds[self.chosen]).sum(), np.concatenate(gradient)


def minimise(field: Field) -> np.ndarray:
    """L-BFGS, with each weight scaled by how often its fact occurs."""
    line_count = LINE_KINDS * break_features.LINE_KNOTS
    kinds = [
        "set"
        if table.startswith("set")
        else "word"
        if name[0] == "="
        else "class"
        if table == "shared"
        else "correction"
        for table, name in field.facts
    ]
    penalty = np.array([PENALTY[kind] for kind in kinds + ["line"] * line_count])
    counts = np.append(np.bincount(field.fact_numbers), [3000] * line_count)
    scale = 1 / (penalty + 0.05 * counts)

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        with np.errstate(all="ignore"):
            loss, gradient = field.differentiate(weights)
        return loss + (penalty * weights) @ weights / 2, gradient + penalty * weights

    weights, history = np.zeros(len(penalty)), []
    loss, gradient = evaluate(weights)
    for _ in range(STEPS):
        direction, shares = -gradient, []
        for step, change in reversed(history):
            shares.append(step @ direction / (step @ change))
            direction = direction - shares[-1] * change
        step, change = history[-1] if history else (0.02 * scale, np.ones_like(scale))
        direction = direction * scale * (step @ change) / ((change * scale) @ change)
        for (step, change), share in zip(history, reversed(shares), strict=True):
            direction = direction + step * (share - change @ direction / (step @ change))
        while not -np.inf < (trial := evaluate(weights + direction))[0] <= loss + 1e-6:
            direction /= 2
        history = [*history[-14:], (direction, trial[1] - gradient)]
        weights, (loss, gradient) = weights + direction, trial
    return weights


def fit(references: list[Reference]) -> dict[str, dict]:
    """The content of each weights file, by name."""
    passages = []
    for number, reference in enumerate(references):
        passages += make_passages(reference)
        if reference.language != "th" and reference.collection != "blender":
            passages += make_passages(reference.strip_punctuation(lower=number % 3 > 0))
    files = _fit_tables(passages, OWN_WEIGHTS)
    # Fitted beside word weights, class weights learn only what the words leave. Alone they must learn it all.
    for passage in passages:
        passage.facts = [
            [fact for fact in facts if fact[0].startswith(("shared", "set"))] for facts in passage.facts
        ]
    return files | _fit_tables(passages, ("general",))


def _fit_tables(passages: list[Passage], names: tuple[str, ...]) -> dict[str, dict]:
    """Weights are log odds, in hundredths."""
    field = Field(passages)
    weights = np.rint(minimise(field) * 100).astype(int).tolist()
    lines = np.reshape(weights[len(field.facts) :], (LINE_KINDS, break_features.LINE_KNOTS)).tolist()
    files = {}
    for name in names:
        tables = {"punctuated": Counter(), "bare": Counter()}
        for (table, fact), weight in zip(field.facts, weights, strict=False):
            if table.removesuffix(" bare") in ("shared", name):
                tables["bare" if table.endswith(" bare") else "punctuated"][fact] += weight
            elif table == f"set {MODEL_SET}":
                tables["punctuated"][fact] += weight
        kept = {kind: {fact: w for fact, w in table.items() if abs(w) >= 4} for kind, table in tables.items()}
        files[name] = kept | {"lines": lines}
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the subs-* folders")
    parser.add_argument("--output", type=Path, default=Path(break_features.__file__).with_name("weights"))
    arguments = parser.parse_args()
    references = [found for found in read_references(arguments.data) if found.collection in FITTED_SETS]
    if not references:
        parser.error(f"{arguments.data} holds none of the sets {', '.join(FITTED_SETS)}")
    arguments.output.mkdir(exist_ok=True)
    for name, tables in fit(references).items():
        text = json.dumps(tables, ensure_ascii=False, separators=(",", ":"))
        (arguments.output / f"{name}.json").write_text(text + "\n", encoding="utf-8")
        print(f"{name}: {len(tables['punctuated'])} weights, and {len(tables['bare'])} for unpunctuated text")


if __name__ == "__main__":
    main()
