import gc
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from captioner import DownloadError, ModelOptions, Step
from captioner.core.context import JobContext
from captioner.models import loaders
from captioner.models.cache import ModelCache
from captioner.models.roles import assign_roles

pytestmark = pytest.mark.usefixtures("empty_store")


@pytest.mark.parametrize(
    ("model", "language", "singing", "refused", "expected"),
    [
        (None, "de", False, None, "parakeet"),
        (None, "de", False, "parakeet", "turbo"),
        (None, "tr", False, None, "turbo"),
        (None, None, True, None, "small"),
        (None, "ja", True, None, "turbo"),
        ("turbo", "de", False, None, "turbo"),
    ],
)
def test_a_script_gets_a_quicker_recogniser_only_by_default(
    monkeypatch, model, language, singing, refused, expected
):
    def load(wanted, request):
        if wanted.name == refused:
            raise DownloadError("Refused.")
        return loaders.Loaded(SimpleNamespace(name=wanted.name))

    monkeypatch.setattr(loaders, "load", load)
    roles = assign_roles(
        ModelOptions(model), ModelCache(1), JobContext(), "script", language=language, singing=singing
    )
    assert roles.recognizer.name == expected


@pytest.fixture
def asked(monkeypatch):
    """Only small can be had. Lists the models that are asked for, each with its request."""
    asked = []

    def load(wanted, request):
        asked.append((wanted.name, request))
        if wanted.name != "small":
            raise DownloadError("No network.")
        return loaders.Loaded(SimpleNamespace(name=wanted.name))

    monkeypatch.setattr(loaders, "load", load)
    return asked


def test_a_model_that_keeps_its_request_reports_to_the_job_that_it_serves(asked):
    with (first := JobContext()).running():
        assign_roles(ModelOptions("small"), ModelCache(1), first).preload()
    steps = []
    with (second := JobContext(steps.append)).running():
        dict(asked)["small"].progress(Step("Downloading more", 1, 1))
    assert [(step.label, step.job) for step in steps] == [("Downloading more", second.id)]


def test_a_failed_load_holds_on_to_no_window_that_asked_for_the_model(asked):
    roles = assign_roles(ModelOptions("small"), ModelCache(1), JobContext())

    def window():
        encoding = np.zeros(1)
        assert roles.speech_screener is None
        return weakref.ref(encoding)

    encodings = [window() for _ in range(3)]
    gc.collect()
    assert [encoding() for encoding in encodings] == [None] * 3


@pytest.mark.parametrize(("on_disk", "expected"), [(False, ["small", "tiny"]), (True, ["small"])])
def test_the_screener_is_fetched_ahead_of_need_only_with_a_new_model(asked, monkeypatch, on_disk, expected):
    monkeypatch.setattr(
        "captioner.models.store.builds", lambda source: on_disk and "small" in source.location
    )
    assign_roles(ModelOptions("small"), ModelCache(1), JobContext()).preload()
    assert [name for name, _ in asked] == expected
