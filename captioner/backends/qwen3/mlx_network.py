"""The aligner's network on Apple Silicon, through mlx-qwen3-asr.

Only the network is theirs. Their aligner would drop combining marks and lose the units' places in the text.
"""

import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from captioner.backends import store
from captioner.backends.qwen3 import sources
from captioner.backends.sessions import Array
from captioner.core.errors import ModelError, OptionError
from captioner.core.protocols import ModelRequest


def is_wanted(request: ModelRequest) -> bool:
    """By --device mlx, or by installing the extra on Apple Silicon and choosing no other build."""
    if request.device == "auto" and request.model is None:
        can_run = (sys.platform, platform.machine()) == ("darwin", "arm64") and _is_installed()
        # The default export is used where it alone is on disk, as in a folder copied for offline use.
        return can_run and (_on_disk("fp32") or not _on_disk("4bit"))
    return request.device == "mlx"


def checkpoint_folder(request: ModelRequest) -> Path:
    if not _is_installed():
        raise OptionError("--device mlx needs the mlx extra: pip install 'captioner[mlx]'.")
    if (request.model or "").lower() in ("4bit", "8bit"):
        raise OptionError(f"The {request.model} aligner is an ONNX build, which --device mlx cannot run.")
    source = sources.aligner_source(request.model or "fp32")
    return store.fetch(source, sources.CHECKPOINT_FILES, "safetensors", request.progress)


def _on_disk(variant: str) -> bool:
    return any(model.location == sources.ALIGNERS[variant].location for model in store.installed())


def _is_installed() -> bool:
    return find_spec("mlx_qwen3_asr") is not None


class MlxNetwork:
    def __init__(self, folder: Path, *, exact: bool) -> None:
        self._thread = ThreadPoolExecutor(1, "captioner-mlx")  # MLX's streams belong to one thread.
        try:
            self._thread.submit(self._load, folder, exact).result()
        except Exception as error:  # The library raises whatever its parsers do.
            raise ModelError(f"MLX cannot load {folder}: {error}") from error

    def __call__(self, mel: Array, prompt: list[int]) -> Array:
        try:
            return self._thread.submit(self._run, mel, prompt).result()
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"MLX failed to run the Qwen3 aligner: {error}") from error

    def _load(self, folder: Path, exact: bool) -> None:
        import mlx.core as mx
        from mlx_qwen3_asr import load_model

        if not (folder / "config.json").is_file():  # The library would take the path for a hub id.
            raise ModelError("it has no config.json")
        self._dtype: Any = mx.float32 if exact else mx.float16
        self._model, _ = load_model(str(folder), self._dtype)

    def _run(self, mel: Array, prompt: list[int]) -> Array:
        import mlx.core as mx

        positions = np.broadcast_to(np.arange(len(prompt)), (1, 3, len(prompt)))
        logits = self._model(
            mx.array([prompt]),
            input_features=mx.array(mel).astype(self._dtype),
            feature_lens=mx.array([mel.shape[2]]),
            position_ids=mx.array(positions),
        )
        return np.array(logits.astype(mx.float32))
