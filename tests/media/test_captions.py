"""Awkward files get the same words as the plain one, at the right times, from a real model."""

import pytest
from rapidfuzz.distance import Levenshtein

from captioner import Captioner, ModelOptions, Options
from tests.speech import speech_file

NOISE = "-f lavfi -i anoisesrc=c=pink:a=0.5:r=16000:seed=1"
SURROUND = "[0][1]amerge,pan=5.1|FC=c0|FL=c1|FR=c1|BL=c1|BR=c1"


def spelled(words):
    return [word.text.strip(",.").lower().replace("7", "seven") for word in words]


@pytest.fixture(scope="module")
def hear():
    with Captioner(ModelOptions(model="tiny", aligner="whisper", threads=1)) as models:
        yield lambda path: models.transcribe(path, Options(language="en")).words


@pytest.fixture(scope="module")
def plain(hear):
    return hear(speech_file())


@pytest.mark.parametrize(
    ("recipe", "first_shift_ms", "last_shift_ms"),
    [
        ("-i v.mp4 -itsoffset 4 -i s.wav -c:v copy -c:a aac o.mp4", 4000, 4000),
        ("-i v.mp4 -itsoffset 4 -i s.wav -c:v mpeg2video -c:a mp2 -output_ts_offset 600 o.ts", 4000, 4000),
        ("-i v.mp4 -i s.wav -c:v copy -af \"asetpts='PTS+gte(T,6.3)*3/TB'\" -c:a flac o.mkv", 0, 3000),
        ("-i s.wav -af pan=stereo|c0=c0|c1=-1*c0 o.wav", 0, 0),
        (
            f"-i s.wav {NOISE} -filter_complex {SURROUND} -ar 48000 o.ac3",
            0,
            0,
        ),
        (
            "-f lavfi -t 12 -i anullsrc=cl=stereo -i s.wav -map 0 -map 1 "
            "-metadata:s:a:0 language=jpn -metadata:s:a:1 language=eng -c:a flac o.mkv",
            0,
            0,
        ),
        ("-i s.wav -af volume=-50dB o.flac", 0, 0),
    ],
)
def test_the_words_are_those_of_the_plain_file(make, hear, plain, recipe, first_shift_ms, last_shift_ms):
    words = hear(make(recipe))
    assert len(plain) > 30
    assert spelled(words) == spelled(plain)
    assert words[0].start_ms - plain[0].start_ms == pytest.approx(first_shift_ms, abs=50)
    assert words[-1].start_ms - plain[-1].start_ms == pytest.approx(last_shift_ms, abs=50)


@pytest.mark.parametrize("harm", ["-ar 8000 -c:a pcm_alaw", "-af volume=20dB"])
def test_telephone_and_clipped_sound_cost_the_smallest_model_a_word_at_most(make, hear, plain, harm):
    words = hear(make(f"-i s.wav {harm} o.wav"))
    assert len(words) == len(plain)
    assert Levenshtein.distance(spelled(words), spelled(plain)) <= 1
