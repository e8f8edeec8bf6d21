"""WER on single sentences with the window's silent tail sampled, as captioner does, and with all of it.

python benchmarks/short_windows.py DATA [--model small] [--clips 12]
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from lost_words import LANGUAGES, recordings
from single_models import load_model, recognize
from speed_cases import read_parts
from timed_speech import read_sound
from wer import count_errors

from captioner.backends.whisper import frames
from captioner.core.clip import Clip
from captioner.core.cores import usable_cores
from captioner.core.roles import EncoderDecoder
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Span


def excerpts(data: Path, pattern: str, snr_db: float | None = None) -> list[tuple]:
    """Twelve words from the middle of each recording, twice over."""
    random, found = np.random.default_rng(0), []
    for path, words in recordings(data, pattern):
        sound = read_sound(path)
        if snr_db is not None:
            sound = sound + random.normal(0, sound.std() / 10 ** (snr_db / 20), len(sound)).astype("f")
        for first in (len(words) // 3, len(words) * 2 // 3):
            part = words[first : first + 12]
            start, end = (round(seconds * SAMPLE_RATE) for seconds in (part[0]["start"], part[-1]["end"]))
            language = path.name[:2] if "songs" in pattern else "en"
            found.append((sound[start:end], " ".join(word["word"] for word in part), language))
    return found


def errors(model: EncoderDecoder, item: tuple) -> tuple[int, int]:
    sound, text, language = item
    clip = Clip(sound, (Span(0, len(sound) // SAMPLES_PER_MS),))
    wrong, length = count_errors(text, recognize(model, clip, language).text, language)
    return min(wrong, length), length  # One loop would outweigh all else, and the pipeline retries those.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--clips", type=int, default=12, help="for each language")
    args = parser.parse_args()
    sets = {
        code: [(*part, code) for part in read_parts(args.data, f"multi-[ck]o*/{code}_*")[: args.clips]]
        for code in LANGUAGES
    }
    sets |= {"noise": excerpts(args.data, "en-timit/*", 5), "songs": excerpts(args.data, "songs-*/*")}
    measure = partial(errors, load_model(args.model, "cpu").recognizer)
    for name, step in (("sampled", frames._TAIL_STEP), ("whole", 1)):
        start = time.perf_counter()
        with patch.object(frames, "_TAIL_STEP", step), ThreadPoolExecutor(usable_cores()) as pool:
            counts = {key: np.sum(list(pool.map(measure, items)), axis=0) for key, items in sets.items()}
        rates = {key: 100 * wrong / length for key, (wrong, length) in counts.items()}
        listed = ", ".join(f"{key} {rate:.1f}" for key, rate in rates.items())
        print(f"{name}, {time.perf_counter() - start:.0f} s: {listed}; mean {np.mean([*rates.values()]):.1f}")


if __name__ == "__main__":
    main()
