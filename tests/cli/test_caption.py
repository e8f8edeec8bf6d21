import json
import re
from pathlib import Path

import pytest

from tests.fakes import process, recording, word_file
from tests.speech import SAMPLE, SAMPLE_TEXT, ffmpeg

pytestmark = pytest.mark.usefixtures("transcribers")


def names():
    return sorted(path.name for path in Path().iterdir())


def text(name):
    return Path(name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "made"),
    [
        ((), ["a.b.srt"]),
        (("--karaoke",), ["a.b.ass"]),
        (("--preset", "shorts"), ["a.b.ass"]),
        (("--font", "Noto Serif"), ["a.b.ass"]),
        (("--format", "VTT", "-f", "json"), ["a.b.json", "a.b.vtt"]),
        (("-o", "x.SRT", "-o", "y.TextGrid"), ["x.SRT", "y.TextGrid"]),
        (("-o", "x.xml", "--format", "ttml"), ["x.xml"]),
    ],
)
def test_the_outputs_are_named_and_nothing_else_is_left(run, flags, made):
    result = run(recording("a.b.mp4"), *flags)
    assert names() == sorted(["a.b.mp4", *made])
    assert all("world" in text(name).lower() for name in made)
    assert result.stdout == ""


def test_the_summary_is_one_line_after_the_findings(run):
    result = run(recording("a.mp4", "GAP " + "x" * 60), "--max-chars", 20)
    finding, summary = result.stderr.splitlines()
    assert finding == "Warning: 1:01.0-1:04.5: Speech with no text."
    assert re.fullmatch(
        r"Wrote a.srt in \d+\.\d s: .* 2 words \(en\); 1 error.*; 1 passage to review\.", summary
    )


def test_quiet_keeps_only_warnings(run):
    assert run(recording("a.mp4"), "--quiet").stderr == ""
    assert run(recording("b.mp4", "GAP here"), "-q").stderr.startswith("Warning: 1:01.0")


def test_no_speech_is_a_success(run):
    assert "no speech" in run(recording("a.mp4", ""), "-o", "a.json", "-o", "a.srt").stderr
    assert json.loads(text("a.json"))["words"] == []
    assert text("a.srt") == ""


def test_flags_reach_the_models(run, transcribers):
    Path("names.txt").write_bytes("Zoë Quenneville\r\n\r\nIxtapa\r\n".encode("utf-16"))
    flags = "--language FRENCH --audio-track 2 --model tiny --aligner ctc --threads 3 --preset netflix"
    run(recording("a.mp4"), *flags.split(), "--vocabulary", "names.txt", "--vocabulary", "Zorblat, Ixtapa")
    (transcriber,) = transcribers
    ((_, options, _),) = transcriber.calls
    assert (options.language, options.audio_track, options.find_shots) == ("fr", 2, True)
    assert options.vocabulary == ("Zoë Quenneville", "Ixtapa", "Zorblat")
    assert (transcriber.options.model, transcriber.options.aligner, transcriber.options.threads) == (
        "tiny",
        "ctc",
        3,
    )
    assert transcriber.closed.is_set()


def test_lyrics_are_listened_to_as_singing(run, transcribers):
    run(recording("a.mp3"), "--preset", "lyrics")
    assert transcribers[0].calls[0][1].singing


def test_the_detected_language_chooses_the_preset(run):
    run(recording("a.mp4", "Bonjour tout le monde"), "-o", "a.ttml")
    assert 'xml:lang="fr"' in text("a.ttml")


def test_flags_win_over_presets(run):
    word_file("w.json", "one two three four five six")
    out = run("w.json", "-o", "-", "--preset", "netflix", "--max-chars", 9, "--max-lines", 1).stdout
    cues = [block.splitlines()[2:] for block in out.strip().split("\n\n")]
    assert len(cues) > 2
    assert all(len(lines) == 1 and len(lines[0]) <= 9 for lines in cues)


