import io
import re
import threading
from dataclasses import replace
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from captioner.core.captions import Breach, Cue
from captioner.core.types import Finding, MediaInfo
from captioner.formats import review
from tests.browser.driving import ZOOMED, assert_usable, press
from tests.browser.making import MARKUP, WEBM, make_video
from tests.formats.making import AWKWARD, captions, cue, lit_columns, timed_cue

NAME = "it's [1] #a%20<b>.webm"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    make_video(folder / NAME, *WEBM)
    return folder


def job(**fields):
    first = timed_cue(1000, 3000, ("Hello", 1000, 1500), ("Zorblat", 2000, 2800, True, 0.2))
    waveform = bytes(200 if 50 <= step < 150 else 0 for step in range(600))
    made = captions(
        first,
        cue(AWKWARD, 4000, 6000),
        cue(MARKUP, 7000, 8000),
        media=MediaInfo(12_000, 640, 360, shot_changes_ms=(3500,), waveform=waveform),
        breaches=(
            Breach(3, 7000, "speed", "reads too fast", False),
            Breach(3, 7000, "length", "too long", True),
        ),
        **{"media_path": Path(NAME)} | fields,
    )
    findings = (Finding("untranscribed", 9000, 10_000, MARKUP), Finding("unspoken", 11_000, 11_000, "Bye", 4))
    return replace(made, transcript=replace(made.transcript, findings=findings))


@pytest.fixture
def open_page(page, folder):
    requests = []

    def note(request):
        requests.append(request.url)

    def show(made, address=None):
        (folder / "review.html").write_bytes(review.write(made).encode())
        page.goto(f"{address or folder.as_uri()}/review.html")
        return page

    page.on("request", note)
    yield show
    page.remove_listener("request", note)
    assert all(url.startswith((folder.as_uri(), "blob:", "http://127.0.0.1:")) for url in requests)


def expect_time(page, text):
    expect(page.locator("#clock")).to_contain_text(text)


def picture(page, selector):
    return np.asarray(
        Image.open(io.BytesIO(page.locator(selector).screenshot(caret="initial"))).convert("RGB")
    )


def test_it_plays_the_recording_and_a_click_seeks(open_page):
    page = open_page(job())
    expect(page.locator("#video")).to_have_js_property("videoWidth", 64)
    page.locator("#transcript").get_by_text("Zorblat").click()
    expect(page.locator("#video")).to_have_js_property("currentTime", 2)
    expect(page.locator("#captions .fill")).to_have_text("Hello Zorblat")
    edge = lit_columns(picture(page, "#captions")).max()
    page.keyboard.press("r")
    expect_time(page, "00:02.999")
    assert lit_columns(picture(page, "#captions")).max() > edge + 50
    expect(page.locator("#notice")).to_be_hidden()


