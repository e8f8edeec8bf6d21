"""Subtitles as people save them give the clean file's result, or a message with the line."""

import json
import unicodedata

import pytest

from captioner.core.errors import InputError, OptionError
from captioner.core.types import ESTIMATED
from captioner.formats import reading
from tests.formats.making import read, summary, times

SRT = """1
00:00:01,000 --> 00:00:02,500
Voilà, c’est très bien fait,
déjà près de la fenêtre.

2
00:00:03,000 --> 00:00:04,000
3

3
00:00:05,000 --> 00:00:06,000
À bientôt, mon frère.
"""
CUES = [
    (1000, 2500, "Voilà, c’est très bien fait,\ndéjà près de la fenêtre."),
    (3000, 4000, "3"),
    (5000, 6000, "À bientôt, mon frère."),
]
EVENTS = "[Script Info]\n\n[Events]\n"
TT = '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="p" xmlns:tts="s" {}><body>{}</body></tt>'

SLOPPY = {
    "crlf": SRT.replace("\n", "\r\n"),
    "cr": SRT.replace("\n", "\r"),
    "cr-cr-lf": SRT.replace("\n", "\r\r\n"),
    "double-spaced": SRT.replace("\n", "\n\n"),
    "no-blank-lines": SRT.replace("\n\n", "\n"),
    "trailing-spaces": SRT.replace("\n", " \t\n"),
    "no-counters": SRT[2:].replace("\n\n2\n", "\n\n").replace("\n\n3\n", "\n\n"),
    "wrong-counters": SRT.replace("\n\n2\n", "\n\n17\n"),
    "dots": SRT.replace(",000", ".000").replace(",500", ".5"),
    "no-milliseconds": SRT.replace(",000", ""),
    "short-hours": SRT.replace("00:00:", "0:00:"),
    "tight-arrows": SRT.replace(" --> ", "-->"),
    "autocorrected-arrows": SRT.replace("-->", "—>"),
    "joined-files": "\ufeff" + SRT.replace("\n\n3\n", "\n\n\ufeff1\n"),
    "decomposed": unicodedata.normalize("NFD", SRT),
    "vtt-named-srt": "WEBVTT\n\n" + SRT.replace(",000", ".000"),
}


@pytest.mark.parametrize("text", [SRT, *SLOPPY.values()], ids=["clean", *SLOPPY])
def test_sloppy_srt_gives_the_clean_result(text, caplog):
    assert summary(read(text).cues) == CUES
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_are_detected(encoding):
    assert summary(read(SRT.encode(encoding)).cues) == CUES


@pytest.mark.parametrize(
    ("text", "encoding", "language"),
    [
        ("Сегодня хорошая погода, и мы идём гулять в парк.", "cp1251", "ru"),
        ("今日は天気がいいので、公園へ散歩に行きましょう。", "cp932", "ja"),
        ("今天天气很好，我们一起去公园散步吧。", "gbk", "zh"),
    ],
)
def test_legacy_code_pages_and_their_languages(text, encoding, language):
    transcript = read(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode(encoding))
    assert (summary(transcript.cues), transcript.language) == ([(1000, 2000, text)], language)


def test_the_language_is_guessed_unless_given_or_unclear():
    block = "00:00:01,000 --> 00:00:02,000\nWij gaan morgen met zijn allen naar het strand.\n\n"
    assert read(block).language == "nl"
    assert read(block, language="af").language == "af"
    assert read("00:00:01,000 --> 00:00:02,000\nMaria, Roberto, Anna").language == "und"


@pytest.mark.parametrize("encoding", ["iso8859-2", "cp1250"])
def test_polish_code_pages_are_told_apart(encoding):
    text = "Muszę dziś wziąć tę książkę ze sobą, bo jutro będzie już za późno."
    assert read(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode(encoding)).text == text


@pytest.mark.parametrize("text", ["Perché è così?", "Più tardi andrò là.", "Ça va, à bientôt."])
def test_a_short_file_in_a_western_code_page(text):
    assert read(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n".encode("cp1252")).text == text


@pytest.mark.parametrize("start", [b"", "\ufeff".encode()])
def test_damaged_utf8_loses_only_the_damaged_letter(start, caplog):
    transcript = read(start + SRT.encode().replace("À".encode(), b"\xc3"))
    assert summary(transcript.cues) == [*CUES[:2], (5000, 6000, "\ufffd bientôt, mon frère.")]
    assert "damaged at line 12" in caplog.text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("00:00:02,1000 --> 00:00:04,000\na", (3000, 4000)),
        ("00:00:02,1000 --> 00:00:04,2500\na", (2100, 4250)),
        ("00:00:59,500 --> 00:00:60,000\na", (59_500, 60_000)),
        ("00:00:02,50 --> 00:00:04,125\na", (2050, 4125)),
        ("00:00:02,50 --> 00:00:04,25\na", (2500, 4250)),
        (EVENTS + "Dialogue: 0,0:00:02.100,0:00:04.00,,,0,0,0,,a", (3000, 4000)),
        ("[00:02.100]a\n[00:04.00]", (3000, 4000)),
        ("[00:02.100]a\n[00:04.000]", (2100, 4000)),
    ],
)
def test_an_odd_fraction_is_read_as_the_files_other_times_show(text, expected):
    assert summary(read(text).cues) == [(*expected, "a")]


