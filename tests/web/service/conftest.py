import tempfile
from contextlib import closing

import pytest

from captioner import ModelOptions, Options
from captioner.core.progress import no_progress
from captioner.web.service.engine import Engine
from tests.speakers.talk import speaker_model
from tests.web.service.servers import started


@pytest.fixture(scope="package")
def engine():
    models = ModelOptions("tiny", "whisper", speaker_model=str(speaker_model()), threads=2)
    with closing(Engine(models, Options())) as engine:
        engine.load(no_progress)
        yield engine


@pytest.fixture(scope="package")
def server(engine):
    with started(engine) as server:
        yield server


@pytest.fixture
def leftovers(tmp_path, monkeypatch):
    """Lists the temporary files that exist now."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return lambda: list(folder.iterdir())