def test_caption_text_stays_text(open_page):
    page = open_page(job())
    expect(page.locator("#transcript .entry")).to_have_count(3)
    assert page.locator("#transcript .text").all_text_contents() == ["Hello Zorblat", AWKWARD, MARKUP]
    page.locator("#transcript time").last.click()
    expect(page.locator("#captions .fill")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0
    expect(page.locator("h1")).to_have_text(NAME)


def test_the_keyboard_reaches_every_cue_and_everything_to_check(open_page):
    page = open_page(job())
    for key, time in [("ArrowDown", "01.000"), ("ArrowDown", "04.000"), ("Shift+ArrowRight", "04.040")]:
        page.keyboard.press(key)
        expect_time(page, time)
    page.keyboard.press("Home")
    for text in ("20% sureZorblat", "too long", "too fast", "Speech with no text" + MARKUP, "(line 4)Bye"):
        page.keyboard.press("n")
        expect(page.locator("#issues [aria-current]")).to_contain_text(text)
    expect_time(page, "11.000")
    page.get_by_role("button", name="Warnings 1").press("Space")
    expect(page.locator("#issues .entry")).to_have_count(4)
    expect(page.locator("#play")).to_have_text("Play")


def test_the_waveform_shows_sound_and_shots_and_seeks(open_page):
    page = open_page(job())
    expect_time(page, "00:00.000")
    row = picture(page, "#detail")[40].astype(int)
    seconds = np.linspace(0, 12, len(row))
    sound, shot = (
        seconds[np.abs(row - color).sum(axis=1) < 30] for color in ((91, 143, 199), (111, 220, 155))
    )
    assert (sound.min(), sound.max(), shot.mean()) == pytest.approx((1, 3, 3.5), abs=0.05)
    page.locator("#detail").click(position={"x": len(row) * 4.5 / 12, "y": 60})
    expect(page.locator("#captions .fill")).to_have_text(AWKWARD)


@pytest.mark.parametrize(
    ("name", "codecs", "notice"),
    [
        ("old.avi", ["-c:v", "ffv1", "-c:a", "pcm_s16le"], "codec or container"),
        ("picture.mkv", ["-c:v", "ffv1", "-c:a", "libvorbis"], "its video codec"),
        ("sound.mkv", ["-c:v", "libvpx", "-c:a", "wavpack"], "its audio codec"),
        ("moved.mp4", None, "it has moved"),
    ],
)
def test_it_says_what_the_browser_cannot_play_and_takes_another_file(
    open_page, folder, request, name, codecs, notice
):
    if codecs:
        make_video(folder / name, *codecs)
    page = open_page(job(media_path=Path(name)))
    page.keyboard.press("Space")
    # Firefox refuses a whole file for one stream that it lacks.
    either = re.compile(f"{notice}|codec or container" if "firefox" in request.node.name else notice)
    expect(page.locator("#notice")).to_contain_text(either, timeout=15_000)
    expect(page.locator("#transcript [aria-current]")).to_have_count(1, timeout=15_000)
    page.locator("#file").set_input_files(folder / NAME)
    expect(page.locator("#video")).to_have_js_property("videoWidth", 64)
    expect(page.locator("#notice")).to_be_hidden()


def test_a_page_with_no_recording_and_no_cues_says_so(open_page):
    page = open_page(captions())
    expect(page.locator("#notice")).to_contain_text("without a recording")
    expect(page.locator("#transcript")).to_have_text("There are no captions.")
    for key in ("n", "r", "ArrowDown", "ArrowUp", "End", "Space"):
        page.keyboard.press(key)


def test_a_long_transcript_follows_the_playhead_and_lays_out_only_what_shows(open_page):
    cues = [cue(f"Cue {index} of\na long talk", index * 3000, index * 3000 + 2500) for index in range(2400)]
    page = open_page(captions(*cues))
    page.keyboard.press("End")
    current = page.locator("#transcript [aria-current]")
    expect(current).to_contain_text("Cue 2399 of")
    expect(current).to_be_in_viewport()
    drawn = page.locator("#transcript .entry").evaluate_all(
        "(rows) => rows.filter((row) => row.checkVisibility({ contentVisibilityAuto: true })).length"
    )
    assert 0 < drawn <= 200


@pytest.mark.parametrize(
    "size", [ZOOMED, {"width": 1024, "height": 640}, {"width": 340, "height": 190}], ids=str
)
def test_every_part_is_usable_in_a_small_window(open_page, size):
    page = open_page(job(media_path=Path("moved.mp4")))
    page.set_viewport_size(size)
    expect(page.locator("#notice")).to_be_visible()
    assert_usable(page)


def test_it_seeks_when_the_server_has_no_byte_ranges(open_page, folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page = open_page(job(), f"http://127.0.0.1:{server.server_port}")
        page.locator("#transcript time").last.click()
        expect(page.locator("#video")).to_have_js_property("currentTime", 7)
        expect(page.locator("#notice")).to_be_hidden()
        server.shutdown()
    expect_time(page, "00:07.000")


def doubtful(text, start_ms):
    return (text, start_ms, start_ms + 200, True, 0.2)


def test_replaying_a_cue_loses_no_entry(open_page):
    words = [
        doubtful("one", 1000),
        ("and", 1300, 1500),
        doubtful("two", 2000),
        ("and", 2300, 2500),
        doubtful("three", 6000),
    ]
    page = open_page(captions(timed_cue(500, 6500, *words)))
    current = page.locator("#issues [aria-current]")
    press(page, "n", "n", "r", "n")
    expect(current).to_contain_text("three")
    press(page, "p", "p", "r")
    page.evaluate("review.player.position = 6400")  # Spares the wait for the cue's end.
    expect_time(page, "00:06.499")
    press(page, "n")
    expect(current).to_contain_text("two")


def test_entries_and_cues_past_the_recordings_end_are_reached(open_page):
    cues = [timed_cue(at, at + 400, doubtful(f"w{at}", at)) for at in (11_000, 20_000, 30_000)]
    page = open_page(captions(*cues, media=MediaInfo(12_000, 64, 36), media_path=Path(NAME)))
    expect(page.locator("#video")).to_have_js_property("videoWidth", 64)
    for key, text in [
        ("n", "w11000"),
        ("n", "w20000"),
        ("n", "w30000"),
        ("ArrowUp", "w20000"),
        ("p", "w11000"),
    ]:
        press(page, key)
        expect(page.locator("#captions .fill")).to_have_text(text)
    expect(page.locator("#video")).to_have_js_property("currentTime", 11)
    press(page, "ArrowDown", "r")
    expect_time(page, "00:20.399")


def test_the_keys_work_after_the_speed_menu_and_on_any_layout(open_page):
    page = open_page(job())
    page.locator("#speed").focus()
    page.locator("#speed").select_option("0.5")
    press(page, "ArrowDown", "n")
    expect_time(page, "00:02.000")
    page.locator("body").dispatch_event("keydown", {"key": "т", "code": "KeyN"})
    expect_time(page, "00:07.000")
    press(page, "Space")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#video")).to_have_js_property("playbackRate", 0.5)
    press(page, "?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Next thing to check")


@pytest.mark.parametrize(
    ("difference", "doubt"),
    [({"seconds": 5}, "it lasts 00:05.0, not 00:12.0"), ({"loud": "6,9"}, "its sound does not match")],
)
def test_a_wrong_file_is_questioned_and_can_be_chosen_again(open_page, folder, tmp_path, difference, doubt):
    make_video(tmp_path / "other.webm", *WEBM, **difference)
    page = open_page(job(media_path=Path("moved.mp4")))
    page.locator("#file").set_input_files(tmp_path / "other.webm")
    expect(page.locator("#notice")).to_contain_text(f"other.webm seems to be another recording: {doubt}")
    expect(page.locator("#video")).to_be_hidden()
    page.get_by_role("button", name="Use it anyway").click()
    expect(page.locator("#video")).to_be_visible()
    expect(page.get_by_role("button", name="Recording…")).to_be_visible()
    page.locator("#file").set_input_files(folder / NAME)
    expect(page.locator("#remark")).to_have_text(f"Opened {NAME}.")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_search_crosses_line_breaks_and_cues(open_page):
    cues = (
        cue("We took the\nboat (out)", 1000, 3000),
        cue("at dawn.", 4000, 5000),
        cue("東京の\n天気", 6000, 7000, "ja"),
    )
    page = open_page(captions(*cues))
    first = page.locator("#transcript .text").first
    assert first.get_by_text("boat").bounding_box()["y"] > first.get_by_text("the").bounding_box()["y"]
    assert page.evaluate("find('took the boat')"), "the browser's own search"
    for phrase, found in [("THE boat", "theboat"), ("(out) at", "(out)at"), ("の天", "の天")]:
        press(page, "/")
        page.locator("#find").fill(phrase)
        expect(page.locator("#matches")).to_have_text("1 of 1")
        assert found in "".join(page.locator(".found").all_text_contents())
        press(page, "Escape")
    expect_time(page, "00:06.")


def test_overlapping_cues_each_light_their_own_word_and_can_be_stepped_to(open_page):
    long = timed_cue(1000, 9000, ("Long", 1000, 3000), ("speech", 3000, 9000))
    page = open_page(captions(long, cue("Also", 1000, 1500), cue("Yes", 2000, 2500), cue("No", 5000, 6000)))
    for text in ("Long speech", "Also", "Yes", "No"):
        press(page, "ArrowDown")
        expect(page.locator("#transcript [aria-current] .text")).to_have_text(text)
    expect(page.locator(".spoken")).to_have_text(["speech", "No"])
    press(page, "ArrowLeft")
    expect(page.locator(".spoken")).to_have_text(["speech"])
    expect(page.locator("#transcript [aria-current] .text")).to_have_text("Long speech")


def test_times_are_the_files_own_with_a_start_timecode(open_page):
    page = open_page(job(start_timecode="10:00:00:00", fps=Fraction(25)))
    expect(page.locator("#transcript time").first).to_have_text("10:00:01.0")
    press(page, "n")
    expect_time(page, "10:00:02.000")
    expect(page.locator("#issues [aria-current] time")).to_have_text("10:00:02.0")
    expect(page.locator("#video")).to_have_js_property("currentTime", 2)


def test_a_video_with_no_sound_plays_without_a_warning(open_page, folder):
    make_video(folder / "silent.webm", "-c:v", "libvpx", "-an")
    made = captions(cue("Hi", 0, 900), media=MediaInfo(12_000, 64, 36), media_path=Path("silent.webm"))
    page = open_page(made)
    expect(page.locator("#video")).to_have_js_property("videoWidth", 64)
    press(page, "r")
    expect_time(page, "00:00.899")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_files_cues_keep_their_numbers_and_breaches_however_wrong(open_page):
    cues = cue("Late", 5000, 6000), timed_cue(3000, 2000, ("Backwards", 3000, 3000)), Cue(1000, 2000, ())
    breaches = (
        Breach(2, 3000, "order", "ends before it starts", True),
        Breach(0, 7000, "gap", "no cue", False, 9000),
    )
    page = open_page(captions(*cues, breaches=breaches))
    expect(page.locator("#transcript .number")).to_have_text(["3", "2", "1"])
    expect(page.locator("#issues b")).to_have_text(["Cue 2", "Timing"])
    press(page, "n")
    expect(page.locator("#cue-line")).to_contain_text("ends before it starts")
    expect(page.locator("#transcript [aria-current][data-flag=error]")).to_contain_text("Backwards")


def test_replay_plays_a_sound_entrys_span_until_a_cue_is_picked(open_page):
    made = captions(cue("Hola", 1000, 1200), cue("Adiós", 1300, 1500))
    findings = (Finding("foreign", 900, 1600, "Spanish"),)
    page = open_page(replace(made, transcript=replace(made.transcript, findings=findings)))
    press(page, "n")
    expect(page.locator("#transcript [aria-current]")).to_contain_text("Hola")
    press(page, "r")
    expect_time(page, "00:01.599")
    page.locator("#transcript time").first.click()
    press(page, "r")
    expect_time(page, "00:01.199")
