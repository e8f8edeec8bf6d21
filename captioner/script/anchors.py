"""Finds the words that a script and a transcript have in common, in order.

A quick pass over runs of three words gives a guide. Near it, the best chain of equal words is found. Skipping
any amount of either text costs the same, and least at the end of a sentence or a pause. That keeps a line
together: its words are not picked out of an ad-lib, or shared between two takes.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from captioner.core.runs import cut_after
from captioner.core.types import Word
from captioner.script.keys import phonetic_keys
from captioner.script.text import ScriptWord, letter_count
from captioner.text.sentences import find_sentence_ends

Anchor = tuple[int, int]
"""A place in the script, and the place of the same word in what was heard."""

PAUSE_MS = 300

_REACH = 30  # How far from the guide a chain may stray, in words.
_MOST_CHOICES = 24  # A word with more places than this to choose from tells nothing.
_NEAR = 5  # This many differing words or fewer are a mishearing, and cost less than a skip.
_LEAST_ISLAND = 12  # Letters. Fewer, on their own, match by chance.
_LEAST_SHARE = 0.35
_LATER = 1e-7  # Of two equal takes, the later one is the keeper.


@dataclass(frozen=True, slots=True)
class RecognizedText:
    """Timed words that a script is compared with."""

    words: Sequence[Word]
    keys: Sequence[str]
    offsets: Sequence[int]
    """How many letters come before each word, and then how many there are."""
    breaks: Sequence[bool]
    """Whether a pause or a sentence's end comes before each word, and then True."""
    ends: Sequence[bool]
    """Whether a sentence ends with each word."""
    language: str

    @classmethod
    def of(cls, words: Sequence[Word], language: str) -> "RecognizedText":
        return cls.with_keys(words, phonetic_keys(words, language), language)

    @classmethod
    def with_keys(cls, words: Sequence[Word], keys: Sequence[str], language: str) -> "RecognizedText":
        ends = find_sentence_ends(words, language)
        inner = (b.start_ms - a.end_ms >= PAUSE_MS or ends[at] for at, (a, b) in enumerate(pairwise(words)))
        return cls(words, keys, [0, *accumulate(map(len, keys))], [True, *inner, True], ends, language)

    def letters(self, part: range) -> int:
        return self.offsets[part.stop] - self.offsets[part.start]

    def pause_ms(self, index: int) -> float:
        """Before this word."""
        if not 0 < index < len(self.words):
            return float("inf")
        return self.words[index].start_ms - self.words[index - 1].end_ms


class _Link(NamedTuple):
    score: float
    written: int
    heard: int
    before: "_Link | None"


def find_anchors(script: Sequence[ScriptWord], recognized: RecognizedText) -> list[Anchor]:
    """Rising on both sides, and without those that may be chance."""
    return _trusted(_best_chain(script, recognized), script, recognized)


def _guide(written: Sequence[str], heard: Sequence[str]) -> dict[int, int]:
    triples = [list(zip(keys, keys[1:], keys[2:], strict=False)) for keys in (written, heard)]
    # Leaving out what only one side has keeps the two close, which makes the edit distance quick and exact.
    shared = set(triples[0]) & set(triples[1])
    codes = {triple: code for code, triple in enumerate(shared)}
    ours, theirs = ([index for index, triple in enumerate(side) if triple in shared] for side in triples)
    edits = Levenshtein.editops(
        [codes[triples[0][index]] for index in ours],
        [codes[triples[1][index]] for index in theirs],
        score_hint=64,
    )
    return {
        ours[block.a + step]: theirs[block.b + step]
        for block in edits.as_matching_blocks()
        for step in range(block.size)
    }


def _choices(written: Sequence[str], heard: Sequence[str]) -> Iterator[Sequence[int]]:
    """For each written word, the places near the guide where it was heard."""
    guide = _guide(written, heard)
    marks, targets = [-len(written), *guide, 2 * len(written) + _REACH], [0, *guide.values(), len(heard)]
    places = defaultdict(list)
    for index, key in enumerate(heard):
        places[key].append(index)
    for index, key in enumerate(written):
        own = guide.get(index)
        if (
            own is not None
            and guide.get(index - _REACH, -1) + _REACH == own == guide.get(index + _REACH, -1) - _REACH
        ):
            yield (own,)
            continue
        first = targets[max(bisect_right(marks, index - _REACH) - 1, 0)]
        last = targets[bisect_left(marks, index + _REACH)]
        found = places[key] if key else []
        low, high = bisect_left(found, first), bisect_right(found, last)
        if high - low > _MOST_CHOICES:
            middle = 0 if own is None else bisect_left(found, own)
            low, high = (0, 0) if own is None else (max(middle - _NEAR, low), min(middle + _NEAR, high))
        yield found[low:high]


