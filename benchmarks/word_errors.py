"""Counts word errors by kind of recording, with an interval for each difference from the first program.

    python benchmarks/word_errors.py DATA [--model turbo] [--kinds meetings] [--keep FOLDER]
    python benchmarks/word_errors.py DATA --programs captioner greedy whole-tail

The programs are faster-whisper, captioner, and captioner with one thing changed, as word_error_ablations.py
names them. faster-whisper is int8, greedy and batched, and is told the language. captioner is not told.

The interval is a paired bootstrap's 95%. Errors come in runs, so it draws stretches of 25 reference words.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from peer_models import ctranslate2_folder
from rapidfuzz.distance import Levenshtein
from run_peer import faster_whisper_pipeline
from speed import print_row
from wer import units
from word_error_ablations import ABLATIONS
from word_error_sets import HELD_OUT, KINDS, Recording, recordings

import captioner
from captioner.core.cores import usable_cores
from captioner.text.words import join_words

PEER, OURS = "faster-whisper", "captioner"
STRETCH = 25
DRAWS = 10_000


@contextmanager
def opened(program: str, model: str) -> Iterator[Callable[[Recording], str]]:
    if program == PEER:
        pipeline = faster_whisper_pipeline(str(ctranslate2_folder(model)), usable_cores())

        def transcribe(item: Recording) -> str:
            segments, _ = pipeline.transcribe(str(item.path), item.language, beam_size=1)
            return "".join(segment.text for segment in segments)

        yield transcribe
        return
    options = captioner.ModelOptions(model, "whisper", device="cpu")
    with ABLATIONS.get(program, ExitStack)(), captioner.Captioner(options) as tool:
        yield lambda item: join_words(tool.transcribe(item.path).words)


def texts(program: str, model: str, items: list[Recording], folder: Path) -> dict[Recording, str]:
    """Those that are already in the folder are not made again."""
    paths = {item: folder / model / program / f"{item.path.stem}.txt" for item in items}
    if missing := [item for item in items if not paths[item].exists()]:
        paths[missing[0]].parent.mkdir(parents=True, exist_ok=True)
        with opened(program, model) as transcribe:
            for item in missing:
                paths[item].write_text(transcribe(item), encoding="utf-8")
    return {item: path.read_text(encoding="utf-8") for item, path in paths.items()}


def stretches(item: Recording, heard: str) -> np.ndarray:
    """The errors and the reference words in each stretch: [stretches, 2]."""
    expected = units(item.text, item.language)
    edits = Levenshtein.editops(expected, units(heard, item.language))
    words = np.bincount(np.arange(len(expected)) // STRETCH)
    places = np.array([min(edit.src_pos, len(expected) - 1) // STRETCH for edit in edits], int)
    return np.column_stack([np.bincount(places, minlength=len(words)), words])


def difference(own: np.ndarray, other: np.ndarray) -> str:
    """In points of WER."""
    extra, words = own[:, 0] - other[:, 0], own[:, 1]
    drawn = np.random.default_rng(0).integers(len(words), size=(DRAWS, len(words)))
    low, high = np.percentile(100 * extra[drawn].sum(axis=1) / words[drawn].sum(axis=1), [2.5, 97.5])
    return f"{100 * extra.sum() / words.sum():+.1f} ({low:+.1f} to {high:+.1f})"


def report(sets: dict[str, list[Recording]], heard: dict[str, dict[Recording, str]]) -> None:
    print_row("Kind", "Words", *heard)
    print_row(*["---"] * (len(heard) + 2))
    for kind, items in sets.items():
        counts = [np.concatenate([stretches(item, own[item]) for item in items]) for own in heard.values()]
        cells = [f"{100 * own[:, 0].sum() / own[:, 1].sum():.1f}" for own in counts]
        cells[1:] = (
            f"{a}, {difference(own, counts[0])}" for a, own in zip(cells[1:], counts[1:], strict=True)
        )
        print_row(kind, f"{counts[0][:, 1].sum():,}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="turbo")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--programs", nargs="+", choices=[PEER, OURS, *ABLATIONS], default=[PEER, OURS])
    parser.add_argument("--keep", type=Path, help="a folder for the texts, which a later run takes up")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        sets = {kind: list(recordings(kind, args.data, Path(name))) for kind in args.kinds}
        items = [item for own in sets.values() for item in own]
        heard = {each: texts(each, args.model, items, args.keep or Path(name)) for each in args.programs}
    totals: dict[str, list[Recording]] = {}
    for kind, own in sets.items():
        totals.setdefault("all held out" if kind in HELD_OUT else "all not held out", []).extend(own)
    report(sets | totals, heard)


if __name__ == "__main__":
    main()
