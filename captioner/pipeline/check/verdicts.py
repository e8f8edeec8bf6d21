"""What earlier runs found out about a Qwen3 aligner, so that `auto` repeats no check and no failure."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path

from captioner.backends import store
from captioner.backends.qwen3.aligner import locate
from captioner.backends.sessions import providers
from captioner.core.errors import DownloadError, ModelError
from captioner.core.protocols import Aligner, ModelRequest
from captioner.pipeline.check import CheckFailed, check_aligner

log = logging.getLogger(__name__)

_PASSED = "passed"
_FAILURE_LASTS_S = 24 * 3600  # Unlike a wrong answer, it may come from a full disk or a lack of memory.


def load_if_sound(request: ModelRequest, load: Callable[[], Aligner]) -> Aligner:
    """The aligner, checked if it is new. One that is known to fail is not even loaded."""
    providers(request.device)  # This error is not remembered, since installing a package cures it.
    if (failure := store.recall(_failure_key(request), within_s=_FAILURE_LASTS_S)) is not None:
        raise ModelError(failure)
    try:
        verdict = store.recall(_verdict_key(request))
        aligner = load() if verdict in (None, _PASSED) else None
    except ModelError as error:
        if not isinstance(error, DownloadError):
            store.remember(_failure_key(request), str(error))
        raise
    if aligner is None:
        raise CheckFailed(verdict)
    if verdict is None:
        log.debug("qwen3 %s.", check_and_remember(request, aligner))
    return aligner


def check_and_remember(request: ModelRequest, aligner: Aligner) -> str:
    try:
        result = check_aligner(aligner)
    except ModelError as error:
        store.remember(_verdict_key(request), str(error))
        raise
    store.remember(_verdict_key(request), _PASSED)
    return result


def forget_failure(request: ModelRequest) -> None:
    store.remember(_failure_key(request), None)


def _failure_key(request: ModelRequest) -> str:
    name = request.model or "4bit"
    return _key("failed", store.Source(name).folder or name.lower(), request.device)


def _verdict_key(request: ModelRequest) -> str:
    return _key("checked", locate(request), request.device)


def _key(kind: str, model: Path | str, device: str) -> str:
    """A note about a folder holds only while its files stay as they are."""
    files = [file for file in model.iterdir() if file.is_file()] if isinstance(model, Path) else []
    stamps = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
    return f"{kind}-qwen3-{hashlib.sha256(ascii((model, stamps, device)).encode()).hexdigest()[:16]}"
