import pytest
from click.testing import CliRunner

from captioner.cli.main import main
from tests.cli.fakes import FakeTranscriber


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
