import threading

import pytest

from captioner.media.shots import find_shot_changes
from tests.speech import SAMPLE, speech_file

MOVING = "testsrc2=s=160x90:r=25"


def test_the_samples_cuts_are_found_to_the_frame():
    assert find_shot_changes(SAMPLE) == (195_000 // 24, 286_000 // 24)


@pytest.mark.parametrize(
    "output", ["o.mp4", "-output_ts_offset 600 o.ts", "-output_ts_offset 9 o.mkv", "-bf 0 o.avi"]
)
def test_cuts_are_on_the_players_clock(make, output):
    shots = f"{MOVING}:d=2[a];smptebars=s=160x90:d=0.2[b];{MOVING}:d=1,hflip[c];[a][b][c]concat=3"
    assert find_shot_changes(make(f"-filter_complex '{shots}' -bf 2 {output}")) == (2000, 2200)


@pytest.mark.parametrize(
    "effect",
    [
        "eq=brightness=0.7:enable='between(n,30,31)'",
        "fade=out:20:12,fade=in:0:12",
        "scroll=h=0.08",
        "fps=8,scroll=h=0.1,fps=25",
    ],
)
def test_flashes_fades_and_fast_motion_are_not_cuts(make, effect):
    assert find_shot_changes(make(f'-filter_complex "{MOVING}:d=3,{effect}" o.mp4')) == ()


def test_the_search_can_be_stopped():
    stop, steps = threading.Event(), []
    assert find_shot_changes(SAMPLE, stop, lambda step: (steps.append(step), stop.set())) == ()
    assert len(steps) == 1


def test_audio_has_no_cuts():
    assert find_shot_changes(speech_file()) == ()
