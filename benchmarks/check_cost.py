"""What the checks for lost, invented and foreign words add to the time for clean speech.

python benchmarks/check_cost.py DATA [--model small] [--cases 5min speeches] [--repeats 3]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from speed_cases import make_case

import captioner

WITHOUT_CHECKS = {
    "captioner.recognition.screening._with_words": lambda *_: [],
    "captioner.recognition.window_language.passages": lambda window, _: [window],
    "captioner.recognition.language_id.label_passages": lambda shares, main_language: [main_language],
    "captioner.recognition.coverage.gaps": lambda *_: [],
    "captioner.recognition.hallucinations.evidence_needed": lambda *_: None,
}


def seconds(path: Path, model: str, *, checks: bool) -> float:
    with ExitStack() as stack:
        for target, stand_in in {} if checks else WITHOUT_CHECKS.items():
            stack.enter_context(patch(target, stand_in))
        start = time.perf_counter()
        captioner.transcribe(path, models=captioner.ModelOptions(model, "whisper"))
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--cases", nargs="+", default=["5min", "speeches"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.cases:
            path = make_case(name, args.data, Path(folder)).path
            turns = [
                [seconds(path, args.model, checks=on) for on in (True, False)] for _ in range(args.repeats)
            ]
            with_checks, without = map(min, zip(*turns, strict=True))
            print(f"{name}: {with_checks:.2f} s against {without:.2f} s, {with_checks / without - 1:+.1%}")


if __name__ == "__main__":
    main()