def _best_chain(script: Sequence[ScriptWord], recognized: RecognizedText) -> list[Anchor]:
    offsets = [0, *accumulate(0 if word.is_note else len(word.key) for word in script)]
    opens = [True, *(a.sentence != b.sentence or a.is_note != b.is_note for a, b in pairwise(script)), True]

    def edge_cost(written: int, heard: int) -> float:
        return 4.0 - 2 * opens[written] - recognized.breaks[heard]

    rows: list[list[_Link]] = []
    # The best way to leave a chain before each place in the recognised text. Both lists rise.
    exits, exit_scores = [-1], [0.0]
    exit_links: list[_Link | None] = [None]
    for index, choices in enumerate(_choices([word.key for word in script], recognized.keys)):
        worth = (1 + min(len(script[index].key), 6)) * (0.9 if script[index].is_note else 1)
        row = []
        for heard in choices:
            step = bisect_left(exits, heard) - 1
            score, before = exit_scores[step] - edge_cost(index, heard), exit_links[step]
            for link in _nearby(rows, heard):
                ours = offsets[index] - offsets[link.written + 1]
                theirs = recognized.offsets[heard] - recognized.offsets[link.heard + 1]
                cost = ours + theirs and 1 + 0.2 * abs(ours - theirs) + 0.1 * min(ours, theirs)
                if link.score - cost > score:
                    score, before = link.score - cost, link
                if not cost:
                    break
            row.append(_Link(score + worth + _LATER * heard / len(recognized.keys), index, heard, before))
        rows.append(row)
        for link in row:
            score = link.score - edge_cost(index + 1, link.heard + 1)
            if score > exit_scores[bisect_right(exits, link.heard) - 1]:
                beaten = slice(bisect_left(exits, link.heard), bisect_right(exit_scores, score))
                exits[beaten], exit_scores[beaten], exit_links[beaten] = [link.heard], [score], [link]
    chain, last = [], exit_links[-1]
    while last is not None:
        chain.append((last.written, last.heard))
        last = last.before
    return chain[::-1]


def _nearby(rows: Sequence[Sequence[_Link]], heard: int) -> Iterator[_Link]:
    for row in rows[: -_NEAR - 2 : -1]:
        for link in reversed(row):
            if 0 < heard - link.heard <= _NEAR + 1:
                yield link


def _trusted(
    chain: Sequence[Anchor], script: Sequence[ScriptWord], recognized: RecognizedText
) -> list[Anchor]:
    """An anchor needs company: a run of others, or a fair share of its sentence."""
    trusted: list[Anchor] = []
    for _, group in groupby(chain, key=lambda anchor: script[anchor[0]].sentence):
        anchors = list(group)
        islands = cut_after(anchors, (max(b[0] - a[0], b[1] - a[1]) > _NEAR for a, b in pairwise(anchors)))
        whole = _sentence_letters(script, anchors[0][0])
        firm = [_is_firm(island, script, recognized, whole) for island in islands]
        # A weak island counts if it touches a firm one in either text, as when a clause was skipped.
        touch = [
            False,
            *(min(b[0][0] - a[-1][0], b[0][1] - a[-1][1]) == 1 for a, b in pairwise(islands)),
            False,
        ]
        for i, island in enumerate(islands):
            if firm[i] or (touch[i] and firm[i - 1]) or (touch[i + 1] and firm[i + 1]):
                trusted += island
    return trusted


def _is_firm(
    island: Sequence[Anchor], script: Sequence[ScriptWord], recognized: RecognizedText, whole: int
) -> bool:
    letters = letter_count(script[written] for written, _ in island)
    covered = recognized.letters(range(island[0][1], island[-1][1] + 1))
    is_dense = letters >= max(_LEAST_ISLAND, 0.6 * covered) or letters >= 2 * _LEAST_ISLAND
    return is_dense or letters >= max(_LEAST_SHARE * whole, min(0.7 * whole, _LEAST_ISLAND))


def _sentence_letters(script: Sequence[ScriptWord], index: int) -> int:
    first = last = index
    while first and script[first - 1].sentence == script[index].sentence:
        first -= 1
    while last < len(script) and script[last].sentence == script[index].sentence:
        last += 1
    return letter_count(word for word in script[first:last] if not word.is_note)
