"""Decides where a model runs. A GPU is used only on its probe's verdict, which is kept for its driver."""

import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from captioner.backends import probe, providers, sessions
from captioner.backends.gpu import Gpu, drivers
from captioner.backends.probe import CTRANSLATE2, Verdict
from captioner.core.context import get_logger
from captioner.core.cores import usable_cores
from captioner.core.errors import DeviceError, DownloadError, ModelError
from captioner.core.progress import Progress, no_progress
from captioner.core.protocols import ModelRequest
from captioner.models import notes, store
from captioner.models.catalogue import Model

log = get_logger(__name__)

T = TypeVar("T")

LABELS = {CTRANSLATE2: "CUDA with CTranslate2", "cuda": "CUDA", "webgpu": "WebGPU"}

_WORTHWHILE = 1.25  # A GPU also costs a larger model and a slower start.
_FAULT_LASTS_S = 7 * 24 * 3600
_PACKAGES = ("onnxruntime", "ctranslate2", "nvidia")

_lock = threading.Lock()
_fresh: dict[tuple[Path, str], Verdict] = {}
"""Those that this process reached, for a store that is read-only."""


def check(device: str, *, needs_provider: bool = False) -> None:
    """Raise, before any work, if that --device cannot serve. CTranslate2 reaches CUDA with no provider."""
    if device == "webgpu" or (device == "cuda" and needs_provider):
        _trusted(device, no_progress, asked=True)
    elif device != "cuda":
        sessions.require_start(device)


def open_on_gpu(
    model: Model,
    request: ModelRequest,
    open_on: Callable[[Gpu], T],
    *,
    auto: Sequence[str] = ("cuda", "webgpu"),
    cuda: Sequence[str] = ("cuda", "cpu"),
) -> T | None:
    """The model on the first device that can serve, or None for the CPU.

    `auto` and `cuda` list the devices to try for those values of --device. `auto` always ends at the CPU.
    """
    choices = {"auto": auto, "cuda": cuda, "webgpu": ["webgpu"]}.get(request.device, [])
    asked, reasons = request.device != "auto", []
    for device in choices if asked else [each for each in choices if _is_present(each)]:
        if device == "cpu":
            break
        try:
            if not asked and notes.recall(_unfetched_key(model, device), within_s=_FAULT_LASTS_S):
                reasons.append(f"For {LABELS[device]}, run `captioner models download {model.name}` online.")
            elif gpu := _trusted(device, request.progress, asked=asked):
                opened = open_on(gpu)
                log.info("Running %s on %s.", model.name, LABELS[device])
                return opened
        except ModelError as error:
            if isinstance(error, DownloadError):
                if asked or all(build.recipe == "config" for build in store.builds(model.source)):
                    raise  # Only a build that is on disk could help.
                notes.remember(_unfetched_key(model, device), str(error))
            reasons.append(str(error))
            if asked and device == choices[-1]:
                raise type(error)(" ".join(dict.fromkeys(reasons))) from error
    if reasons:
        log.info("Running %s on the CPU. %s", model.name, " ".join(reasons))
    return None


def retry_downloads(model: Model) -> None:
    for device in LABELS:
        notes.remember(_unfetched_key(model, device), None)


def _unfetched_key(model: Model, device: str) -> str:
    """So that a model on disk does not wait for the hub in every job. Any new build of it ends that."""
    recipes = sorted(build.recipe for build in store.builds(model.source))
    return notes.key_for("unfetched", (model.source.location, device, recipes))


def survey(progress: Progress) -> dict[str, str]:
    """Try each device again, and say what came of it."""
    outcomes = {}
    for device, label in LABELS.items():
        obstacle = _obstacle(device)
        outcomes[label] = obstacle or _described(_probed(device, progress, timed=True))
    return outcomes


def _trusted(device: str, progress: Progress, *, asked: bool) -> Gpu | None:
    """A device that was asked for need only be right. `auto` wants it faster too, and says once if not."""
    if obstacle := _obstacle(device):
        raise DeviceError(obstacle)
    if not asked and not probe.can_start():
        raise DeviceError(
            "A frozen or embedded Python cannot try a GPU safely, so name the device to use it."
        )
    with _lock:
        verdict = _remembered(device, asked=asked)
        if verdict is None or (verdict.gpu and verdict.speed is None and not asked):
            verdict = _probed(device, progress, timed=not asked)
            if not asked and not _is_worthwhile(verdict):
                log.info("%s is not used: %s", LABELS[device], _described(verdict))
    if asked and verdict.gpu is None:
        raise DeviceError(f"{LABELS[device]} cannot be used: {_described(verdict)} Try --device cpu.")
    return verdict.gpu if asked or _is_worthwhile(verdict) else None


def _is_worthwhile(verdict: Verdict) -> bool:
    return (verdict.speed or 0) >= _WORTHWHILE


def _described(verdict: Verdict) -> str:
    if verdict.gpu is None:
        return f"{verdict.fault.rstrip('.')}."
    speed = f"{verdict.speed:.1f} times as fast as" if verdict.speed else "far slower than"
    return f"it is right in {verdict.gpu.precision}, and {speed} the CPU."


def _is_present(device: str) -> bool:
    """Whether `auto` has any reason to look at it. This must be quick on a machine with no GPU."""
    if device == "webgpu":
        return bool(drivers.describe()) and providers.is_installed(device)
    if drivers.nvidia_driver() is None:
        return False
    if device == "cuda" and (mend := providers.overwritten()):
        log.warning("%s", mend)
    return device == CTRANSLATE2 or providers.is_installed(device)


def _obstacle(device: str) -> str | None:
    """What is missing, as far as shows without starting a driver."""
    if missing := providers.missing(device):
        return missing
    if device != "webgpu" and drivers.nvidia_driver() is None:
        return "CUDA found no NVIDIA GPU with a working driver."
    if device == CTRANSLATE2 and not drivers.load_cublas_12():
        return f"CTranslate2 needs cuBLAS 12 for CUDA: run `{providers.INSTALL_CUDA}`."
    return None


def _remembered(device: str, *, asked: bool) -> Verdict | None:
    """Whoever asks for a device that failed may have mended it since."""
    key = _key(device)
    if fresh := _fresh.get((store.root(), key)):
        return fresh
    verdict = Verdict.loads(notes.recall(key))
    if verdict and verdict.may_pass and notes.recall(key, within_s=_FAULT_LASTS_S) is None:
        return None
    return None if verdict and asked and verdict.gpu is None else verdict


def _probed(device: str, progress: Progress, *, timed: bool) -> Verdict:
    key = _key(device)
    verdict = _fresh[store.root(), key] = probe.probe(device, progress, timed=timed)
    notes.remember(key, verdict.dumps())
    return verdict


def _key(device: str) -> str:
    """A verdict holds while the drivers, the libraries and the number of cores stay as they are."""
    # A package's metadata folder is named for its version, and listing those is quicker than reading them.
    found = (each for folder in sys.path for name in _PACKAGES for each in Path(folder).glob(f"{name}*-info"))
    versions = sorted({each.name for each in found})
    return notes.key_for(f"device-{device}", (probe.VERSION, drivers.describe(), versions, usable_cores()))
