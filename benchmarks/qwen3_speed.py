"""Time and memory of the Qwen3 aligner at full size, with random weights. It says nothing of word times.

    python -m benchmarks.qwen3_speed [--cores 2] [--builds 4bit 8bit fp32] [--keep FOLDER]

`8bit`, the default, and `fp32` are the graphs that users get. `4bit` stands in for the export: it is our
graphs with 4-bit blocks of 32. Each core aligns 30 s clips of 81 words, as in a job. Each word is one token
and every third has a second, which is about what English comes to. The weights have outliers, and with
`fp32` among the builds, the others' logits are compared with its own.
"""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import ml_dtypes
import numpy as np

from captioner.backends.qwen3.convert import convert
from captioner.core.progress import no_progress
from tests.backends.qwen3 import checkpoints
from tests.models.loading import load_aligner

KERNELS = {"4bit": ("block4", "block4"), "8bit": ("int8-rows", "block8"), "fp32": ("float", "float")}
SECONDS = 30
UNITS = ["a", "b", "cd"] * 27


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def write_checkpoint(folder: Path) -> None:
    checkpoints.write_checkpoint(
        folder, checkpoints.FULL_ALIGNER, aligner=True, dtype=ml_dtypes.bfloat16, outliers=True
    )


def build(source: Path, target: Path, name: str) -> str:
    started = time.process_time()
    target.mkdir()
    convert(source, target, aligner=True, kernels=KERNELS[name], progress=no_progress)
    return f"built in {time.process_time() - started:.0f} CPU s and {peak_gb():.1f} GB"


def measure(folder: Path, cores: int, rounds: int) -> str:
    started = time.perf_counter()
    classifier = load_aligner("qwen3", folder, "cpu").classifier
    loading = time.perf_counter() - started
    sound = np.resize(checkpoints.sound(3000), SECONDS * 16_000)
    wall, cpu, speech = time.perf_counter(), time.process_time(), cores * rounds * SECONDS
    with ThreadPoolExecutor(cores) as pool:
        logits, *_ = pool.map(lambda _: classifier.logits([(sound, UNITS)])[0], range(cores * rounds))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    np.save(folder.with_suffix(".npy"), logits)
    size = sum(file.stat().st_size for file in folder.iterdir()) / 1e9
    return (
        f"{wall / speech:.3f} s a second of speech on {cores} cores ({cpu / speech:.3f} CPU s), "
        f"{peak_gb():.2f} GB peak, {size:.2f} GB on disk, loads in {loading:.1f} s"
    )


def apart(work, *args):
    """In a process of its own, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--builds", nargs="+", choices=KERNELS, default=["4bit", "8bit"])
    parser.add_argument("--keep", type=Path, help="Keep the models here, and reuse those that are there.")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if not (folder / "checkpoint").is_dir():
            apart(write_checkpoint, folder / "checkpoint")
        for name in args.builds:
            if not (folder / name).is_dir():
                print(f"{name}: {apart(build, folder / 'checkpoint', folder / name, name)}", flush=True)
            print(f"{name}: {apart(measure, folder / name, args.cores, args.rounds)}", flush=True)
        if "fp32" in args.builds:
            exact = np.load(folder / "fp32.npy")
            for name in args.builds:
                error = (
                    np.linalg.norm(np.load(folder / f"{name}.npy") - exact) / exact.std() / exact.size**0.5
                )
                print(f"{name}: the logits' relative error is {error:.3f}")


if __name__ == "__main__":
    main()
