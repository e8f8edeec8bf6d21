import re
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pysubs2
import pytest

from captioner.core.timecode import frame_start_ms
from captioner.core.types import MediaInfo
from tests.formats.making import (
    AWKWARD,
    FRAME,
    cue,
    dialogues,
    ffmpeg_reads,
    ink,
    lit_columns,
    read,
    render,
    rewrite,
    summary,
    timed_cue,
    write,
)

SUNG = timed_cue(1000, 4000, ("one", 1100, 1500), ("two", 1500, 1900), ("three", 2600, 3400))


def test_lead_in_and_pauses_have_their_own_tags():
    assert dialogues(write("ass", SUNG, karaoke=True)) == [r"{\k10}{\kf40}one {\kf40}two {\k70}{\kf80}three"]
    assert dialogues(write("ass", SUNG)) == ["one two three"]


def test_tags_do_not_drift():
    words = [(f"w{index}", 1007 + index * 134, 1007 + (index + 1) * 134) for index in range(300)]
    (text,) = dialogues(write("ass", timed_cue(1007, 50_000, *words), karaoke=True))
    ends = list(accumulate(map(int, re.findall(r"\\kf?(\d+)", text)), initial=100))[-300:]
    assert all(abs(end_cs * 10 - word[2]) <= 5 for end_cs, word in zip(ends, words, strict=True))


def test_libass_lights_each_word_at_its_time(tmp_path):
    text = write("ass", SUNG, karaoke=True, style={"effect": "switch"})
    frames = render(tmp_path, text, [1090, 1100, 1490, 1500, 2590, 2600, 3990, 4000])
    lit = [len(lit_columns(frame)) for frame in frames]
    assert 0 == lit[0] < lit[1] == lit[2] < lit[3] == lit[4] < lit[5] == lit[6]
    assert ink(frames[0]).any() and not ink(frames[7]).any()


def test_a_sweep_fills_while_the_word_lasts_and_rests_in_a_pause(tmp_path):
    frames = render(tmp_path, write("ass", SUNG, karaoke=True), [1300, 1500, 1900, 2590, 3000, 3400, 3900])
    edge = [lit_columns(frame).max() for frame in frames]
    assert edge[0] < edge[1] < edge[2] == edge[3] < edge[4] < edge[5] == edge[6]


def test_the_word_effect_lights_only_the_current_word(tmp_path):
    text = write("ass", SUNG, karaoke=True, style={"effect": "word"})
    before, one, two, pause, three = map(lit_columns, render(tmp_path, text, [1050, 1490, 1500, 2200, 2600]))
    assert before.size == pause.size == 0
    assert one.max() < two.min() < two.max() < three.min()
    assert len(dialogues(text)) == 1


@pytest.mark.parametrize(
    "text", ["שלום לכולם היום!", "مرحبا بكم جميعا!", "אני אוהב Final Cut מאוד.", "Zoom הוא כלי טוב."]
)
def test_right_to_left_karaoke_keeps_the_order_and_lights_from_the_right(tmp_path, text):
    spoken = cue(text, 0, 3000)
    (plain,) = render(tmp_path, write("ass", spoken, language="he"), [100])
    first, last = render(tmp_path, write("ass", spoken, karaoke=True, language="he"), [100, 2990])
    assert (ink(plain) ^ ink(first)).sum() < 0.1 * ink(plain).sum()
    columns = np.flatnonzero(ink(plain).any(axis=0))
    assert lit_columns(first).min() > columns.mean()
    assert lit_columns(last).min() <= columns.min() + 2


@pytest.mark.parametrize("karaoke", [False, True])
def test_every_character_of_awkward_text_is_drawn(tmp_path, karaoke):
    """In a monospaced font, the width of the line counts its characters."""
    style = {"font": "DejaVu Sans Mono", "size": 6, "effect": "switch"}
    stand_in = "O" + "x" * (len(AWKWARD) - 2) + ">"
    text = write("ass", cue(AWKWARD, 0, 1000), cue(stand_in, 1000, 2000), karaoke=karaoke, style=style)
    awkward, expected = (
        np.flatnonzero(ink(frame).any(axis=0)) for frame in render(tmp_path, text, [500, 1500])
    )
    assert abs(np.ptp(awkward) - np.ptp(expected)) <= 2
    assert summary(read(text).cues)[0][2] == AWKWARD


def test_ffmpeg_reads_the_same_text_and_times(tmp_path):
    cues = [cue("early, then\nwords", 1230, 2500), cue("late", 3_600_010, 3_601_000)]
    assert ffmpeg_reads(tmp_path, "ass", write("ass", *cues)) == summary(cues)


def test_libass_shows_a_cue_past_ten_hours(tmp_path):
    frames = render(tmp_path, write("ass", cue("late", 68_400_010, 68_401_000)), [68_400_000, 68_400_010])
    assert [ink(frame).any() for frame in frames] == [False, True]


def test_a_cue_snapped_to_a_frame_shows_on_that_frame():
    start_ms, end_ms = (frame_start_ms(frame, Fraction(24)) for frame in (4, 28))
    assert "0:00:00.16,0:00:01.16" in write("ass", cue("x", start_ms, end_ms))


def test_the_style_is_scaled_to_the_video():
    portrait = MediaInfo(width=1080, height=1920)
    style = {"color": "#11223380", "position": "top", "margin_vertical": 10}
    document = pysubs2.SSAFile.from_string(write("ass", SUNG, media=portrait, style=style))
    default = document.styles["Default"]
    assert (document.info["PlayResX"], document.info["PlayResY"]) == ("1080", "1920")
    assert (default.fontsize, default.marginv, default.alignment) == (86.4, 192, 8)
    assert default.primarycolor == pysubs2.Color(0x11, 0x22, 0x33, 127)


@pytest.mark.parametrize(
    "text",
    [
        "WHEN WE CAME HOME MUM WAS WAITING FOR US",
        "the cat sat on a mat " * 6,
        "Donaudampfschiff" * 4,
        "東京" * 25,
    ],
    ids=["capitals", "over-long", "one-word", "unspaced"],
)
def test_no_line_leaves_the_frame(tmp_path, text):
    (frame,) = render(tmp_path, write("ass", cue(text, 0, 1000), style={"font": "Arial", "size": 14}), [500])
    columns = np.flatnonzero(ink(frame).any(axis=0))
    assert 10 < columns.min() < 130 and 510 < columns.max() < 630


def test_one_over_long_line_does_not_shrink_the_rest():
    text = write("ass", cue("Short", 0, 1000), cue("the cat sat on a mat " * 6, 1000, 2000))
    assert pysubs2.SSAFile.from_string(text).styles["Default"].fontsize == 28.8


def test_an_authors_style_gains_karaoke_without_changing_its_plain_colour(tmp_path):
    source = write("ass", cue("one two three", 0, 3000)).replace(
        "&H00FFFFFF,&H00FFFFFF", "&H00FFFFFF,&H000000FF"
    )
    transcript = replace(read(source.replace("two", r"{\r}two")), media=FRAME)
    frames = render(
        tmp_path, rewrite("ass", transcript, karaoke=True, style={"effect": "switch"}), [10, 1000, 2900]
    )
    assert all(a < b for a, b in pairwise(len(lit_columns(frame)) for frame in frames))
    assert not ((frames[..., 0] > 200) & (frames[..., 1] < 60)).any(), (
        "the style's red secondary colour shows"
    )
