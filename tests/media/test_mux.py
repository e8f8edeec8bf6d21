from dataclasses import replace

import av
import pysubs2
import pytest

from captioner.core.errors import OptionError, OutputError
from captioner.media.audio import open_audio
from captioner.media.mux import check_mux, mux, subtitle_format
from captioner.media.probe import probe
from tests.media.measures import assert_speech, covers, ffprobe, turn
from tests.speech import SAMPLE, ffmpeg

SUBTITLES = {
    "srt": "1\n00:00:04,200 --> 00:00:06,000\nサ♪ one\ntwo\n\n2\n00:00:09,000 --> 00:00:10,500\nlast\n\n",
    "vtt": "WEBVTT\n\n00:04.200 --> 00:06.000\nサ♪ one\ntwo\n\n00:09.000 --> 00:10.500\nlast\n",
}
H264 = "-c:v libx264 -preset superfast"


def add(source, extension, text=None, language="de"):
    target = source.with_name("it's [1], muxed.tmp")
    text = SUBTITLES[subtitle_format(extension, karaoke=False)] if text is None else text
    mux(source, target, text, container=extension, language=language)
    return target


def read_back(path, number=0):
    """The times as stored. Without -copyts, ffmpeg 5 adds the lead-in that FFmpeg 9 marks as unplayed."""
    track = ffmpeg("-copyts", "-i", path, "-map", f"0:s:{number}", "-f", "srt", "-")
    return track.decode().replace("\r", "")


def stream_hashes(path):
    return ffmpeg("-i", path, "-map", "0:v", "-map", "0:a", "-c", "copy", "-f", "streamhash", "-")


@pytest.mark.parametrize(
    ("extension", "tag"), [("mp4", "deu"), ("mov", "ger"), ("mkv", "ger"), ("webm", "ger")]
)
def test_the_track_is_added_and_nothing_is_encoded_again(make, extension, tag):
    codecs = "-c:v libvpx -deadline realtime o.webm" if extension == "webm" else f"{H264} o.mp4"
    source = make(f"-i v.mp4 -i s.wav -i john.wav -map 0 -map 1 -map 2 -metadata:s:a:1 language=spa {codecs}")
    target = add(source, extension)
    cues = pysubs2.SSAFile.from_string(read_back(target))
    # Matroska has no times below zero, so under PyAV 18 an encoder's lead-in moves every stream alike.
    shift_ms = cues[0].start - 4200
    assert 0 <= shift_ms <= (0 if extension in ("mp4", "mov") else 64)
    cues.shift(ms=-shift_ms)
    assert cues.to_string("srt") == SUBTITLES["srt"]
    assert stream_hashes(target) == stream_hashes(source)
    assert [stream["tags"]["language"] for stream in ffprobe(target)["streams"][2:]] == ["spa", tag]
    with open_audio(target) as audio:
        assert_speech(audio, shift_ms, within_ms=8)


@pytest.mark.parametrize(
    "language", ["en", "zh-Hant", "yue", "ja", "ko", "es", "fr", "ru", "ar", "sv", "sr", "ro", "cs"]
)
def test_the_language_survives_in_mov(tmp_path, language):
    mux(SAMPLE, tmp_path / "o.mov", SUBTITLES["vtt"], container="mov", language=language)
    with av.open(tmp_path / "o.mov") as result:
        assert result.streams.subtitles[0].language not in (None, "und")


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
@pytest.mark.parametrize(
    "output", ["-c:a aac -output_ts_offset 600 o.ts", "-c:a ac3 -output_ts_offset 9 o.mkv"]
)
def test_sound_and_subtitles_share_a_clock(make, output, extension):
    source = make(f"-i v.mp4 -itsoffset 4 -i s.wav {H264} -ar 48000 {output}")
    if source.suffix == ".ts":
        source.write_bytes(source.read_bytes() * 2)
    target = add(source, extension)
    assert read_back(target) == SUBTITLES["srt"]
    with open_audio(target) as audio:
        assert_speech(audio, 4000)
        if source.suffix == ".ts":
            assert_speech(audio, 24_000)


def test_a_language_that_mov_cannot_name_is_reported(tmp_path, caplog):
    mux(SAMPLE, tmp_path / "o.mov", SUBTITLES["vtt"], container="mov", language="yo")
    assert "MOV has no tag for Yoruba" in caplog.text


def test_text_stays_text_in_mp4(make):
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\nC:\\new\\ {x} <00:01.500><c>&lt;b&gt;</c> &amp; --&gt;\n"
    with av.open(add(make("-i v.mp4 -c copy o.mp4"), "mp4", text)) as result:
        assert b"C:\\new\\ {x} <b> & -->" in [bytes(packet)[2:] for packet in result.demux(subtitles=0)]


