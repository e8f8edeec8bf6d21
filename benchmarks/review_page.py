"""What the page costs a browser for a two-hour recording: opening and playing, and an edit from key to paint.

python -m benchmarks.review_page [chromium|firefox]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.formats import make_captions
from captioner import registry
from captioner.core.captions import Captions
from captioner.formats import review
from tests.browser.driving import LAPTOP, launched, press

FRAMES = """async ([count, jumps]) => {
  for (let frame = 0; frame < count; frame++) {
    if (jumps) review.player.seek(((frame * 0.618) % 1) * content.duration);
    await new Promise(requestAnimationFrame);
  }
}"""

# From the key's own time stamp to the first task after the frame that shows the server's answer.
TIMER = """() => {
  const show = editor.onContent.bind(editor);
  const painted = (then) => requestAnimationFrame(() => setTimeout(then));
  let finish;
  addEventListener("keydown", ({ timeStamp }) => {
    window.shown = new Promise((resolve) => (finish = () => resolve(performance.now() - timeStamp)));
  }, true);
  editor.onContent = (...given) => (show(...given), painted(finish));
}"""

GO_TO = """(share) => editor.review.goTo(
  cues.slice(Math.floor(share * cues.length)).find((cue) => cue.words.length > 4 && cue.end - cue.start > 500)
)"""

# The keys that prepare each round, the key that is timed, and the keys that end the round.
EDITS = {
    "type a letter": (["Enter"], "x", ["Escape"]),
    "split at the caret": (["Enter", *["ArrowLeft"] * 8], "Control+Enter", ["Escape"]),
    "merge": ([], "m", []),
    "move a line break": ([], ",", []),
    "move an edge": ([], "Shift+Q", []),
    "delete": ([], "Delete", []),
    "undo": ([], "Control+z", []),
}
ROUNDS = 12


class MainThread:
    """Its CPU time, which only Chromium tells."""

    def __init__(self, page: Page) -> None:
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms(self) -> float:
        metrics = self._tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration") * 1000


def time_playing(page: Page, thread: MainThread, captions: Captions, folder: Path) -> None:
    (path := folder / "review.html").write_text(review.write(captions), encoding="utf-8")
    page.goto(path.as_uri())
    page.evaluate(FRAMES, [3, False])
    print(f"{path.stat().st_size / 1e6:.1f} MB; opens in {thread.busy_ms():.0f} ms of CPU")
    press(page, "Space")
    for label, count, jumps in (("playing", 200, False), ("jumping far", 30, True)):
        before = thread.busy_ms()
        page.evaluate(FRAMES, [count, jumps])
        print(f"{label}: {(thread.busy_ms() - before) / count:.1f} ms of CPU a frame")


@contextmanager
def editing(captions: Captions, folder: Path) -> Iterator[str]:
    """The real command, in a process of its own. Gives the page's address."""
    recording, words = folder / "film.wav", folder / "film.json"
    silence = f"anullsrc=r=8000:cl=mono:d={captions.transcript.media.duration_ms / 1000}"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", silence, recording], check=True)
    words.write_text(registry.load("writers", "json")(captions), encoding="utf-8")
    command = [sys.executable, "-m", "captioner", "edit", recording, words, "--no-browser", "--quiet"]
    environment = os.environ | {"CAPTIONER_STATE": str(folder / "state")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def time_edits(page: Page, thread: MainThread | None) -> None:
    page.wait_for_function("() => editor?.review.player.isAttached", timeout=120_000)
    page.evaluate(TIMER)
    print(page.locator("#summary").text_content())
    print("| Edit | Key to paint, median | Slowest | Page's CPU |\n|---|---|---|---|")
    for kind, (name, (before, key, after)) in enumerate(EDITS.items()):
        waits, costs = [], []
        for turn in range(ROUNDS):
            share = (turn + kind / len(EDITS)) / ROUNDS
            page.evaluate(GO_TO, share)
            press(page, *before)
            page.wait_for_timeout(100)
            busy = thread.busy_ms() if thread else 0
            press(page, key)
            waits.append(page.evaluate("shown"))
            costs.append(thread.busy_ms() - busy if thread else 0)
            press(page, *after)
        cost = f"{statistics.median(costs):.0f} ms" if thread else ""
        print(f"| {name} | {statistics.median(waits):.0f} ms | {max(waits):.0f} ms | {cost} |", flush=True)


def main() -> None:
    name, captions = (sys.argv[1:] or ["chromium"])[0], make_captions(2)
    with tempfile.TemporaryDirectory() as folder, launched(name) as browser:
        page = browser.new_page(viewport=LAPTOP)
        if name == "chromium":
            time_playing(page, MainThread(page), captions, Path(folder))
        with editing(captions, Path(folder)) as address:
            page.goto(address)
            time_edits(page, MainThread(page) if name == "chromium" else None)


if __name__ == "__main__":
    main()
