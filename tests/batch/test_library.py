"""Which files a batch takes: exclusions, dry runs, and what a media library already has."""

import json
import shlex
from pathlib import Path

import pytest

from captioner import Batch, Options, caption_many
from tests.cli.test_startup import HEAVY, imported
from tests.fakes import recording
from tests.speech import ffmpeg

pytestmark = pytest.mark.usefixtures("transcribers", "run")

FILES = [
    "a.mkv",
    "Sample.MKV",
    "b.wav",
    "Extras/c.mkv",
    "s1/extras/x/d.mkv",
    "s1/e [720p].mkv",
    "s1/my extras.mkv",
]


def planned(*inputs, language=None, **settings):
    return caption_many(inputs, Batch(dry_run=True, **settings), Options(language=language)).files


def snapshot():
    return {path: path.stat().st_mtime_ns for path in (Path(), *Path().rglob("*"))}


def video(path, recipe):
    """The recipe can use a picture, a sound and subtitles: inputs 0, 1 and 2."""
    Path("cue.srt").write_text("1\n00:00:00,000 --> 00:00:00,200\nHello\n")
    Path(path).parent.mkdir(exist_ok=True)
    inputs = "-f lavfi -i color=s=32x32:d=0.2 -f lavfi -i sine=d=0.2 -i cue.srt -c:v mpeg4 -c:a aac"
    ffmpeg(*shlex.split(f"{inputs} {recipe}"), Path(path).absolute(), cwd=Path.cwd())


@pytest.mark.parametrize(
    ("patterns", "left_out"),
    [
        (["extras/*"], ["c.mkv", "d.mkv"]),
        (["EXTRAS"], ["c.mkv", "d.mkv"]),
        (["*/extras/*"], ["c.mkv", "d.mkv"]),
        ([".\\s1\\extras\\"], ["d.mkv"]),
        (["lib/extras/*"], ["c.mkv"]),
        (["s1/**/d.*"], ["d.mkv"]),
        (["*.wav", "sample*"], ["Sample.MKV", "b.wav"]),
        (["e [720p].mkv"], ["e [720p].mkv"]),
        (["[ab].*"], ["a.mkv", "b.wav"]),
        (["samples"], []),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_exclusions(patterns, left_out, named):
    files = [recording(f"samples/lib/{name}") for name in FILES]
    taken = {file.source for file in planned(*(files if named else ["samples/lib"]), exclude=patterns)}
    assert sorted(file.name for file in files if str(file) not in taken) == left_out


def test_exclusions_that_match_nothing_or_everything_are_named(run):
    recording("in/a.wav")
    assert "--exclude '*.mp3' matches nothing" in run("in", "--exclude", "*.mp3").stderr
    assert "besides what --exclude" in run("in", "--exclude", "*.wav", code=1).stderr
    assert "needs a name" in run("in", "--exclude", "", code=1).stderr


def test_a_dry_run_says_why_and_writes_nothing(run, transcribers):
    run(recording("in/a.wav"), recording("in/b.wav"), "-o", "subs")
    recording("in/b.wav", "Changed")
    recording("in/x/c.wav")
    transcribers.clear()
    before = snapshot()
    assert run("in", "-o", "subs", "--dry-run", "--summary", "s.json").stdout.replace(
        "\\", "/"
    ).splitlines() == [
        "Skip in/a.wav: already finished",
        "Caption in/b.wav as subs/b.srt: it has changed",
        "Caption in/x/c.wav as subs/x/c.srt: it has no captions yet",
        "Would caption 2 files; skip 1 already finished (--overwrite does them again). Nothing was written.",
    ]
    summary = json.loads(run("in", "-o", "new", "--dry-run", "--summary", "-", "--ray", "local").stdout)
    assert (summary["planned"], summary["done"]) == (3, 0)
    assert (snapshot(), transcribers) == (before, [])


@pytest.mark.parametrize("suffix", [False, True])
@pytest.mark.parametrize(
    ("name", "serves"),
    [
        *(
            (f"film.{end}", True)
            for end in ("eng.srt", "en.sdh.srt", "en.hi.srt", "EN.cc.SRT", "English.srt")
        ),
        *((f"film.{end}", True) for end in ("default.en.srt", "en-GB.srt", "en.ass", "eng.sup")),
        *((f"film.{end}", False) for end in ("en.forced.srt", "forced.srt", "fre.srt", "hi.srt", "en.txt")),
        *((f"film.{end}", False) for end in ("en.commentary.srt", "part2.en.srt", "en.srt.bak", "ass")),
        ("film 2.en.srt", False),
    ],
)
def test_subtitles_beside_a_film(name, serves, suffix):
    recording("lib/film.mkv").with_name(name).touch()
    (file,) = planned("lib", language="en", language_suffix=suffix)
    assert (file.status, name in file.reason) == (("skipped", True) if serves else ("planned", False))


@pytest.mark.parametrize(
    ("name", "language", "status"),
    [
        ("film.hi.srt", "hi", "skipped"),
        ("film.en.hi.srt", "hi", "planned"),
        ("film.por.srt", "pt-BR", "skipped"),
        ("film.pt-PT.srt", "pt-BR", "planned"),
        ("film.zh-Hans.srt", "zh-Hant", "planned"),
        ("film.fre.srt", None, "skipped"),
    ],
)
def test_the_wanted_language(name, language, status):
    recording("lib/film.mkv").with_name(name).touch()
    assert planned("lib", language=language)[0].status == status


def test_another_films_subtitles_are_not_read_as_a_language():
    recording("lib/Dr.mkv")
    recording("lib/Dr.No.mkv").with_suffix(".srt").touch()
    assert [file.status for file in planned("lib")] == ["skipped", "planned"]


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, "skipped"),
        ({"folder": "subs"}, "planned"),
        ({"formats": ["vtt"]}, "planned"),
        ({"formats": ["srt", "json"]}, "planned"),
        ({"overwrite": True}, "planned"),
    ],
)
def test_what_a_library_has_does_not_stand_in_for_files_that_were_asked_for(settings, status):
    recording("lib/a.mkv").with_suffix(".eng.srt").touch()
    video("lib/b.mkv", "-map 0 -map 1 -map 2 -metadata:s:s language=eng")
    assert [file.status for file in planned("lib", language="en", **settings)] == [status] * 2


