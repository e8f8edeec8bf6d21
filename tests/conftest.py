"""Tests keep their models apart from the user's, and behave alike wherever Qwen3 can be downloaded."""

import os

import platformdirs
import pytest

from captioner.models import store

# A folder of its own, so that the narrow weights are converted as they are on a processor that needs them.
_FOLDER = "models" + os.environ.get("CAPTIONER_INT8_RANGE", "")
os.environ["CAPTIONER_MODELS"] = str(platformdirs.user_cache_path("captioner-tests") / _FOLDER)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _decline_qwen3():
    store.remember("refused-qwen3", "The tests do not download it.")


_decline_qwen3()


@pytest.fixture(autouse=True)
def _auto_passes_over_qwen3():
    """A test that loads the real Qwen3 aligner by name clears the note."""
    yield
    if store.root().is_relative_to(platformdirs.user_cache_path("captioner-tests")):
        _decline_qwen3()
