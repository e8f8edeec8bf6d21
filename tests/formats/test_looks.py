"""The short-form looks and the built-in fonts, as libass draws them on a machine with no fonts."""

import random
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pysubs2
import pytest
import uharfbuzz as hb

from captioner.core.captions import Transcript
from captioner.core.job import Options
from captioner.core.types import MediaInfo, Word, middle_ms
from captioner.formats import ass, vtt
from captioner.formats.fonts.subsets import font_files
from captioner.formats.fonts.widths import measured
from captioner.formats.word_layout import Box, Spacing, place_lines
from captioner.pipeline.captions import make_captions
from captioner.text.typography import upper_case, without_punctuation
from captioner.text.words import split_words
from tests.formats.making import AWKWARD, FRAME, cue, ink, read, render, summary, write

LOOKS = ["shorts", *(f"shorts-{name}" for name in ("pop", "box", "reveal", "word", "card"))]
UPRIGHT = MediaInfo(width=360, height=640)
SAID = {
    "en": "WOW, we walked to the White House. Jumping quickly!",
    "de": "Die Unabhängigkeitserklärung ist groß, überall.",
    "ja": "ご飯を食べてから、歯を磨きます。",
    "ar": "وإذ أوحيت إلى الحواريين أن آمنوا بي وبرسولي.",
}


pytestmark = pytest.mark.usefixtures("no_installed_fonts")


def looked(text, preset, language="en", media=FRAME, **style):
    tokens = enumerate(split_words(text, language))
    words = tuple(Word(t.text, 1000 + 400 * at, 1400 + 400 * at, t.space_after) for at, t in tokens)
    options = Options(presets=[preset], overrides={f"style.{key}": value for key, value in style.items()})
    return make_captions(Transcript(language, words, media), options).as_shown()


def colored(frame, color):
    return (np.abs(frame.astype(int) - list(bytes.fromhex(color[1:]))) < 30).all(axis=2)


def extent(mask):
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return Box(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)


@pytest.mark.parametrize("language", SAID)
@pytest.mark.parametrize("preset", LOOKS)
def test_every_word_is_drawn_clear_of_the_apps_controls(tmp_path, preset, language):
    made = looked(SAID[language], preset, language, UPRIGHT)
    at_peak = [word.start_ms + 70 for own in made.cues for word in own.words]
    for frame in render(tmp_path, ass.write(made), at_peak, background="0x008000", size=(360, 640)):
        drawn = extent(~colored(frame, "#008000"))
        # Of 1080x1920, controls cover 120 at the left, 192 at the right, 288 above and 672 below.
        assert drawn.left >= 40 and drawn.right <= 296 and drawn.top >= 96 and drawn.bottom <= 416
    assert not any(breach.is_error for breach in made.breaches)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "AVA To office"),
        ("ja", "𠮷野家の空"),
        ("ar", "بي الحب"),
        ("hi", "हिन्दी क्षमा"),
        ("th", "น้ำ ที่นี่"),
        ("ru", "Щука 😀"),
    ],
)
@pytest.mark.parametrize("font", ["Captioner Sans", "Captioner Display"])
def test_libass_draws_text_as_wide_as_it_was_measured(tmp_path, font, language, text):
    style = {"font": font, "bold": True, "size": 15, "outline": 0, "shadow": 0}
    cues = cue(f"H{text}H", 0, 1000), cue("HH", 1000, 2000)
    framed, bare = render(tmp_path, write("ass", *cues, language=language, style=style), [500, 1500])
    drawn = extent(ink(framed)).width - extent(ink(bare)).width
    assert drawn == pytest.approx(measured(font, True, language)(text) * 54, abs=2)


def test_a_word_pops_and_no_other_moves(tmp_path):
    made = looked("we go on", "shorts-pop")
    before, peak, after = render(tmp_path, ass.write(made), [1200, 1470, 2000])
    popped = extent(colored(peak, "#FFE500"))
    resting = colored(before, "#FFFFFF")[:, popped.left : popped.right]
    assert popped.height >= 1.12 * extent(resting).height
    assert (colored(before, "#FFFFFF") == colored(peak, "#FFFFFF"))[:, popped.right + 4 :].all()
    assert (colored(peak, "#FFFFFF") == colored(after, "#FFFFFF"))[:, : popped.left - 4].all()


@pytest.mark.parametrize(
    ("language", "text"), [("en", "we all go"), ("ar", "أن آمنوا بي"), ("ja", "私のノート")]
)
def test_the_box_holds_the_current_word_and_no_other(tmp_path, language, text):
    made = looked(text, "shorts-box", language, highlight_color="#FFFF00", size=16, margin_horizontal=2)
    words = [word for own in made.cues for word in own.words]
    middles = []
    for frame in render(tmp_path, ass.write(made), list(map(middle_ms, words))):
        box, word = extent(colored(frame, "#7B2FF7")), extent(colored(frame, "#FFFF00"))
        assert box.left < word.left < word.right < box.right and box.top < word.top < word.bottom < box.bottom
        assert word.center[0] == pytest.approx(box.center[0], abs=3)
        assert not colored(frame, "#FFFFFF")[box.top : box.bottom, box.left : box.right].any()
        assert not frame[box.top, box.left].any(), "the corner is square"
        middles.append(box.center[0])
    assert middles == sorted(middles, reverse=language == "ar") and len(middles) == 3