def test_cues_that_overlap_are_all_shown_in_mp4(make):
    text = "WEBVTT\n\n00:01.000 --> 00:05.000\nSIGN\n\n00:01.000 --> 00:02.000\nOne\n\n"
    text += "00:04.000 --> 00:06.000\nTwo\n"
    cues = pysubs2.SSAFile.from_string(read_back(add(make("-i v.mp4 -c copy o.mp4"), "mp4", text)))
    assert [(cue.start, cue.end, sorted(cue.plaintext.split())) for cue in cues] == [
        (1000, 2000, ["One", "SIGN"]),
        (2000, 4000, ["SIGN"]),
        (4000, 5000, ["SIGN", "Two"]),
        (5000, 6000, ["Two"]),
    ]


@pytest.mark.parametrize("extensions", [("mkv", "mov"), ("mov", "mp4"), ("mp4", "mkv")])
def test_cover_art_stays_cover_art(with_cover, extensions):
    path, image = with_cover
    for extension in extensions:
        path = add(path, extension).rename(path.with_name(f"copy.{extension}"))
        assert covers(path) == ([image], 1)
        assert ffprobe(path)["format"]["tags"]["title"] == "Film"


def test_karaoke_tags_survive_in_matroska(make, tmp_path):
    (tmp_path / "a.srt").write_text(SUBTITLES["srt"], encoding="utf-8")
    ass = make("-i a.srt a.ass").read_text(encoding="utf-8").replace("last", r"{\k50}la{\k100}st")
    target = add(tmp_path / "v.mp4", "mkv", ass)
    assert rb"0:00:09.00,0:00:10.50,Default,,0,0,0,,{\k50}la{\k100}st" in ffmpeg(
        "-i", target, "-c", "copy", "-f", "ass", "-"
    )


@pytest.mark.parametrize(
    ("before", "after"), [("mkv", "mkv"), ("mkv", "mp4"), ("mp4", "mkv"), ("mp4", "mp4")]
)
def test_other_subtitles_chapters_and_tags_are_kept(make, tmp_path, caplog, before, after):
    old = "1\n00:00:01,000 --> 00:00:02,000\nalt\n\n"
    (tmp_path / "old.srt").write_text(old)
    (tmp_path / "tags").write_text(
        ";FFMETADATA1\ntitle=Film\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=9\ntitle=One\n"
    )
    extras = (
        "-attach old.srt -metadata:s:t mimetype=text/plain -c:s srt" if before == "mkv" else "-c:s mov_text"
    )
    source = make(f"-i v.mp4 -i old.srt -i tags -map_metadata 2 -c:v copy {extras} o.{before}")
    target = add(source, after)
    assert (read_back(target, 0), read_back(target, 1)) == (old, SUBTITLES["srt"])
    result = ffprobe(target)
    assert result["format"]["tags"]["title"] == "Film"
    assert [chapter["tags"]["title"] for chapter in result["chapters"]] == ["One"]
    assert ("attachment" in [stream["codec_type"] for stream in result["streams"]]) == (
        before == after == "mkv"
    )
    assert ("left out" in caplog.text) == ((before, after) == ("mkv", "mp4"))


@pytest.mark.parametrize("extension", ["mp4", "mov"])
@pytest.mark.parametrize(("tag", "kept"), [("hev1", "hev1"), (None, "hvc1")])
def test_hevc_gets_the_tag_that_apple_plays(make, extension, tag, kept):
    output = f"-tag:v {tag} o.mp4" if tag else "o.mkv"
    source = make(f"-i v.mp4 -t 1 -c:v libx265 -x265-params log-level=none {output}")
    assert ffprobe(add(source, extension))["streams"][0]["codec_tag_string"] == kept


@pytest.mark.parametrize("extension", ["mov", "mp4", "mkv"])
def test_rotation_pixel_shape_and_timecode_are_kept(make, caplog, extension):
    source = turn(make(f"-i v.mp4 -s 96x64 -aspect 2 {H264} -timecode 01:00:00:00 o.mov"))
    assert probe(add(source, extension)) == replace(
        probe(source), width=64, height=128, timecode="01:00:00:00"
    )
    assert not caplog.text


@pytest.mark.parametrize("extension", ["mp4", "mkv"])
def test_no_speech_gives_an_empty_track(make, extension):
    source = make("-i v.mp4 -i s.wav -c:v copy o.mp4")
    assert stream_hashes(add(source, extension, "WEBVTT\n" if extension == "mp4" else "")) == stream_hashes(
        source
    )


def test_what_cannot_be_copied_is_refused_before_the_work():
    with pytest.raises(OutputError, match=r"\.webm file cannot hold the h264 video"):
        check_mux(SAMPLE, "webm")
    with pytest.raises(OptionError, match=r"\.mp4, \.m4v, \.mov, \.mkv, \.webm"):
        check_mux(SAMPLE, "avi")


def test_an_unwritable_target_is_an_output_error(tmp_path):
    with pytest.raises(OutputError, match="No such file"):
        mux(SAMPLE, tmp_path / "absent" / "o.mkv", SUBTITLES["srt"], container="mkv", language="en")