def test_style_flags_win_over_an_authors_styles(run):
    run(word_file("w.json"), "-o", "a.ass", "--font", "First Font")
    assert "First Font" in run("a.ass", "-o", "-", "-f", "ass").stdout
    restyled = run("a.ass", "-o", "-", "--font", "Second Font").stdout
    assert "Second Font" in restyled and "First Font" not in restyled


def test_scc_gets_shorter_lines_without_changing_the_other_outputs(run):
    line = "These words need thirty-nine characters"
    run(word_file("w.json", line), "-o", "a.scc", "-o", "a.srt")
    assert line in text("a.srt")
    assert text("a.scc").startswith("Scenarist_SCC")


def test_karaoke_in_a_format_without_it_is_pointed_out(run):
    assert "SRT cannot light words" in run(word_file("w.json"), "--karaoke", "-o", "a.srt").stderr
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:r=5:d=3", "v.mp4")
    assert "cannot light words" in run("w.json", "--karaoke", "--media", "v.mp4", "--mux", "a.mp4").stderr
    assert "cannot" not in run("w.json", "--karaoke", "-o", "a.srt", "-o", "a.vtt").stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("missing.mp4", "missing.mp4 does not exist"),
        ("empty.mp4", "empty.mp4 is empty"),
        ("a.mp4 -o a.doc", "Cannot tell the format of a.doc"),
        ("a.mp4 --format doc", "Unknown format 'doc'"),
        ("a.mp4 -o nowhere/a.srt", "does not exist"),
        ("a.mp4 -o a.mp4/a.srt", "Cannot write a.mp4/a.srt"),
        (f"a.mp4 -o {'n' * 300}.srt", "too long"),
        ("a.mp4 -o x.srt -o ./x.srt", "Two outputs"),
        ("a.mp4 --mux a.mp4", "a.mp4 is an input"),
        ("a.mp4 --mux -", "cannot go down a pipe"),
        ("a.mp4 --language klingonese", "klingonese"),
        ("a.mp4 --preset nonesuch", "nonesuch"),
        ("a.mp4 --max-lines 0", "max_lines"),
        ("a.mp4 --color notacolour", "notacolour"),
        ("a.mp4 --fps fast", "fast"),
        ("a.mp4 --script missing.txt", "missing.txt does not exist"),
        ("a.mp4 --vocabulary missing.txt", "missing.txt does not exist"),
        ("a.mp4 --script s.txt --text hello", "not both"),
        ("a.mp4 --script s.txt -o s.txt", "s.txt is an input"),
        ("a.mp4 --vocabulary s.txt -o s.txt", "s.txt is an input"),
        ("a.mp4 --media a.mp4", "--media goes with"),
        ("w.json --text goodbye", "does not match the saved words"),
        ("w.json --burn out.mp4", "--media"),
        ("real.mp4 --start-timecode soon", "soon"),
        ("real.mp4 --start-timecode auto", "states no timecode"),
        ("real.mp4 --mux out.gif", "gif"),
        ("real.wav -o a.itt", "--fps"),
    ],
)
def test_mistakes_are_found_before_any_model_loads(run, transcribers, args, cause):
    recording("a.mp4")
    word_file("w.json")
    Path("empty.mp4").touch()
    Path("s.txt").write_text("Hello")
    Path("real.mp4").symlink_to(SAMPLE)
    if "real.wav" in args:
        ffmpeg("-f", "lavfi", "-i", "sine=d=0.2", "real.wav")
    before = names()
    (message,) = run(*args.split(), code=1).stderr.splitlines()
    assert message.startswith("Error: ") and cause in message
    assert (transcribers, names(), text("s.txt")) == ([], before, "Hello")


def test_a_format_that_no_output_takes_is_refused(run):
    assert (
        "No output takes --format vtt" in run(word_file("w.json"), "-o", "a.srt", "-f", "vtt", code=2).stderr
    )