def test_words_appear_where_they_stay(tmp_path):
    frames = render(tmp_path, ass.write(looked("we go on", "shorts-reveal")), [1390, 1400, 1790, 1800])
    first, second, same, third = (extent(frame[..., 1] > 127) for frame in frames)
    assert first.left == second.left == third.left and first.right < second.right == same.right < third.right


def test_a_wide_line_takes_a_second_row_before_it_shrinks():
    made = looked("Mum was warm", "shorts-pop", media=UPRIGHT, size=10)
    text = ass.write(made)
    assert [len(own.lines) for own in made.cues] == [1]
    assert len(set(re.findall(r"pos\(.*?,(.*?)\)", text))) == 2 and not re.search(r"pos.*\\fs\d", text)


def test_one_word_at_a_time():
    assert [own.text for own in looked("Hi, New York!", "shorts-word").cues] == ["HI", "NEW", "YORK"]


@pytest.mark.parametrize("preset", LOOKS)
def test_one_long_word_shrinks_no_other(tmp_path, preset):
    usual, long = (
        looked(f"Es ist so. {word}.", preset, "de", UPRIGHT) for word in ("Gut", "Wwwwwwwwwwwwwww")
    )
    frames = [render(tmp_path, ass.write(made), [1200], size=(360, 640))[0] for made in (usual, long)]
    assert frames[0].any() and (frames[0] == frames[1]).all()


@pytest.mark.parametrize("preset", ["general", "shorts", "shorts-pop", "shorts-word", "shorts-card"])
def test_keywords_take_their_colours_in_turn(tmp_path, preset):
    listed = {"keywords": ["new york", "größ*"], "keyword_colors": "red blue", "font": "Captioner Sans"}
    for text, expected in [
        ("New York.", (True, False)),
        ("Größer.", (False, True)),
        ("New Jersey.", (False, False)),
    ]:
        made = looked(text, preset, "de", size=12, **listed)
        last = replace(made.cues[-1], end_ms=5000)  # The current word is lit instead.
        (frame,) = render(tmp_path, ass.write(replace(made, cues=(*made.cues[:-1], last))), [4000])
        assert (colored(frame, "#FF0000").any(), colored(frame, "#0000FF").any()) == expected


@pytest.mark.parametrize("preset", LOOKS)
def test_a_look_is_read_back_as_its_cues_and_written_again_as_it_was(preset, caplog):
    made = looked(f"{AWKWARD} and more", preset)
    text = ass.write(made)
    back = read(text)
    assert summary(back.cues) == [
        (own.start_ms // 10 * 10, own.end_ms // 10 * 10, own.text) for own in made.cues
    ]
    assert len(back.file_header.text) < 2000, "the fonts are kept"
    again = make_captions(back, Options())
    assert sorted(ass.write(again).splitlines()) == sorted(text.splitlines())
    vtt.write(again)
    assert "leaves out" not in caplog.text


def test_another_look_replaces_the_drawn_one():
    back = read(ass.write(looked("we go on", "shorts-box")))
    text = ass.write(make_captions(back, Options(presets=["shorts-pop"])).as_shown())
    assert re.findall(r"^Dialogue.*\}(.*)", text, re.MULTILINE) == ["WE", "GO", "ON"]


def test_cues_that_overlap_are_not_drawn_over_one_another():
    both = read("1\n00:00:01,000 --> 00:00:05,000\nfirst\n\n2\n00:00:03,000 --> 00:00:07,000\nsecond\n")
    events = pysubs2.SSAFile.from_string(ass.write(make_captions(both, Options(presets=["shorts-pop"]))))
    places = [
        re.search(r"pos\(.*?\)", e.text)[0] for e in events if e.start <= 4000 < e.end and not e.is_comment
    ]
    assert len(set(places)) == len(places) == 2


def test_a_missing_font_is_replaced_by_one_that_was_measured(caplog):
    assert "Default,Captioner Sans," in ass.write(looked("we go", "shorts-pop", font="Zorblat"))
    assert "The font Zorblat is not installed" in caplog.text


def test_an_installed_font_is_measured():
    width = measured("dejavu sans mono", False, "en")
    assert width("iii") == width("WWW") == pytest.approx(3 * 0.602 / 1.164, abs=0.01)


def test_plain_subtitles_carry_no_font_until_they_go_into_a_video():
    made = looked("Plain words.", "general")
    assert "Default,Arial," in ass.write(made) and "[Fonts]" not in ass.write(made)
    for own in (made, make_captions(read(ass.write(made)), Options())):
        text, fonts = ass.write_for_video(own)
        assert "Default,Captioner Sans," in text and list(fonts) == ["CaptionerSans-Regular-NotoSans.ttf"]
    chosen = make_captions(read(ass.write(made)), Options(overrides={"style.font": "Arial"}))
    assert ass.write_for_video(chosen)[1] == {}


def test_each_region_gets_its_own_characters_and_each_file_its_licence():
    files = [
        font_files("Captioner Sans", tag, "骨直", bold=False, italic=False)
        for tag in ("ja", "zh-Hans", "zh-Hant")
    ]
    cjk = [own["CaptionerSans-Regular-NotoSansCJK.otf"] for own in files]
    glyphs = [hb.Font(hb.Face(hb.Blob(data))).get_nominal_glyph(ord("骨")) for data in cjk]
    assert len(set(glyphs)) == 3
    for data in files[0].values():
        face = hb.Face(hb.Blob(data))
        assert face.get_name(1) == "Captioner Sans" and "Open Font License" in face.get_name(13)


def test_a_margin_that_is_set_holds_in_any_frame():
    def margin(media, **style):
        text = ass.write(looked("we go", "shorts", media=media, **style))
        return round(100 * pysubs2.SSAFile.from_string(text).styles["Default"].marginv / media.height)

    assert (margin(UPRIGHT), margin(FRAME), margin(FRAME, margin_vertical=30)) == (36, 12, 30)


def test_a_light_box_in_vtt_has_its_dark_text():
    text = vtt.write(looked("we go", "shorts-card"))
    assert "background-color: #FFFFFF; color: #76767B;" in text and "bg_white" not in text


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Straße", "STRASSE"),
        ("tr", "istanbul ılık", "İSTANBUL ILIK"),
        ("en", "istanbul 5µm", "ISTANBUL 5µM"),
        ("el", "καλημέρα", "ΚΑΛΗΜΕΡΑ"),
        ("el", "Μάιος", "ΜΑΪΟΣ"),
        ("el", "ή", "Ή"),
        ("ga", "hÉireann", "hÉIREANN"),
        ("fr", "été", "ÉTÉ"),
        ("ka", "კარგი", "კარგი"),
    ],
)
def test_capitals_follow_the_language(language, text, expected):
    assert upper_case(text, language) == expected


