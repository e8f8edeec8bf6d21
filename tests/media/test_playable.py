import os
from dataclasses import dataclass

import av
import numpy as np
import pytest

from captioner.core.captions import Transcript
from captioner.core.context import JobContext
from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.core.progress import no_progress
from captioner.core.types import SAMPLE_RATE
from captioner.media.audio import open_audio
from captioner.media.playable.plan import plan_copy
from captioner.media.source import MediaFile
from captioner.pipeline.job import JobRunner
from captioner.pipeline.playback import playable_versions, with_sound
from tests.media.browsing import FPS, make_ingredients, open_browser, read_picture, read_tone
from tests.media.playable_cases import AS_IS, CASES

TRIES_ALL = os.environ.get("CAPTIONER_TEST_BROWSERS") == "all"
IN_BROWSERS = list(CASES) if TRIES_ALL else ["variable MP3", "second track", "starts at 10 s"]
# These take the same paths as others, so they are left to that longer run.
VARIANTS = """MOV; M4A; Vorbis; anamorphic MP4; turned MP4; constant MP3; MP3 with no header; 16 kHz MP3;
    AIFF; Matroska; late picture in Matroska; WebM from 10 s; MPEG-TS; DTS; MXF; HEVC; MPEG-4 in AVI; MPEG-2;
    damaged MP4; damaged MP3; 5.1 AAC; odd size; slides"""
DECODED = [name for name in CASES if TRIES_ALL or name not in map(str.strip, VARIANTS.split(";"))]


@pytest.fixture(scope="module")
def clocks(tmp_path_factory):
    make_ingredients(folder := tmp_path_factory.mktemp("clocks"))
    return folder


@pytest.fixture(scope="module")
def runner():
    yield (runner := JobRunner(ModelOptions()))
    runner.close()


def studied(path, runner, **options):
    return with_sound(Transcript("en", ()), path, Options(**options), runner, JobContext()).media


def tone_near(path, time, track=None):
    """When captioner hears the tone that should start at about this time, and its pitch."""
    with open_audio(path, track=track) as audio:
        start_ms = round(time * 1000) - 150
        onset, pitch = read_tone(audio.read(start_ms, start_ms + 400), SAMPLE_RATE)
    return start_ms / 1000 + onset, pitch


@dataclass
class Made:
    treatment: str
    playable: object
    times: list
    """Of the case's moments, by captioner's clock, which counts an encoder's lead-in where a player would."""


@pytest.fixture(scope="module")
def made(clocks, runner, tmp_path_factory):
    known = {}

    def make(name):
        if name not in known:
            case, folder = CASES[name], tmp_path_factory.mktemp("case")
            for ingredient in clocks.iterdir():
                os.link(ingredient, folder / ingredient.name)
            media = studied(path := case.make(folder), runner, **case.options)
            plan = plan_copy(MediaFile(path, path.name), media, no_progress)
            *_, last = playable_versions(path, media)
            assert (last.path == path) == (not plan.fault)
            times = []
            for time, _, pitch in case.moments:
                heard = (time, None) if pitch is None else tone_near(path, time, media.audio_tracks[0])
                assert heard == (pytest.approx(time, abs=0.09), pitch)
                times.append(heard[0])
            treatment = f"{plan.picture} {plan.sound}".lower() if plan.fault else AS_IS
            known[name] = Made(treatment, last.path, times)
        return known[name]

    return make


def frame_at(path, time):
    with av.open(str(path)) as media:
        frames = [frame for frame in media.decode(video=0) if frame.time <= time + 0.5 / FPS]
        return np.rot90(frames[-1].to_ndarray(format="rgb24"), round(frames[-1].rotation / 90))


@pytest.mark.parametrize("name", DECODED)
def test_a_copy_is_made_only_where_needed_and_is_on_the_clock(made, name):
    case, result = CASES[name], made(name)
    assert result.treatment == case.treatment
    for time, frame, (_, _, pitch) in zip(result.times, case.frames(), case.moments, strict=True):
        if pitch is not None:
            assert tone_near(result.playable, time) == (pytest.approx(time, abs=0.003), pitch)
        if frame is not None:
            assert read_picture(frame_at(result.playable, time)) == round(frame)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with open_browser(request.param, tmp_path_factory.mktemp("served")) as browser:
        yield browser


@pytest.mark.parametrize("name", IN_BROWSERS)
def test_after_a_seek_a_browser_shows_and_plays_what_the_clock_says(browser, made, name):
    case, result = CASES[name], made(name)
    pitches = [pitch for _, _, pitch in case.moments]
    seen = browser.seek(result.playable, result.times, listens=pitches[0] is not None)
    assert [each.frame for each in seen] == [frame and round(frame) for frame in case.frames()]
    assert [each.pitch for each in seen] == pitches
    if pitches[0] is not None:
        assert [each.tone_s for each in seen] == pytest.approx(result.times, abs=0.5 / FPS)
    width, height = seen[0].size
    assert width * case.size[1] == pytest.approx(height * case.size[0], rel=0.01)
