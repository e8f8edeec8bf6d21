from types import SimpleNamespace

from captioner.core.timecode import format_clock
from captioner.formats.reading import parse_transcript
from captioner.script.subtitles import retime_cues, uncovered_ad_libs
from captioner.script.text import words_of_cues
from captioner.text.words import join_words
from tests.script.recognized import LINES, heard, lay

# Where `heard` puts the first three lines.
FIRST, SECOND, THIRD = (1000, 4000), (4600, 7600), (8200, 11_200)


def retimed(rows, words, shift_ms=60_000):
    blocks = (
        f"{format_clock(a + shift_ms, ',')} --> {format_clock(b + shift_ms, ',')}\n{text}\n"
        for (a, b), text in rows
    )
    cues = parse_transcript("\n".join(blocks).encode(), "in.srt", language="en").cues
    entries = lay(words_of_cues(cues, "en"), words)
    result = retime_cues(cues, entries, words[-1].end_ms + 1000, keep_all=False)
    moved = [cue for _, cue in result.pairs]
    whole = SimpleNamespace(
        pairs=result.pairs, findings=result.findings, ad_libs=uncovered_ad_libs(entries, moved)
    )
    return [((cue.start_ms, cue.end_ms), join_words(cue.words)) for cue in moved], whole


def test_cues_keep_their_lines_and_styling():
    text = "<i>The morning train left\nthe station</i> a little after seven."
    cues, result = retimed([(FIRST, text), (SECOND, LINES[1])], heard(LINES[0], 9000, LINES[1]))
    assert cues == [(FIRST, LINES[0]), ((13_600, 16_600), LINES[1])]
    old, new = result.pairs[0]
    assert [len(line) for line in new.lines] == [4, 6]
    assert new.source == old.source
    assert result.findings == result.ad_libs == []


def test_sound_cues_and_signs_move_with_their_neighbours():
    rows = [
        (FIRST, LINES[0]),
        ((4500, 6000), "[whistle blows]"),
        ((6500, 8500), "SOMEWHERE IN THE NORTH"),
        ((9600, 12_600), LINES[1]),
    ]
    cues, result = retimed(rows, heard(LINES[0], 5000, LINES[1]))
    assert cues == rows
    assert result.findings == []


def test_a_label_takes_next_to_no_time():
    cues, _ = retimed([(FIRST, LINES[0]), (SECOND, f"ANNA: {LINES[1]}")], heard(*LINES[:2]))
    assert cues[1] == ((4570, 7600), f"ANNA: {LINES[1]}")


def test_a_scene_that_was_cut_is_left_out_and_reported():
    rows = [
        (FIRST, LINES[0]),
        (SECOND, LINES[1]),
        ((7700, 8100), "[sighs]"),
        (THIRD, LINES[2]),
        ((11_800, 13_900), LINES[3]),
    ]
    cues, result = retimed(rows, heard(LINES[0], LINES[3]))
    assert cues == [(FIRST, LINES[0]), ((4600, 6700), LINES[3])]
    assert [finding.line for finding in result.findings] == [4, 7, 10]


def test_condensed_and_reworded_cues_cover_their_speech():
    rows = [
        (FIRST, "The train left after seven."),
        (SECOND, "Scenery passed our window."),
        (THIRD, "Nobody said a word."),
    ]
    rows.append(((11_800, 13_900), LINES[3]))
    cues, result = retimed(rows, heard(*LINES[:4]))
    assert cues == rows
    assert result.ad_libs == []


def test_new_speech_between_cues_is_an_ad_lib():
    _, result = retimed([(FIRST, LINES[0]), (SECOND, LINES[2])], heard(*LINES[:3]))
    assert [(line, join_words(words)) for line, words in result.ad_libs] == [(1, LINES[1])]


def test_a_cue_is_divided_where_a_scene_was_cut_into_it():
    cues, _ = retimed([((1000, 7600), f"{LINES[0]}\n{LINES[1]}")], heard(LINES[0], 30_000, LINES[1]))
    assert cues == [(FIRST, LINES[0]), ((34_600, 37_600), LINES[1])]


def test_cues_of_another_ending_are_not_laid_over_new_speech():
    ending = [
        "Quick brown foxes jump.",
        "Lazy dogs bark all night.",
        "Six zebras graze.",
        "Pack my box with jugs.",
    ]
    rows = [(FIRST, LINES[0]), *(((4600 + 3000 * n, 7000 + 3000 * n), text) for n, text in enumerate(ending))]
    cues, result = retimed(rows, heard(*LINES))
    assert cues == [(FIRST, LINES[0])]
    assert [join_words(words) for _, words in result.ad_libs] == [" ".join(LINES[1:])]
