"""Fixtures for tests that download or convert models."""

import shutil
from fnmatch import fnmatchcase

import pytest

from captioner.core.errors import DownloadRefusedError
from captioner.models import catalogue, hub, store
from tests.models.loading import load, load_aligner


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))


class FolderHub:
    """Serves the folders in `repos`, and refuses any other name."""

    def __init__(self):
        self.repos, self.asked = {}, []

    def list_files(self, repo, revision):
        self.asked.append(repo)
        if repo not in self.repos:
            raise DownloadRefusedError(f"Cannot download {repo}: the hub answered 403. Check the name.")
        sizes = {file.name: file.stat().st_size for file in self.repos[repo].iterdir()}
        return hub.Listing(repo, revision or "main", "apache-2.0", sizes)

    def download(self, listing, patterns, folder, progress):
        for name in listing.sizes:
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                shutil.copy(self.repos[listing.repo] / name, folder)


@pytest.fixture(scope="session")
def small_models():
    """The folders of the real models that `auto` falls back on."""
    load_aligner("ctc", device="cpu")
    load("tiny", "cpu")
    wanted = ("facebook/wav2vec2-base-960h", "openai/whisper-tiny")
    return [model.path for model in store.installed() if model.location in wanted]


@pytest.fixture
def folder_hub(small_models, tmp_path, monkeypatch):
    """A store with only the small models in it, and a hub of folders in place of the real one."""
    (tmp_path / "store").mkdir()
    for path in small_models:
        (tmp_path / "store" / path.name).symlink_to(path)
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    served = FolderHub()
    for name in list(
        checksums := catalogue.BY_NAME["4bit"].source.checksums
    ):  # The stand-ins have other words.
        monkeypatch.delitem(checksums, name)
    monkeypatch.setattr(hub, "list_files", served.list_files)
    monkeypatch.setattr(hub, "download", served.download)
    return served
