"""Times batches, as whole processes with the models on disk.

python benchmarks/batches.py DATA folder   200 short clips, against the same speech in one file
python benchmarks/batches.py DATA rerun    a rerun over a library that needs nothing; DATA is not read
python benchmarks/batches.py DATA ray      --ray local, against the same folder without it
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile
from imageio_ffmpeg import get_ffmpeg_exe

CHAPTER = "en-ljspeech-chapter/LJ001.flac"


def cut(samples: np.ndarray, rate: int, count: int, folder: Path) -> None:
    """Write that many clips, each cut at the quietest tenth of a second near an even division."""
    step = rate // 10
    levels = samples[: len(samples) // step * step].reshape(-1, step).std(axis=1)
    length = len(levels) / count
    reach = max(1, int(min(length / 3, 30)))
    starts = [round(n * length) - reach for n in range(1, count)]
    cuts = [(start + int(levels[start : start + 2 * reach].argmin())) * step + step // 2 for start in starts]
    folder.mkdir()
    for number, (first, last) in enumerate(pairwise([0, *cuts, len(samples)])):
        soundfile.write(folder / f"{number:03}.flac", samples[first:last], rate)


def seconds(*args: object) -> tuple[float, float]:
    """Wall time, and the CPU time of the process and the children that it waited for."""
    before, started = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "captioner", "--quiet", *map(str, args)], check=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - started, cpu


def compare(jobs: dict[str, list[object]], runs: int) -> None:
    """Run the jobs in turns, and print each one's median against the first's."""
    rounds = [[seconds(*args) for args in jobs.values()] for _ in range(runs)]
    medians = [
        [statistics.median(kind) for kind in zip(*job, strict=True)] for job in zip(*rounds, strict=True)
    ]
    for name, (wall, cpu) in zip(jobs, medians, strict=True):
        print(f"{name:<24} {wall:7.2f} s  {wall / medians[0][0]:.2f}x   CPU {cpu:7.2f} s")


def rerun(work: Path, count: int, per_folder: int, runs: int) -> None:
    """Half the videos are finished, a quarter have a subtitle track, and a quarter have no sound."""
    cue = "1\n00:00:00,000 --> 00:00:01,000\nHello\n"
    (work / "cue.srt").write_text(cue)
    inputs = "-f lavfi -i color=s=64x64:d=1 -f lavfi -i sine=d=1 -i cue.srt -c:v mpeg4 -c:a aac"
    tracks = "-map 0 -map 1 -map 2 -metadata:s:a language=eng -metadata:s:s language=eng"
    videos = []
    for number, recipe in enumerate(["-map 0 -map 1", "-map 0 -map 1", tracks, "-map 0"]):
        command = [get_ffmpeg_exe(), "-v", "error", *f"{inputs} {recipe} {number}.mkv".split()]
        subprocess.run(command, cwd=work, check=True)
        videos.append((work / f"{number}.mkv").read_bytes())
    for number in range(count):
        path = work / "library" / f"show {number // per_folder}" / f"episode {number % per_folder}.mkv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(videos[number % 4])
        if number % 4 < 2:
            path.with_suffix(".srt").write_text(cue)
    job = [work / "library", "--model", "none"]  # The model is unknown, so loading it would fail the run.
    compare({"with no manifests yet": job}, 1)
    compare({f"rerun of {count} files": job}, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("case", choices=["folder", "rerun", "ray"])
    parser.add_argument("--clips", type=int, help="default: 200 for folder, 40 for ray")
    parser.add_argument("--minutes", type=float, default=15, help="of speech; the chapter repeats as needed")
    parser.add_argument("--files", type=int, default=2000, help="for rerun")
    parser.add_argument("--per-folder", type=int, default=20, help="for rerun")
    parser.add_argument("--runs", type=int, default=1)
    args, flags = parser.parse_known_args()  # The rest, such as --model, goes to captioner.
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        if args.case == "rerun":
            return rerun(work, args.files, args.per_folder, args.runs)
        samples, rate = soundfile.read(args.data / CHAPTER, dtype="float32")
        samples = np.resize(samples, int(args.minutes * 60 * rate))
        clips = args.clips or (200 if args.case == "folder" else 40)
        cut(samples, rate, clips, work / "clips")
        seconds(work / "clips" / "000.flac", "-o", work / "warm.srt", *flags)
        folder = [work / "clips", "-o", work / "out", "--overwrite", *flags]
        if args.case == "ray":
            return compare(
                {f"{clips} files": folder, "with --ray local": [*folder, "--ray", "local"]}, args.runs
            )
        soundfile.write(work / "whole.flac", samples, rate)
        whole = [work / "whole.flac", "-o", work / "whole.srt", *flags]
        return compare(
            {f"{args.minutes:g} minutes in one file": whole, f"in {clips} clips": folder}, args.runs
        )


if __name__ == "__main__":
    main()
