"""Leans decoding towards the names and terms that the user expects."""

from collections.abc import Sequence

from captioner.backends.sessions import Array

# In nats. Starting a term needs the sound's support; one that is under way is carried through more readily.
_STARTING_BONUS = 3.0
_CONTINUING_BONUS = 7.0


class Hints:
    """Follows one decoding. It only ever swaps a token for another, so silence gets no words from it.

    Terms are matched by their letters, since the model may split a word anywhere.
    """

    def __init__(self, terms: Sequence[str], pieces: Sequence[str]) -> None:
        self._terms = [f" {' '.join(term.split())}" for term in terms]
        self._pieces = pieces
        self._tokens = {piece: token for token, piece in enumerate(pieces) if piece}
        self._starts = [token for term in self._terms for token in self._beginnings(term)]
        self._awaited: list[str] = []

    def choose(self, best: int, log_probs: Array) -> int:
        """The token to write in place of the likeliest one."""
        bonuses = {best: 0.0} | dict.fromkeys(self._starts, _STARTING_BONUS)
        bonuses |= {token: _CONTINUING_BONUS for rest in self._awaited for token in self._beginnings(rest)}
        token = max(bonuses, key=lambda token: log_probs[token] + bonuses[token])
        piece = self._pieces[token]
        candidates = [*self._awaited, *self._terms]
        self._awaited = [rest[len(piece) :] for rest in candidates if piece and rest.startswith(piece)]
        return token

    def _beginnings(self, text: str) -> list[int]:
        return [self._tokens[text[:end]] for end in range(1, len(text) + 1) if text[:end] in self._tokens]
