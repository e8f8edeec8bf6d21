import io
import os
import sys

import av
import numpy as np
import pysubs2
import pytest

from captioner.core.errors import OutputError
from captioner.media import fonts
from captioner.media.audio import open_audio
from captioner.media.burn import burn, check_burn
from captioner.media.probe import probe
from tests.media.measures import assert_speech, covers, ffprobe, turn
from tests.speech import SAMPLE, ffmpeg

SHORT = "-i v.mp4 -i s.wav -t 3.5 -s 160x96 -aspect 5:3"


def script(text=r"{\k50}HHH{\k50}HHH", font="sans-serif", size=(160, 96)):
    ass = pysubs2.SSAFile()
    ass.info.update(PlayResX=str(size[0]), PlayResY=str(size[1]))
    red, green = pysubs2.Color(255, 0, 0), pysubs2.Color(0, 255, 0)
    ass.styles["Default"] = pysubs2.SSAStyle(font, 22, red, green, marginl=0, marginr=0)
    ass.append(pysubs2.SSAEvent(1000, 2000, text))
    return ass.to_string("ass")


def burned(source, extension="mp4", **choices):
    target = source.with_name("-it's [1], a:b.tmp" if os.name == "posix" else "-it's [1], a.tmp")
    burn(source, target, script(**choices), container=extension)
    return target


def pictures(path):
    with av.open(str(path)) as video:
        return {
            round(frame.time * 25): frame.to_ndarray(format="rgb24").astype(int)
            for frame in video.decode(video=0)
        }


def assert_karaoke(path):
    frames = pictures(path)
    assert [number for number, pixels in frames.items() if pixels.max() > 100] == list(range(25, 50))
    assert [
        number for number, pixels in frames.items() if (pixels[..., 1] - pixels[..., 0]).max() > 100
    ] == list(range(25, 38))


@pytest.mark.parametrize(
    ("output", "extension", "codec"),
    [
        ("o.mp4", "mp4", "aac"),
        ("-c:a pcm_s16le o.mov", "mp4", "aac"),
        ("-c:a flac -output_ts_offset 9 o.mkv", "mkv", "flac"),
        ("-c:a ac3 -ar 48000 -output_ts_offset 600 o.ts", "mov", "ac3"),
        ("o.mp4", "webm", "opus"),
    ],
)
def test_words_light_on_time_and_the_sound_is_kept(make, output, extension, codec):
    source = make(f"{SHORT} {output}")
    target = burned(source.rename(source.with_name("it's [1], %d;.x")), extension)
    assert_karaoke(target)
    assert ffprobe(target)["streams"][1]["codec_name"] == codec
    with open_audio(target) as audio:
        assert_speech(audio, sentences=[0], within_ms=10)


def test_a_cue_keeps_to_frames_whose_times_ffmpeg_rounds_down(tmp_path):
    source, target = tmp_path / "black.mp4", tmp_path / "out.mp4"
    ffmpeg("-f", "lavfi", "-i", "color=s=160x96:r=30:d=7.5", source)
    ass = script("HHH").replace("0:00:01.00,0:00:02.00", "0:00:03.70,0:00:06.90")
    burn(source, target, ass, container="mp4")
    with av.open(str(target)) as video:
        frames = [(round(f.time * 3000), f.to_ndarray()[:96].max() > 60) for f in video.decode(video=0)]
    assert frames == [(100 * number, 111 <= number < 207) for number in range(225)]


def test_a_turned_video_gets_upright_captions_at_the_bottom(make):
    target = burned(turn(make(f"{SHORT} o.mp4")), size=(96, 160))
    rows, columns = np.nonzero(pictures(target)[30].max(axis=2) > 100)
    assert (probe(target).width, probe(target).height) == (96, 160)
    assert rows.min() > 120 and np.ptp(columns) > 3 * np.ptp(rows)


def test_odd_sizes_sparse_frames_and_other_streams_are_handled(make, tmp_path):
    (tmp_path / "old.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nalt\n")
    source = make(
        "-i v.mp4 -i old.srt -t 4 -s 161x97 -r 0.5 -c:v ffv1 -c:s srt -metadata timecode=10:00:00:00 o.mkv"
    )
    target = burned(source, "mov")
    assert pictures(target)[30].max() > 100
    assert probe(target).timecode == "10:00:00:00"
    assert ffprobe(target)["streams"][1]["codec_name"] == "mov_text"


