"""Peak memory for ten minutes and for hours of the sample looped, and how late the last word is.

python benchmarks/long_file.py [--hours 10] [--model tiny]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLE = Path(__file__).parent.parent / "examples" / "sample.mp4"
LOOP_S = 20


def caption(folder: Path, loops: int, model: str) -> tuple[float, float, list[dict]]:
    """Seconds, peak MB and the words."""
    ffmpeg = ["ffmpeg", "-v", "error", "-y"]
    once, looped, output = folder / "once.wav", folder / "looped.flac", folder / "words.json"
    subprocess.run(
        [*ffmpeg, "-i", SAMPLE, "-ac", "1", "-ar", "16000", "-af", "apad", "-t", str(LOOP_S), once],
        check=True,
    )
    subprocess.run([*ffmpeg, "-stream_loop", str(loops - 1), "-i", once, looped], check=True)
    start = time.perf_counter()
    flags = ["--model", model, "--aligner", "whisper", "--quiet"]
    process = subprocess.Popen([sys.executable, "-m", "captioner", looped, "-o", output, *flags])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("captioner failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, json.loads(output.read_bytes())["words"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--model", default="tiny")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        *_, once = caption(Path(folder), 1, args.model)
        for loops in (600 // LOOP_S, round(args.hours * 3600 / LOOP_S)):
            seconds, peak_mb, words = caption(Path(folder), loops, args.model)
            late_ms = 1000 * (words[-1]["start"] - once[-1]["start"] - (loops - 1) * LOOP_S)
            print(
                f"{loops * LOOP_S / 60:.0f} min: {seconds:.0f} s, {peak_mb:.0f} MB, {len(words)} words of "
                f"{loops * len(once)}, the last {late_ms:+.0f} ms from its time",
                flush=True,
            )


if __name__ == "__main__":
    main()
