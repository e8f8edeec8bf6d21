import gc
import io
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av.filter
import numpy as np
import pytest

from captioner.core.errors import InputError
from captioner.media.audio import open_audio
from captioner.media.waveform import waveform
from tests.media.measures import assert_speech
from tests.speech import SAMPLE, ffmpeg, silence, speak, speech_file, write_wav

WITH_PICTURE = "-i v.mp4 -i s.wav -c:v copy"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, names or limits")


def refusal(source):
    with pytest.raises(InputError) as caught, open_audio(source):
        pass
    return str(caught.value)


def test_reads_are_exact_and_padded_with_silence_from_any_thread():
    speech = np.pad(speak(), 16_000)
    starts = random.Random(0).sample(range(-1000, 10_000), 200)
    with open_audio(speech_file()) as audio, ThreadPoolExecutor(4) as pool:
        for start, samples in zip(
            starts, pool.map(lambda ms: audio.read(ms, ms + 3000), starts), strict=True
        ):
            assert np.array_equal(samples, speech[(start + 1000) * 16 : (start + 4000) * 16])


def test_a_stream_may_have_its_index_at_the_end(make):
    data = make(f"{WITH_PICTURE} o.mp4").read_bytes()
    assert data.index(b"moov") > data.index(b"mdat")
    with open_audio(io.BytesIO(data)) as audio:
        assert_speech(audio)
        assert audio.info.width == 64


@pytest.mark.parametrize(
    "muxer", ["wav", "flac", "mp3", "ogg", "matroska", "nut", "flv", "asf", "avi", "caf"]
)
def test_piped_output_that_cannot_state_its_length_is_whole(muxer):
    with open_audio(io.BytesIO(ffmpeg("-i", speech_file(), "-ar", 44100, "-f", muxer, "-"))) as audio:
        assert_speech(audio, within_ms=50, likeness=0.8)
        assert audio.findings == ()


@posix_only
def test_a_named_pipe_is_read_like_a_stream(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[speech_file().read_bytes()], daemon=True).start()
    with open_audio(pipe) as audio:
        assert_speech(audio)


@posix_only
@pytest.mark.parametrize(
    "name", ["concat:a.wav", "-it's [1], 100%d.WAV", "サ♪.mp4", "no extension", "\udce9.wav"]
)
def test_any_file_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(speech_file().read_bytes())
    with open_audio(Path(name)) as audio:
        assert_speech(audio)


