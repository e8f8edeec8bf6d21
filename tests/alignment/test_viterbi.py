from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest

from captioner.alignment.viterbi import best_path


def total(scores, chain, bounds):
    return sum(
        scores[row, start:end].sum() for row, (start, end) in zip(chain, pairwise(bounds), strict=True)
    )


@pytest.mark.parametrize("seed", range(40))
def test_finds_what_trying_every_path_finds(seed):
    random = np.random.default_rng(seed)
    frames, states = random.integers(1, 7), random.integers(1, 6)
    scores = random.normal(size=(3, frames))
    chain, optional = random.integers(0, 3, states).tolist(), (random.random(states) < 0.4).tolist()
    every = ([0, *inner, frames] for inner in combinations_with_replacement(range(frames + 1), states - 1))
    allowed = [bounds for bounds in every if ((np.diff(bounds) > 0) | optional).all()]

    path = best_path(scores, chain, optional)

    if not allowed:
        assert path is None
    else:
        assert path.bounds.tolist() in allowed
        assert path.score == pytest.approx(max(total(scores, chain, bounds) for bounds in allowed))
        assert path.score == pytest.approx(total(scores, chain, path.bounds))
