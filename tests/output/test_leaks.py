"""Outputs do not name the user's folders or whereabouts, unless the user is told."""

import json
from pathlib import Path

import av
import pytest

from captioner import Options, registry
from captioner.formats.paths import without_folders
from tests.fakes import FakeTranscriber, word_file
from tests.speech import ffmpeg

POSITION = "+48.8577+002.2950/"
SOURCES = ["-f", "lavfi", "-i", "color=s=64x64:r=10:d=2", "-f", "lavfi", "-i", "sine=d=2"]


@pytest.fixture
def project(run, tmp_path, monkeypatch):
    """Works in a folder under a home folder, with a recording and its words."""
    folder = tmp_path / "alice" / "project"
    (folder / "media").mkdir(parents=True)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder.parent))
    monkeypatch.chdir(folder)
    ffmpeg(*SOURCES, "-c:v", "libx264", folder / "media" / "v.mp4")
    word_file("w.json")
    return folder


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/home/alice/my-whisper/", "my-whisper"),
        ("C:\\Users\\alice\\my-whisper", "my-whisper"),
        ("\\\\server\\alice\\my-whisper", "my-whisper"),
        ("~alice/my-whisper", "my-whisper"),
        ("./../alice/my-whisper", "my-whisper"),
        ("openai/whisper-tiny", "openai/whisper-tiny"),
        ("", ""),
    ],
)
def test_a_path_that_leads_out_of_the_folder_is_cut_to_its_last_name(path, shown):
    assert without_folders(path) == shown


def test_no_format_names_a_folder_of_the_inputs_or_of_an_old_word_files_model(run, project):
    model, words = str(project.parent / "my-model"), json.loads(Path("w.json").read_text())
    words["words"][0]["timed_by"] = model
    words["models"] = {"recognizer": model, "aligner": model}
    words["findings"] = [{"kind": "untranscribed", "start": 0, "end": 1, "message": f"{model} does not know"}]
    Path("w.json").write_text(json.dumps(words))
    outputs = [project / "media" / f"a.{format}" for format in registry.names("writers")]
    args = [project / "w.json", "--media", project / "media" / "v.mp4", "--fps", "29.97"]
    run(*args, *(f"--output={path}" for path in outputs), "--mux", project / "media" / "a.mkv")
    assert [path.name for path in Path("media").iterdir() if b"alice" in path.read_bytes()] == []
    assert Path("media/a.json").read_text().count("my-model") == 4


def test_an_editors_paths_in_an_ass_header_are_cut(run):
    text = run(word_file("w.json"), "-o", "-", "-f", "ass").stdout
    notes = (
        "[Aegisub Project Garbage]\nAudio File: C:\\Users\\alice\\a.wav\nVideo File: ../../alice/v.mkv\n\n"
    )
    text = text.replace("PlayResX", "Audio URI: /home/alice/a.wav\nTitle: /r/films\nPlayResX")
    Path("a.ass").write_text(text.replace("[V4+ Styles]", f"{notes}[V4+ Styles]"))
    result = run("a.ass", "-o", "-", "-f", "ass").stdout
    assert "alice" not in result and "Video File: v.mkv" in result and "Title: /r/films" in result


@pytest.mark.parametrize(
    ("page", "link", "told"),
    [
        ("media/r.html", "v.mp4", None),
        ("r.html", "media/v.mp4", None),
        ("media/pages/r.html", "../v.mp4", None),
        ("pages/r.html", "../media/v.mp4", "The review page shows"),
        ("../shared/r.html", "../project/media/v.mp4", "Warning: The review page shows"),
        ("../../r.html", "alice/project/media/v.mp4", "Warning: The review page shows"),
    ],
)
def test_the_user_is_told_when_the_pages_link_names_other_folders(run, project, page, link, told):
    Path(page).parent.mkdir(exist_ok=True)
    first = run("w.json", "--media", project / "media" / "v.mp4", "-o", page).stderr.splitlines()[0]
    assert f'"source":"./{link}"' in Path(page).read_text(encoding="utf-8")
    assert first.startswith(f"{told} the path {Path(link).parent} " if told else "Wrote")


def test_the_page_does_not_link_to_the_temporary_copy_of_a_pipe(run, project, transcribers, monkeypatch):
    from captioner.pipeline.captions import read

    monkeypatch.setattr(FakeTranscriber, "transcribe", lambda *_: read(Path("w.json"), Options()))
    run("-", "--mux", "a.mkv", "-o", "r.html", input=Path("media/v.mp4").read_bytes())
    assert '"source":"./r.playable.mp4"' in Path("r.html").read_text(encoding="utf-8")


def tags(path):
    with av.open(str(path)) as media:
        parts = [
            media.metadata,
            *(s.metadata for s in media.streams),
            *(c["metadata"] for c in media.chapters()),
        ]
        return " ".join(f"{key}={value}" for part in parts for key, value in part.items()).lower()


@pytest.mark.parametrize("target", ["o.mp4", "o.mov", "o.mkv", "o.webm"])
@pytest.mark.parametrize(
    "recipe",
    [
        f"-metadata location={POSITION} v.mp4",
        f"-metadata location={POSITION} v.mov",
        f"-metadata com.apple.quicktime.location.ISO6709={POSITION} -movflags use_metadata_tags v.mov",
        f"-metadata RECORDING_LOCATION=48.8N -metadata:s GPSLatitude=48.8 -metadata comment={POSITION} v.mkv",
    ],
)
def test_a_burnt_copy_has_no_location_and_keeps_its_other_tags(run, recipe, target):
    *options, source = recipe.split()
    ffmpeg(*SOURCES, "-c:v", "mpeg4", "-metadata", "title=Holiday", *options, Path(source).absolute())
    assert "48.8" in tags(source)
    run(word_file("w.json"), "--media", source, "--burn", target)
    assert "title=holiday" in tags(target) and "48.8" not in tags(target)
    assert not any(mark in Path(target).read_bytes() for mark in (b"48.8", b"loci", b"\xa9xyz"))


def test_a_burnt_copy_has_no_track_or_chapter_of_positions_and_mux_says_that_it_copies_them(run, tmp_path):
    cue = "1\n00:00:00,000 --> 00:00:01,000\n{}\n"
    Path("drone.srt").write_text(cue.format("[iso : 100] [latitude: 48.8577] [longitude: 2.2950]"))
    Path("speech.srt").write_text(cue.format("Turn the GPS on"))
    Path("walk.gpx").write_text('<trkpt lat="48.8577"/>')
    Path("tags").write_text(
        f";FFMETADATA1\nlocation={POSITION}\n[CHAPTER]\nSTART=0\nEND=999999999\nlocation={POSITION}\n"
    )
    recipe = (
        "-i drone.srt -i speech.srt -i tags -map 0 -map 1 -map 2 -map 3 -map_metadata 4 -c:v mpeg4 -c:s srt"
    )
    attach = "-attach walk.gpx -metadata:s:t mimetype=application/gpx+xml"
    ffmpeg(*SOURCES, *recipe.split(), *attach.split(), "v.mkv", cwd=tmp_path)
    run(word_file("w.json"), "--media", "v.mkv", "--burn", "o.mkv")
    assert b"48.8" not in Path("o.mkv").read_bytes() and b"Turn the GPS on" in Path("o.mkv").read_bytes()
    assert "say where it was made" in run("w.json", "--media", "v.mkv", "--mux", "m.mkv").stderr
