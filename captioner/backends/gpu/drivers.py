"""Which GPUs and drivers this machine has, told without starting any."""

import ctypes
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

_DRM = Path("/sys/class/drm")
_NVIDIA_VERSION = Path("/proc/driver/nvidia/version")
_WSL_GPU = Path("/dev/dxg")
_VULKAN_DRIVERS = (Path("/usr/share/vulkan/icd.d"), Path("/etc/vulkan/icd.d"))
_SOFTWARE = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
_VARIABLES = ("CUDA_VISIBLE_DEVICES", "VK_DRIVER_FILES", "VK_ICD_FILENAMES", _SOFTWARE)
_DISPLAY_ADAPTERS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"


def describe() -> list[str]:
    """Lines that change when a GPU or its driver does. There are none on a machine without one."""
    found = _adapters() or (["software"] if os.environ.get(_SOFTWARE) == "1" else [])
    return found and [*found, *(f"{name}={os.environ.get(name)}" for name in _VARIABLES)]


def _adapters() -> list[str]:
    if sys.platform == "win32":
        import winreg

        found = []
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _DISPLAY_ADAPTERS) as adapters:
            for index in range(winreg.QueryInfoKey(adapters)[0]):
                with suppress(OSError), winreg.OpenKey(adapters, winreg.EnumKey(adapters, index)) as key:
                    found.append(
                        " ".join(
                            str(winreg.QueryValueEx(key, name)[0]) for name in ("DriverDesc", "DriverVersion")
                        )
                    )
        return found
    if sys.platform == "darwin":
        # The driver is a part of the system, and the kernel's version names the chip.
        return [platform.version()]
    # A server's console has no render node.
    files = [*sorted(_DRM.glob("renderD*/device/device")), _NVIDIA_VERSION]
    found = [*filter(None, map(_text, files)), *(["WSL"] if _WSL_GPU.exists() else [])]
    if not found and nvidia_driver():  # A sandbox may hide those files.
        found = ["NVIDIA"]
    manifests = sorted(file for folder in _VULKAN_DRIVERS for file in folder.glob("*.json"))
    return found and [*found, platform.release(), *(f"{file} {_changed(file)}" for file in manifests)]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def _changed(path: Path) -> int:
    with suppress(OSError):
        return int(path.stat().st_mtime)
    return 0


def nvidia_driver() -> ctypes.CDLL | None:
    return _library("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def load_cublas_12() -> bool:
    """CTranslate2 opens it by name once a model runs, so the pip package's is loaded beforehand."""
    is_windows = sys.platform == "win32"
    names = (
        ("cublasLt64_12.dll", "cublas64_12.dll") if is_windows else ("libcublasLt.so.12", "libcublas.so.12")
    )
    packaged = [Path(folder, "nvidia", "cublas", "bin" if is_windows else "lib") for folder in sys.path]
    toolkit = [Path(os.environ["CUDA_PATH"], "bin")] if is_windows and "CUDA_PATH" in os.environ else []
    folders = [folder for folder in (*packaged, *toolkit) if (folder / names[1]).is_file()]
    if _library(names[1]):
        return True
    return any(all(_library(str(folder / name)) for name in names) for folder in folders)


def _library(name: str) -> ctypes.CDLL | None:
    with suppress(OSError):
        return ctypes.CDLL(name, winmode=0)  # On Windows, search PATH too.
    return None
