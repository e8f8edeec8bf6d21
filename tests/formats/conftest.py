import logging

import pytest

from tests.browser.driving import launched


@pytest.fixture(scope="module")
def browser():
    with launched("chromium") as browser:
        yield browser


@pytest.fixture(autouse=True)
def _capture_warnings(monkeypatch):
    """The command line stops our messages from reaching the root logger, where caplog listens."""
    monkeypatch.setattr(logging.getLogger("captioner"), "propagate", True)
