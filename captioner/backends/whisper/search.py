"""Chooses a text's tokens: greedily where the model is sure, and with a short beam where it is not.

A greedy decoder that starts a rare word with the wrong syllable has to finish it as some other word. A few
tokens later the better start is plain to see. So a doubtful token forks the text, and the fork is settled
within those few tokens, so most steps still have one row for each clip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from captioner.backends.sessions import Array
from captioner.backends.whisper.decoding import Candidates, DecoderState, Hypothesis
from captioner.backends.whisper.vocabulary import Settings, Vocabulary

WIDTH = 3
"""The most rows that a clip has at once."""

_MARGIN = 2.0  # In nats. A text that falls this far behind the best is dropped.
_DEPTH = 5  # In tokens.
_STUCK_TOKENS = 96
_LONGEST_PERIOD = 24


def beam_width(settings: Settings) -> int:
    """Forks add half to the decoder's work. That is little only where it is shallow, as turbo's is."""
    return WIDTH if settings.heads > 2 * settings.layers else 1


@dataclass(frozen=True, slots=True)
class _Text:
    tokens: tuple[int, ...] = ()
    log_probs: tuple[float, ...] = ()
    queries: tuple[Array, ...] = ()
    score: float = 0.0


@dataclass(slots=True)
class _Beam:
    """One clip's texts."""

    vocabulary: Vocabulary
    limit: int
    width: int
    live: list[_Text] = field(default_factory=lambda: [_Text()])
    ended: list[_Text] = field(default_factory=list)

    def advance(self, found: Candidates, first_row: int) -> list[int]:
        """Gives the row that each text that is still live comes from."""
        longer = [
            (text, row)
            for row, parent in enumerate(self.live, first_row)
            for text in self._continuations(parent, found, row)
        ]
        longer.sort(key=lambda pair: -pair[0].score)
        best, self.live, rows = longer[0][0], [], []
        if _is_stuck(best.tokens):
            self.limit = len(best.tokens) - 1
        for text, row in longer[: self.width]:
            if text.score < best.score - _MARGIN or text.tokens[:-_DEPTH] != best.tokens[:-_DEPTH]:
                continue
            if text.tokens[-1] == self.vocabulary.end or len(text.tokens) > self.limit:
                self.ended.append(text)
            else:
                self.live.append(text)
                rows.append(row)
        return rows

    def _continuations(self, text: _Text, found: Candidates, row: int) -> Iterator[_Text]:
        """The best token, and its rivals that spell something else.

        No fork is made at a mark or just after one. There the rival is often a later word, and a text that
        skips what is hard to hear scores the higher.
        """
        queries, spelled = (*text.queries, found.queries[row].copy()), set[str]()
        may_fork = not text.tokens or self.vocabulary.letters(text.tokens[-1]).strip()
        for token, log_prob in zip(found.tokens[row].tolist(), found.log_probs[row].tolist(), strict=True):
            letters = self.vocabulary.letters(token)
            if not spelled or (letters.strip() and letters not in spelled):
                yield _Text(
                    (*text.tokens, token), (*text.log_probs, log_prob), queries, text.score + log_prob
                )
            if not (may_fork and (spelled or letters.strip())):
                return
            spelled.add(letters)

    def result(self) -> Hypothesis:
        # One that ran to the limit is a loop, which the model is sure of.
        best = max(
            self.ended, key=lambda text: (len(text.tokens) <= self.limit, text.score / len(text.tokens))
        )
        return Hypothesis(best.tokens, best.log_probs, best.queries)


def _is_stuck(tokens: tuple[int, ...]) -> bool:
    """Whether it has repeated a few tokens for so long that it would go on to the limit, alone on a core."""
    tail = tokens[-_STUCK_TOKENS:]
    periods = range(1, _LONGEST_PERIOD + 1) if len(tail) == _STUCK_TOKENS else ()
    return any(tail[period:] == tail[:-period] for period in periods)


def search(
    state: DecoderState,
    prompts: Sequence[list[int]],
    limits: Sequence[int],
    vocabulary: Vocabulary,
    width: int,
) -> list[Hypothesis]:
    beams = [_Beam(vocabulary, limit, width) for limit in limits]
    fed = np.array(prompts)
    while True:
        found, rows, first_row = state.propose(fed, width), [], 0
        for beam in beams:
            if count := len(beam.live):
                rows += beam.advance(found, first_row)
                first_row += count
        if not rows:
            return [beam.result() for beam in beams]
        if rows != list(range(first_row)):
            state.select(rows)
        fed = np.array([text.tokens[-1:] for beam in beams for text in beam.live])
