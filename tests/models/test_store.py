import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from captioner.core.errors import ModelError
from captioner.core.progress import no_progress
from captioner.models import store


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "store"))
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "weights").write_text("1")
    return store.Source(str(tmp_path / "source"))


def copy(files, target):
    (target / "model").write_text((files / "weights").read_text())


def leftovers():
    return [path.name for path in store.root().iterdir() if path.name not in (".locks", ".notes")]


def test_runs_at_once_convert_once(source):
    calls = []

    def slow(files, target):
        calls.append(1)
        time.sleep(0.1)
        copy(files, target)

    with ThreadPoolExecutor(3) as pool:
        folders = set(pool.map(lambda _: store.converted(source, [], "v1", slow, no_progress), range(3)))
    assert (len(folders), len(calls)) == (1, 1)


def test_a_changed_source_or_recipe_is_converted_again(source):
    first = store.converted(source, [], "v1", copy, no_progress)
    assert store.converted(source, [], "v2", copy, no_progress) != first
    (source.folder / "weights").write_text("22")
    assert (store.converted(source, [], "v1", copy, no_progress) / "model").read_text() == "22"


@pytest.mark.parametrize(("raised", "seen"), [(KeyError, ModelError), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_conversion_that_stops_leaves_nothing(source, raised, seen):
    def fail(files, target):
        copy(files, target)
        raise raised

    with pytest.raises(seen):
        store.converted(source, [], "v1", fail, no_progress)
    assert leftovers() == []


def test_a_download_reports_progress_and_then_needs_no_hub(source, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(source.folder / "empty"))
    steps, hub = [], store.Source("openai/whisper-tiny")
    folder = store.fetch(hub, ["config.json", "vocab.json"], "files", steps.append)
    size = sum((folder / name).stat().st_size for name in ("config.json", "vocab.json"))
    assert (steps[-1].done, steps[-1].total) == (size, size)
    assert 0 < steps[-2].done < size
    monkeypatch.setattr("captioner.models.hub.list_files", None)
    assert store.fetch(hub, ["config.json", "vocab.json"], "files", no_progress) == folder