@pytest.mark.parametrize(
    ("name", "tags", "language", "status"),
    [
        ("a.mkv", "-metadata:s:s language=eng", "en", "skipped"),
        ("a.mp4", "-metadata:s:s language=eng -c:s mov_text", "en", "skipped"),
        ("a.mkv", "-metadata:s:s language=ger -metadata:s:a language=ger", None, "skipped"),
        ("a.mkv", "-metadata:s:s language=eng -metadata:s:a language=ger", None, "planned"),
        ("a.mkv", "-metadata:s:s language=fre", "en", "planned"),
        ("a.mkv", "", "en", "planned"),
        ("a.mkv", "-metadata:s:s language=eng -disposition:s forced", "en", "planned"),
        ("a.mkv", "-metadata:s:s language=eng -metadata:s:s 'title=Signs & Songs'", "en", "planned"),
    ],
)
def test_subtitle_tracks(name, tags, language, status):
    video(f"lib/{name}", f"-map 0 -map 1 -map 2 {tags}")
    assert planned("lib", language=language)[0].status == status


def test_skips_are_explained_on_every_run_and_remembered(run, transcribers):
    video("lib/mute.mp4", "-map 0")
    video("lib/subbed.mkv", "-map 0 -map 1 -map 2 -metadata:s:s language=eng -metadata:s:a language=eng")
    recording("lib/with.mkv").with_suffix(".eng.srt").touch()
    for _ in range(2):
        assert run("lib").stdout.replace("\\", "/").splitlines()[1:] == [
            "Skipped:",
            "  lib/mute.mp4: it has no sound",
            "  lib/subbed.mkv: it has a subtitle track in English",
            "  lib/with.mkv: it has with.eng.srt (without --language, any language counts)",
        ]
    assert not transcribers and not imported("-m", "captioner", "lib") & HEAVY
    recording("lib/mute.mp4")
    assert run("lib").stdout.startswith("Captioned 1 file")