def test_each_kind_of_unusable_file_is_named(make, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Not a recording.\n" * 500)
    (tmp_path / "page.mp3").write_text("<html>Not found</html>\n" * 50)
    assert "missing.mp4 does not exist" in refusal(tmp_path / "missing.mp4")
    assert "empty.mp4 is empty" in refusal(tmp_path / "empty.mp4")
    assert "piped input is empty" in refusal(io.BytesIO())
    assert "is a folder" in refusal(tmp_path)
    assert "not a video or audio file" in refusal(tmp_path / "notes.txt")
    assert "not a video or audio file" in refusal(tmp_path / "page.mp3")
    assert "v.mp4 has no audio track" in refusal(tmp_path / "v.mp4")
    assert "has no sound" in refusal(write_wav(tmp_path / "header.wav", silence(0)))


@pytest.mark.parametrize(
    "recipe",
    [
        *(
            f"-i s.wav o.{extension}"
            for extension in ["wav", "aiff", "w64", "flac", "mp3", "opus", "wma", "wv", "caf"]
        ),
        *(f"{WITH_PICTURE} o.{extension}" for extension in ["mp4", "mkv", "avi"]),
        f"{WITH_PICTURE} -movflags faststart o.mov",
        f"{WITH_PICTURE} -movflags frag_keyframe+empty_moov o.mp4",
        "-i v.mp4 -i s.wav -ar 44100 o.flv",
        "-i v.mp4 -i s.wav -ar 48000 o.mxf",
    ],
)
def test_a_file_cut_short_is_refused_and_the_whole_one_is_not(make, recipe):
    path = make(recipe)
    data = path.read_bytes()
    with open_audio(path) as audio:
        assert audio.findings == ()
    for percent in (40, 90):
        path.write_bytes(data[: len(data) * percent // 100])
        assert "is truncated" in refusal(path)


def test_a_later_part_of_a_large_avi_is_measured_too(make):
    path = make(f"{WITH_PICTURE} o.avi")
    path.write_bytes(path.read_bytes() + b"RIFF" + (3 << 30).to_bytes(4, "little") + b"AVIX")
    assert "is truncated" in refusal(path)


def test_junk_after_the_last_mp3_frame_is_not_damage(make):
    path = make("-i s.wav -ar 44100 o.mp3")
    path.write_bytes(path.read_bytes() + b"left by a tagger" * 4)
    with open_audio(path) as audio:
        assert audio.findings == ()


def test_a_cut_transport_stream_has_no_declared_length_but_is_reported(make):
    path = make(f"{WITH_PICTURE} o.ts")
    path.write_bytes(path.read_bytes()[: 188 * 400 + 77])
    with open_audio(path) as audio:
        assert "cut short" in audio.findings[-1].message


@pytest.mark.parametrize(
    "output", ["o.ac3", "o.eac3", "o.mp2", "-write_xing 0 o.mp3", "o.aac", "-c:a flac -live 1 o.mkv"]
)
def test_a_cut_packet_is_reported_in_a_stream_that_declares_no_length(make, output):
    path = make(f"-i s.wav -t 4 -ar 44100 {output}")
    with open_audio(path) as audio:
        assert audio.findings == ()
    path.write_bytes(path.read_bytes()[:-20])
    with open_audio(path) as audio:
        assert "cut short" in audio.findings[-1].message
        assert audio.findings[-1].end_ms == pytest.approx(audio.duration_ms, abs=50)


def test_a_download_whose_end_was_never_filled_in_is_reported(make):
    path = make("-i s.wav -c:a flac o.mkv")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with open_audio(path) as audio:
        assert audio.findings[-1].end_ms == pytest.approx(12_270, abs=200)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}/a.ts\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{url}/a.m3u8\n"),
        ("a.mkv", "ffconcat version 1.0\nfile {url}/a.wav\n"),
        ("b.mkv", "ffconcat version 1.0\nfile s.wav\n"),
        (
            "a.mpd",
            '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>{url}/</BaseURL></MPD>',
        ),
    ],
)
def test_a_playlist_is_refused_and_causes_no_request(make, tmp_path, name, text):
    with socket.create_server(("127.0.0.1", 0)) as server:
        (tmp_path / name).write_text(text.format(url=f"http://127.0.0.1:{server.getsockname()[1]}"))
        assert "is a playlist" in refusal(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("extension", ["mp4", "mkv", "ts", "avi", "wav", "mp3", "flac", "ogg"])
def test_corruption_gives_sound_or_one_clear_error(make, detector, extension):
    picture = "-i v.mp4 -c:v copy" if extension in ("mp4", "mkv", "ts", "avi") else ""
    path = make(f"-i s.wav {picture} -t 3 -ac 2 o.{extension}")
    whole, read = path.read_bytes(), 0
    for seed in range(30):
        path.write_bytes(corrupt(whole, random.Random(seed)))
        try:
            with open_audio(path, detector=detector) as audio:
                assert np.abs(audio.read(0, 4000)).max() <= 1
                assert all(0 <= finding.start_ms < finding.end_ms for finding in audio.findings)
                read += 1
        except InputError as error:
            assert path.name in str(error)
    assert read


def corrupt(whole, chance):
    data, at = bytearray(whole), chance.randrange(len(whole))
    match chance.randrange(5):
        case 0:
            del data[at:]
        case 1:
            del data[at : at + chance.randrange(1, 3000)]
        case 2:
            data[at : at + 500] = chance.randbytes(500)
        case kind:  # Single bytes: anywhere, or in the headers at either end.
            for _ in range(12):
                data[chance.randrange(len(data)) if kind == 3 else chance.randrange(-600, 600)] = (
                    chance.randrange(256)
                )
    return data


@posix_only
def test_temporary_sound_has_no_name_for_others_to_find(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_audio(io.BytesIO(SAMPLE.read_bytes())) as audio:
        assert audio.duration_ms > 10_000
        assert not list(tmp_path.iterdir())


@posix_only
@pytest.mark.parametrize("source", ["Path(sys.argv[1])", "open(sys.argv[1], 'rb')"])
def test_a_full_temporary_disk_is_explained(source):
    script = f"""
import resource, sys
from pathlib import Path
from captioner.core.errors import OutputError
from captioner.media.audio import open_audio
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    open_audio({source}).__enter__()
except OutputError as error:
    print(error)
"""
    result = subprocess.run([sys.executable, "-c", script, speech_file()], capture_output=True, text=True)
    assert "set TMPDIR" in result.stdout
    assert not result.stderr


def test_memory_does_not_hold_the_sound(make):
    path = make("-stream_loop 99 -i s.wav -c copy o.wav")
    tracemalloc.start()
    try:
        with open_audio(path) as audio:
            peak = tracemalloc.get_traced_memory()[1]
            assert_speech(audio, 99 * (len(speak()) // 16))
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 10


def test_a_file_with_many_breaks_does_not_pile_up_resamplers(make):
    path = make("-stream_loop 19 -i s.wav -af \"asetpts='PTS+floor(T/5)/TB'\" -c:a pcm_s16le o.mkv")
    gc.collect()
    gc.disable()
    try:
        with open_audio(path) as audio:
            assert len(audio.findings) > 40
            assert sum(isinstance(item, av.filter.Graph) for item in gc.get_objects()) < 12
    finally:
        gc.enable()


def test_progress_ends_at_its_total():
    steps = []
    with open_audio(SAMPLE, progress=steps.append):
        assert 0 < steps[0].done < steps[0].total
        assert steps[-1].done == steps[-1].total


def test_the_waveform_has_a_peak_for_each_step(tmp_path):
    tone = np.sin(np.arange(1600) * np.pi / 8)
    with open_audio(write_wav(tmp_path / "o.wav", silence(59.96), 0.8 * tone, 0.16 * tone[:480])) as audio:
        assert waveform(audio) == bytes(2998) + bytes([255] * 5 + [51] * 2)
