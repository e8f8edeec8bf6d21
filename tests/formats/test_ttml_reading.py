"""TTML shows what ttconv says it shows, and its dialects read as their makers mean them."""

import random
from xml.etree import ElementTree

import pytest
from ttconv import model
from ttconv.imsc.reader import to_model
from ttconv.isd import ISD

from captioner.core.errors import InputError
from tests.formats.making import read, summary

NAMESPACES = 'xmlns="http://www.w3.org/ns/ttml" xmlns:tts="http://www.w3.org/ns/ttml#styling" xml:lang="en"'
APPLE = 'xmlns:itunes="http://music.apple.com/lyric-ttml-internal"'


def ttml(body, layout="", root=""):
    return f"<tt {NAMESPACES} {root}><head><layout>{layout}</layout></head><body>{body}</body></tt>"


def word_times(text):
    return [(word.text, word.start_ms, word.end_ms) for word in read(text).words]


@pytest.mark.parametrize(
    ("body", "cues"),
    [
        (
            '<div timeContainer="seq"><p dur="2s">One</p><p dur="3s">Two</p></div>',
            [(0, 2000, "One"), (2000, 5000, "Two")],
        ),
        (
            '<div><p><span begin="1s" end="3s">One</span> <span begin="4s" end="6s">Two</span></p></div>',
            [(1000, 3000, "One"), (4000, 6000, "Two")],
        ),
        ('<div begin="10s"><p begin="1s" end="2s">One</p></div>', [(11_000, 12_000, "One")]),
        ('<div end="2s"><p begin="1s" end="5s">One</p></div>', [(1000, 2000, "One")]),
        (
            '<div><p begin="1s" end="5s"><set begin="1s" end="2s" tts:display="none"/>One</p></div>',
            [(1000, 2000, "One"), (3000, 5000, "One")],
        ),
        (
            '<div><p end="1s"><span tts:ruby="container"><span tts:ruby="base">漢</span>'
            '<span tts:ruby="text">かん</span></span></p></div>',
            [(0, 1000, "漢")],
        ),
        ('<p begin="0:00:01,5" end="00:00:02.000">One</p>', [(1500, 2000, "One")]),
    ],
    ids=["sequence", "span times", "offset", "cut by its parent", "set", "ruby", "sloppy"],
)
def test_timing(body, cues):
    assert summary(read(ttml(body)).cues) == cues


def test_hidden_text_is_left_out_with_a_warning(caplog):
    body = '<div><p begin="1s" end="3s">Shown</p>\n<p begin="4s" end="6s" tts:display="none">Note</p></div>'
    assert summary(read(ttml(body)).cues) == [(1000, 3000, "Shown")]
    assert "show no text, at line 2" in caplog.text


def test_text_without_an_end_gets_one_with_a_warning(caplog):
    assert summary(read(ttml('<div>\n<p begin="1s">One</p></div>')).cues) == [(1000, 11_000, "One")]
    assert "line 2 has no end time" in caplog.text


@pytest.mark.parametrize(
    ("area", "placement"),
    [
        ('tts:origin="10% 5%" tts:extent="80% 20%"', 8),
        ('tts:origin="10% 5%" tts:extent="80% 15%" tts:displayAlign="after"', 8),
        ('tts:origin="10% 5%" tts:extent="80% 90%" tts:displayAlign="after"', None),
        ('tts:origin="1c 12c" tts:extent="30c 2c"', None),
    ],
)
def test_a_cue_at_the_top_stays_there(area, placement):
    text = ttml('<div><p end="1s" region="r">One</p></div>', f'<region xml:id="r" {area}/>')
    assert read(text).cues[0].source.placement == placement


def test_timed_spans_in_a_timed_paragraph_are_karaoke():
    body = '<div><p begin="10s" end="13s"><span begin="0s">Row</span> <span begin="2s">on</span></p></div>'
    assert word_times(ttml(body)) == [("Row", 10_000, 12_000), ("on", 12_000, 13_000)]


@pytest.mark.parametrize(("minute", "root"), [("1:0", APPLE), ("1:0", ""), ("6", APPLE), ("00:01:0", APPLE)])
def test_apple_lyrics_count_from_the_start_of_the_song(minute, root):
    first, second, third = (minute + seconds for seconds in ("2.400", "3.000", "5.000"))
    body = (
        f'<div begin="{first}" end="{third}"><p begin="{first}" end="{third}">'
        f'<span begin="{first}" end="{second}">Row</span> '
        f'<span begin="{second}" end="{third}">on</span></p></div>'
    )
    assert word_times(ttml(body, root=root)) == [("Row", 62_400, 63_000), ("on", 63_000, 65_000)]


@pytest.mark.parametrize(
    ("timing", "cause"), [('begin="soon"', "'soon' is not a time"), ('end="1001h"', "limit of 1000 hours")]
)
def test_a_bad_time_is_refused_with_its_line(timing, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(ttml(f"<div>\n<p {timing}>One</p></div>"))


@pytest.mark.parametrize("seed", range(40))
def test_each_second_shows_the_words_of_ttconvs_snapshot(seed):
    rng, numbers = random.Random(seed), iter(range(1000))

    def times():
        return f'begin="{rng.randrange(3)}s" {rng.choice(["end", "dur"])}="{rng.randrange(3, 12)}s"'

    def extra():
        return rng.choice(["", "", 'region="a"', 'region="b"', 'region="b"', 'tts:display="none"'])

    def paragraph():
        if rng.random() < 0.5:
            return f"<p {times()} {extra()}>w{next(numbers)}</p>"
        spans = "".join(f"<span {times()} {extra()}>w{next(numbers)} </span>" for _ in range(3))
        return f"<p {extra()}>{spans}</p>"

    body = "".join(
        f'<div {times()} {extra()} timeContainer="{rng.choice(["par", "seq"])}">'
        f"{paragraph()}{paragraph()}</div>"
        for _ in range(6)
    )
    text = ttml(body, f'<region xml:id="a" {times()}/><region xml:id="b"/>')
    document, cues = to_model(ElementTree.ElementTree(ElementTree.fromstring(text))), read(text).cues
    for second in range(16):
        nodes = [node for region in ISD.from_model(document, second) for node in region.dfs_iterator()]
        shown = [
            word.text for cue in cues if cue.start_ms <= second * 1000 < cue.end_ms for word in cue.words
        ]
        assert sorted(shown) == sorted(n.get_text().strip() for n in nodes if isinstance(n, model.Text))
