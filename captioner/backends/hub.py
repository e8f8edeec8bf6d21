"""Downloads from the model hub: the only code that uses the network."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from captioner.core.errors import DownloadError
from captioner.core.progress import Progress, Step

_TIMEOUT_S = 30

logging.getLogger("huggingface_hub").setLevel(
    logging.ERROR
)  # Its retries and advice would bury our one message.


@dataclass(frozen=True, slots=True)
class Listing:
    repo: str
    revision: str
    licence: str
    sizes: dict[str, int]


def list_files(repo: str, revision: str | None) -> Listing:
    with _explained(repo):
        info = huggingface_hub.model_info(repo, revision=revision, files_metadata=True, timeout=_TIMEOUT_S)
    licences = [tag.removeprefix("license:") for tag in info.tags or () if tag.startswith("license:")]
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
    return Listing(repo, info.sha or revision or "main", ", ".join(licences), sizes)


def download(listing: Listing, patterns: Sequence[str], folder: Path, progress: Progress) -> None:
    """Fetch the files that match. A pattern reaches into a subfolder only if it names one."""
    names = [
        name
        for name in listing.sizes
        if any(fnmatchcase(name, pattern) and name.count("/") == pattern.count("/") for pattern in patterns)
    ]
    fetch: Callable[..., Any] = partial(
        huggingface_hub.hf_hub_download, listing.repo, revision=listing.revision, local_dir=folder
    )
    label, done = f"Downloading {listing.repo}", 0

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(Step(label, min(done + self.n, total - 1), total, "bytes"))

        # With these, a Xet download reports its network traffic here and not on a second bar.
        def update_transfer(self, *args: Any, **kwargs: Any) -> None: ...

        set_transfer_postfix_str = update_transfer

    with _explained(listing.repo):
        # Mirrors often leave the sizes out of their listings.
        sizes = {name: listing.sizes[name] or fetch(name, dry_run=True).file_size for name in names}
        total = sum(sizes.values())
        for name, size in sizes.items():
            fetch(name, tqdm_class=Bar)
            done += size
    progress(Step(label, total, total, "bytes"))


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise DownloadError(f"'{repo}' is neither a folder nor a valid hub id.") from error
    except HfHubHTTPError as error:
        raise DownloadError(
            f"Cannot download {repo}: the hub answered {error.response.status_code}. "
            "Check the name, and set HF_TOKEN if the model is private or gated."
        ) from error
    except Exception as error:  # Each transport under the hub client raises errors of its own.
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise DownloadError(f"Cannot download {repo}: {reason}") from error
