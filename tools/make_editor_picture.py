"""Draws docs/editor.png from `captioner edit examples/sample.mp4`, with Playwright and Pillow."""

import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parent.parent


def picture(address: str) -> bytes:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 624})
        page.goto(address)
        expect(page.locator("#video")).to_have_js_property("readyState", 4, timeout=30_000)
        page.get_by_role("button", name="Dismiss").click()
        page.locator("#transcript").get_by_text("across").click()
        page.keyboard.press("Control+End")
        page.keyboard.type(" Its sail is red and gold")
        expect(page.locator("#cue-notes")).to_contain_text("characters")
        page.wait_for_timeout(1000)
        return page.screenshot(caret="initial")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        video = shutil.copy(ROOT / "examples/sample.mp4", folder)
        command = [
            "captioner",
            "edit",
            video,
            "--model",
            "base",
            "--aligner",
            "whisper",
            "--speakers",
            "off",
            "--no-browser",
        ]
        environment = os.environ | {"CAPTIONER_STATE": folder}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                shot = Image.open(io.BytesIO(picture(server.stdout.readline().strip())))
            finally:
                server.terminate()
    shot.convert("RGB").save(ROOT / "docs/editor.png", optimize=True)
