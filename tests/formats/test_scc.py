import re
from fractions import Fraction

import pytest

from captioner.core.errors import OutputError
from captioner.core.timecode import parse_timecode
from captioner.core.types import MediaInfo
from tests.formats.making import cue, ffmpeg_reads, read, rewrite, summary, ttconv_reads, write

NTSC = Fraction(30000, 1001)
FULL = "abcdefghij klmnopqrst uvwxyzabcd\nABCDEFGHIJ KLMNOPQRST UVWXYZABCD"


def assert_same(found, cues, within_ms):
    assert [text for *_, text in found] == [text for *_, text in summary(cues)]
    for (start, end, _), expected in zip(found, cues, strict=True):
        assert abs(start - expected.start_ms) <= within_ms and abs(end - expected.end_ms) <= within_ms


def test_exact_codes():
    assert write("scc", cue("Hi!", 2002, 3003)) == (
        "Scenarist_SCC V1.0\n\n"
        "00:00:01;20\t94ae 94ae 9420 9420 9476 9476 97a2 97a2 c8e9 a180\n\n"
        "00:00:02;00\t942f 942f\n\n"
        "00:00:03;00\t942c 942c\n\n"
    )


def test_ttconv_reads_close_cues_with_their_text_and_times():
    cues = [
        cue(FULL, 2000, 4000),
        cue(FULL, 4067, 6000),
        cue("Touching", 6000, 7000),
        cue("Late", 600_000, 601_000),
    ]
    assert_same(ttconv_reads("scc", write("scc", *cues)), cues, within_ms=85)


def test_ttconv_reads_the_whole_character_set():
    texts = [
        r"C:\new\ {x} <b> & -->",
        "¿Qué? ¡Año! ♪♪ «ça» “Öl” ß*",
        "ÁÉÓÚÜü©ÀÂÇÈÊËëÎÏïÔÙùÛ",
        "ÃãÍÌìÒòÕõ_~Ääö¥ÅåØø",
    ]
    texts += ["®°½™¢£àèâêîôû áíóú÷Ñ it's"]
    cues = [cue(text, 5000 * number, 5000 * number + 1000) for number, text in enumerate(texts, 1)]
    assert_same(ttconv_reads("scc", write("scc", *cues)), cues, within_ms=85)


def test_ffmpeg_shows_each_cue_at_its_time(tmp_path):
    cues = [cue("Hello there\nworld", 2000, 4000), cue("Again", 4067, 6000)]
    found = ffmpeg_reads(tmp_path, "scc", write("scc", *cues))
    assert_same(
        [(start, end, re.sub(r"\{.*?\}|\\h", "", text)) for start, end, text in found], cues, within_ms=40
    )


def test_a_cue_with_no_time_to_load_is_late_but_whole(caplog):
    cues = [cue(FULL, 0, 900), cue(FULL.lower(), 1000, 2000), cue("On time", 9000, 10_000)]
    text = write("scc", *cues)
    assert [found[2] for found in ttconv_reads("scc", text)] == [FULL, FULL.lower(), "On time"]
    assert "cue 1, 2 starts late" in caplog.text
    busy_until = 0
    for label, pairs in re.findall(r"(\S+)\t(.*)", text):
        assert parse_timecode(label, NTSC) >= busy_until
        busy_until = parse_timecode(label, NTSC) + len(pairs.split())


def test_codes_are_sent_once_to_keep_a_cue_on_time(caplog):
    cues = [cue("Short", 2000, 2800), cue("♪♪ The sun climbs over hills", 2867, 5000)]
    text = write("scc", *cues)
    assert_same(ttconv_reads("scc", text), cues, within_ms=85)
    assert "\t94ae 9420 " in text
    assert "late" not in caplog.text


def test_italics_take_the_place_of_spaces():
    text = rewrite("scc", read("00:00:02,000 --> 00:00:03,000\nA <i>big</i> cat"))
    assert "c180 91ae 91ae 62e9 6780 9120 9120 e361" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Привет", r"'П' \(U\+041F\).*cue 2"),
        ("x" * 33, "cue 2.*33.*--max-chars"),
        ("a\nb\nc\nd\ne", "cue 2.*has 5"),
    ],
)
def test_what_scc_cannot_carry_is_refused_with_its_cue(text, cause):
    with pytest.raises(OutputError, match=cause):
        write("scc", cue("fine", 1000, 2000), cue(text, 5000, 6000))


@pytest.mark.parametrize(
    ("fps", "label", "shown"),
    [
        (NTSC, "01:00:00;00", "01:01:00;02"),
        (NTSC, "01:00:00:00", "01:01:00:00"),
        (Fraction(24000, 1001), "01:00:00:00", "01:01:00:00"),
        (Fraction(25), "01:00:00:00", "01:01:00;02"),
    ],
)
def test_the_start_timecode_is_carried_to_29_97(fps, label, shown):
    assert f"{shown}\t942f" in write(
        "scc", cue("x", 60_060, 62_000), media=MediaInfo(fps=fps), start_timecode=label
    )
