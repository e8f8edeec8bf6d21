"""Finds known speech in decoded sound by correlation, which is exact and needs no model."""

import json
import struct
import subprocess

import av
import numpy as np

from captioner.core.types import SAMPLES_PER_MS
from tests.speech import TEXT, speak_timed

_SEARCH_MS = 300


def find_sentence(audio, number, shift_ms=0, voice="ljspeech"):
    """How late a sentence is in ms, and its likeness from 0 to 1."""
    samples, spans = speak_timed(TEXT, voice)
    span = spans[number]
    wanted = samples[span.start_ms * SAMPLES_PER_MS : span.end_ms * SAMPLES_PER_MS]
    heard = audio.read(span.start_ms + shift_ms - _SEARCH_MS, span.end_ms + shift_ms + _SEARCH_MS)
    size = 1 << len(heard).bit_length()
    products = np.fft.irfft(np.fft.rfft(heard, size) * np.fft.rfft(wanted, size).conj())
    lag = int(np.abs(products[: len(heard) - len(wanted)]).argmax())
    energy = np.square(wanted).sum() * np.square(heard[lag : lag + len(wanted)]).sum()
    return lag / SAMPLES_PER_MS - _SEARCH_MS, abs(products[lag]) / (np.sqrt(energy) + 1e-12)


def assert_speech(audio, shift_ms=0, sentences=(0, 1, 2, 3), voice="ljspeech", within_ms=3, likeness=0.9):
    for number in sentences:
        late_ms, found = find_sentence(audio, number, shift_ms, voice)
        assert abs(late_ms) <= within_ms and found >= likeness, (number, late_ms, found)


def level_db(audio, start_ms=0, end_ms=12_000):
    return 10 * np.log10(np.square(audio.read(start_ms, end_ms)).mean() + 1e-20)


def ffprobe(path, *options):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", "-show_chapters"]
    return json.loads(
        subprocess.run([*command, *options, f"file:{path}"], capture_output=True, check=True).stdout
    )


def covers(path):
    """The bytes of each cover, and the number of other video streams."""
    with av.open(str(path)) as media:
        streams = [s for s in media.streams.video if s.disposition & av.stream.Disposition.attached_pic]
        images = [bytes(packet) for packet in media.demux(streams) if packet.size] if streams else []
        return images, len(media.streams.video) - len(streams)


def turn(path):
    """Flag an MP4's first track as turned, as a phone does. ffmpeg's option varies by version."""
    data = bytearray(path.read_bytes())
    matrix = data.rindex(b"tkhd", 0, data.index(b"vide", data.rindex(b"moov"))) + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(data)
    return path
