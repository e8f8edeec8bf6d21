from captioner.core.runs import cut_after, cut_at_gaps, cut_by_sizes, longest_increasing


def test_runs_keep_the_type_of_their_sequence():
    assert cut_after("abcd", [False, True, False, True]) == ["ab", "cd"]
    assert cut_by_sizes(range(5), [2, 0, 3]) == [range(2), range(0), range(2, 5)]
    assert cut_after([], []) == cut_by_sizes([], []) == cut_at_gaps([], []) == []


def test_a_gap_counts_from_the_latest_end_so_far():
    spans = [(0, 50), (10, 20), (30, 40), (50, 60), (70, 80)]
    assert cut_at_gaps("abcde", spans) == ["abc", "d", "e"]
    assert cut_at_gaps("abcde", spans, 10) == ["abcd", "e"]


def test_the_longest_ordered_subsequence_prefers_early_keys():
    assert longest_increasing(dict(enumerate([1, 9, 3, 2, 4, 4]))) == [0, 2, 4, 5]
