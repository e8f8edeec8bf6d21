"""Starts the system's own browsers."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
LAPTOP = {"width": 1366, "height": 768}
ZOOMED = {"width": 768, "height": 365}
"""What a laptop's window holds at 200%."""


def find_browser(name):
    path = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if path is None:
        pytest.skip(f"{name} is not on PATH")
    return path


@contextmanager
def launched(name):
    path = find_browser(name)
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=path)
        else:
            # This channel drives a stock Firefox, through WebDriver BiDi.
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        yield browser
        browser.close()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def assert_usable(page):
    """Each part has room, scrolling reaches it, and no control is cut off at the side."""
    for selector, least_height in {"#stage": 120, "#transcript": 90, "#issues": 56, "#detail": 70}.items():
        part = page.locator(selector)
        part.evaluate("(part) => part.scrollIntoView({ block: 'end' })")
        expect(part).to_be_in_viewport()
        box = part.bounding_box()
        assert box["height"] >= least_height and box["width"] >= 200, selector
    cut = page.locator("button:visible, select:visible").evaluate_all(
        "(all) => all.filter((each) => each.getBoundingClientRect().right > innerWidth).length"
    )
    assert not cut
