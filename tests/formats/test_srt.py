from fractions import Fraction

import pytest

from captioner.core.errors import OptionError, OutputError
from captioner.core.types import MediaInfo
from captioner.formats.reading import parse_transcript
from tests.formats.making import AWKWARD, cue, ffmpeg_reads, read, summary, timed_cue, write

NTSC = Fraction(30000, 1001)


def test_exact_text():
    text = write("srt", cue("Hello,\nworld.", 240, 1500), cue("サ♪", 36_001_000, 36_002_005))
    assert text == (
        "1\n00:00:00,240 --> 00:00:01,500\nHello,\nworld.\n\n2\n10:00:01,000 --> 10:00:02,005\nサ♪\n\n"
    )


def test_ffmpeg_reads_the_same_text_and_times(tmp_path):
    cues = [
        cue("I <3 you & 1 < 2 > 0\nжурнал 東京", 1000, 2500),
        cue("42", 2500, 4000),
        cue("a --> b", 5000, 6000),
    ]
    assert ffmpeg_reads(tmp_path, "srt", write("srt", *cues)) == summary(cues)


@pytest.mark.parametrize(
    "text", [AWKWARD, r"{\an8} \N <i>x</i>", "a < b > c", "00:00:01,000 --> 00:00:02,000", "&amp; {y:i}"]
)
def test_text_that_looks_like_markup_stays_text(tmp_path, text):
    written = write("srt", cue(text, 0, 1000))
    ((_, _, decoded),) = ffmpeg_reads(tmp_path, "srt", written)
    assert decoded.replace("\u2060", "") == text
    assert summary(read(written).cues) == [(0, 1000, text)]


def test_braces_are_reported(caplog):
    write("srt", cue("fine", 0, 1000), cue("{x}", 1000, 2000))
    assert "braces" in caplog.text and "cue 2" in caplog.text


def test_no_negative_empty_or_zero_length_cue_is_written(caplog):
    cues = [
        cue("gone", -5000, -1000),
        cue("cut short", -500, 900),
        timed_cue(1000, 1000, ("never", 1000, 1001)),
    ]
    assert write("srt", *cues) == "1\n00:00:00,000 --> 00:00:00,900\ncut short\n\n"
    assert "cue 1 (-00:00:05.000), cue 3 (00:00:01.000)" in caplog.text


def test_a_control_character_is_refused_with_its_cue():
    with pytest.raises(OutputError, match=r"U\+000A in cue 1"):
        write("srt", timed_cue(0, 1000, ("a\n\n2", 0, 1000)))


@pytest.mark.parametrize(
    ("label", "fps", "start"),
    [
        (None, NTSC, "00:15:38,000"),
        ("01:00:00;00", NTSC, "01:15:37,996"),
        ("01:00:00:00", NTSC, "01:15:41,600"),
        ("01:00:00:00", Fraction(24000, 1001), "01:15:41,600"),
        ("01:00:00:12", Fraction(25), "01:15:38,480"),
    ],
)
def test_the_start_timecode_is_added_once_and_only_on_request(label, fps, start):
    media = MediaInfo(fps=fps, timecode="01:00:00:00")
    assert f"\n{start} -->" in write("srt", cue("x", 938_000, 939_000), media=media, start_timecode=label)


def test_a_start_timecode_needs_a_rate():
    with pytest.raises(OptionError, match="--fps"):
        write("srt", start_timecode="01:00:00:00")


def test_a_colour_that_a_preset_may_name_is_read_from_a_tag_too():
    data = b'1\n00:00:01,000 --> 00:00:02,000\n<font color="pink">Hello</font>\n'
    (cue,) = parse_transcript(data, "a.srt", language="en").cues
    assert cue.source.tags[0].style.color == "#FFC0CB"
