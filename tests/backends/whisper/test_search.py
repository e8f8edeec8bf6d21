"""The search, over a decoder whose probabilities are written out."""

import numpy as np
import pytest

from captioner.backends.whisper.decoding import likeliest
from captioner.backends.whisper.search import WIDTH, beam_width, search
from captioner.backends.whisper.vocabulary import Settings
from tests.models.loading import load


@pytest.fixture(scope="module")
def vocabulary():
    return load("tiny", "cpu").recognizer.vocabulary


class Scripted:
    """Each clip's table gives the shares of what follows a text. "" is the end, which follows any other."""

    def __init__(self, vocabulary, tables):
        self.vocabulary, self.rows, self.widths = vocabulary, [(table, None) for table in tables], []

    def propose(self, tokens, count=1):
        vocabulary, fed = self.vocabulary, zip(self.rows, tokens.tolist(), strict=True)
        self.rows = [(table, [] if text is None else text + new) for (table, text), new in fed]
        self.widths.append(len(self.rows))
        log_probs = np.full((len(self.rows), vocabulary.end + 1), -30.0)
        for row, (table, text) in zip(log_probs, self.rows, strict=True):
            for piece, share in table.get(vocabulary.decode(text), {"": 1}).items():
                (token,) = vocabulary.encode(piece) or [vocabulary.end]
                row[token] = np.log(share)
        return likeliest(log_probs, np.array([len(text) for _, text in self.rows])[:, None], count)

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows]


def read(vocabulary, *tables, limit=20, width=WIDTH):
    state = Scripted(vocabulary, tables)
    found = search(state, [[0]] * len(tables), [limit] * len(tables), vocabulary, width)
    for each in found:
        assert np.ravel(each.queries).tolist() == list(range(len(each.tokens)))
    return [vocabulary.decode(each.tokens[:-1]) for each in found], state.widths


FALSE_START = {"": {" cat": 0.5, " car": 0.45}, " cat": {" pet": 0.2}, " car": {"pet": 0.99}}
SURE = {"": {" we": 0.95, " he": 0.05}, " we": {" left": 0.99}}


def test_a_false_start_is_taken_back(vocabulary):
    assert read(vocabulary, FALSE_START)[0] == [" carpet"]


def test_a_width_of_one_is_greedy(vocabulary):
    assert read(vocabulary, FALSE_START, width=1) == ([" cat pet"], [1, 1, 1])


def test_only_a_shallow_decoder_forks():
    turbo, small, tiny = (Settings(80, *shape, [], []) for shape in ((4, 20), (12, 12), (4, 6)))
    assert [beam_width(each) for each in (turbo, small, tiny)] == [WIDTH, 1, 1]


def test_a_sure_text_keeps_one_row(vocabulary):
    assert read(vocabulary, SURE) == ([" we left"], [1, 1, 1])


def test_case_and_marks_do_not_fork(vocabulary):
    table = {"": {" We": 0.5, " we": 0.5 - 1e-3}, " We": {",": 0.5, " left": 0.4}}
    assert read(vocabulary, table) == ([" We,"], [1, 1, 1])


def test_an_early_end_does_not_win_by_being_short(vocabulary):
    table = {"": {" we": 1}, " we": {" left": 0.55, "": 0.45}, " we left": {" home": 0.5}}
    assert read(vocabulary, table)[0] == [" we left home"]


def test_clips_in_a_batch_keep_their_own_texts(vocabulary):
    texts, widths = read(vocabulary, FALSE_START, {}, SURE, FALSE_START)
    assert texts == [" carpet", "", " we left", " carpet"]
    assert max(widths) <= 4 * WIDTH


def test_a_loop_stops_at_the_limit(vocabulary):
    table = {" la" * count: {" la": 0.6} for count in range(9)}
    assert read(vocabulary, table, limit=4)[0] == [" la" * 4]


@pytest.mark.parametrize(("repeats", "written"), [(20, 80), (100, 95)])
def test_a_long_loop_is_given_up_early_but_a_chant_is_not(vocabulary, repeats, written):
    words = [" we", " left", " at", " dawn"] * repeats
    table = {"".join(words[:count]): {word: 0.9} for count, word in enumerate(words)}
    (found,) = search(Scripted(vocabulary, [table]), [[0]], [440], vocabulary, WIDTH)
    assert len(found.tokens) - 1 == written
    assert (found.tokens[-1] == vocabulary.end) == (written == len(words))
