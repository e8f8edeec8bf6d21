"""What the review page of a two-hour recording costs Chromium's main thread, in CPU time.

python -m benchmarks.review_page [SCREENSHOT.png]
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.formats import make_captions
from captioner.formats import review

FRAMES = """async ([count, jumps]) => {
  for (let frame = 0; frame < count; frame++) {
    if (jumps) player.seek(((frame * 0.618) % 1) * content.duration);
    await new Promise(requestAnimationFrame);
  }
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "review.html")
        path.write_text(review.write(make_captions(2)), encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration") * 1000

        page.goto(path.as_uri())
        page.evaluate(FRAMES, [3, False])
        print(f"{path.stat().st_size / 1e6:.1f} MB; opens in {busy_ms():.0f} ms")
        page.keyboard.press("Space")
        for label, count, jumps in (("playing", 200, False), ("jumping far", 30, True)):
            before = busy_ms()
            page.evaluate(FRAMES, [count, jumps])
            print(f"{label}: {(busy_ms() - before) / count:.1f} ms a frame")
        if sys.argv[1:]:
            page.keyboard.press("n")
            page.screenshot(path=sys.argv[1])


if __name__ == "__main__":
    main()