def test_only_punctuation_goes():
    text = "“Well… U.S. don't 3.5, .5 50%! $4. f*** [Music] ¿Qué? dogs' ‘so’, wait-- -5 e-mail."
    expected = "Well U.S. don't 3.5 .5 50% $4 f*** [Music] Qué dogs' so wait -5 e-mail"
    assert " ".join(map(without_punctuation, text.split())) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Am 3. Oktober, ja.", "AM 3. OKTOBER JA"),
        ("ja", "はい、そう。", "はい そう"),
        ("fr", "Quoi ? Oui !", "QUOI OUI"),
    ],
)
def test_cues_lose_their_punctuation_and_the_words_keep_it(language, text, expected):
    made = looked(text, "general", language, uppercase=True, punctuation=False)
    assert " ".join(own.text for own in made.cues).replace("\n", " ") == expected
    assert made.transcript.text == text


def test_a_line_that_capitals_lengthen_keeps_to_the_limit():
    assert not [b for b in looked("süß süß süß süß " * 3, "shorts-pop", "de").breaches if b.rule == "length"]


def test_placed_words_never_overlap_or_leave_their_area():
    pool, area = ["a", "Wimbledon", "שלום", "10", "—", "東京", "W" * 40], Box(50, 20, 400, 300)
    width = measured("Captioner Sans", True, "en")
    for seed in range(200):
        rng = random.Random(seed)
        word = Word("", 0, 1)
        lines = [
            [
                replace(word, text=rng.choice(pool), space_after=rng.random() < 0.8)
                for _ in range(rng.randint(1, 5))
            ]
            for _ in range(rng.randint(1, 6))
        ]
        size, place = rng.uniform(10, 200), rng.randint(1, 9)
        placed = place_lines(
            lines, width, size, Spacing(0.1, 0.1, 0.2), area, place, is_right_to_left=seed % 2 == 0
        )
        assert area.top <= placed[0][0].box.top and placed[-1][0].box.bottom <= area.bottom, seed
        assert all(a[0].box.bottom <= b[0].box.top for a, b in pairwise(placed)), seed
        for line in placed:
            boxes = sorted(own.box for own in line)
            assert area.left <= boxes[0].left and boxes[-1].right <= area.right, seed
            assert all(a.right < b.left for a, b in pairwise(boxes)), seed


def test_a_foreign_name_keeps_its_order_in_a_right_to_left_line():
    line = cue("אני אוהב Final Cut 10 מאוד.", 0, 1000).lines
    (placed,) = place_lines(line, len, 1, Spacing(0, 0, 0), Box(0, 0, 99, 9), 2, is_right_to_left=True)
    assert sorted(range(6), key=lambda at: placed[at].box.left) == [5, 2, 3, 4, 1, 0]
