import random
from itertools import pairwise

import pytest

from captioner.core.clip import MAX_CLIP_MS
from captioner.script import findings
from captioner.script.passages import find_passages
from captioner.script.plan import ABSENT, keep_every_word
from captioner.text.words import join_words
from tests.script.recognized import LINES, heard, lay, runs, spoken

EXTRA = "The committee will meet again on the first of the month."
AD_LIB = "Hang on, is this microphone even working?"


def starts(words):
    return [word.start_ms for word in words]


def test_the_script_gives_the_wording_and_the_recogniser_the_times():
    words = heard(*(line.upper().replace(".", "") for line in LINES))
    timed = spoken(lay(LINES, words))
    assert join_words(timed) == " ".join(LINES)
    assert starts(timed) == starts(words)
    assert [word.text for word in timed if word.ends_line] == [line.split()[-1] for line in LINES]


@pytest.mark.parametrize(
    ("written", "misheard"),
    [
        ("Ask Siobhan Nguyen about it.", "Ask shove on when you in about it."),
        ("Xiuying Przybylski.", "Shoe ying per she bill ski."),
        ("It cost $1,250 in 1999.", "It cost twelve hundred and fifty dollars in nineteen ninety nine."),
        ("Yes.", "Yeah."),
        ("Nguyen said: come in and sit down.", "When said come in and sit down."),
        ("They came (or so Xu says) by the river road.", "They came or shoe says by the river road."),
        ("Caveat: the doors close by themselves.", "Have you at the doors close by themselves."),
        ("I do not think that it is so.", "I don't think it's so."),
        ("Wreck a nice beach today.", "Recognize speech to day."),
        ("Well, we all went home early.", "We all, um, went home."),
    ],
)
def test_a_mishearing_is_neither_unspoken_nor_an_ad_lib(written, misheard):
    entries = lay([LINES[0], written, LINES[1]], heard(LINES[0], misheard, LINES[1]))
    assert runs(entries, "unspoken", "ad-lib", "note") == []


@pytest.mark.parametrize("place", range(len(LINES) + 1))
def test_an_unspoken_line_is_reported_and_moves_nothing(place):
    words = heard(*LINES[:3], 25_000, *LINES[3:])
    entries = lay([*LINES[:place], EXTRA, *LINES[place:]], words)
    assert starts(spoken(entries)) == starts(words)
    (finding,) = findings.unspoken_lines(entries, "Not spoken")
    assert (finding.line, finding.message) == (place + 1, f'Not spoken: "{EXTRA}"')


def test_an_ad_lib_in_place_of_a_line():
    entries = lay([*LINES[:2], EXTRA, *LINES[2:]], heard(*LINES[:2], AD_LIB, *LINES[2:]))
    assert runs(entries, "unspoken") == [EXTRA]
    assert runs(entries, "ad-lib") == [AD_LIB]


def test_an_ad_lib_inside_a_sentence_beside_a_mishearing():
    words = heard(LINES[0], "We watched the green hells", AD_LIB, "and the river go by.", LINES[2])
    entries = lay(LINES[:3], words)
    ((line, ad_lib),) = findings.ad_libs(entries)
    assert (line, join_words(ad_lib)) == (2, AD_LIB)
    assert join_words(spoken(entries)) == " ".join(LINES[:3])


def test_a_clause_that_was_skipped_is_left_out():
    line = "The train, which had been painted bright yellow that spring, left the station."
    assert runs(lay([line], heard("The train left the station.")), "unspoken") == [line[11:-18]]


@pytest.mark.parametrize("first_take", [LINES[1], "We watched the green hills and the"])
def test_the_last_take_is_the_scripts(first_take):
    words = heard(LINES[0], first_take, "Sorry, again.", *LINES[1:3])
    entries = lay(LINES[:3], words)
    assert runs(entries, "ad-lib") == [f"{first_take} Sorry, again."]
    assert starts(spoken(entries))[10:] == starts(words)[-20:]


def test_a_line_that_the_recogniser_missed_is_kept_if_the_verifier_finds_it():
    entries = lay(
        LINES[:3], heard(LINES[0], 3600, LINES[2]), find_lines=lambda room, lines: [room] * len(lines)
    )
    assert join_words(spoken(entries)) == " ".join(LINES[:3])
    assert all(4000 <= word.start_ms < word.end_ms <= 8200 for word in spoken(entries)[10:20])


def test_a_garbled_line_does_not_swallow_the_ad_lib_beside_it():
    words = heard(LINES[0], *LINES[2:5], "Sue wing pursue bill skewer zap.", LINES[5])
    script = [LINES[0], "Xiuying Przybylski zog zigzagged.", LINES[5]]
    entries = lay(script, words, find_lines=lambda room, lines: [room] * len(lines))
    assert runs(entries, "unspoken") == []
    assert " ".join(runs(entries, "ad-lib")).startswith(" ".join(LINES[2:5]))


