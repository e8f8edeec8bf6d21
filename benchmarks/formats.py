"""CPU time to write and read each format, for one hour of words and for ten.

python benchmarks/formats.py
"""

import logging
import random
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from captioner import registry
from captioner.config.presets import load_preset
from captioner.core.captions import Captions, Cue, Transcript
from captioner.core.types import MediaInfo, Word
from captioner.formats.reading import SUFFIXES, parse_transcript

WORDS = "the a light river we came over before morning and it was still very quiet, there now. café"


def make_captions(hours: float) -> Captions:
    """About 9,000 words an hour, in cues of two lines of four."""
    rng, cues, clock, vocabulary = random.Random(1), [], 2000, WORDS.split()
    while clock < hours * 3_600_000:
        start_ms, words = clock, []
        for _ in range(8):
            end_ms = clock + rng.randint(150, 500)
            words.append(Word(rng.choice(vocabulary), clock, end_ms, True, rng.random() ** 0.25, "ctc"))
            clock = end_ms
        cues.append(Cue(start_ms, clock, (tuple(words[:4]), tuple(words[4:]))))
        clock += rng.randint(100, 1100)
    shots, waveform = tuple(range(4000, clock, 4000)), rng.randbytes(clock // 20)
    media = MediaInfo(clock, 1920, 1080, Fraction(30000, 1001), None, shots, waveform=waveform)
    transcript = Transcript("en", tuple(word for cue in cues for word in cue.words), media)
    return Captions(transcript, tuple(cues), load_preset("en"), True)


def least_seconds(work: Callable[[], object]) -> float:
    runs = []
    for _ in range(2):
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    return min(runs)


def main() -> None:
    logging.disable()
    jobs = [make_captions(1), make_captions(10)]
    print("| Format | Write 1 h | Write 10 h | Read 1 h | Read 10 h |\n|---|---|---|---|---|")
    for name in registry.names("writers"):
        write = registry.load("writers", name)
        cells = [f"{least_seconds(partial(write, job)):.2f} s" for job in jobs]
        for job in jobs:
            if f".{name}" in SUFFIXES:
                cells.append(f"{least_seconds(partial(parse_transcript, write(job).encode(), name)):.2f} s")
        print("| " + " | ".join([name, *cells, "", ""][:5]) + " |", flush=True)


if __name__ == "__main__":
    main()
