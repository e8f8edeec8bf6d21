import logging
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

from captioner.alignment.timing import time_words
from captioner.core.clip import Clip, WordTime
from captioner.core.errors import ModelError
from captioner.core.types import ESTIMATED, SAMPLES_PER_MS, Span, Token


@dataclass
class Fixed:
    name: str
    times: list

    def covers(self, language):
        return self.name != "foreign"

    def align(self, clip, words, language):
        return [time and WordTime(*time) for time in self.times]


WHOLE = (Span(0, 6000),)


def clip_with(bursts, pieces=WHOLE):
    """Faint noise, and a loud hiss in each burst."""
    random = np.random.default_rng(0)
    samples = random.normal(0, 1e-4, sum(piece.duration_ms for piece in pieces) * SAMPLES_PER_MS)
    for start, end in bursts:
        samples[start * SAMPLES_PER_MS : end * SAMPLES_PER_MS] *= 1000
    return Clip(samples.astype(np.float32), tuple(pieces))


def timed(clip, text, *aligners, own_times=None):
    return time_words(clip, [Token(word) for word in text.split()], "en", iter(aligners), own_times)


def edges(words):
    return np.array([(word.start_ms, word.end_ms) for word in words])


@pytest.mark.parametrize("seed", range(60))
def test_any_raw_times_become_valid_words(seed):
    random = np.random.default_rng(seed)
    marks = np.cumsum(random.integers(100, 1500, 2 * random.integers(1, 4))).reshape(-1, 2).tolist()
    clip = clip_with([(50, 90), (400, 900)][: seed % 3], [Span(*pair) for pair in marks])
    texts = random.choice(["word", "a", "end.", "—", "$5", "言葉"], random.integers(1, 30))
    tokens = [Token(str(text), bool(random.integers(2))) for text in texts]
    raw = random.integers(-200, clip.duration_ms + 200, 2 * len(tokens))
    raw = (np.sort(raw) // 80 * 80 if seed % 4 else raw).reshape(-1, 2).tolist()
    kind = ["exact", "spikes", "attention", "steps"][seed // 4 % 4]
    times = [(*pair, random.random(), kind) if random.random() < 0.85 else None for pair in raw]

    words = time_words(clip, tokens, "en", [Fixed("wild", times), Fixed("other", [(0, 0)] * len(times))])

    assert [Token(word.text, word.space_after) for word in words] == tokens
    assert all(one.end_ms <= two.start_ms for one, two in pairwise(words))
    for word in words:
        assert type(word.start_ms) is type(word.end_ms) is int
        assert any(piece.start_ms <= word.start_ms < word.end_ms <= piece.end_ms for piece in clip.pieces)
        assert 0 <= word.confidence <= 1


def test_exact_times_move_only_beside_pauses():
    raw = [(960, 1360), (1360, 1760), (2560, 2880)]
    found = edges(timed(clip_with([(1020, 1700), (2500, 2950)]), "pass this test", Fixed("a", raw)))
    assert found[0, 1] == found[1, 0] == 1360
    assert np.abs(found - [(1020, 1360), (1360, 1700), (2500, 2950)]).max() <= 20


def test_a_swallowed_pause_is_taken_back():
    raw = [(0, 4000), (4000, 6000)]
    found = edges(timed(clip_with([(1000, 1400), (4000, 4500)]), "hiss hiss", Fixed("a", raw)))
    assert np.abs(found - [(1000, 1400), (4000, 4500)]).max() <= 25


def test_a_word_stays_on_its_side_of_a_cut():
    clip = clip_with([(500, 950), (1100, 1500)], [Span(8000, 9000), Span(30_000, 31_000)])
    one, two = timed(clip, "hiss hiss", Fixed("a", [(500, 1100), (1100, 1500)]))
    assert 8450 < one.start_ms < one.end_ms <= 9000
    assert 30_000 <= two.start_ms < two.end_ms < 30_550


def test_later_aligners_are_loaded_only_for_implausible_times():
    def aligners():
        yield Fixed("foreign", [])
        yield Fixed("collapsed", [(500, 500), (500, 500)])
        yield Fixed("good", [(1000, 1400), (1400, 1800)])
        pytest.fail("one aligner too many was loaded")

    clip, tokens = clip_with([(1000, 1800)]), [Token("two"), Token("words")]
    assert {word.timed_by for word in time_words(clip, tokens, "en", aligners())} == {"good"}
    own = ("own", [WordTime(1000, 1400), WordTime(1400, 1800)])
    assert {word.timed_by for word in time_words(clip, tokens, "en", aligners(), own)} == {"own"}


def test_a_doubtful_passage_goes_to_the_next_aligner():
    good = [(500, 800), (800, 1100), (1100, 1400), (1400, 1700)]
    words = timed(
        clip_with([(500, 5500)]),
        "still searching for someone.",
        Fixed("first", [*good[:3], (5000, 5300, 0.1)]),
        Fixed("second", good),
    )
    assert [word.timed_by for word in words] == ["first"] * 3 + ["second"]
    assert words[-1].start_ms == 1400


def test_an_unheard_word_far_from_its_phrase_is_estimated_beside_it():
    raw = [(600, 900, 0.01), (4000, 4300), (4300, 4700), (4700, 5000)]
    words = timed(clip_with([(500, 5000)]), "I've been alone here.", Fixed("only", raw))
    assert (words[0].timed_by, words[0].confidence) == (ESTIMATED, 0)
    assert 3500 < words[0].start_ms < words[0].end_ms <= words[1].start_ms


def test_without_an_aligner_the_words_share_the_sound():
    found = edges(timed(clip_with([(1000, 1500), (4000, 4500)]), "first. other."))
    assert np.abs(found - [(1000, 1500), (4000, 4500)]).max() <= 30


def test_a_wrong_number_of_times_names_the_aligner():
    with pytest.raises(ModelError, match="'short' gave 1 times for 2 words"):
        timed(clip_with([]), "two words", Fixed("short", [(0, 100)]))


def test_debug_shows_raw_beside_corrected(caplog):
    with caplog.at_level(logging.DEBUG, "captioner.alignment"):
        (word,) = timed(clip_with([(1000, 1400)], [Span(5000, 8000)]), "hiss", Fixed("a", [(960, 1440)]))
    assert f"raw 5960-6440, corrected {word.start_ms}-{word.end_ms} ms, a 1.00: hiss" in caplog.text
