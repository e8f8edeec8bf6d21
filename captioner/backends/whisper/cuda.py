"""Tells, with no model, whether CTranslate2 can run on an NVIDIA GPU."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

_WINDOWS = sys.platform == "win32"


def has_driver() -> bool:
    return _loads("nvcuda.dll" if _WINDOWS else "libcuda.so.1")


def obstacle() -> str | None:
    """Why CUDA cannot work here, if it cannot."""
    no_gpu = "CUDA found no NVIDIA GPU with a working driver."
    if not has_driver():
        return no_gpu
    if not _has_cublas():
        return "CUDA needs cuBLAS 12, as in the nvidia-cublas-cu12 package, on the library path."
    import ctranslate2  # Last, since importing it takes longer than the rest.

    return None if ctranslate2.get_cuda_device_count() else no_gpu


def _has_cublas() -> bool:
    """It is sought where CTranslate2 seeks it, which is only once a model runs."""
    if not _WINDOWS:
        return _loads("libcublas.so.12")
    name, toolkit = "cublas64_12.dll", os.environ.get("CUDA_PATH")
    return _loads(name) or (toolkit is not None and Path(toolkit, "bin", name).is_file())


def _loads(library: str) -> bool:
    with suppress(OSError):
        ctypes.CDLL(library, winmode=0)  # On Windows, search PATH too.
        return True
    return False
