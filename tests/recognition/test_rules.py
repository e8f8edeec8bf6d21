from types import SimpleNamespace

import numpy as np
import pytest

from captioner.core.activity import Activity
from captioner.core.clip import Clip, Recognition
from captioner.core.types import Span, Word
from captioner.recognition import coverage, decoding_faults, hallucinations, language_vote, word_timing
from captioner.text.loops import without_loop

HINTS = ("Zorblat", "Quenneville", "Ixtapa")


def words(text, start_ms):
    return [Word(word, start_ms + 300 * i, start_ms + 300 * i + 300) for i, word in enumerate(text.split())]


@pytest.mark.parametrize(
    ("text", "looping"),
    [
        ("and then we went " * 12, True),
        ("ありがとうございました" * 12, True),
        ("No, no, no, that is not what I said to the others at all.", False),
        ("สวัสดีครับวันนี้อากาศดีมากเราจะไปเที่ยวทะเลกันกับครอบครัวและเพื่อนของเราที่มาจากเชียงใหม่", False),
    ],
)
def test_loops(text, looping):
    assert decoding_faults.loops(Recognition(text)) is looping


def test_a_runaway_text_is_cut_where_it_began_to_go_round():
    assert without_loop("He said " + "go on, " * 40 + "go o") == "He said go on, go on,"
    assert without_loop("It was a very, very long day.") == "It was a very, very long day."


@pytest.mark.parametrize(
    ("hinted", "plain", "echo"),
    [
        ("We met Quenneville in Ixtapa.", "We met Kennaville in Extapa.", False),
        ("Zorblat, Quenneville, Ixtapa.", "you", True),
        ("Zorblat, Quenneville. We met in the town.", "We met in the town.", True),
        ("Zorblat.", "Thank you.", True),
    ],
)
def test_hints_may_respell_but_not_add(hinted, plain, echo):
    assert decoding_faults.echoes_hints(hinted, plain, HINTS) is echo


def test_a_word_stretched_over_skipped_speech_leaves_a_gap():
    stretched = [Word("so", 0, 5000), Word("on", 5000, 5300)]
    assert coverage.gaps(stretched, Span(0, 5400)) == [Span(840, 5000)]


def test_a_word_pulled_into_skipped_speech_is_decoded_again_with_its_sentence():
    speech = np.full(320, 0.9, "f")
    speech[[100, 200, 300]] = 0
    known = words("It began.", 2500) + words("Nobody", 3300) + words("spoke.", 6500)
    found = coverage.sections(Span(3600, 6300), known, Activity(speech, np.zeros(320, "f")))
    assert found == [Span(3200, 6400), Span(6400, 9600)]


def test_found_words_replace_known_ones_only_if_they_add_to_them():
    known, region = words("we went to", 0) + words("home", 4000), Span(600, 4000)
    merged = coverage.replaced(known, words("to the market and", 600), region)
    assert [word.text for word in merged] == ["we", "went", "to", "the", "market", "and", "home"]
    assert coverage.replaced(known, words("a", 700), region) is None


def test_only_words_on_clear_speech_are_beyond_doubt():
    activity = Activity(np.repeat(np.float32([0.95, 0.3]), 100), np.zeros(200, "f"))
    first, second = coverage.phrases(words("Thanks for watching.", 0) + words("Thanks for watching.", 4000))
    assert hallucinations.evidence_needed(first, activity) is None
    assert hallucinations.evidence_needed(second, activity) == pytest.approx(8)


def test_voters_are_spread_over_the_file():
    assert language_vote.voting_windows(3) == [0, 1, 2]
    assert language_vote.voting_windows(800) == [50, 150, 250, 350, 450, 550, 650, 750]


def test_a_few_sure_foreign_seconds_lose_the_vote():
    shares = language_vote.count_votes([({"es": 1.0}, 5), ({"fr": 0.6, "es": 0.1}, 20)])
    assert shares == pytest.approx({"es": 0.28, "fr": 0.48})


@pytest.mark.parametrize(
    ("shares", "main_language", "speech_ms", "expected"),
    [
        ({"es": 0.9, "en": 0.05}, "en", 4000, "es"),
        ({"es": 0.6, "en": 0.4}, "en", 4000, None),
        ({"hi": 0.99}, "ur", 4000, None),
        ({"ja": 0.8}, "de", 0, None),
    ],
)
def test_foreign_language(shares, main_language, speech_ms, expected):
    assert language_vote.foreign_language(shares, main_language, 5000, speech_ms) == expected


def test_a_half_heard_word_needs_more_evidence_with_no_speech_around_it():
    activity = Activity(np.tile(np.float32([0.85, 0.6]), 10), np.zeros(20, "f"))
    assert hallucinations.evidence_needed(words("Woo!", 0), activity) is None
    assert hallucinations.evidence_needed(words("Woo!", 0), activity, is_alone=True) == 8


@pytest.mark.parametrize(("start_ms", "is_kept"), [(1900, True), (500, False), (4600, False)])
def test_a_faint_phrase_needs_less_evidence_if_it_leads_into_clear_speech(start_ms, is_kept):
    speech = np.full(200, 0.15, "f")
    speech[3000 // 32 : 4500 // 32] = 1
    faint = words("How are you?", start_ms)
    heard = sorted([*faint, *words("Tell me where he is.", 3000)], key=lambda word: word.start_ms)
    roles = SimpleNamespace(verifier=SimpleNamespace(evidence=lambda *arguments: [9.0]))
    clip, activity = Clip(np.zeros(6400 * 16, "f"), (Span(0, 6400),)), Activity(speech, np.zeros_like(speech))
    kept = hallucinations.without_hallucinations(heard, clip, None, "en", activity, roles)
    assert len(kept) == (8 if is_kept else 5)


@pytest.mark.parametrize(
    ("dropped", "following", "starts_ms"),
    [
        ("Il", "met", [5032]),
        ("It was", "late", [5000, 5096]),
        ("Thanks.", "and", []),
        ("Music", "We", []),
        ("you", "and", []),
        ("Thanks for watching", "and", []),
    ],
)
def test_a_sentences_opening_that_was_timed_in_other_sound_goes_back_to_it(dropped, following, starts_ms):
    pieces = (Span(0, 3000), Span(5000, 9000))
    moved = word_timing.rejoined(words(dropped, 1000), words(following, 5192)[0], pieces)
    assert [word.start_ms for word in moved] == starts_ms


def test_half_heard_speech_earns_a_second_look_but_no_finding():
    half = Activity(np.full(50, 0.5, "f"), np.zeros(50, "f"))
    assert coverage.may_be_omission([Span(0, 1200)], half)
    assert not coverage.is_omission([Span(0, 1200)], half)
