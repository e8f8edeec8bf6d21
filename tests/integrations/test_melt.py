"""MLT, the engine of Kdenlive, draws our subtitles on the right frames.

Kdenlive attaches the filter avfilter.subtitles to its timeline: see SubtitleModel in its source.
"""

import json
import os
import random
import subprocess
from fractions import Fraction

import numpy as np
import pysubs2
import pytest

from tests.integrations.hosts import PATIENCE_S, host
from tests.speech import ffmpeg

WIDTH, HEIGHT = 128, 72
RATES = ["24000/1001", "25", "30000/1001", "30", "60000/1001"]


def draw(path, fps, count):
    """The frames, as red, green and blue."""
    profile = path.with_name("profile")
    profile.write_text(
        f"frame_rate_num={fps.numerator}\nframe_rate_den={fps.denominator}\nwidth={WIDTH}\nheight={HEIGHT}\n"
        "description=Small\ncolorspace=709\n"
        "progressive=1\nsample_aspect_num=1\nsample_aspect_den=1\ndisplay_aspect_num=16\ndisplay_aspect_den=9\n"
    )
    video = path.with_name("drawn.avi")
    command = [
        host("melt"),
        "-silent",
        "-profile",
        profile,
        "color:black",
        f"length={count}",
        f"out={count - 1}",
    ]
    command += ["-filter", "avfilter.subtitles", f"av.filename={path}", "-consumer", f"avformat:{video}"]
    command += ["vcodec=ffv1", "an=1", "real_time=0"]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    subprocess.run(command, stdin=subprocess.DEVNULL, env=environment, check=True, timeout=PATIENCE_S)
    pixels = ffmpeg("-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(pixels, np.uint8).reshape(count, HEIGHT, WIDTH, 3)


def word_file(path, fps, words):
    """Each word has its text, its first frame and the frame after its last."""
    rows = [
        {"word": text, "start": float(start / fps), "end": float(end / fps)} for text, start, end in words
    ]
    media = {"width": WIDTH, "height": HEIGHT, "fps": str(fps)}
    path.write_text(json.dumps({"version": 1, "language": "en", "media": media, "words": rows}))
    return path


def changes(values):
    return (np.flatnonzero(np.diff(values)) + 1).tolist()


def is_misread(frame, fps):
    """FFmpeg's filter truncates a floating-point time, which puts a few frames a millisecond early."""
    return int(frame * float(1 / fps) * 1000) < int(frame / fps * 1000)


@pytest.mark.parametrize("rate", RATES)
def test_each_cue_comes_and_goes_on_its_frame(run, tmp_path, rate):
    fps, rng, words, frame = Fraction(rate), random.Random(1), [], 0
    for _ in range(40):
        frame += rng.randint(14, 19)
        words.append(("Word.", frame, frame + rng.randint(6, 9)))
    exact = ["--max-words", 1, "--min-duration", 0.05, "--reading-speed", 0, "--size", 25]
    exact += ["--set", "timing.lead_out=0", "--set", "timing.chain=0"]
    run(word_file(tmp_path / "words.json", fps, words), "-o", "out.srt", "-o", "out.ass", *exact)
    # Kdenlive's import takes the nearest frames.
    edges = [round(ms * fps / 1000) for cue in pysubs2.load("out.srt") for ms in (cue.start, cue.end)]
    assert edges[::2] == [start for _, start, _ in words]
    for name, unit_ms in (("out.srt", 1), ("out.ass", 10)):
        late = [is_misread(edge, fps) and edge / fps * 1000 % unit_ms == 0 for edge in edges]
        is_shown = draw(tmp_path / name, fps, edges[-1] + 3).max(axis=(1, 2, 3)) > 60
        assert changes(is_shown) == np.add(edges, late).tolist(), name


@pytest.mark.parametrize(
    ("effect", "rate"), [("switch", "25"), ("switch", "30000/1001"), ("word", "30000/1001")]
)
def test_each_karaoke_word_lights_on_its_frame(run, tmp_path, rate, effect):
    fps, rng, words, frame = Fraction(rate), random.Random(2), [], 5
    for number in range(40):
        words.append(("HH." if number % 4 == 3 else "HH", frame, frame := frame + rng.randint(5, 11)))
        frame += 60 * (number % 4 == 3)
    path = tmp_path / "out.ass"
    look = ["--effect", effect, "--size", 20, "--highlight-color", "red"]
    # Speech does not keep to frames: a word belongs to the first frame after it begins.
    early = [rng.uniform(0.2, 0.8) for _ in words]
    spoken = [(text, start - by, end - 0.8) for (text, start, end), by in zip(words, early, strict=True)]
    run(word_file(tmp_path / "words.json", fps, spoken), "-o", path, *look)
    frames = draw(path, fps, frame).astype(int)
    is_lit = (frames[..., 0] - frames[..., 1] > 100).any(axis=1)
    reach = (is_lit * np.arange(WIDTH)).max(axis=1)  # The right edge of what is lit.
    assert (np.flatnonzero(np.diff(reach) > 4) + 1).tolist() == [start for _, start, _ in words]


def test_a_sweep_fills_a_word_while_it_is_spoken(run, tmp_path):
    fps, path = Fraction(30000, 1001), tmp_path / "out.ass"
    words = word_file(tmp_path / "words.json", fps, [("HHHHHH", 10, 40)])
    run(words, "-o", path, "--effect", "sweep", "--size", 30, "--highlight-color", "red")
    frames = draw(path, fps, 43).astype(int)
    is_lit = (frames[..., 0] - frames[..., 1] > 100).any(axis=1)
    reach = (is_lit * np.arange(WIDTH)).max(axis=1)
    left, right = np.flatnonzero(is_lit[-1])[[0, -1]]
    assert not reach[:11].any()
    assert reach[12:41] == pytest.approx(np.linspace(left, right, 31)[2:], abs=(right - left) / 30 + 2)
