import json
from pathlib import Path

import pytest

from captioner.core.errors import DownloadError
from captioner.models import store


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONER_MODELS", str(tmp_path / "models"))
    locations = ["openai/whisper-large-v3", "openai/whisper-large-v3-turbo", "someone/fine-tune"]
    for number, location in enumerate(locations):
        folder = tmp_path / "models" / str(number)
        folder.mkdir(parents=True)
        manifest = {"location": location, "revision": "abc", "recipe": "int8", "licence": "mit"}
        (folder / "captioner.json").write_text(json.dumps(manifest))
        (folder / "weights").write_bytes(bytes(2_000_000))


def test_models_are_listed_with_sizes_and_licences(run, cache):
    rows = [line.split() for line in run("models").stdout.splitlines()]
    assert ["turbo", "2", "MB", "mit", "openai/whisper-large-v3-turbo", "int8"] in rows
    assert rows[-1][:2] == ["6", "MB"]
    listed = json.loads(run("models", "list", "--json").stdout)
    assert [model["name"] for model in listed] == ["large-v3", "turbo", "someone/fine-tune"]


def test_only_the_models_named_are_removed(run, cache):
    assert "No model called 'large'" in run("models", "remove", "turbo", "large", code=1).stderr
    assert len(store.installed()) == 3
    run("models", "remove", "LARGE-V3", "someone/fine-tune")
    assert [path.name for path in Path("models").iterdir()] == ["1"]


def test_a_failed_download_does_not_stop_the_next(run, monkeypatch):
    def download(name, options, job):
        if name == "qwen3":
            raise DownloadError("The hub refused qwen3.")

    monkeypatch.setattr("captioner.models.offline.download", download)
    result = run("models", "download", "qwen3", "ctc", code=1)
    assert (result.stdout, result.stderr) == ("ctc: ready\n", "Error: The hub refused qwen3.\n")


def test_a_real_model_is_downloaded_listed_and_verified(run):
    assert run("models", "download", "tiny").stdout == "tiny: ready\n"
    assert "openai/whisper-tiny" in run("models").stdout
    assert run("models", "verify", "tiny", "--threads", 1).stdout.startswith("tiny: ")
