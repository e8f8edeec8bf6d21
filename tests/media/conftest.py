import shlex
import shutil

import pytest

from captioner.backends.silero import Silero
from tests.speech import ffmpeg, music, speech_file, write_wav


@pytest.fixture(scope="session")
def detector():
    return Silero()


@pytest.fixture(scope="session")
def ingredients(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ingredients")
    shutil.copy(speech_file(), folder / "s.wav")
    shutil.copy(speech_file(voice="john"), folder / "john.wav")
    write_wav(folder / "m.wav", music(12))
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:r=25:d=20", "-c:v", "mpeg4", folder / "v.mp4")
    return folder


@pytest.fixture
def make(ingredients, tmp_path):
    """Runs ffmpeg arguments that end in a file name, and returns that file.

    They can use s.wav and john.wav (12 s of speech), m.wav (music) and v.mp4 (20 s of black).
    """
    shutil.copytree(ingredients, tmp_path, dirs_exist_ok=True)

    def run(recipe):
        arguments = shlex.split(recipe)
        ffmpeg(*arguments, cwd=tmp_path)
        return tmp_path / arguments[-1]

    return run


@pytest.fixture
def with_cover(make):
    """A short video with cover art, and the image's bytes."""
    image = make("-f lavfi -i testsrc=s=32x32 -frames:v 1 c.png").read_bytes()
    make("-i v.mp4 -i s.wav -t 2.5 -c:v copy -metadata title=Film short.mp4")
    return make("-i short.mp4 -i c.png -map 0 -map 1 -c copy -disposition:v:1 attached_pic o.mp4"), image
