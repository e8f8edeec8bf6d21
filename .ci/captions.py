"""Checks that a file holds the sample's captions: its words, each sentence at the time when it is spoken."""

import re
import subprocess
import sys
from pathlib import Path

import pysubs2

SAMPLE = Path(__file__).resolve().parent.parent / "examples" / "sample.mp4"
SENTENCES = SAMPLE.with_suffix(".txt").read_text(encoding="utf-8").splitlines()
STARTS_MS = (4200, 8258, 12087)  # Where tools/make_sample.py puts the sentences.
TOLERANCE_MS = 300


def ffmpeg(*arguments):
    command = ["ffmpeg", "-nostdin", "-v", "error", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def words(text):
    return re.findall(r"\w+", text.lower())


def read_cues(path):
    """From subtitles or a video's first subtitle track, as ffmpeg reads them."""
    return pysubs2.SSAFile.from_string(ffmpeg("-i", path, "-map", "0:s:0", "-f", "srt", "-"), "srt")


def check_sample(path):
    heard, starts_ms = [], {}
    for cue in read_cues(path):
        starts_ms[len(heard)] = cue.start
        heard += words(cue.plaintext)
    assert heard == words(" ".join(SENTENCES)), f"{path} says: {' '.join(heard)}"
    for number, expected_ms in enumerate(STARTS_MS):
        start_ms = starts_ms[len(words(" ".join(SENTENCES[:number])))]
        assert abs(start_ms - expected_ms) <= TOLERANCE_MS, f"{path}: {start_ms} ms, not {expected_ms}"


if __name__ == "__main__":
    check_sample(sys.argv[1])
