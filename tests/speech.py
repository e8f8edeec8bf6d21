"""Speech and music for tests, made here so that no recording has to be stored.

The voices are Piper's, trained on public-domain recordings. With their noise turned off they say a text
the same way every time, and each sentence is cached on disk.
"""

import hashlib
import json
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import soundfile
from filelock import FileLock

from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Span

_VOICE_FILES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
VOICES = tuple(_VOICE_FILES)

TEXT = (
    "The morning train left the station a little after seven. "
    "We watched the green hills and the river go by. "
    "Nobody said a word until the city came into view. "
    "Then everyone began to talk at once."
)
SAMPLE = Path(__file__).parent.parent / "examples" / "sample.mp4"
SAMPLE_TEXT = SAMPLE.with_suffix(".txt")

_CACHE = platformdirs.user_cache_path("captioner-tests") / "speech-1"
_PAUSE_S = 0.4
_EDGE_S = 0.2


def ffmpeg(*args, cwd=None):
    """Run ffmpeg, and return its standard output."""
    command = ["ffmpeg", "-nostdin", "-y", "-v", "error", *map(str, args)]
    result = subprocess.run(command, cwd=cwd, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")
    return result.stdout


def speak(text=TEXT, voice="ljspeech"):
    """Mono float32 samples at SAMPLE_RATE."""
    return speak_timed(text, voice)[0]


def speak_timed(text=TEXT, voice="ljspeech"):
    """The samples, and the span in which each sentence sounds."""
    parts, spans, position_ms = [], [], 0
    for sentence in re.split(r"(?<=[.?!])\s+", text.strip()):
        pause = silence(_PAUSE_S if parts else _EDGE_S)
        samples = _sentence(sentence, voice)
        start_ms = position_ms + len(pause) // SAMPLES_PER_MS
        position_ms = start_ms + len(samples) // SAMPLES_PER_MS
        parts += [pause, samples]
        spans.append(Span(start_ms, position_ms))
    return np.concatenate([*parts, silence(_EDGE_S)]), spans


def speech_file(text=TEXT, voice="ljspeech"):
    """A WAV file of `speak`. It is shared between tests, so do not change it."""
    return _cached(("file", text, voice), lambda: speak(text, voice))


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def music(seconds):
    """Plucked arpeggios over four chords and a bass, which fade out at the end."""
    chords = [(60, 64, 67, 72), (57, 60, 64, 69), (53, 57, 60, 65), (55, 59, 62, 67)]
    time = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE

    @cache
    def note(pitch, decay):
        hertz = 440 * 2 ** ((pitch - 69) / 12)
        partials = (
            np.sin(2 * np.pi * hertz * n * time) * np.exp(-decay * n * time) / n**1.5 for n in (1, 2, 3)
        )
        return sum(partials) * np.minimum(time / 0.005, 1) * np.minimum((2 - time) / 0.1, 1)

    count, step = round(seconds * SAMPLE_RATE), SAMPLE_RATE // 4
    samples = np.zeros(count + len(time))
    for beat, start in enumerate(range(0, count, step)):
        chord = chords[beat // 4 % 4]
        samples[start : start + len(time)] += note(chord[beat % 4] + 12, 3.0)
        if beat % 4 == 0:
            samples[start : start + len(time)] += note(chord[0] - 12, 1.2)
    fade = np.minimum(np.arange(count, 0, -1) / (0.5 * SAMPLE_RATE), 1)
    return (0.11 * samples[:count] * fade).astype(np.float32)


def write_wav(path, *parts):
    """Write the parts end to end. Each has the shape (samples,) or (samples, channels)."""
    soundfile.write(path, np.concatenate(parts), SAMPLE_RATE, subtype="PCM_16", format="WAV")
    return path


def _cached(key, make):
    path = _CACHE / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.wav"
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_wav(path.with_suffix(".part"), make()).replace(path)
    return path


def _sentence(text, voice):
    return soundfile.read(_cached((text, voice), lambda: _synthesize(text, voice)), dtype="float32")[0]


def _synthesize(text, voice):
    import av
    from piper import SynthesisConfig

    model = _load(voice)
    config = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.7)
    native = np.concatenate([chunk.audio_float_array for chunk in model.synthesize(text, config)])
    frame = av.AudioFrame.from_ndarray(native.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate = model.config.sample_rate
    resampler = av.AudioResampler(rate=SAMPLE_RATE)
    frames = resampler.resample(frame) + resampler.resample(None)
    samples = np.concatenate([part.to_ndarray()[0] for part in frames])
    audible_ms = np.flatnonzero(np.abs(samples) > 0.01) // SAMPLES_PER_MS
    return samples[audible_ms[0] * SAMPLES_PER_MS : audible_ms[-1] * SAMPLES_PER_MS]


@cache
def _load(voice):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    model, config = (
        hf_hub_download("rhasspy/piper-voices", _VOICE_FILES[voice] + end) for end in ("", ".json")
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_bytes())))
