"""Runs an installed captioner through its documented command line, and checks what it writes.

    python .ci/jobs.py main,script,folder,resume,review COMMAND...

Paths are relative, so that they mean the same to a command that runs under Wine.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from captions import SAMPLE, SENTENCES, check_sample, ffmpeg, read_cues, words
from playwright.sync_api import expect, sync_playwright

# With letters from outside Windows' Western code page too.
VIDEO = Path("mes vidéos/l'été à Łódź 日本.mp4")
OUT = Path("sous-titres à voir")
TIMEOUT_S = 300


def start(*arguments):
    command = [*sys.argv[2:], *arguments, "--model", "tiny", "--aligner", "whisper"]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace")


def caption(*arguments):
    """Its standard output and its messages."""
    process = start(*arguments)
    output, messages = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == 0, f"Exit code {process.returncode}: {messages}"
    assert not re.search(r"Traceback|\wWarning:", messages), messages  # Python's own, such as FutureWarning.
    return output, messages


def stream_hashes(video):
    return ffmpeg("-i", video, "-map", "0:v", "-map", "0:a", "-c", "copy", "-f", "streamhash", "-")


def main():
    srt, ass, muxed = (OUT / f"été 1.{extension}" for extension in ("srt", "ass", "mkv"))
    caption(VIDEO, "--karaoke", "-o", srt, "-o", ass, "--mux", muxed)
    for path in (srt, ass, muxed):
        check_sample(path)
    assert ass.read_text(encoding="utf-8").count("{\\k") >= len(words(" ".join(SENTENCES)))
    assert stream_hashes(muxed) == stream_hashes(VIDEO)


def script():
    """Given text is forced through the decoder, which the main job does not do."""
    caption(VIDEO, "--text", " ".join(SENTENCES), "--language", "en", "-o", OUT / "texte.srt")
    check_sample(OUT / "texte.srt")


def folder():
    other = VIDEO.parent / "disque nº 2" / "Über uns.mkv"
    other.parent.mkdir()
    ffmpeg("-i", VIDEO, "-c", "copy", other)
    first, second = (OUT / path.relative_to(VIDEO.parent).with_suffix(".srt") for path in (VIDEO, other))

    def run():
        summary = json.loads(caption(VIDEO.parent, "-o", OUT, "--summary", "-")[0])
        return summary["done"], summary["skipped"], summary["failed"]

    assert run() == (2, 0, 0)
    check_sample(first)
    correction = first.read_bytes().replace(b"valley", b"village")
    first.write_bytes(correction)
    second.unlink()
    assert run() == (1, 1, 0)
    check_sample(second)
    assert first.read_bytes() == correction


def resume():
    long, whole, resumed, repeats = VIDEO.with_suffix(".flac"), OUT / "entier.srt", OUT / "coupé.srt", 20
    ffmpeg("-stream_loop", str(repeats - 1), "-i", VIDEO, long)
    caption(long, "-o", whole)
    heard = [word for cue in read_cues(whole) for word in words(cue.plaintext)]
    assert heard.count("valley") == repeats, " ".join(heard)

    process, deadline = start(long, "-o", resumed), time.monotonic() + TIMEOUT_S
    while not any(path.stat().st_size for path in OUT.glob(".*.checkpoint")):
        assert process.poll() is None and time.monotonic() < deadline, "The job saved no checkpoint."
        time.sleep(0.02)
    process.kill()
    process.communicate(timeout=TIMEOUT_S)
    assert not resumed.exists(), "The job outlived the kill."

    assert "Resuming" in caption(long, "-o", resumed)[1]
    assert resumed.read_bytes() == whole.read_bytes()
    assert not list(OUT.glob(".*.checkpoint"))


def review():
    path = OUT / "à relire.html"
    caption(VIDEO, "-o", path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(path.absolute().as_uri())
        page.locator("#transcript").get_by_text("boat").click()
        # The page has found the video only if the click takes that to the word.
        expect(page.locator("#video")).not_to_have_js_property("readyState", 0)
        expect(page.locator("#video")).not_to_have_js_property("currentTime", 0)
        expect(page.locator("#captions")).to_contain_text("boat")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (main, script, folder, resume, review)}
    for name in sys.argv[1].split(","):
        with tempfile.TemporaryDirectory() as place, chdir(place):
            VIDEO.parent.mkdir()
            OUT.mkdir()
            shutil.copy(SAMPLE, VIDEO)
            began = time.monotonic()
            jobs[name]()
            print(f"The {name} job is right ({time.monotonic() - began:.0f} s).")
