import pytest

from captioner.core.errors import OptionError
from captioner.media.audio import open_audio
from captioner.media.mux import mux
from captioner.media.probe import probe
from tests.media.measures import assert_speech, ffprobe


@pytest.fixture
def latin1(make, tmp_path):
    """A film whose first track is audio description. Its tags are in Latin-1, but for one in UTF-8."""
    (tmp_path / "tags").write_bytes(
        b";FFMETADATA1\ntitle=Caf\xe9\ncomment=\xe3\x82\xb5\n"
        b"[STREAM]\ntimecode=d\xe9but\n[STREAM]\ntitle=H\xf6rfilm\n[STREAM]\ntitle=Espa\xf1ol\n"
        b"[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=9\ntitle=\x93\xc9t\xe9\x94\n"
    )
    tags = " ".join(f"-map_metadata:s:{index} 3:s:{index}" for index in range(3))
    path = make(
        f"-i v.mp4 -i john.wav -i s.wav -i tags -map 0 -map 1 -map 2 -map_metadata 3 {tags} "
        "-c:v copy -c:a flac o.mkv"
    )
    assert b"H\xf6rfilm" in path.read_bytes()
    return path


def test_latin1_titles_choose_and_name_the_tracks(latin1):
    with open_audio(latin1) as audio:
        assert_speech(audio)
    with pytest.raises(OptionError, match=r'1 \("Hörfilm"\), 2 \("Español"\)'), open_audio(latin1, track=3):
        pass


def test_no_surrogate_reaches_the_results(latin1):
    assert probe(latin1).timecode == "début"


@pytest.mark.parametrize("extension", ["mkv", "mp4"])
def test_latin1_tags_are_copied_as_utf8(latin1, extension):
    target = latin1.with_name(f"copy.{extension}")
    mux(latin1, target, "WEBVTT\n\n00:01.000 --> 00:02.000\nword\n", container=extension, language="en")
    result = ffprobe(target)
    tags = {key.lower(): value for key, value in result["format"]["tags"].items()}
    assert (tags["title"], tags["comment"]) == ("Café", "サ")
    assert result["chapters"][0]["tags"]["title"] == "“Été”"
