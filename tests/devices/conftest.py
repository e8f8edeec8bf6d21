import pytest

from captioner.core.protocols import ModelRequest
from captioner.models import catalogue, store
from captioner.models.loaders.whisper import _on_gpu_graphs
from tests.devices.machines import GPU_GRAPHS_ON_CPU, FakeGpu


@pytest.fixture(scope="session")
def tiny_builds():
    _on_gpu_graphs(catalogue.BY_NAME["tiny"], ModelRequest(), GPU_GRAPHS_ON_CPU)
    return [build.path for build in store.builds(catalogue.BY_NAME["tiny"].source)]


@pytest.fixture
def gpu(tiny_builds, folder_hub, monkeypatch):
    """A stand-in GPU, with tiny built for it in a store of the test's own, and no hub."""
    for path in tiny_builds:
        if not (store.root() / path.name).exists():
            (store.root() / path.name).symlink_to(path)
    return FakeGpu(monkeypatch)


@pytest.fixture(autouse=True)
def room_for_batches(monkeypatch):
    """Batches are sized for the published models, and those of the tests are far smaller."""
    monkeypatch.setattr("captioner.backends.gpu.handover.free_bytes", lambda device: 2**36)
