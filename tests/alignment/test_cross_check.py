"""A coarse aligner's times, checked against a finer one's."""

import numpy as np
import pytest

from captioner.alignment.cross_check import CrossChecked
from tests.alignment.test_timing import Fixed, clip_with, edges, timed

TEXT = "one two three four five"
TRUTH = [(510, 830), (1230, 1550), (2630, 3010), (4110, 4430), (4830, 5150)]
STEPS = [(round(start / 80) * 80, round(end / 80) * 80) for start, end in TRUTH]


def checked(coarse, fine):
    aligner = CrossChecked(
        Fixed("qwen3", [time and (*time, 0.9) for time in coarse]),
        Fixed("whisper", [time and (*time, 0.9, "attention") for time in fine]),
    )
    return timed(clip_with(TRUTH), TEXT, aligner)


def with_third(times, third):
    return [*times[:2], third, *times[3:]]


def test_where_they_agree_the_finer_edge_is_taken():
    # The words touch, so only the aligners can say where.
    fine = [(500, 1010), (1010, 1490), (1490, 2010), (2010, 2490), (2490, 3000)]
    coarse = [(480, 1120), (1120, 1600), (1600, 2080), (2080, 2560), (2560, 3040)]
    clip, finer = clip_with([(500, 3000)]), Fixed("whisper", fine)
    words = timed(clip, TEXT, CrossChecked(Fixed("qwen3", coarse), finer))
    assert edges(words).tolist() == edges(timed(clip, TEXT, finer)).tolist()
    assert {(word.timed_by, word.confidence) for word in words} == {("qwen3+whisper", 1)}


@pytest.mark.parametrize("wrong", [(1760, 2160), (3200, 3600), (2880, 3520), (2640, 2640)])
@pytest.mark.parametrize("right", ["qwen3", "whisper"])
def test_the_sound_settles_a_dispute_and_the_word_is_less_confident(right, wrong):
    if right == "qwen3":
        words = checked(STEPS, with_third(TRUTH, wrong))
    else:
        words = checked(with_third(STEPS, wrong), TRUTH)
    assert np.abs(edges(words) - TRUTH).max() <= 25
    assert words[2].timed_by == right
    assert words[2].confidence < 0.7
    assert [word.confidence for word in words[:2] + words[3:]] == [0.9] * 4


def test_what_one_loses_the_other_supplies():
    assert checked(STEPS, with_third(TRUTH, None))[2].timed_by == "qwen3"
    assert checked(with_third(STEPS, None), TRUTH)[2].timed_by == "whisper"
    assert {word.timed_by for word in checked([None] * 5, TRUTH)} == {"whisper"}
    assert {word.timed_by for word in checked(STEPS, [None] * 5)} == {"qwen3"}
