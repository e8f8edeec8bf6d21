import io
import subprocess
from base64 import b64encode

import numpy as np
import pytest
from PIL import Image

from tests.formats.making import (
    AWKWARD,
    cue,
    ffmpeg_reads,
    lit_columns,
    read,
    rewrite,
    summary,
    timed_cue,
    write,
)

LOAD = """async (text) => {
  document.body.innerHTML = `<style>::cue { font-size: 50px } ::cue(:past) { color: #ffd200 }</style>
    <video width=640 height=360><track default></video>`;
  const track = document.querySelector("track");
  track.src = URL.createObjectURL(new Blob([text], { type: "text/vtt" }));
  track.track.mode = "showing";
  await new Promise((resolve, reject) => Object.assign(track, { onload: resolve, onerror: reject }));
  return [...track.track.cues].map((cue) => {
    const html = cue.getCueAsHTML();
    const walker = document.createTreeWalker(html, NodeFilter.SHOW_PROCESSING_INSTRUCTION);
    const stamps = [];
    while (walker.nextNode()) stamps.push(walker.currentNode.data);
    const times = [cue.startTime, cue.endTime].map((seconds) => Math.round(seconds * 1000));
    return { cue: [...times, html.textContent], stamps };
  });
}"""


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


def test_exact_text():
    spoken = timed_cue(1000, 3000, ("one", 1000, 1400), ("two", 1500, 2000))
    assert write("vtt", spoken) == "WEBVTT\n\n00:00:01.000 --> 00:00:03.000\none two\n"
    assert write("vtt", spoken, karaoke=True).endswith("\n<c>one</c> <00:00:01.500><c>two</c>\n")
    assert write("vtt") == "WEBVTT\n"


@pytest.mark.parametrize("karaoke", [False, True])
def test_chromium_reads_every_cue_whole(page, karaoke):
    texts = [AWKWARD, "a < b\n--> c &amp;", "NOTE this", "<00:00:01.000>", "今日は晴れです。", "مرحبا بكم!"]
    cues = [cue(text, 3_599_000 + index * 2000, 3_600_500 + index * 2000) for index, text in enumerate(texts)]
    loaded = page.evaluate(LOAD, write("vtt", *cues, karaoke=karaoke))
    assert [
        (a, b, text.strip("\u202b\u202c")) for a, b, text in (entry["cue"] for entry in loaded)
    ] == summary(cues)
    assert [len(entry["stamps"]) for entry in loaded] == [(len(cue.words) - 1) * karaoke for cue in cues]


def test_stamps_rise_strictly_inside_the_cue(page):
    words = [("a", 900, 1100), ("b", 1200, 1200), ("c", 1200, 1500), ("d", 1999, 2000), ("e", 2000, 2100)]
    (loaded,) = page.evaluate(LOAD, write("vtt", timed_cue(1000, 2000, *words), karaoke=True))
    assert loaded == {"cue": [1000, 2000, "a b c d e"], "stamps": ["00:00:01.200", "00:00:01.999"]}


def test_chromium_lights_the_words_that_have_passed(page):
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=black:64x36:r=2:d=5", "-f", "webm", "-"]
    video = b64encode(subprocess.run(command, check=True, capture_output=True).stdout).decode()
    page.evaluate(LOAD, write("vtt", cue("one two three four", 0, 4000), karaoke=True))
    seek = """([source, time]) => new Promise((done) => {
      const video = document.querySelector("video");
      video.onseeked = done;
      if (video.src) video.currentTime = time;
      else Object.assign(video, { src: source, onloadeddata: () => (video.currentTime = time) });
    })"""
    edges = []
    for time in (0.5, 1.5, 3.5):
        page.evaluate(seek, [f"data:video/webm;base64,{video}", time])
        edges.append(lit_columns(np.asarray(Image.open(io.BytesIO(page.screenshot())))).max())
    assert edges[0] + 50 < edges[1] < edges[2] - 100


def test_ffmpeg_reads_karaoke_as_plain_cues(tmp_path):
    cues = [cue("a < b & c\nd --> e", 1000, 2500), cue("next", 3000, 4000)]
    assert ffmpeg_reads(tmp_path, "vtt", write("vtt", *cues, karaoke=True)) == summary(cues)


def test_karaoke_nests_inside_an_authors_tags(page):
    written = rewrite("vtt", read("00:00:00,000 --> 00:00:03,000\n<i>aa b</i>b <b>cc</b>"), karaoke=True)
    assert written.endswith("<i><c>aa</c> <00:00:01.000>b</i>b <00:00:02.000><b><c>cc</c></b>\n")
    assert page.evaluate(LOAD, written)[0]["cue"][2] == "aa bb cc"


def test_the_presets_position_becomes_a_setting():
    assert "00:00:01.000 line:0\n" in write("vtt", cue("up", 0, 1000), style={"position": "top"})
