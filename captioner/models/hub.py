"""Downloads from the model hub: the only code that uses the network."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
from huggingface_hub.errors import (
    DryRunError,
    HfHubHTTPError,
    HFValidationError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
)
from tqdm import tqdm

from captioner.core.errors import CaptionerError, DownloadError, DownloadRefusedError
from captioner.core.progress import Progress, Step

log = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT_S = 10
_WAITS_S = (0.5, 2, 4, 8)
_LONGEST_WAIT_S = 60
_REFUSALS = {
    401: "Check the name, and set HF_TOKEN if the model is private or gated.",
    403: "Check the name, and set HF_TOKEN if the model is private or gated.",
    404: "Check the name.",
}

logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # Its advice would bury our one message.


@dataclass(frozen=True, slots=True)
class Listing:
    repo: str
    revision: str
    licence: str
    sizes: dict[str, int]
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each large file."""


def list_files(repo: str, revision: str | None) -> Listing:
    ask = partial(
        huggingface_hub.model_info, repo, revision=revision, files_metadata=True, timeout=_TIMEOUT_S
    )
    info = _retried(repo, ask)
    licences = [tag.removeprefix("license:") for tag in info.tags or () if tag.startswith("license:")]
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    checksums = {file.rfilename: file.lfs.sha256 for file in info.siblings or () if file.lfs}
    return Listing(repo, info.sha or revision or "main", ", ".join(licences), sizes, checksums)


def download(listing: Listing, patterns: Sequence[str], folder: Path, progress: Progress) -> None:
    """Fetch the files that match. A pattern reaches into a subfolder only if it names one."""
    names = [
        name
        for name in listing.sizes
        if any(fnmatchcase(name, pattern) and name.count("/") == pattern.count("/") for pattern in patterns)
    ]
    label, done = f"Downloading {listing.repo}", 0

    def fetch(name: str, **settings: Any) -> Any:
        settings |= {"revision": listing.revision, "local_dir": folder}
        return _retried(
            listing.repo, partial(huggingface_hub.hf_hub_download, listing.repo, name, **settings)
        )

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(Step(label, min(done + self.n, total - 1), total, "bytes", "download"))

        # With these, a Xet download reports its network traffic here and not on a second bar.
        def update_transfer(self, *args: Any, **kwargs: Any) -> None: ...

        set_transfer_postfix_str = update_transfer

    # Mirrors often leave the sizes out of their listings.
    sizes = {name: listing.sizes[name] or fetch(name, dry_run=True).file_size for name in names}
    total = sum(sizes.values())
    for name, size in sizes.items():
        fetch(name, tqdm_class=Bar)
        done += size
    progress(Step(label, total, total, "bytes", "download"))


def _retried(repo: str, request: Callable[[], T]) -> T:
    """The client retries only some of its requests, and only on some errors."""
    attempt = 0
    while True:
        try:
            return request()
        except CaptionerError:  # From the progress callback.
            raise
        except Exception as error:  # Each transport under the client raises errors of its own.
            failure, wait_s = _diagnose(repo, error, attempt)
            if wait_s is None:
                raise failure from error
        log.debug("%s Trying again in %g s.", failure, wait_s)
        time.sleep(wait_s)
        attempt += 1


def _diagnose(repo: str, error: BaseException, attempt: int) -> tuple[DownloadError, float | None]:
    """The failure in the user's terms, and how long to wait if another attempt is worth making."""
    if isinstance(error, HFValidationError):
        return DownloadRefusedError(f"'{repo}' is neither a folder nor a valid hub id."), None
    # The client reports whatever went wrong with a file's metadata as a missing local file.
    if isinstance(error, LocalEntryNotFoundError | DryRunError) and error.__cause__:
        return _diagnose(repo, error.__cause__, len(_WAITS_S))  # It has had the client's own retries.
    opening = f"Cannot download {repo}:"
    if isinstance(error, OfflineModeIsEnabled):
        return DownloadError(f"{opening} HF_HUB_OFFLINE is set."), None
    if isinstance(error, HfHubHTTPError):
        return _diagnose_answer(opening, error, attempt)
    reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, OSError) and error.errno:  # The disk, since transports wrap their own.
        return DownloadError(f"{opening} {error.strerror}."), None
    # Once only: on a machine that is offline, every job that could use one more model comes here.
    message = f"{opening} the hub cannot be reached ({reason}). Check the connection."
    return DownloadError(message), None if attempt else _WAITS_S[0]


def _diagnose_answer(opening: str, error: HfHubHTTPError, attempt: int) -> tuple[DownloadError, float | None]:
    status = error.response.status_code
    if status in _REFUSALS:
        return DownloadRefusedError(f"{opening} the hub answered {status}. {_REFUSALS[status]}"), None
    if status not in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS) and status < 500:
        return DownloadError(
            f"{opening} the hub answered {status}. {error.server_message or ''}".strip()
        ), None
    state = "limiting requests" if status == HTTPStatus.TOO_MANY_REQUESTS else "out of service"
    failure = DownloadError(f"{opening} the hub is {state} for now (it answered {status}). Try again later.")
    asked = error.response.headers.get("Retry-After", "")
    if attempt >= len(_WAITS_S) or (asked.isdecimal() and int(asked) > _LONGEST_WAIT_S):
        return failure, None
    return failure, int(asked) if asked.isdecimal() else _WAITS_S[attempt]
