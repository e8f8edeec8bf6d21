from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captioner.backends.qwen3.repair import collapsed, lengthen, repair
from captioner.core.types import Span


def in_ms(classes):
    return [80 * int(value) for value in classes.split()]


def spans(*edges):
    return [Span(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ("3 6 6 9 9 13", "240 480 480 720 720 1040"),
        ("1 5 3 8", "80 400 400 640"),
        ("2 4 90 6 8 10", "160 320 320 480 640 800"),
        ("1 2 50 40 9 10 11 12", "80 160 160 720 720 800 880 960"),
        ("1 2 3 4 0 0 0 9 10 11", "80 160 240 320 420 520 620 720 800 880"),
        ("50 1 2 3", "80 80 160 240"),
        ("5 10 15 20 2 1", "400 800 1200 1600 1600 1600"),
        ("9 7 5 3", "720 720 720 720"),
        ("10 12 14 0 0 0 0 20", "0 0 0 0 0 0 0 1600"),
        ("1 3 5 7 900 901", "80 240 400 560 72000 72080"),
        ("", ""),
    ],
)
def test_qwens_own_results(classes, expected):
    assert repair(in_ms(classes)) == list(map(int, expected.split()))


def test_no_anchor_lies_past_the_end():
    assert repair(in_ms("1 3 5 7 900 901"), 1000) == [80, 240, 400, 560, 560, 560]
    assert repair(in_ms("1 900 901 902 903 11"), 1000) == [80, 240, 400, 560, 720, 880]
    assert repair(in_ms("1 13"), 1000) == [80, 1000]
    assert repair(in_ms("900 901"), 1000) == [0, 0]


def test_five_units_that_start_together_have_collapsed():
    assert collapsed(spans(0, 400, *[400] * 8, 560, 800)) == [False] * 6
    assert collapsed(spans(0, 400, *[400] * 8, 480, 800)) == [False] + [True] * 5


def test_two_units_at_the_end_that_take_no_time_have_collapsed():
    assert collapsed(spans(0, 400, 400, 400, 400, 400)) == [False, True, True]
    assert collapsed(spans(0, 400, 400, 400)) == [False, False]


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ((0, 240, 240, 480), (0, 240, 240, 480)),
        ((0, 240, 560, 560, 560, 800), (0, 240, 480, 560, 560, 800)),
        ((0, 240, 240, 240, 560, 800), (0, 240, 240, 320, 560, 800)),
        ((0, 240, 240, 240, 240, 480), (0, 200, 200, 280, 280, 480)),
        ((0, 480, 480, 480, 480, 480, 480, 960), (0, 400, 400, 480, 480, 560, 560, 960)),
        ((0, 0, 0, 480), (0, 80, 80, 480)),
        ((1000, 1000), (920, 1000)),
    ],
)
def test_an_empty_word_takes_from_a_pause_before_it_takes_from_a_neighbour(edges, expected):
    assert lengthen(spans(*edges), 1000) == spans(*expected)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=12), st.integers(1, 1000))
def test_any_slots_come_out_in_order_and_inside_the_clip(pairs, duration_ms):
    fixed = repair([80 * value for pair in pairs for value in pair], duration_ms)
    edges = [ms for span in lengthen(spans(*fixed), duration_ms) for ms in (span.start_ms, span.end_ms)]
    assert len(edges) == 2 * len(pairs)
    assert all(earlier <= later for earlier, later in pairwise([0, *edges, duration_ms]))