def test_high_dynamic_range_is_kept(make):
    tags = "-color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
    source = make(f"{SHORT} -t 0.4 -pix_fmt yuv420p10le -c:v ffv1 {tags} o.mkv")
    video = ffprobe(burned(source))["streams"][0]
    assert (video["pix_fmt"], video["color_transfer"]) == ("yuv420p10le", "arib-std-b67")


def test_hdr10_keeps_its_mastering_display_and_light_levels(make):
    tags = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc -pix_fmt yuv420p10le"
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    source = make(
        f"{SHORT} -t 0.2 {tags} -c:v libx265 -x265-params master-display={display}:max-cll=900,400 o.mp4"
    )

    def metadata(path):
        items = ffprobe(path, "-select_streams", "v", "-show_frames")["frames"][0]["side_data_list"]
        return [item for item in items if {"max_luminance", "max_content"} & item.keys()]

    assert len(metadata(source)) == 2
    assert metadata(burned(source)) == metadata(source)


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv"])
def test_cover_art_is_kept(with_cover, extension):
    source, image = with_cover
    assert covers(burned(source, extension)) == ([image], 1)


@pytest.mark.parametrize(
    ("picture", "output"),
    [
        ("-t 0.4", "o.mp4"),
        ("-t 0.04", "o.mkv"),
        ("-t 0.4", "-c:v libx264 o.avi"),
        ("-t 0.4", "-c:v mpeg2video o.ts"),
        ("-t 1 -itsoffset 2.4", "-fps_mode passthrough o.mkv"),
    ],
)
def test_the_picture_is_held_over_the_sound_before_and_after_it(make, picture, output):
    target = burned(make(f"{picture} -i v.mp4 -t 3.5 -i s.wav -s 160x96 -aspect 5:3 {output}"))
    assert_karaoke(target)
    assert probe(target).duration_ms == pytest.approx(3500, abs=200)


def test_a_held_picture_may_change_its_size(make, tmp_path):
    first = make("-f lavfi -i color=black:s=160x96:r=25:d=0.4 a.h264").read_bytes()
    second = make("-f lavfi -i color=0x000040:s=320x200:r=25:d=0.4 b.h264").read_bytes()
    (tmp_path / "both.h264").write_bytes(first + second)
    make("-r 25 -i both.h264 -t 3 -i s.wav -c:v copy o.mp4")
    target = burned(tmp_path / "o.mp4")
    assert_karaoke(target)
    assert [round(pictures(target)[frame][0, 0, 2] / 64) for frame in (5, 15, 60)] == [0, 1, 1]


def test_piped_audio_is_given_a_black_picture_and_reports_progress(make, tmp_path):
    steps, source = [], io.BytesIO(make("-i s.wav -t 1.3 o.wav").read_bytes())
    burn(source, tmp_path / "o.mp4", script(), container="mp4", progress=steps.append)
    assert probe(tmp_path / "o.mp4").duration_ms == pytest.approx(1300, abs=100)
    assert steps[0].done < steps[-1].done == steps[-1].total


def test_a_missing_font_is_named_and_an_installed_one_is_not(make, caplog):
    source = make(f"{SHORT} -t 0.2 o.mp4")
    burned(source, font="Noto Sans")
    assert not caplog.text
    burned(source, font="Zorblat Gothic")
    assert "The font Zorblat Gothic is not installed" in caplog.text


def test_a_system_that_substitutes_no_fonts_needs_only_those_that_are_used(monkeypatch, tmp_path):
    none = "fontselect: failed to find any fallback with glyph 0x0 for font: ({}, 400, 0)\n"
    log = none.format("captioner absent font") + "fontselect: (Arial, 400, 0) -> Arial, 0, Arial\n"
    monkeypatch.setattr(fonts, "run_ffmpeg", lambda *_: log)
    fonts.check_fonts("ffmpeg", script(font="Arial"), tmp_path)
    log += none.format("Zorblat")
    with pytest.raises(OutputError, match="neither the font Zorblat nor a substitute"):
        fonts.check_fonts("ffmpeg", script(font="Zorblat"), tmp_path)


def test_a_character_that_no_font_has_is_refused(make):
    with pytest.raises(OutputError, match=r"no installed font has . \(U\+10FF00\)"):
        burned(make(f"{SHORT} -t 0.2 o.mp4"), text="a\u2060\U0010ff00")


def test_the_burn_extra_stands_in_for_a_system_ffmpeg(make, monkeypatch):
    source = make(f"{SHORT} o.mp4")
    monkeypatch.setenv("PATH", "")
    assert_karaoke(burned(source))
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(OutputError, match="needs an ffmpeg program"):
        check_burn(SAMPLE, "mp4")