def test_json_times_in_other_units():
    def words(unit):
        return json.dumps(
            [{"word": w, "start": n * unit, "end": (n + 0.3) * unit} for n, w in enumerate("abc")]
        )

    assert (
        times(read(words(1000)))
        == times(read(words(1)))
        == [("a", 0, 300), ("b", 1000, 1300), ("c", 2000, 2300)]
    )
    assert times(read('[{"text": "Hi", "start": 500, "end": 2500}]')) == [("Hi", 500, 2500)]
    assert times(read('[{"text": "Hi", "start": 0, "end": 30}]')) == [("Hi", 0, 30_000)]
    with pytest.raises(InputError, match="neither seconds nor milliseconds"):
        read(words(100))


def subtitles(*cues, head=""):
    return head + "".join(f"00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n\n" for a, b, text in cues)


@pytest.mark.parametrize("head", ["", "WEBVTT\n\n"])
def test_roll_up_captions_give_each_line_once(head, caplog):
    with_scrolls = [(0, 1.99, " \none"), (1.99, 2, "one\n "), (2, 3.99, "one\ntwo"), (3.99, 4, "two\n ")]
    with_scrolls += [(4, 5.99, "two\ntwo"), (5.99, 6, "two\n ")]
    for cues in (with_scrolls, [(0, 2, "one"), (2, 4, "one\ntwo"), (4, 6, "two\ntwo")]):
        expected = [(0, 2000, "one"), (2000, 4000, "two"), (4000, 6000, "two")]
        assert summary(read(subtitles(*cues, head=head)).cues) == expected
    assert not caplog.text


def test_a_rolled_up_line_keeps_its_word_times():
    cues = [(0, 1.99, "a<00:00:01.000><c> b</c>"), (1.99, 2, "a b"), (2, 4, "a b\nc<00:00:02.500><c> d</c>")]
    assert times(read(subtitles(*cues, head="WEBVTT\n\n")))[2:] == [("c", 2000, 2500), ("d", 2500, 4000)]


@pytest.mark.parametrize("texts", [["la la"] * 4, ["- Hi.", "- Hi.\n- Hello.", "- Well?", "- Well?\n- Yes."]])
def test_an_authors_repeats_are_not_roll_up(texts):
    cues = [(at, at + 1, text) for at, text in enumerate(texts)]
    assert [cue.text for cue in read(subtitles(*cues)).cues] == texts


def test_a_guessed_code_page_is_a_warning(caplog):
    read(SRT.encode("cp1252"))
    assert [(r.levelname, "give --encoding" in r.message) for r in caplog.records] == [("WARNING", True)]


def test_a_named_encoding_wins_and_is_checked():
    data = SRT.replace("’", "'").encode("cp850")
    assert read(data, encoding="cp850").words[0].text == "Voilà,"
    with pytest.raises(InputError, match="line 3: not valid utf-8"):
        read(data, encoding="utf-8")
    with pytest.raises(OptionError, match="Unknown encoding 'klingon'"):
        read(data, encoding="klingon")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SRT.replace("03,000 --> 00:00:04,000", "03,000 00:00:04,000"), "line 7: expected a start"),
        (SRT.replace("00:00:03,000", "00:0O:03,000"), "line 7: expected a start"),
        (SRT.replace("00:00:03,000 --> 00:00:04,000\n3", "Lost its times"), "line 7: expected a start"),
        (SRT.replace("00:00:03,000", "00:00:63,000"), "line 7: '00:00:63,000' is not a time"),
        (SRT.replace("00:00:03,000", "00:00:03:12"), "line 7: '00:00:03:12' is not a time"),
        (SRT.replace("00:00:01,000 --> 00:00:02,500", "00:00:01 to 00:00:02"), "line 2: expected a start"),
        (SRT[: SRT.index("05,000")], "line 11: expected a start"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\na\n\n00:03.000 00:04.000\nb", "line 6: expected a start"),
        (EVENTS + "Dialogue: 0,0:00:01.00,0:00:02.00,Default", "line 4: this Dialogue has 4 of its 10"),
        (EVENTS + "Dialogue: 0,soon,0:00:02.00,Default,,0,0,0,,a", "line 4: 'soon' is not a time"),
        (EVENTS + "Dialog: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,a", "line 4: this looks like a cue"),
        ("[V4+ Styles]\nStyle: Default,Arial,big", "a Style line has a bad value"),
        ("[V4+ Styles]\nStyle: Default,Arial,20,white", "a Style line has a bad value"),
        ("[00:01.00]a\n[00:0x.00]b", "line 2: .* does not begin with a time"),
        (TT.format("", "<div>" * 100), "limit of 64 levels"),
        ('<!DOCTYPE tt [<!ENTITY a "aaaa">]><tt>&a;</tt>', "DOCTYPE"),
        ("Just some words.", "no timed text"),
    ],
)
def test_no_cue_disappears_silently(text, cause):
    with pytest.raises(InputError, match=f"^in.srt.*{cause}"):
        read(text)


