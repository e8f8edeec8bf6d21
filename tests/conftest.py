"""Tests keep their models apart from the user's, and behave alike wherever Qwen3 can be downloaded."""

import os

import platformdirs
import pytest
from click.testing import CliRunner

from captioner.cli.main import main
from captioner.models import notes, store
from tests.fakes import FakeTranscriber

pytest_plugins = ["tests.models.fixtures"]

# A folder of its own, so that the narrow weights are converted as they are on a processor that needs them.
_FOLDER = "models" + os.environ.get("CAPTIONER_INT8_RANGE", "")
os.environ["CAPTIONER_MODELS"] = str(platformdirs.user_cache_path("captioner-tests") / _FOLDER)
os.environ["CAPTIONER_CACHE"] = str(platformdirs.user_cache_path("captioner-tests"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _decline_qwen3():
    notes.remember("refused-qwen3", "The tests do not download it.")
    notes.remember("refused-speakers", "The tests do not download it.")


_decline_qwen3()


@pytest.fixture(autouse=True)
def _auto_passes_over_qwen3():
    """A test that loads the real Qwen3 aligner by name clears the note."""
    yield
    if store.root().is_relative_to(platformdirs.user_cache_path("captioner-tests")):
        _decline_qwen3()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*args, code=0, **settings):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **settings)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def transcribers(monkeypatch):
    """Puts a fake in place of the models, and lists each one that is made."""
    monkeypatch.setattr("captioner.pipeline.transcriber.Transcriber", FakeTranscriber)
    monkeypatch.setattr(FakeTranscriber, "made", [])
    return FakeTranscriber.made


@pytest.fixture
def no_installed_fonts(tmp_path_factory, monkeypatch):
    """Hides the machine's fonts from libass."""
    folder = tmp_path_factory.mktemp("fonts")
    (folder / "fonts.conf").write_text(
        f"<fontconfig><dir>{folder}</dir><cachedir>{folder}</cachedir></fontconfig>"
    )
    monkeypatch.setenv("FONTCONFIG_FILE", str(folder / "fonts.conf"))
