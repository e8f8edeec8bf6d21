from fractions import Fraction

import pytest

from captioner.media.probe import probe
from tests.media.measures import turn


@pytest.mark.parametrize("extension", ["mkv", "ts", "flv"])
@pytest.mark.parametrize("rate", ["24000/1001", "60000/1001"])
def test_the_frame_rate_is_exact(make, rate, extension):
    path = make(f"-i v.mp4 -t 2 -r {rate} -c:v libx264 -preset ultrafast o.{extension}")
    assert probe(path).fps == Fraction(rate)


@pytest.mark.parametrize(
    "output", ["-c:v mpeg4 o.mov", "-c:v mpeg4 o.mp4", "-c:v mpeg4 o.mkv", "-ar 48000 o.mxf"]
)
def test_the_start_timecode_is_reported_and_not_added(make, output):
    info = probe(make(f"-i v.mp4 -i s.wav -t 2 -r 30000/1001 -timecode '01:00:00;00' {output}"))
    assert (info.timecode, info.fps) == ("01:00:00;00", Fraction(30000, 1001))
    assert info.duration_ms == pytest.approx(2000, abs=100)


def test_the_size_is_as_displayed(make):
    wide = probe(make("-i v.mp4 -t 1 -vf scale=720:576,setsar=64/45 -c:v libx264 -preset ultrafast wide.mp4"))
    assert (wide.width, wide.height) == (1024, 576)
    turned = probe(turn(make("-i v.mp4 -t 1 -s 96x64 -aspect 3:2 -c:v libx264 phone.mp4")))
    assert (turned.width, turned.height) == (64, 96)


def test_cover_art_is_not_a_picture(make):
    make("-i v.mp4 -frames:v 1 cover.png")
    info = probe(make("-i s.wav -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic o.mp3"))
    assert (info.width, info.fps) == (None, None)
