import random
from unittest.mock import Mock

import pytest

from captioner.core.errors import InputError
from captioner.core.types import Span
from captioner.media.audio import open_audio
from captioner.media.clock import Run, place
from captioner.speech.activity import measure
from tests.media.measures import assert_speech, level_db

DELAYED = "-i v.mp4 -itsoffset 4 -i s.wav"
HOLE = "-af \"asetpts='PTS+gte(T,6.4)*{}/TB'\""
# Where a container cannot mark an encoder's lead-in, a player plays it too.
LEAD_IN_MS = 35


def join(first, second):
    first.write_bytes(first.read_bytes() + second.read_bytes())
    return first


@pytest.mark.parametrize(
    "encoding",
    [
        "-ar 44100 o.mp3",
        "-ar 44100 -ac 2 o.m4a",
        "-ar 44100 -c:a libvorbis o.ogg",
        "o.opus",
        "o.webm",
        "-ar 96000 o.flac",
        "-c:a pcm_s24be o.aiff",
        "-ar 8000 -c:a pcm_mulaw o.wav",
        "-c:a pcm_u8 -rf64 always o.wav",
    ],
)
def test_plain_audio_keeps_its_times(make, encoding):
    with open_audio(make(f"-i s.wav {encoding}")) as audio:
        assert_speech(audio, within_ms=8, likeness=0.8)
        assert audio.findings == ()
        assert audio.duration_ms == pytest.approx(12_270, abs=200)


@pytest.mark.parametrize(
    "encoding",
    [
        "-c:v copy -c:a aac -ar 48000 o.mkv",
        "-c:v copy -c:a aac o.mp4",
        "-c:v copy -c:a pcm_s16le o.mov",
        "-c:v flv -c:a aac -ar 44100 o.flv",
        "-c:v copy -c:a flac -output_ts_offset 7.5 o.mkv",
        "-c:v mpeg2video -c:a mp2 -output_ts_offset 600 o.ts",
        "-c:v mpeg2video -c:a ac3 -ar 48000 -output_ts_offset 95435 wraps.ts",
        "-c:v mpeg2video -c:a mp2 -ar 48000 o.mpg",
    ],
)
def test_delayed_audio_is_delayed_from_the_start_of_the_picture(make, encoding):
    with open_audio(make(f"{DELAYED} {encoding}")) as audio:
        assert_speech(audio, 4000, within_ms=LEAD_IN_MS if "flv" in encoding else 25)
        assert level_db(audio, 0, 3900) < -80
        assert audio.findings == ()
        assert audio.info.duration_ms == pytest.approx(20_000, abs=300)


@pytest.mark.parametrize("name", ["o.ts", "o.mpg"])
def test_audio_that_starts_long_after_the_picture_is_found(make, name):
    with open_audio(
        make(f"-stream_loop 2 -i v.mp4 -itsoffset 40 -i s.wav -c:a mp2 -ar 48000 {name}")
    ) as audio:
        assert_speech(audio, 40_000)


def test_an_edit_list_that_trims_the_start_is_obeyed(make):
    make("-i v.mp4 -i s.wav -c:v copy whole.mp4")
    with open_audio(make("-ss 3.5 -i whole.mp4 -c copy o.mp4")) as audio:
        assert_speech(audio, -3500, sentences=(1, 2, 3))


@pytest.mark.parametrize(
    ("seconds", "encoding"),
    [
        (3, "-c:a flac o.mkv"),
        (3, "-c:a mp2 -ar 48000 -pes_payload_size 0 o.ts"),
        (0.5, "o.mp4"),
        (900, "-c:a pcm_s16le o.mkv"),
    ],
)
def test_a_hole_in_the_timestamps_stays_a_hole(make, seconds, encoding):
    with open_audio(make(f"-i v.mp4 -i s.wav {HOLE.format(seconds)} -c:v copy {encoding}")) as audio:
        assert_speech(audio, 0, sentences=(0, 1), within_ms=11)
        assert_speech(audio, round(seconds * 1000), sentences=(3,), within_ms=11)
        (finding,) = audio.findings
        assert finding.kind == "damaged"
        assert finding.end_ms - finding.start_ms == pytest.approx(seconds * 1000, abs=10)


