"""Runs the graphs that graphs.py builds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captioner.backends.gpu import Gpu
from captioner.backends.gpu.handover import GATHERED, Batches, Handover
from captioner.backends.gpu.padding import padded, real_frames
from captioner.backends.mel import HOP, mel_filters
from captioner.backends.parakeet.hints import Hints
from captioner.backends.parakeet.settings import Settings
from captioner.backends.sessions import Array, Session
from captioner.core.clip import Samples
from captioner.core.protocols import ModelRequest
from captioner.spectra import power_by_bin

_FFT_SIZE = 512
_HANN = np.hanning(400).astype(np.float32)
_PREEMPHASIS = 0.97
_FEWEST_MEL_FRAMES = 2  # One has no variance.
_SUBSAMPLING = 8
_CLIP_NUMBERS = 3 * 256 * 1500 * 64  # The first convolution's output for 30 s, before and after it is masked.
# In nats. Without it, the blank can win at a new speaker's first word, and the whole sentence is skipped.
_BLANK_PENALTY = 1.5


@dataclass(frozen=True, slots=True)
class Emission:
    token: int
    frame: int
    duration: int
    """In frames. It is 0 when the next token comes on the same frame."""
    log_prob: float
    blank_log_prob: float = -math.inf


def log_mel(samples: Samples, bands: int) -> Array:
    """[frames, bands], with each band normalised over the clip."""
    samples = np.pad(samples, (0, max(_FEWEST_MEL_FRAMES * HOP - len(samples), 0)))
    emphasised = np.append(samples[:1], samples[1:] - _PREEMPHASIS * samples[:-1])
    centred = np.pad(emphasised, len(_HANN) // 2)
    frames = np.lib.stride_tricks.sliding_window_view(centred, len(_HANN))[::HOP][: len(samples) // HOP]
    levels = np.log(mel_filters(bands, _FFT_SIZE)(power_by_bin(frames, _HANN, _FFT_SIZE)) + 2**-24)
    levels -= levels.mean(axis=1, keepdims=True)
    return np.ascontiguousarray((levels / (levels.std(axis=1, ddof=1, keepdims=True) + 1e-5)).T)


class CpuEncoder:
    batch = 1

    def __init__(self, folder: Path, request: ModelRequest) -> None:
        self._graph = Session(folder / "encoder.onnx", request)

    def __call__(self, mels: Sequence[Array]) -> list[Array]:
        return [self._graph.run({"mel": mel[None, None]})[0][0] for mel in mels]


class GpuEncoder:
    batch: int = GATHERED

    def __init__(self, folder: Path, gpu: Gpu, request: ModelRequest) -> None:
        self._graph = Session(folder / "encoder.onnx", gpu.request(request))
        self._batches = Batches.fitting(gpu, _CLIP_NUMBERS)

    def __call__(self, mels: Sequence[Array]) -> list[Array]:
        return self._batches.map(self._encode, mels, len)

    def _encode(self, mels: Sequence[Array]) -> list[Array]:
        (frames,) = self._graph.run({"mel": padded(mels)[:, None], **real_frames(list(map(len, mels)))})
        return [row[: -(-len(mel) // _SUBSAMPLING)] for row, mel in zip(frames, mels, strict=True)]


class Engine:
    def __init__(
        self, folder: Path, settings: Settings, request: ModelRequest, gpu_encoder: GpuEncoder | None = None
    ) -> None:
        """`folder` has the graphs for the CPU."""
        self.settings = settings
        self._encoders = Handover[CpuEncoder | GpuEncoder](
            "Parakeet", gpu_encoder, lambda: CpuEncoder(folder, request)
        )
        self._predictor = Session(folder / "predictor.onnx", request, optimize=False)
        self._joint = Session(folder / "joint.onnx", request, optimize=False)

    @property
    def encode_batch(self) -> int:
        return self._encoders.current.batch

    def encode(self, clips: Sequence[Samples]) -> list[Array]:
        """[frames, width] for each."""
        mels = [log_mel(samples, self.settings.mel_bands) for samples in clips]
        return self._encoders.call(lambda encoder: encoder(mels))

    def decode(self, frames: Array, hints: Hints | None = None) -> list[Emission]:
        """Greedy decoding. Each step names a token or the blank, and how many frames to move on."""
        settings = self.settings
        prediction, state = self._predict(settings.blank, np.zeros(settings.state_shape, np.float32))
        emissions: list[Emission] = []
        frame = on_this_frame = 0
        while frame < len(frames):
            (log_probs,), durations = self._joint.run({"frame": frames[frame], "prediction": prediction})
            blank = float(log_probs[settings.blank])
            log_probs[settings.blank] -= _BLANK_PENALTY
            token, duration = int(log_probs.argmax()), settings.durations[durations.argmax()]
            on_this_frame += 1
            if token == settings.blank or on_this_frame >= settings.most_tokens_a_frame:
                duration = max(duration, 1)
            if token != settings.blank:
                token = hints.choose(token, log_probs) if hints else token
                emissions.append(Emission(token, frame, duration, float(log_probs[token]), blank))
                prediction, state = self._predict(token, state)
            if duration:
                frame, on_this_frame = frame + duration, 0
        return emissions

    def _predict(self, token: int, state: Array) -> list[Array]:
        return self._predictor.run({"token": np.array([token], np.int64), "state": state})
