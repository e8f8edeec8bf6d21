"""Opens ONNX graphs on the chosen device."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import onnxruntime
from numpy.typing import NDArray

from captioner.backends.cpu import PROBE
from captioner.core.errors import DeviceError, ModelError, OptionError
from captioner.core.protocols import ModelRequest

Array: TypeAlias = NDArray[Any]

_CPU = "CPUExecutionProvider"
# For each device, its provider and the package that has it.
_ACCELERATORS = {
    "cuda": ("CUDAExecutionProvider", "onnxruntime-gpu"),
    "directml": ("DmlExecutionProvider", "onnxruntime-directml"),
    "coreml": ("CoreMLExecutionProvider", "onnxruntime for macOS"),
}
_FATAL_ONLY = 4
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

onnxruntime.disable_telemetry_events()
# One pool of working memory for all graphs, since a pool never gives back what it once needed.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


class Session:
    """One graph, ready to run from any thread.

    `optimize=False` suits graphs that are built already fused: they load faster.
    """

    def __init__(self, path: Path, request: ModelRequest, *, optimize: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = request.threads
        options.log_severity_level = _FATAL_ONLY  # Failures arrive as exceptions.
        # Each graph has its own pool, so one that spins after its run would starve the next graph.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # Shapes change from run to run.
        options.add_session_config_entry("session.use_env_allocators", "1")
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        chosen = providers(request.device)
        self._path = path
        try:
            self._session = onnxruntime.InferenceSession(path, options, chosen, enable_fallback=False)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"Cannot load {path}: {error}") from error

    @property
    def inputs(self) -> dict[str, tuple[str, list[int | str | None]]]:
        """Each input's element type, such as "tensor(float)", and shape."""
        return {value.name: (value.type, value.shape) for value in self._session.get_inputs()}

    @property
    def outputs(self) -> dict[str, tuple[str, list[int | str | None]]]:
        return {value.name: (value.type, value.shape) for value in self._session.get_outputs()}

    def run(self, feeds: dict[str, Array], outputs: list[str] | None = None) -> list[Array]:
        try:
            results: list[Array] = self._session.run(outputs, feeds)
        except Exception as error:
            raise ModelError(f"{self._path} failed to run: {error}") from error
        return results


def providers(device: str) -> list[str]:
    """ONNX Runtime's providers for a --device value, best first."""
    available = onnxruntime.get_available_providers()
    if device in ("cpu", "mlx"):  # MLX runs the Qwen3 aligner alone, without ONNX Runtime.
        return [_CPU]
    if device == "auto":
        cuda = _ACCELERATORS["cuda"][0]
        return [cuda, _CPU] if cuda in available and _starts(cuda) else [_CPU]
    if device not in _ACCELERATORS:
        raise OptionError(
            f"Unknown device '{device}'. Choose from: auto, cpu, {', '.join(_ACCELERATORS)}, mlx."
        )
    provider, package = _ACCELERATORS[device]
    if provider not in available:
        raise DeviceError(f"--device {device} needs {package} in place of the installed onnxruntime package.")
    if not _starts(provider):
        raise DeviceError(
            f"ONNX Runtime could not start {device}: its driver or libraries are missing. "
            "Install them, or pass --device cpu."
        )
    return [provider, _CPU]


@cache
def _starts(provider: str) -> bool:
    """Tried on a graph of one node, so that no model is downloaded for a device that cannot work."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(PROBE, options, [provider, _CPU], enable_fallback=False)
    except Exception:  # ONNX Runtime's errors share no narrower base.
        return False
    return provider in session.get_providers()


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, such as a load's or a spectrogram's scratch space."""
    if _MALLOC_TRIM is not None:
        _MALLOC_TRIM(0)
