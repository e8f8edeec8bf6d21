"""Measures --preset lyrics on full mixes: the share of words that start within 300 ms.

    python benchmarks/lyrics.py DATA default small:whisper turbo

A model is a name or `default`, with an optional aligner. The path's weights were tuned on the songs in
TUNED_ON, so the others are reported apart.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scripts import errors_ms, open_models, print_findings

from captioner import Options

TUNED_ON = ("en_furry_old_lobster", "es_fantasma", "fr_confession")


def summary(errors: np.ndarray) -> str:
    return f"{np.mean(errors <= 300):.1%} of {len(errors)} words, median error {np.median(errors):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["default"])
    parser.add_argument("--songs", default="*", help="a pattern for the songs' names")
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    songs = [
        path for path in sorted(args.data.glob(f"songs-*/{args.songs}")) if path.suffix in (".mp3", ".ogg")
    ]
    for setup in args.models:
        errors = {}
        with open_models(setup, args.threads) as models:
            for song in songs:
                lyrics, began = song.with_suffix(".txt"), time.process_time()
                result = models.transcribe(song, Options(script=lyrics, presets="lyrics"))
                starts_ms = [
                    1000 * word["start"] for word in json.loads(song.with_suffix(".words.json").read_bytes())
                ]
                errors[song.stem] = np.abs(
                    errors_ms(result.words, lyrics.read_text("utf-8").split(), starts_ms)
                )
                seconds = result.media.duration_ms / 1000
                cost = f"{time.process_time() - began:.0f} CPU seconds for {seconds:.0f} s"
                print(f"{setup}, {song.stem}: {summary(errors[song.stem])}, {cost}", flush=True)
                print_findings(result)
        if held_out := [own for name, own in errors.items() if name not in TUNED_ON]:
            print(f"{setup}, not tuned on: {summary(np.concatenate(held_out))}")
        print(f"{setup}, all: {summary(np.concatenate(list(errors.values())))}")


if __name__ == "__main__":
    main()