@pytest.mark.parametrize(("first_offset", "second_offset"), [(0, 0), (0, 5000), (600, 0)])
def test_joined_recordings_follow_each_other_though_rate_and_layout_change(make, first_offset, second_offset):
    first = make(
        f"-i v.mp4 -itsoffset 1 -i s.wav -ar 48000 -ac 6 -c:a ac3 -output_ts_offset {first_offset} a.ts"
    )
    second = make(f"{DELAYED} -ar 32000 -ac 2 -c:a ac3 -output_ts_offset {second_offset} b.ts")
    with open_audio(join(first, second)) as audio:
        assert_speech(audio, 1000)
        assert_speech(audio, 24_000)
        assert audio.findings == ()


@pytest.mark.parametrize(("extension", "channels"), [("aac", 2), ("mp3", 2), ("ogg", 1), ("opus", 1)])
def test_joined_audio_files_lose_nothing(make, extension, channels):
    second = make(f"-i john.wav -ar 48000 -ac {channels} b.{extension}")
    with open_audio(join(make(f"-i s.wav -ar 48000 a.{extension}"), second)) as audio:
        assert_speech(audio, 0, within_ms=25)
        assert_speech(audio, 12_270, voice="john", within_ms=100)


def test_a_chained_stream_that_cannot_be_read_on_is_reported(make):
    with open_audio(join(make("-i s.wav a.ogg"), make("-i john.wav -ac 2 b.ogg"))) as audio:
        assert "breaks off" in audio.findings[-1].message


@pytest.mark.parametrize(
    "encoding",
    [
        "-i v.mp4 -c:v copy -c:a mp2 o.ts",
        "o.m4a",
        "-c:a ac3 -cluster_time_limit 500 o.mkv",
        "o.flac",
        "-c:a libvorbis -page_duration 200000 o.ogg",
        "o.mp3",
        "o.ac3",
    ],
)
@pytest.mark.parametrize("filler", ["zeros", "noise"])
def test_damage_becomes_silence_and_shifts_nothing(make, encoding, filler):
    *options, name = encoding.split()
    path = make(f"-i s.wav {' '.join(options)} -ar 48000 {name}")
    data = bytearray(path.read_bytes())
    start, count = len(data) * 36 // 100, len(data) * 6 // 100
    data[start : start + count] = bytes(count) if filler == "zeros" else random.Random(1).randbytes(count)
    path.write_bytes(data)
    with open_audio(path) as audio:
        assert_speech(audio, sentences=(0, 3), within_ms=LEAD_IN_MS)
        assert audio.findings
        assert all(f.kind == "damaged" and 3400 < f.start_ms < f.end_ms < 9700 for f in audio.findings)


@pytest.mark.parametrize("wrong_start", [-500, 2, 40, 90_000])
@pytest.mark.parametrize("broadcast", [True, False])
def test_one_wrong_timestamp_moves_nothing(wrong_start, broadcast):
    runs = [Run(1, 10), Run(wrong_start, 0.25), Run(11.25, 10), Run(24, 5)]
    assert place(runs, 1, broadcast) == [0, 10, 10.25, 23]


def test_sound_that_drops_out_while_the_picture_goes_on_is_not_a_join():
    assert place([Run(0, 10), Run(400, 10)], 0, True, lambda: [Run(0, 410)]) == [0, 400]


@pytest.mark.parametrize("output", ["o.mkv", "-live 1 unsized.mkv"])
def test_a_timestamp_beyond_the_limit_is_refused(make, output):
    path = make(f"-i s.wav {HOLE.format(1000 * 3600)} -c:a flac {output}")
    with pytest.raises(InputError, match=r"1,000 hours.*limit is 100"), open_audio(path):
        pass


def test_a_recording_of_days_is_read_at_its_far_end(make):
    with open_audio(make(f"-i s.wav {HOLE.format(99 * 3600)} -c:a flac o.mkv")) as audio:
        assert_speech(audio, 99 * 3_600_000, sentences=(3,))


def test_a_hole_costs_no_speech_detection(make, detector):
    path = make("-i s.wav -af \"asetpts='PTS+gte(T,6.3)*600/TB'\" -c:a flac o.mka")
    counting = Mock(wraps=detector)
    with open_audio(path) as audio:
        parts = [measure(audio, counting, Span(start, start + 32_000)) for start in range(0, 640_000, 32_000)]
    assert counting.detect.call_count == 3
    assert [len(part.speech) for part in parts] == [1000] * 20
    assert [number for number, part in enumerate(parts) if part.speech.max() > 0.5] == [0, 18, 19]