def test_an_empty_name_is_not_the_working_folder(run):
    recording("a.mp4")
    for args in (("",), ("a.mp4", "-o", "")):
        assert "the name is empty" in run(*args, code=2).stderr


def test_check_takes_the_frame_rate_from_the_media(run):
    Path("a.srt").write_text("1\n0:00:01,000 --> 0:00:03,000\nOne.\n\n2\n0:00:03,070 --> 0:00:05,000\nTwo.\n")
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:r=24:d=6", "-f", "lavfi", "-i", "sine=d=6", "v.mp4")
    run("check", "a.srt", "--preset", "netflix")
    assert "gap" in run("check", "a.srt", "--preset", "netflix", "--media", "v.mp4", code=1).stdout


def test_only_debug_shows_a_traceback(run):
    recording("a.mp4", "CRASH")
    (message,) = run("a.mp4", code=1).stderr.splitlines()
    assert "KeyError" in message and "--debug" in message
    with pytest.raises(KeyError):
        run("a.mp4", "--debug")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", ["json", "srt", "vtt", "ass"])
def test_words_come_down_a_pipe(run, transcribers, kind, encoding):
    piped = run(word_file("w.json"), "-o", "-", "-f", kind).stdout.replace("\n", "\r\n").encode(encoding)
    assert run("-", "-f", "txt", input=piped).stdout.strip() == "Hello there, world."
    assert transcribers == []


def test_damaged_subtitles_in_a_pipe_are_not_taken_for_sound(run, transcribers):
    assert "line 3" in run("-", input=b"1\n00:00:01,000 --> 00:00:02,000\nHel\0lo\n", code=1).stderr
    assert transcribers == []


def test_sound_comes_down_a_pipe_whole(run):
    out = run("-", "-f", "txt", input=b"\0" + b"word " * 2000 + b"end").stdout
    assert out.split() == ["word"] * 2000 + ["end"]
    assert names() == []


def test_a_word_file_is_burnt_and_muxed_with_no_model(run, transcribers):
    ffmpeg("-f", "lavfi", "-i", "color=black:s=320x180:r=5:d=3", "-f", "lavfi", "-i", "sine=d=3", "v.mp4")
    run(word_file("w.json"), "--media", "v.mp4", "--mux", "soft.mkv", "--burn", "hard.mp4")
    assert b"Hello there, world." in ffmpeg("-i", "soft.mkv", "-f", "srt", "-")
    assert (
        max(ffmpeg("-ss", 1, "-i", "hard.mp4", "-frames:v", 1, "-f", "rawvideo", "-pix_fmt", "gray", "-"))
        > 200
    )
    assert (transcribers, names()) == ([], ["hard.mp4", "soft.mkv", "v.mp4", "w.json"])


def test_the_review_page_links_to_the_recording_from_its_own_folder(run, monkeypatch):
    seen = []
    monkeypatch.setattr("captioner.formats.review.write", lambda captions: seen.append(captions) or "page")
    Path("pages").mkdir()
    ffmpeg("-f", "lavfi", "-i", "sine=d=2", "a.wav")
    run(word_file("w.json"), "--media", "a.wav", "-o", "pages/a.html")
    assert seen[-1].media_path == Path("../a.wav")
    assert len(seen[-1].transcript.media.waveform) == 100


def test_the_real_job_from_a_pipe_to_files_and_a_video(tmp_path):
    outputs = ("-o", "-", "-o", "w.json", "--mux", "out.mkv")
    result = process(
        "-", "--model", "tiny", "--aligner", "whisper", *outputs, input=SAMPLE.read_bytes(), cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    said = re.findall(r"[a-z]+", SAMPLE_TEXT.read_text().lower())
    heard = re.findall(r"[a-z]+", result.stdout.decode().lower())
    assert len(set(said) & set(heard)) > 0.8 * len(set(said))
    assert (
        re.findall(r"[a-z]+", ffmpeg("-i", tmp_path / "out.mkv", "-f", "srt", "-").decode().lower()) == heard
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.mkv", "w.json"]
