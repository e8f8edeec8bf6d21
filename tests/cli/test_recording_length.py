"""An author's cues against the recording that --media names."""

import pytest
from click.testing import CliRunner

from captioner.cli.main import main
from captioner.media.probe import probe
from tests.speech import SAMPLE, ffmpeg


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def subtitles(folder, *spans, text="Hello."):
    path = folder / "in.srt"
    path.write_text("".join(f"{n}\n{a},000 --> {b},000\n{text}\n\n" for n, (a, b) in enumerate(spans, 1)))
    return path


@pytest.mark.parametrize("flag", ["--burn", "--mux"])
def test_no_video_is_written_if_no_cue_would_show(tmp_path, flag):
    result = run(subtitles(tmp_path, ("01:00:04", "01:00:06")), "--media", SAMPLE, flag, tmp_path / "o.mp4")
    assert result.exit_code != 0 and not (tmp_path / "o.mp4").exists()
    assert "the first cue starts at 01:00:04.000" in result.output


def test_late_cues_are_named_and_do_not_lengthen_the_video(tmp_path):
    path = subtitles(tmp_path, ("00:00:01", "00:00:03"), ("00:00:09", "00:05:00"), ("00:10:00", "00:10:02"))
    result = run(path, "--media", SAMPLE, "--mux", tmp_path / "o.mkv")
    assert result.exit_code == 0 and "1 of the 3 cues start after that" in result.output
    assert probe(tmp_path / "o.mkv").duration_ms == pytest.approx(probe(SAMPLE).duration_ms, abs=100)


def test_a_cue_between_two_frames_is_named(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:r=25:d=1", tmp_path / "v.mp4")
    path = tmp_path / "in.srt"
    path.write_text("1\n00:00:00,190 --> 00:00:00,210\nSeen\n\n2\n00:00:00,410 --> 00:00:00,430\nLost\n")
    result = run(path, "--media", tmp_path / "v.mp4", "--burn", tmp_path / "o.mp4")
    assert "not drawn: cue 2 (00:00:00.410" in result.output


def test_check_fails_a_cue_past_the_end(tmp_path):
    path = subtitles(tmp_path, ("00:00:01", "00:00:03"), ("01:00:04", "01:00:06"))
    assert run("check", path).exit_code == 0
    result = run("check", path, "--media", SAMPLE)
    assert result.exit_code == 1 and "cue 2  01:00:04.000  error  past-end" in result.output


def test_an_authors_cues_have_errors_only_by_a_preset_that_was_chosen(tmp_path):
    path = subtitles(tmp_path, ("00:00:01", "00:00:03"), ("00:00:03", "00:00:05"))
    assert "no breaches" in run(path, "-o", tmp_path / "a.vtt").output
    assert "1 error (gap 1)" in run(path, "-o", tmp_path / "b.vtt", "--max-chars", "30").output
