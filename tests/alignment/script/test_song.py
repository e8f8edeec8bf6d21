import numpy as np

from captioner.alignment.ctc import Alphabet
from captioner.script import song

PAUSE = 4.0


def follow(keys, notes, frames, letters=None):
    """Each word has one token, whose attention covers its note. Notes are in the song's frames."""
    scores = np.zeros((len(keys) + 1, 2 * frames), np.float32)
    for token, (first, last) in enumerate(notes):
        scores[token, 2 * first : 2 * last] = 8
    evidence = song.Evidence(keys, frames)
    places = [(token, token + 1) for token in range(len(keys))]
    evidence.add(0, range(len(keys)), scores, np.full(2 * frames, PAUSE, np.float32), places)
    letters = song.no_letters(frames) if letters is None else letters
    return evidence.follow([False] * len(keys), letters, np.zeros(frames))


def frames_of(sung):
    return [(word.span.start_ms // song.FRAME_MS, word.span.end_ms // song.FRAME_MS) for word in sung]


def test_a_note_can_be_held_and_a_break_can_be_long():
    notes = [(50, 60), (60, 260), (1800, 1810)]
    assert frames_of(follow(["hold", "on", "tight"], notes, 2000)) == notes


def test_a_word_that_is_not_sung_has_no_support_and_moves_little():
    first, extra, last = follow(["hold", "never", "on"], [(50, 60), (0, 0), (100, 120)], 200)
    assert frames_of([first])[0][0] == 50
    assert frames_of([last]) == [(100, 120)]
    assert extra.support < 0 < min(first.support, last.support)


def test_letters_decide_where_the_attention_cannot():
    alphabet = Alphabet({chr(ord("A") + n): n + 1 for n in range(26)}, 0, None)
    log_probs = np.full((400, 27), -20.0, np.float32)
    for letter, frame in {"G": 50, "O": 55, "M": 90, "E": 95}.items():
        log_probs[2 * frame, alphabet.letters[letter]] = 0
    sung = follow(["go", "me"], [(50, 120), (50, 120)], 200, song.letter_scores(log_probs, alphabet))
    assert [start for start, _ in frames_of(sung)] == [50, 90]


def test_more_words_than_frames():
    assert follow(["a", "b", "c"], [(0, 1)] * 3, 2) is None
