"""What a review page shows and plays, and what is written beside it."""

import io
import json
import os
import re
import shutil
import stat
from pathlib import Path
from threading import Event

import av
import pytest

from captioner import Batch, Captioner, Options, Output, caption, caption_many, check
from captioner.core.errors import JobCancelledError
from captioner.core.options import ModelOptions
from captioner.media.audio import open_audio
from captioner.media.playable.copying import Copier
from captioner.pipeline.playback import playable_versions
from tests.fakes import word_file
from tests.media.measures import assert_speech
from tests.speech import TEXT, ffmpeg, speech_file

SUBTITLES = """1
{0}:00:00,500 --> {0}:00:00,900
A line that is far too long for twenty  letters, and far too quick

2
{0}:00:00,800 --> {0}:00:09,500
It overlaps,
and has
three lines.

3
{0}:00:40,000 --> {0}:00:41,000
After the end.
"""
STRICT = {"presets": ["netflix"], "overrides": {"layout.max_chars": 20}, "language": "en"}
PICTURE = ["-f", "lavfi", "-i", "color=s=64x64:r=25:d=12"]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder, speech, john = tmp_path_factory.mktemp("recordings"), speech_file(), speech_file(voice="john")
    ffmpeg(*PICTURE, "-i", speech, "-metadata", "location=+48.85+002.29/", folder / "v.mp4")
    ffmpeg("-i", folder / "v.mp4", "-c", "copy", folder / "v.mkv")
    ffmpeg("-i", folder / "v.mp4", "-c", "copy", "-an", folder / "mute.mp4")
    ffmpeg("-i", john, "-i", speech, "-map", "0", "-map", "1", folder / "two.m4a")
    ffmpeg("-i", speech, "-q:a", "4", folder / "a.mp3")
    return folder


