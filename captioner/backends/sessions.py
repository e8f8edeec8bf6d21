"""Opens ONNX graphs on the chosen device."""

import ctypes
import re
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from captioner.backends import providers
from captioner.backends.cpu import PROBE
from captioner.core.errors import DeviceError, ModelError, OptionError
from captioner.core.protocols import ModelRequest

Array: TypeAlias = NDArray[Any]

_DAMAGED_FILE = re.compile(
    r"protobuf|external (data|initializer)|NO_SUCHFILE|file_size|no such file", re.IGNORECASE
)
_MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

onnxruntime.disable_telemetry_events()
# One pool of working memory for all graphs, since a pool never gives back what it once needed.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


class _Turns:
    """Lets one thread at a time at a device. Freeing its memory counts too, so that waits for a turn."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._discarded: deque[object] = deque()

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                self._discarded.clear()

    def discard(self, holder: dict[str, object], name: str) -> None:
        """Free it now, or at the end of the turn that is under way."""
        self._discarded.append(holder.pop(name))
        if self._lock.acquire(blocking=False):
            self._discarded.clear()
            self._lock.release()


# Sessions on WebGPU share one queue, and those on DirectML may hang if they run at once.
_SHARED_TURNS = _Turns()


class Resident:
    """A result that stays on its device, as an input for other graphs there."""

    def __init__(self, value: Any, turns: _Turns | None = None) -> None:
        self.value, self._turns = value, turns

    def __del__(self) -> None:
        if self._turns:
            self._turns.discard(self.__dict__, "value")


class Session:
    """One graph, ready to run from any thread. On a GPU, its failures are DeviceErrors.

    `optimize=False` suits graphs that are built already fused: they load faster.
    """

    def __init__(self, path: Path, request: ModelRequest, *, optimize: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = request.threads
        options.log_severity_level = providers.FATAL_ONLY  # Failures arrive as exceptions.
        # Each graph has its own pool, so one that spins after its run would starve the next graph.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # Shapes change from run to run.
        self._path, self._device, self._has_failed = path, request.device, False
        # WebGPU's shared allocator clears a reused buffer before the work that still reads it has run.
        if self._device not in providers.NAMES:
            options.add_session_config_entry("session.use_env_allocators", "1")
        # Fusing would also put kernels on a GPU that its probe has not tried, some of which sum in float16.
        if not optimize or self._device in ("cuda", "webgpu"):
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._turns = None if self._device not in providers.NAMES else _SHARED_TURNS
        if self._device == "cuda":  # Its sessions can overlap. Two runs of one would only double its memory.
            self._turns = _Turns()
        try:
            with self._turns.take() if self._turns else nullcontext():
                self._opened = Resident(providers.open_session(path, options, self._device), self._turns)
        except DeviceError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            if self._turns and not _DAMAGED_FILE.search(str(error)):
                raise DeviceError(
                    f"{self._device} cannot load {path.name}: {providers.explain(error)}"
                ) from error
            raise ModelError(f"Cannot load {path}: {error}") from error

    @property
    def inputs(self) -> dict[str, tuple[str, list[int | str | None]]]:
        """Each input's element type, such as "tensor(float)", and shape."""
        return {value.name: (value.type, value.shape) for value in self._opened.value.get_inputs()}

    @property
    def outputs(self) -> dict[str, tuple[str, list[int | str | None]]]:
        return {value.name: (value.type, value.shape) for value in self._opened.value.get_outputs()}

    def run(self, feeds: Mapping[str, Array | Resident], outputs: list[str] | None = None) -> list[Array]:
        return self.run_keeping(feeds, outputs or self._output_names, [])[0]

    def run_keeping(
        self, feeds: Mapping[str, Array | Resident], fetched: Sequence[str], kept: Sequence[str]
    ) -> tuple[list[Array], list[Resident]]:
        """The outputs that are brought to the host, and those that stay on the device."""
        if self._turns is None:
            try:
                return self._run_on_host(feeds, fetched, kept)
            except Exception as error:
                raise ModelError(f"{self._path} failed to run: {error}") from error
        with self._turns.take():
            try:
                results, residents = self._run_on_device(feeds, fetched, kept)
                failure = "its results are not numbers" if any(map(_overflowed, results)) else None
            except Exception as error:  # Not chained, since its frames hold the device's memory.
                failure = providers.explain(error)
            self._has_failed = failure is not None
        if failure is not None:
            raise DeviceError(f"{self._device} failed to run {self._path.name}: {failure}")
        return results, residents

    @cached_property
    def _output_names(self) -> list[str]:
        return list(self.outputs)

    def _run_on_host(
        self, feeds: Mapping[str, Array | Resident], fetched: Sequence[str], kept: Sequence[str]
    ) -> tuple[list[Array], list[Resident]]:
        arrays = {name: fed.value if isinstance(fed, Resident) else fed for name, fed in feeds.items()}
        results: list[Array] = self._opened.value.run([*fetched, *kept], arrays)
        return results[: len(fetched)], list(map(Resident, results[len(fetched) :]))

    def _run_on_device(
        self, feeds: Mapping[str, Array | Resident], fetched: Sequence[str], kept: Sequence[str]
    ) -> tuple[list[Array], list[Resident]]:
        if self._device not in ("cuda", "webgpu"):
            return self._run_on_host(feeds, fetched, kept)
        binding = self._opened.value.io_binding()
        for name, fed in feeds.items():
            if isinstance(fed, Resident):
                binding.bind_ortvalue_input(name, fed.value)
            else:
                binding.bind_cpu_input(name, np.ascontiguousarray(fed))
        for name in (*fetched, *kept):
            binding.bind_output(name, "cpu" if name in fetched else self._device)
        # A run that lacked memory has taken all there was, which the other graphs would then lack.
        options = providers.shrinking(self._device) if self._has_failed else None
        self._opened.value.run_with_iobinding(binding, options)
        binding.clear_binding_inputs()  # Or results that keep the binding would keep every step's caches.
        values = binding.get_outputs()
        return (
            [np.array(value.numpy()) for value in values[: len(fetched)]],
            [Resident(value, self._turns) for value in values[len(fetched) :]],
        )


def _overflowed(array: Array) -> bool:
    """In float16's last step that shows as infinity, and in any earlier one as not a number."""
    return array.dtype.kind == "f" and not array.max(initial=0) < np.inf


def require_start(device: str) -> None:
    """Tried on a graph of one node, so that no model is downloaded for a device that cannot work."""
    if device not in providers.DEVICES:
        raise OptionError(f"Unknown device '{device}'. Choose from: {', '.join(providers.DEVICES)}.")
    if missing := providers.missing(device):
        raise DeviceError(missing)
    if device in providers.NAMES:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = providers.FATAL_ONLY
        try:
            providers.open_session(PROBE, options, device)
        except DeviceError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise DeviceError(f"ONNX Runtime could not start {device}: {providers.explain(error)}") from error


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, such as a load's or a spectrogram's scratch space."""
    if _MALLOC_TRIM is not None:
        _MALLOC_TRIM(0)
