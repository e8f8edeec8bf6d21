"""The aligner's network on Apple Silicon, through mlx-qwen3-asr.

Only the network is theirs. Their aligner would drop combining marks and lose the units' places in the text.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from captioner.backends.sessions import Array
from captioner.core.errors import ModelError


class MlxNetwork:
    batch = 1

    def __init__(self, folder: Path, *, exact: bool) -> None:
        self._thread = ThreadPoolExecutor(1, "captioner-mlx")  # MLX's streams belong to one thread.
        try:
            self._thread.submit(self._load, folder, exact).result()
        except Exception as error:  # The library raises whatever its parsers do.
            raise ModelError(f"MLX cannot load {folder}: {error}") from error

    def __call__(self, inputs: Sequence[tuple[Array, list[int]]]) -> list[Array]:
        try:
            return [self._thread.submit(self._run, *each).result() for each in inputs]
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
