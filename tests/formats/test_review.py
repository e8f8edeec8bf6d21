import io
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from captioner.core.captions import Breach
from captioner.core.types import Finding, MediaInfo
from captioner.formats import review
from tests.formats.making import AWKWARD, captions, cue, lit_columns, timed_cue

NAME = "it's [1] #a%20<b>.webm"
MARKUP = "</script><img src=x onerror=alert(1)> $script <!--"


def make_video(path, *codecs):
    sources = ["-f", "lavfi", "-i", "color=black:64x36:r=5:d=12", "-f", "lavfi", "-i", "sine=r=48000:d=12"]
    subprocess.run(["ffmpeg", "-v", "error", *sources, *codecs, f"file:{path}"], check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    make_video(folder / NAME, "-c:v", "libvpx", "-c:a", "libvorbis")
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
def open_page(browser, folder):
    page, errors, requests = browser.new_page(viewport={"width": 1280, "height": 720}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def show(made):
        (folder / "review.html").write_bytes(review.write(made).encode())
        page.goto((folder / "review.html").as_uri())
        return page

    yield show
    page.close()
    assert not errors
    assert all(url.startswith((folder.as_uri(), "blob:")) for url in requests)


def expect_time(page, text):
    expect(page.locator("#clock")).to_contain_text(text)


def picture(page, selector):
    return np.asarray(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"))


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
        ("picture.mkv", ["-c:v", "ffv1", "-c:a", "libvorbis"], "cannot play the video codec"),
        ("sound.mkv", ["-c:v", "libvpx", "-c:a", "wavpack"], "cannot play its audio codec"),
        ("moved.mp4", None, "it has moved"),
    ],
)
def test_it_says_what_the_browser_cannot_play_and_takes_another_file(open_page, folder, name, codecs, notice):
    if codecs:
        make_video(folder / name, *codecs)
    page = open_page(job(media_path=Path(name)))
    page.keyboard.press("Space")
    expect(page.locator("#notice")).to_contain_text(notice, timeout=15_000)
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
