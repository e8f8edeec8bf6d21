"""Reads a published checkpoint. Only safetensors is accepted: it is data, where a pickle is code."""

import json
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Teaches numpy bfloat16.
import numpy as np
from safetensors import safe_open

from captioner.backends.sessions import Array
from captioner.core.errors import ModelError
from captioner.core.progress import Progress, Step


def read_settings(path: Path) -> dict[str, Any]:
    """One of its JSON files. A missing one states nothing."""
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def require_settings(stated: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    """What our graphs take for granted must hold wherever the checkpoint states it."""
    for key, value in expected.items():
        if stated.get(key, value) != value:
            raise ModelError(f"its {key} is {stated[key]}, and only {value} is supported")


def conversion_ticker(family: str, total: int, progress: Progress) -> Callable[[], None]:
    """A function to call after each of `total` layers."""
    done = count(1)
    return lambda: progress(Step(f"Converting {family}", next(done), total, task="convert"))


class Weights:
    """The tensors of a folder's safetensors files, each read as float32 when asked for."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "np") as file:
                self._files.update(dict.fromkeys(file.keys(), path))
        if not self._files:
            raise ModelError("it has no .safetensors weights, and pickled weights are never loaded")

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> Array:
        if name not in self._files:
            raise ModelError(f"its weights have no tensor '{name}'")
        # Reopened each time, so that the pages already read do not stay in memory.
        with safe_open(self._files[name], "np") as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def affine(self, layer: str) -> tuple[Array, Array | None]:
        """A layer's weight, and its bias if it has one."""
        has_bias = f"{layer}.bias" in self
        return self[f"{layer}.weight"], self[f"{layer}.bias"] if has_bias else None

    def fused(self, *layers: str) -> tuple[Array, Array]:
        """Layers that read the same input, as one. Zeros stand in for a missing bias."""
        parts = [self.affine(layer) for layer in layers]
        biases = [np.zeros(len(weight), np.float32) if bias is None else bias for weight, bias in parts]
        return np.concatenate([weight for weight, _ in parts]), np.concatenate(biases)