@pytest.fixture(autouse=True)
def _project(recordings, tmp_path, monkeypatch):
    shutil.copytree(recordings, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("in.srt").write_text(SUBTITLES.format("00"))
    word_file("w.json")


def content(page="r.html"):
    text = page.decode() if isinstance(page, bytes) else Path(page).read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', text, re.DOTALL)[1])


def shown(page="r.html"):
    """Its cues and its breaches."""
    found = content(page)
    cues = [(cue[1], cue[2], [[word[0] for word in line] for line in cue[4]]) for cue in found["cues"]]
    return cues, sorted((each["start"], each["group"], each["message"]) for each in found["issues"])


def checked(subtitles, options):
    found = check(subtitles, options)
    cues = [(c.start_ms, c.end_ms, [[word.text for word in line] for line in c.lines]) for c in found.cues]
    return cues, sorted((b.start_ms, "error" if b.is_error else "warning", b.message) for b in found.breaches)


def copies():
    return sorted(path.as_posix() for path in Path().rglob("*.playable*"))


@pytest.mark.parametrize("others", [(), ("out.json", "out.txt")])
@pytest.mark.parametrize("settings", [{}, STRICT, STRICT | {"media": "v.mp4"}, {"media": "a.mp3"}])
def test_a_page_of_someones_subtitles_shows_them_with_what_check_finds(settings, others):
    caption("in.srt", "r.html", *others, options=Options(**settings))
    cues, breaches = shown()
    assert (cues, breaches) == checked("in.srt", Options(**settings))
    assert [cue[:2] for cue in cues] == [(500, 900), (800, 9500), (40_000, 41_000)]
    assert sum(group == "error" for _, group, _ in breaches) >= 3


@pytest.mark.parametrize("settings", [{}, STRICT | {"media": "v.mp4"}])
def test_beside_restyled_subtitles_the_page_shows_those(settings):
    caption("in.srt", "r.html", "out.srt", options=Options(**settings))
    assert shown() == checked("out.srt", Options(**settings))
    assert not settings or shown()[0] != checked("in.srt", Options(**settings))[0]


def test_the_page_shows_the_lines_of_a_format_that_breaks_them_again():
    caption(word_file("w.json", "These seven words need forty whole letters."), "r.html", "out.scc")
    assert max(len(" ".join(line)) for cue in shown()[0] for line in cue[2]) <= 32


def test_the_summary_counts_what_the_page_shows(run):
    said = run("in.srt", "-p", "netflix", "--max-chars", "20", "-l", "en", "-o", "r.html").stderr
    assert f"{sum(group == 'error' for _, group, _ in shown()[1])} errors" in said


@pytest.mark.parametrize("source", ["in.srt", "w.json"])
def test_a_video_with_no_sound_gets_a_page(source):
    caption(source, "r.html", options=Options(media="mute.mp4"))
    assert (content()["source"], content()["waveform"], content()["hasPicture"]) == ("./mute.mp4", "", True)


@pytest.mark.parametrize("hour", ["00", "01"])
@pytest.mark.parametrize("settings", [{"media": "v.mp4"}, {"fps": "25"}])
def test_with_a_start_timecode_cues_lie_on_the_recording_and_show_the_files_times(hour, settings):
    Path("timed.srt").write_text(SUBTITLES.format(hour))
    caption("timed.srt", "r.html", options=Options(start_timecode="01:00:00:00", **settings))
    assert content()["clockStart"] == 3_600_000
    assert shown()[0] == checked("in.srt", Options(**settings))[0]


def test_subtitles_that_count_from_the_timecode_keep_their_times_in_a_file():
    Path("timed.srt").write_text(SUBTITLES.format("01"))
    caption("timed.srt", "out.vtt", options=Options(start_timecode="01:00:00:00", media="v.mp4"))
    assert "01:00:40.000 --> 01:00:41.000" in Path("out.vtt").read_text()


def test_a_recording_that_plays_is_not_copied():
    caption("w.json", "r.html", options=Options(media="v.mp4"))
    assert (content()["source"], content()["sourceWarning"], copies()) == ("./v.mp4", "", [])


def test_a_copy_goes_beside_the_page_with_no_tags_and_no_more_readers(run):
    Path("pages").mkdir()
    Path("v.mkv").chmod(0o600)
    said = run("w.json", "--media", "v.mkv", "-o", "pages/r.html").stderr
    found, copy = content("pages/r.html"), Path("pages/v.mkv.playable.mp4")
    assert (found["source"], found["title"]) == (f"./{copy.name}", "v.mkv")
    assert str(copy) in said and "shows the path" not in said
    assert b"48.85" in Path("v.mkv").read_bytes() and b"48.85" not in copy.read_bytes()
    with av.open(str(copy)) as media:
        assert "location" not in media.metadata
    assert os.name == "nt" or stat.S_IMODE(copy.stat().st_mode) == 0o600


def test_pages_share_a_copy_until_the_recording_changes():
    copy, options = Path("a.mp3.playable.m4a"), Options(media="a.mp3")
    caption("w.json", "r.html", options=options)
    made = copy.stat().st_mtime_ns
    caption("w.json", "other.html", options=options)
    assert copy.stat().st_mtime_ns == made and content("other.html")["source"] == f"./{copy}"
    ffmpeg("-y", "-i", speech_file(voice="john"), "a.mp3")
    caption("w.json", "r.html", options=options)
    assert copies() == [str(copy)]
    with open_audio(copy) as audio:
        assert_speech(audio, voice="john")


def test_a_page_takes_the_copy_that_the_editor_made(monkeypatch):
    media = caption("w.json", "r.html", options=Options(media="v.mkv", playable_copy=False)).transcript.media
    *_, made = playable_versions(Path("v.mkv"), media)
    monkeypatch.delattr(Copier, "write")
    caption("w.json", "r.html", options=Options(media="v.mkv"))
    assert Path("v.mkv.playable.mp4").read_bytes().startswith(made.path.read_bytes())


def test_no_file_but_that_recordings_own_copy_is_replaced(run):
    shutil.copy("two.m4a", "a.mp3.playable.m4a")
    Path("day 2").mkdir()
    shutil.copy("a.mp3", "day 2")
    for page, media in [("r.html", "a.mp3"), ("s.html", "day 2/a.mp3"), ("r.html", "a.mp3")]:
        run("w.json", "--media", media, "-o", page, "--overwrite")
    assert Path("a.mp3.playable.m4a").read_bytes() == Path("two.m4a").read_bytes()
    assert content()["source"] == "./a.mp3.playable-2.m4a"
    assert content("s.html")["source"] == "./a.mp3.playable-3.m4a"


def test_saved_words_remember_their_track():
    options = Options(audio_track=2, text=TEXT, language="en")
    caption("two.m4a", "w2.json", "r.html", options=options, models=ModelOptions(model="tiny"))
    Path("later").mkdir()
    caption("w2.json", "later/r.html", options=Options(media="two.m4a"))
    for folder in (Path(), Path("later")):
        with open_audio(folder / content(folder / "r.html")["source"]) as audio:
            assert_speech(audio)
    caption("w2.json", "r.html", options=Options(media="v.mp4"))  # It has no second track.
    assert content()["source"] == "./v.mp4"


def test_a_batch_never_takes_a_copy_for_an_input(transcribers):
    Path("folder").mkdir()
    caption("w.json", "folder/r.html", options=Options(media="a.mp3"))
    shutil.copy("two.m4a", "folder/mine.playable.m4a")
    for inputs in (["folder"], sorted(Path("folder").glob("*.m4a"))):
        report = caption_many(inputs, Batch(dry_run=True))
        assert [Path(file.source).name for file in report.files] == ["mine.playable.m4a"]


def test_a_page_of_piped_input_gets_the_recording_beside_it():
    options = Options(text=TEXT, language="en")
    caption(
        io.BytesIO(Path("v.mp4").read_bytes()), "r.html", options=options, models=ModelOptions(model="tiny")
    )
    assert content()["source"] == "./r.playable.mp4"
    with open_audio(Path("r.playable.mp4")) as audio:
        assert_speech(audio)


def test_without_a_copy_both_the_job_and_the_page_warn(run):
    piped = run("w.json", "--media", "a.mp3", "-o", "-", "-f", "html")
    declined = run("w.json", "--media", "a.mp3", "-o", "r.html", "--no-playable-copy")
    for result, found in [(piped, content(piped.stdout_bytes)), (declined, content())]:
        assert "guess where to seek" in result.stderr and "guess where to seek" in found["sourceWarning"]
        assert found["source"] == "./a.mp3"
    assert copies() == []


def test_a_full_disk_costs_only_the_copy(run, monkeypatch):
    def fill(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Copier, "write", fill)
    assert "No space left" in run("w.json", "--media", "a.mp3", "-o", "r.html").stderr
    assert content()["sourceWarning"] and copies() == []


def test_cancelling_the_copy_keeps_the_subtitles_and_leaves_no_part():
    cancel, before = Event(), set(Path().iterdir())
    captioner = Captioner(progress=lambda step: step.task == "copy" and cancel.set())
    with captioner, pytest.raises(JobCancelledError):
        captioner.caption("w.json", Output("r.html"), "o.srt", options=Options(media="v.mkv"), cancel=cancel)
    assert set(Path().iterdir()) - before == {Path("o.srt")}


def test_the_copy_of_a_surround_film_has_the_dialogue():
    ffmpeg("-i", "v.mp4", "-c:v", "copy", "-c:a", "ac3", "-ar", "48000", "-ac", "6", "film.mkv")
    caption("w.json", "r.html", options=Options(media="film.mkv"))
    with open_audio(Path("film.mkv.playable.mp4")) as audio:
        assert_speech(audio, within_ms=8)
