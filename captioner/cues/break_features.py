"""The features of a gap between two words that the fitted weights score.

benchmarks/fit_breaks.py reads the same features, so after any change here the weights must be fitted again.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from captioner.text.grammar import BRACKET, NAME_CLASSES, SENTENCE, Shape

PHRASE_SPACE = "_"
"""The mark for a space in Thai or Chinese, which does the work of punctuation."""

LINE_KNOTS = 7
"""A line's length is scored at this many evenly spaced points, from empty to full."""

_UNPUNCTUATED_LINES = 7
"""Text that runs for this many full lines without a mark counts as unpunctuated."""
_VERBS = frozenset({"verb", "auxiliary", "participle"})
_CLAUSE_OPENERS = frozenset({"relative", "subordinator"})
_FAR = 5
_SIZES = "001122334"
"""By a word's letters, up to 8."""
_NOTHING = Shape("", ("none",), "", ("none",), "", "", False)

Classes = tuple[str, ...]
Group = tuple[Any, ...]
"""A function that lists some features, and its arguments. Groups recur, so their scores can be kept."""
Gap = tuple[bool, list[Group], list[str]]
"""Whether its text is unpunctuated, its groups, and the features that are too rare to be worth keeping."""


def find_mark_kind(mark: str) -> int:
    """0 for no punctuation, 2 for the end of a sentence and 1 for anything between."""
    return 2 if mark == SENTENCE else 1 if mark else 0


def gap_features(
    shapes: Sequence[Shape], lengths: Sequence[float], names_words: bool = True
) -> Iterator[Gap]:
    """Lengths are in full lines. Features that start with "=" name a word, and so hold for one language."""
    offsets = [0.0, *accumulate(lengths)]
    stops = [index + 1 for index, shape in enumerate(shapes[:-1]) if shape.mark not in ("", BRACKET)]
    has_marks = bool(stops) or any(shape.mark for shape in shapes[-1:])
    stops = [0, *stops, len(shapes), len(shapes)]
    padded = [_NOTHING, *shapes, _NOTHING]
    clause = 0
    verb_states, verb_distances = _trace_verbs(shapes)
    windows = zip(padded, shapes, shapes[1:], padded[3:], strict=False)
    for gap, (earlier, before, after, later) in enumerate(windows, 1):
        at_stop = gap == stops[clause + 1]
        behind = offsets[gap] - offsets[stops[clause]]
        clause += at_stop
        ahead = offsets[stops[clause + 1]] - offsets[gap]
        if at_stop:
            opens, closes = (
                padded[stops[clause - 1]].mark == SENTENCE,
                padded[stops[clause + 1]].mark == SENTENCE,
            )
            groups: list[Group] = [
                (_stop_lengths, before.mark, _length_bin(behind), opens, _length_bin(ahead), closes),
                (_stop_classes, before.mark, before.tail_classes, after.head_classes),
            ]
            rare = [
                f"stop {before.mark} case {before.is_capital:d}{after.is_capital:d}",
                f"stop {before.mark} opens {after.opening}",
                f"={before.mark} {after.head}",
                f"={before.tail} {before.mark}",
            ]
            yield False, groups, rare
            continue
        groups, rare = _word_features(earlier, before, after, later, names_words)
        groups.append((_verbs, verb_states[gap - 1], verb_distances[gap], after.head_classes))
        is_unpunctuated = behind + ahead > _UNPUNCTUATED_LINES or not has_marks
        if not is_unpunctuated:
            groups.append((_lengths, int(behind * 8), int(ahead * 8), int((behind + ahead) * 4)))
        yield is_unpunctuated, groups, rare