def test_notes_count_only_when_they_are_heard():
    script = [f"ANNA: {LINES[0]} [whistle blows]", "Warning: the doors (all of them) close by themselves."]
    entries = lay(script, heard(LINES[0], "Warning, the doors, all of them, close by themselves."))
    assert runs(entries, "note") == ["ANNA:", "[whistle blows]"]
    assert runs(entries, "unspoken", "ad-lib") == []


def test_a_label_does_not_take_the_place_of_a_hesitation():
    entries = lay([f"Anna: {line}" for line in LINES[:2]], heard(LINES[0], f"So, {LINES[1]}"))
    assert runs(entries, "note") == ["Anna:", "Anna:"]


def test_scenes_in_another_order():
    order = [*LINES[4:], *LINES[2:4], *LINES[:2]]
    assert runs(lay(LINES, heard(*order)), "same") == [" ".join(order)]


def test_a_chorus_written_once_is_used_each_time():
    sung = [LINES[0], *LINES[4:], LINES[1], *LINES[4:], LINES[2], *LINES[4:], *LINES[4:]]
    entries = lay([LINES[0], *LINES[4:], *LINES[1:3]], heard(*map(str.lower, sung)), repeats=True)
    assert runs(entries, "same") == [" ".join(sung)]


@pytest.mark.parametrize(
    ("language", "lines", "misheard"),
    [
        (
            "zh",
            ["今天早上的火车七点离开车站。", "委员会下周四继续讨论预算。", "我们看着青山和河流。"],
            "今天早上的火車7點離開車戰",
        ),
        (
            "ja",
            ["朝の電車は七時に駅を出ました。", "委員会は来週また予算を話し合う。", "私たちは川を眺めた。"],
            "あさの電車は7時に駅をでました",
        ),
        (
            "th",
            ["รถไฟออกจากสถานีตอนเช้า", "คณะกรรมการจะประชุมอีกครั้งวันพฤหัส", "เรามองดูแม่น้ำและภูเขา"],
            "รถไฟออกจากสถานนีตอนเช่า",
        ),
    ],
)
def test_languages_without_spaces(language, lines, misheard):
    entries = lay(lines, heard(misheard, lines[2], language=language), language)
    assert runs(entries, "unspoken", "ad-lib") == [lines[1]]


def test_a_short_script_is_found_in_a_long_recording_that_repeats_its_words():
    chance = random.Random(0)
    vocabulary = " ".join(LINES).split()
    noise = [" ".join(chance.choices(vocabulary, k=10)) for _ in range(300)]
    words = heard(*noise[:200], *LINES[1:3], *noise[200:])
    assert starts(spoken(lay(LINES[1:3], words))) == starts(words)[2000:2020]


def test_a_text_that_goes_round_and_round():
    words = heard(*LINES[:2] * 200)
    entries = lay(LINES[:2] * 200, [word for n, word in enumerate(words) if n % 37 != 5])
    assert runs(entries, "unspoken", "ad-lib") == []
    assert max(abs(a - b) for a, b in zip(starts(spoken(entries)), starts(words), strict=True)) <= 300


@pytest.mark.parametrize("seed", range(60))
def test_any_mismatch_keeps_every_word_once_and_in_time_order(seed):
    chance = random.Random(seed)
    vocabulary = [*" ".join(LINES).split(), "[noise]", "ANNA:", "42", "♪", "--"]

    def garbled(rate):
        lines = chance.sample(LINES, chance.randint(1, 6))
        edits = (
            [
                w if chance.random() > rate else " ".join(chance.choices(vocabulary, k=chance.randint(0, 4)))
                for w in line.split()
            ]
            for line in lines
        )
        return [" ".join(line) for line in edits] + ["End."]

    script, words = garbled(0.1), heard(*garbled(chance.random()))
    entries = lay(script, words, find_lines=lambda room, lines: [room if seed % 2 else None] * len(lines))
    numbers = sorted(entry.source.number for entry in entries if entry.source)
    assert numbers == list(range(len(numbers)))
    assert sorted(" ".join(e.word.text for e in entries if e.source).split()) == sorted(
        " ".join(script).split()
    )
    end_ms = words[-1].end_ms + 1000
    for present in ([e for e in entries if e.role not in ABSENT], keep_every_word(entries, end_ms)):
        assert all(0 <= entry.word.start_ms < entry.word.end_ms for entry in present)
        assert all(a.word.end_ms <= b.word.start_ms for a, b in pairwise(present))
        passages = find_passages(present, lambda entry: True, max(end_ms, present[-1].word.end_ms))
        assert [place for passage in passages for place in passage.places] == list(range(len(present)))
        assert all(sum(piece.duration_ms for piece in p.pieces) <= MAX_CLIP_MS for p in passages)


def test_only_the_phrases_that_differ_are_aligned_again():
    entries = lay(LINES, heard(*LINES[:2], LINES[2].replace("city", "kitty"), *LINES[3:]))
    (passage,) = find_passages(entries, lambda entry: entry.role == "changed", 60_000)
    assert join_words(entries[place].word for place in passage.places) == LINES[2]
