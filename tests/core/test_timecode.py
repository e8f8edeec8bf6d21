from fractions import Fraction

import pytest

from captioner.core.errors import OptionError
from captioner.core.timecode import format_timecode, frame_at, frame_start_ms, parse_fps, parse_timecode

NTSC = Fraction(30000, 1001)
FILM = Fraction(24000, 1001)


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("25", 25),
        ("24", 24),
        ("12.5", Fraction(25, 2)),
        ("23.976", FILM),
        ("23.98", FILM),
        ("29,97", NTSC),
        (" 29.97 FPS", NTSC),
        ("30000/1001", NTSC),
        ("59.94", 2 * NTSC),
    ],
)
def test_rates_are_exact(text, rate):
    assert parse_fps(text) == rate


@pytest.mark.parametrize("text", ["", "0", "-25", "fast", "25/0", "1e9", "nan", "100000"])
def test_bad_rates_are_refused(text):
    with pytest.raises(OptionError, match="frame rate"):
        parse_fps(text)


@pytest.mark.parametrize(
    ("frame", "label", "fps"),
    [
        (1799, "00:00:59;29", NTSC),
        (1800, "00:01:00;02", NTSC),
        (17982, "00:10:00;00", NTSC),
        (107892, "01:00:00;00", NTSC),
        (3600, "00:01:00;04", 2 * NTSC),
        (108000, "01:00:00:00", NTSC),
        (86400, "01:00:00:00", FILM),
    ],
)
def test_known_labels(frame, label, fps):
    assert format_timecode(frame, fps, ";" in label) == label
    assert parse_timecode(label, fps) == frame


def test_every_drop_frame_label_reads_back():
    assert all(parse_timecode(format_timecode(n, NTSC, True), NTSC) == n for n in range(16000, 22000))


@pytest.mark.parametrize(
    ("label", "fps", "cause"),
    [
        ("00:01:00;01", NTSC, "skips"),
        ("01:00:00;00", Fraction(25), "29.97"),
        ("01:00:00;00", FILM, "29.97"),
        ("00:00:00:25", Fraction(25), "does not exist"),
        ("1 hour", NTSC, "not a timecode"),
    ],
)
def test_impossible_labels_are_refused(label, fps, cause):
    with pytest.raises(OptionError, match=cause):
        parse_timecode(label, fps)


@pytest.mark.parametrize("fps", [FILM, NTSC, Fraction(25), 2 * NTSC])
def test_frames_survive_milliseconds(fps):
    assert all(frame_at(frame_start_ms(n, fps), fps) == n for n in range(0, 2_000_000, 997))