def _trace_verbs(shapes: Sequence[Shape]) -> tuple[list[str], list[int]]:
    """At each word, what its clause has had so far, and how many words on the next verb is (5 for far).

    A subject ends where the first verb comes, and an "and" that a verb soon follows joins two clauses.
    """
    are_verbs = [not _VERBS.isdisjoint(shape.tail_classes) for shape in shapes]
    states, state = [], "none"
    for shape, is_verb in zip(shapes, are_verbs, strict=True):
        if not _CLAUSE_OPENERS.isdisjoint(shape.head_classes):
            state = "opened" if state == "none" else "none"
        if is_verb:
            state = "inner" if state in ("opened", "inner") else "main"
        states.append(state)
        if shape.mark:
            state = "none"
    distances, distance = [], _FAR
    for shape, is_verb in zip(reversed(shapes), reversed(are_verbs), strict=True):
        distance = 0 if is_verb else _FAR if shape.mark or distance == _FAR else distance + 1
        distances.append(distance)
    return states, distances[::-1]


def _length_bin(length: float) -> int:
    return int(length * 8) if length < 0.75 else 6 if length < 1 else 7


def _word_features(
    earlier: Shape, before: Shape, after: Shape, later: Shape, names_words: bool
) -> tuple[list[Group], list[str]]:
    first, first_classes, left, left_classes, _, mark, is_capital = before
    right, right_classes, last, last_classes, opening, next_mark, next_is_capital = after
    left_class, right_class = "+".join(left_classes), "+".join(right_classes)
    # In "l'eau" the second word after the gap is "eau".
    second_right = last_classes[0] if right != last else next_mark or later.head_classes[0]
    second_left = first_classes[0] if first != left else earlier.mark or earlier.tail_classes[0]
    groups: list[Group] = [
        (_classes, left_class, right_class, is_capital and earlier.mark != SENTENCE, next_is_capital),
    ]
    rare = [
        f"<< {second_left} {left_class}",
        f">> {right_class} {second_right}",
        f"size {_SIZES[len(left[:8])]} {_SIZES[len(right[:8])]}",
    ]
    if names_words:
        rare += (
            f"=< {left}",
            f"=> {right}",
            f"=<> {left} {right}",
            f"=<c {left} {right_class}",
            f"=c> {left_class} {right}",
            f"=>c {right} {second_right}",
            f"=>> {right} {later.head}",
            f"=<< {earlier.tail} {left}",
            f"=<s {left[-2:]} {right_class}",
            f"=>s {left_class} {right[-2:]}",
        )
    if "conjunction" in right_classes:
        # "Salt and pepper" is one phrase, and "the salt and she left" is two.
        rare += (f"pair {left_classes[0]} {second_right}", f"pair ends {bool(later.mark):d}")
    if mark or opening:
        rare += (f"marks {mark}{opening}", f"marks {mark}{opening} {left_class} {next_mark}")
    return groups, rare


def _classes(left_class: str, right_class: str, is_capital: bool, next_is_capital: bool) -> list[str]:
    left, right = left_class.split("+"), right_class.split("+")
    # A capital on a name says much less than one on "The", which shows a lost full stop.
    is_name = next_is_capital and right[0] in NAME_CLASSES
    return [
        "gap",
        f"case {is_capital:d}{next_is_capital:d}{is_name:d}",
        *[f"< {name}" for name in left],
        *[f"> {name}" for name in right],
        *[f"<> {name} {other}" for name in left for other in right],
    ]


def _verbs(state: str, distance: int, right: Classes) -> list[str]:
    return [f"verb {state} {right[-1]}", f"verb in {distance} {right[0]}"]


def _lengths(behind: int, ahead: int, clause: int) -> list[str]:
    """Each in eighths of a line."""
    return [
        f"behind {_length_bin(behind / 8)}",
        f"ahead {_length_bin(ahead / 8)}",
        f"clause {_length_bin(clause / 8)}",
    ]


def _stop_lengths(mark: str, behind: int, opens: bool, ahead: int, closes: bool) -> list[str]:
    stop = f"stop {mark}"
    return ["stop", stop, f"{stop} behind {behind} {opens:d}", f"{stop} ahead {ahead} {closes:d}"]


def _stop_classes(mark: str, left: Classes, right: Classes) -> list[str]:
    return [f"stop {mark} < {name}" for name in left] + [f"stop {mark} > {name}" for name in right]
