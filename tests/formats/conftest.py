import logging
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(autouse=True)
def _capture_warnings(monkeypatch):
    """The command line stops our messages from reaching the root logger, where caplog listens."""
    monkeypatch.setattr(logging.getLogger("captioner"), "propagate", True)
