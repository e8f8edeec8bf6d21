"""Forced alignment of words to the frame probabilities of any CTC model."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from anyascii import anyascii

from captioner.alignment.viterbi import Array, best_path
from captioner.core.clip import WordTime
from captioner.core.types import Token
from captioner.text.spoken import spoken_forms

FRAME_MS = 20
ANY_LETTER = -1
"""The label of a letter that the model cannot write. It scores as the likeliest letter of each frame."""

# Rows of `label_scores` for a blank inside a word and inside a phrase, and what each frame of it costs. Where
# music hides a word, they keep it beside its neighbours.
_IN_WORD, _IN_PHRASE = -3, -2
_IN_WORD_COST, _IN_PHRASE_COST = 0.1, 0.05
_FLOOR = -12.0  # One misheard letter must not drag its neighbours away.
_ANY_LETTER_COST = 0.5


@dataclass(frozen=True, slots=True)
class Alphabet:
    letters: Mapping[str, int]
    blank: int
    separator: int | None
    """The label between words, if the model has one."""

    def spell(self, spoken: str) -> list[int]:
        """The labels for a spoken form. Empty if there is nothing to say."""
        labels: list[int] = []
        for part in spoken.split():
            spelled = [label for letter in part for label in self._labels(letter)]
            if labels and spelled and self.separator is not None:
                labels.append(self.separator)
            labels += spelled
        return labels

    def _labels(self, letter: str) -> list[int]:
        parts = unicodedata.normalize("NFD", letter)
        for form in (letter, parts, parts[0], anyascii(letter)):
            for cased in (form.lower(), form.upper()):
                if cased and all(part in self.letters for part in cased):
                    return [self.letters[part] for part in cased]
        return [ANY_LETTER] if letter.isalnum() else []


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a word's labels fell. A CTC model fires briefly, so this lies inside the spoken word."""

    start_frame: int
    end_frame: int
    confidence: float


def align_words(
    log_probs: Array, alphabet: Alphabet, words: Sequence[Token], language: str
) -> list[WordTime | None]:
    """Raw times in `log_probs`, [frames, labels], by each word's likeliest spoken form."""
    scores = label_scores(log_probs, alphabet)
    forms = [[alphabet.spell(form) for form in forms] or [[]] for forms in spoken_forms(words, language)]
    spellings = [choices[0] for choices in forms]
    runs_on = [word.text[-1:].isalnum() for word in words]
    placed = place_words(scores, alphabet, spellings, runs_on)
    heard = [
        _best_form(scores[:, _room(placed, index)], alphabet, choices) if len(choices) > 1 else choices[0]
        for index, choices in enumerate(forms)
    ]
    if heard != spellings:
        placed = place_words(scores, alphabet, heard, runs_on)
    return [
        WordTime(word.start_frame * FRAME_MS, word.end_frame * FRAME_MS, word.confidence, "spikes")
        if word
        else None
        for word in placed
    ]


def label_scores(log_probs: Array, alphabet: Alphabet) -> Array:
    """[labels + 3, frames], for `place_words`. The last row is that of ANY_LETTER."""
    any_letter = log_probs[:, list(alphabet.letters.values())].max(axis=1) - _ANY_LETTER_COST
    blank = log_probs[:, alphabet.blank]
    scores: Array = np.vstack([log_probs.T, blank - _IN_WORD_COST, blank - _IN_PHRASE_COST, any_letter]).clip(
        _FLOOR
    )
    return scores


def place_words(
    scores: Array, alphabet: Alphabet, spellings: Sequence[Sequence[int]], runs_on: Sequence[bool] = ()
) -> list[Placement | None]:
    """None for a word without labels, and for all of them if they do not fit in the frames.

    `runs_on` tells which words are unlikely to have a long pause after them.
    """
    chain, optional, states = _chain(alphabet, spellings, runs_on)
    path = best_path(scores, chain, optional)
    if path is None:
        return [None] * len(spellings)
    bounds = path.bounds
    earned = scores[np.repeat(chain, np.diff(bounds)), np.arange(scores.shape[1])]
    peaks = np.exp(np.maximum.reduceat(np.concatenate([earned, [_FLOOR]]), bounds[:-1]))
    return [
        Placement(int(bounds[own[0]]), int(bounds[own[-1] + 1]), float(peaks[own].mean())) if own else None
        for own in states
    ]


def _chain(
    alphabet: Alphabet, spellings: Sequence[Sequence[int]], runs_on: Sequence[bool] = ()
) -> tuple[list[int], list[bool], list[list[int]]]:
    """Each state's row, whether it may be skipped, and each word's states, blanks apart."""
    chain, optional = [alphabet.blank], [True]
    states: list[list[int]] = []
    for labels, unbroken in zip_longest(spellings, runs_on[: len(spellings) - 1]):
        states.append([])
        for label in labels:
            if len(chain) > 1 and chain[-2] == label != ANY_LETTER:
                optional[-1] = False  # Only a blank tells a double letter from a long one.
            states[-1].append(len(chain))
            chain += [label, _IN_WORD]
            optional += [label == alphabet.separator, True]
        if labels:
            chain[-1] = gap = _IN_PHRASE if unbroken else alphabet.blank
            if alphabet.separator is not None:
                chain += [alphabet.separator, gap]
                optional += [True, True]  # The model may hear two words as one.
    return chain, optional, states


def _room(placed: Sequence[Placement | None], index: int) -> slice:
    """The frames between a word's neighbours."""
    start = next((word.end_frame for word in reversed(placed[:index]) if word), 0)
    return slice(start, next((word.start_frame for word in placed[index + 1 :] if word), None))


def _best_form(scores: Array, alphabet: Alphabet, forms: Sequence[list[int]]) -> list[int]:
    def fit(labels: list[int]) -> float:
        path = best_path(scores, *_chain(alphabet, [labels])[:2])
        return path.score if path else -np.inf

    return max(forms, key=fit)
