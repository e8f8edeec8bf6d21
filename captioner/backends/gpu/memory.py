"""How much of a GPU's memory is free."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

from captioner.backends import providers
from captioner.backends.gpu.drivers import nvidia_driver
from captioner.core.cores import system_bytes

_DRM = Path("/sys/class/drm")
_LEAST = 1 << 30  # What is assumed of a device that does not say.


def free_bytes(device: str) -> int:
    """Exact for NVIDIA, and for AMD on Linux. WebGPU itself does not tell, so elsewhere it is an estimate."""
    if device not in providers.NAMES:
        return _LEAST
    # Integrated graphics use the system's memory, most of which others need.
    return _nvidia() or _amd() or _dedicated() or max(system_bytes() // 8, _LEAST)


def fitting(free: int, each: int, most: int) -> int:
    """A batch's size. It gets a third of the memory, since two kinds overlap and pools overshoot."""
    return max(min(free // 3 // each, most), 1)


def _nvidia() -> int | None:
    if (driver := nvidia_driver()) is None:
        return None
    gpu, context = ctypes.c_int(), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    # Each call gives 0 if it succeeds.
    if (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(gpu), 0)
        or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu)
    ):
        return None
    if not driver.cuCtxPushCurrent_v2(context):
        driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(gpu)
    return free.value


def _amd() -> int | None:
    with suppress(OSError, ValueError):
        return max(
            int(total.read_text()) - int(total.with_name("mem_info_vram_used").read_text())
            for total in _DRM.glob("renderD*/device/mem_info_vram_total")
        )
    return None


def _dedicated() -> int | None:
    """Windows states a card's size, as "8192 MB". The model and the desktop may have taken half."""
    stated = (
        providers.webgpu_adapter().device.metadata.get("DxgiVideoMemory", "0") if os.name == "nt" else "0"
    )
    with suppress(ValueError, IndexError):
        return half if (half := int(stated.split()[0]) << 19) >= _LEAST else None
    return None