def test_empty_cues_and_stray_text_are_reported(caplog):
    assert len(read("My film\n\n" + SRT.replace("\n3\n\n", "\n\n")).cues) == 2
    assert "no text, at line 9" in caplog.text and "outside any cue, at line 1" in caplog.text


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Cannot read .*missing\.srt"):
        reading.read_text(tmp_path / "missing.srt")
    with pytest.raises(InputError, match="not text"):
        read(bytes(range(256)) * 4)
    with pytest.raises(InputError, match="is empty"):
        read(b"\n")
    monkeypatch.setattr(reading, "MAX_BYTES", 2_000_000)
    (tmp_path / "big.txt").write_bytes(b"a" * 2_000_001)
    with pytest.raises(InputError, match="limit of 2 MB"):
        reading.read_text(tmp_path / "big.txt")


@pytest.mark.parametrize(
    "text", ["[Music]\nHello --> there", "{aside} At 10:30 we left.", "[00:15] ANNA: Hi", "<3 you"]
)
def test_scripts_are_not_taken_for_subtitles(text):
    assert reading.timed_format(text) is None


def test_words_are_spread_over_their_cue_and_marked():
    transcript = read("00:00:01,000 --> 00:00:02,000\n<i>ab cdef</i>\nghij")
    assert times(transcript) == [("ab", 1000, 1200), ("cdef", 1200, 1600), ("ghij", 1600, 2000)]
    assert [(word.timed_by, word.ends_line) for word in transcript.words] == [
        (ESTIMATED, False),
        (ESTIMATED, True),
        (ESTIMATED, True),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "WEBVTT\n\n00:01.000 --> 00:04.000\n<00:01.100>He<00:01.300>llo<00:01.500> <00:02.000>big world",
        EVENTS
        + r"Dialogue: 0,0:00:01.00,0:00:04.00,,,0,0,0,,{\k10}{\k20}He{\K20}llo {\k50}{\kf200\b1}big world",
        "[offset:+500]\n[00:01.50]<00:01.60>He<00:01.80>llo<00:02.00> <00:02.50>big world\n[00:04.50]",
    ],
    ids=["vtt", "ass", "lrc"],
)
def test_karaoke_gives_word_times(text):
    transcript = read(text)
    assert times(transcript) == [("Hello", 1100, 1500), ("big", 2000, 2750), ("world", 2750, 4000)]
    assert [word.timed_by for word in transcript.words] == ["subtitles", "subtitles", ESTIMATED]


def test_vtt_comments_names_and_entities_are_not_words():
    text = "WEBVTT\nLanguage: de\n\nNOTE a\n\nintro\n00:01.000 --> 00:02.000\n"
    text += "<v Ann>a &lt; b < c\n \nd\n\nNOTE b\n"
    transcript = read(text)
    assert (summary(transcript.cues), transcript.language) == ([(1000, 2000, "a < b < c\nd")], "de")


def test_ass_fields_follow_the_format_line_and_cues_are_sorted():
    text = EVENTS + "Format: End, Start, Text\nDialogue: 0:00:09.00,0:00:08.00,b, c\\nd\n"
    text += "dialogue: 0:00:02.00,0:00:01.00,{note}a\\Nz"
    assert summary(read(text).cues) == [(1000, 2000, "a\nz"), (8000, 9000, "b, c d")]


def test_an_lrc_chorus_repeats():
    text = "[ti:Song]\n[00:01.00][00:09.00]la la\n[00:03.00]verse\n[00:05.00]\n[00:11.00]"
    assert summary(read(text).cues) == [(1000, 3000, "la la"), (3000, 5000, "verse"), (9000, 11000, "la la")]


@pytest.mark.parametrize(
    ("parameters", "timing"),
    [
        ("", 'begin="00:01:00.060" end="61.061s"'),
        ('ttp:tickRate="10000"', 'begin="600600t" dur="1001ms"'),
        ('ttp:frameRate="30" ttp:frameRateMultiplier="1000 1001"', 'begin="1800f" dur="30f"'),
        (
            'ttp:timeBase="smpte" ttp:frameRate="30" '
            'ttp:frameRateMultiplier="999 1000" ttp:dropMode="dropNTSC"',
            'begin="00:01:00:02" end="00:01:01;02"',
        ),
    ],
)
def test_ttml_times(parameters, timing):
    body = f"<div><p {timing}>\n  One\n  <span>two</span><br/>&lt;3</p></div>"
    assert summary(read(TT.format(parameters, body)).cues) == [(60_060, 61_061, "One two\n<3")]
