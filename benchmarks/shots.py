"""How many cuts skimming finds, of those that decoding every frame finds, and what each way costs.

    python benchmarks/shots.py DATA edits    # small videos in eight encodings, skimmed as if they were large
    python benchmarks/shots.py DATA 4k       # a camera's take, a phone's, and an edit with and without grain

The thresholds were chosen on seed 0.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from shot_videos import ENCODINGS, encode, ffmpeg, make_edit, make_take

from captioner.media import shots
from captioner.media.probe import probe

LARGE = {
    "camera.mp4": "-c:v libx264 -preset superfast -g 30 -sc_threshold 0 -bf 0"
    " -b:v 50M -maxrate 50M -bufsize 25M",
    "phone.mov": "-c:v libx265 -preset ultrafast -b:v 25M -maxrate 25M -bufsize 12M"
    " -x265-params log-level=error:pools=none:keyint=30:scenecut=0:open-gop=0",
    "edit.mp4": "-c:v libx264 -preset veryfast -crf 20 -maxrate 35M -bufsize 35M",
    "clean-edit.mp4": "-c:v libx264 -preset veryfast -crf 20",
}


def small_videos(data: Path, folder: Path, seed: int, clips: list[Path]) -> Iterator[Path]:
    edit = folder / f"edit{seed}.mkv"
    for name, options in ENCODINGS.items():
        if not (path := folder / f"{seed}-{name}").exists():
            encode(edit if edit.exists() else make_edit(data, edit, seed, 90, clips), path, options)
        yield path


def large_videos(data: Path, folder: Path, seed: int, clips: list[Path]) -> Iterator[Path]:
    """A few seconds, looped to half a minute."""
    for name, options in LARGE.items():
        if not (path := folder / name).exists():
            raw = folder / "raw.mkv"
            source = make_edit(data, raw, seed, 12, clips) if "edit" in name else make_take(data, raw)
            once = encode(source, folder / f"once-{name}", options, 3840, 0 if "clean" in name else 4)
            ffmpeg("-stream_loop", -1, "-i", once, "-t", 30, "-c", "copy", path)
        yield path


def search(path: Path, *, skims: bool) -> tuple[set[int], float]:
    with patch.object(shots, "_MOST_PIXELS_A_SECOND", 0 if skims else math.inf):
        started = time.process_time()
        return set(shots.find_shot_changes(path)), time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("videos", choices=["edits", "4k"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--clips", nargs="+", type=Path, default=[], help="Edit these instead of DATA's.")
    parser.add_argument("--keep", type=Path, help="Keep the videos here, and reuse those that are there.")
    args = parser.parse_args()
    print(
        "| Video | Mbit/s | Cuts | Found | Extra | CPU s a second: every frame | Skimmed |\n"
        + "|---" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        make = small_videos if args.videos == "edits" else large_videos
        for path in make(args.data, args.keep or Path(scratch), args.seed, args.clips):
            seconds = probe(path).duration_ms / 1000
            (cuts, whole), (found, skimmed) = search(path, skims=False), search(path, skims=True)
            rate = path.stat().st_size * 8e-6 / seconds
            print(
                f"| {path.name} | {rate:.1f} | {len(cuts)} | {len(found & cuts)} "
                f"| {len(found - cuts)} | {whole / seconds:.3f} | {skimmed / seconds:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
