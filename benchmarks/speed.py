"""Times captioner and its peers in turns, and prints time, ratio, WER and peak memory.

    python benchmarks/speed.py DATA [--cases clip 5min] [--setups small:whisper] [--whisperx PYTHON]

Each run is a whole process that writes timed words, with its models on disk, its default checks on, the
same number of threads, and no language given. A setup is MODEL:ALIGNER. Its peer is faster-whisper with
the same model, or with turbo if the model is not Whisper: int8, greedy, batched, with word times. With
the ctc aligner the peer is WhisperX, on English, given the Python of a venv that has it:

    python -m venv /tmp/whisperx && /tmp/whisperx/bin/pip install whisperx==3.8.6

Cases: clip (10 s), 5min and speeches (five minutes each), meetings, call, hour, sparse, and the code
of any language in the data. Times are medians of the repeats, and memory is the highest peak.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from wer import error_rate

from captioner.core.cores import usable_cores

CASES = ["clip", "5min", "hour", "sparse", "de", "es", "ja"]
SETUPS = ["small:whisper", "turbo:whisper", "small:ctc", "parakeet:auto"]
WHISPERS = ("tiny", "base", "small", "medium", "large-v3", "turbo")
COLUMNS = ["Case", "Program", "Seconds", "CPU seconds", "Times as fast", "WER %", "Peak GB"]


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    english_only: bool = False


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    text: str
    log: str


class RunError(Exception):
    pass


def prepare_case(name: str, data: Path, folder: Path) -> SimpleNamespace:
    from speed_cases import make_case

    return SimpleNamespace(**vars(make_case(name, data, folder)))


def prepare_model(model: str, half: bool = False) -> str:
    from peer_models import ctranslate2_folder

    return str(ctranslate2_folder(model, half=half))


def apart(work, *arguments):
    """Call `work` in another process. This one must stay small: a child's peak memory starts from it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def pair_up(args: argparse.Namespace) -> dict[Program, Program | None]:
    """Each of captioner's setups, and its peer."""
    pairs = {}
    for setup in args.setups:
        model, _, aligner = setup.partition(":")
        choices = ("--model", model, "--aligner", aligner or "auto")
        command = (sys.executable, "-m", "captioner", *choices, "--threads", str(args.threads), "--quiet")
        ours = Program(f"captioner {' '.join(choices[1::2])}", command, english_only=aligner == "ctc")
        peer, python = ("whisperx", args.whisperx) if aligner == "ctc" else ("faster-whisper", sys.executable)
        pairs[ours] = None
        if python and not args.no_peers:
            model = model if model in WHISPERS else "turbo"
            command = (python, str(Path(__file__).with_name("run_peer.py")), peer)
            command += ("--model", apart(prepare_model, model), "--threads", str(args.threads))
            command += ("--batch-size", str(args.batch_size))
            pairs[ours] = Program(f"{peer} {model}", command, ours.english_only)
    return pairs


def run(program: Program, recording: Path) -> Run:
    output = recording.with_suffix(".json")
    command = [*program.command, str(recording), "-o", str(output)]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        said = log.read()
        if process.returncode:
            raise RunError(said.strip().rpartition("\n")[2] or f"exit {process.returncode}")
    # Captioner's words come without spaces. In the languages that have none, spaces are not scored.
    space = " " if program.name.startswith("captioner") else ""
    text = space.join(word["word"] for word in json.loads(output.read_bytes())["words"])
    output.unlink()
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9, text, said)


def measure(case: SimpleNamespace, programs: list[Program], repeats: int) -> dict[Program, list[Run]]:
    runs = {program: [] for program in programs if case.language == "en" or not program.english_only}
    for _ in range(repeats):
        for program in list(runs):
            try:
                runs[program].append(run(program, case.path))
            except RunError as error:
                print(f"{program.name} failed on {case.name}: {error}", file=sys.stderr)
                del runs[program]
    return runs


def report(
    case: SimpleNamespace, runs: dict[Program, list[Run]], pairs: dict[Program, Program | None]
) -> None:
    seconds = {program: median(run.seconds for run in results) for program, results in runs.items()}
    for program, results in runs.items():
        peer = pairs.get(program)
        print_row(
            f"{case.name}, {case.seconds:.0f} s",
            program.name,
            f"{seconds[program]:.2f}",
            f"{median(run.cpu_seconds for run in results):.1f}",
            f"{seconds[peer] / seconds[program]:.2f} ({peer.name})" if peer in seconds else "",
            case.text and f"{median(error_rate(case.text, r.text, case.language) for r in results):.1f}",
            f"{max(run.peak_gb for run in results):.2f}",
        )


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", nargs="+", default=CASES, help=f"default: {' '.join(CASES)}")
    parser.add_argument("--setups", nargs="+", default=SETUPS, help=f"default: {' '.join(SETUPS)}")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--batch-size", type=int, default=8, help="the peers'; on a CPU, larger is slower")
    parser.add_argument("--whisperx", metavar="PYTHON")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-warm-up", action="store_true", help="every program has just run")
    args = parser.parse_args()

    pairs = pair_up(args)
    programs = list(
        dict.fromkeys(program for ours, peer in pairs.items() for program in (peer, ours) if program)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not args.no_warm_up:  # Downloads, conversions and a cold disk cache are not timed.
            clip = apart(prepare_case, "clip", args.data, folder)
            for program in programs:
                try:
                    run(program, clip.path)
                except RunError as error:
                    raise SystemExit(f"{program.name} does not run: {error}") from error
        print_row(*COLUMNS)
        print_row(*["---"] * len(COLUMNS))
        for case_name in args.cases:
            case = apart(prepare_case, case_name, args.data, folder)
            report(case, measure(case, programs, args.repeats), pairs)


if __name__ == "__main__":
    main()
