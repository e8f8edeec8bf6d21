"""False alarms and catches of `check --media`, on cues that people timed and on spoiled copies of them.

python benchmarks/check_sync.py DATA [--words FOLDER] [--cache FOLDER] [--half tuning|held-out] [-v]

Every second recording of each set was used to choose the constants. `--words` adds captioner's own cues, from
the word files in FOLDER/SET/NAME.json.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import captioner
from captioner.core.activity import Activity
from captioner.core.captions import Breach, Cue, Transcript
from captioner.core.context import JobContext
from captioner.core.options import ModelOptions, TranscribeOptions
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import Word
from captioner.pipeline.check_sync import check_sync
from captioner.pipeline.transcriber import Transcriber

FILM_TO_PAL = 25 / (24000 / 1001)
SHIFTS_MS = (700, 1000, 2000, 10_000)


class Case(NamedTuple):
    name: str
    cues: list[Cue]
    activity: Activity

    @property
    def duration_ms(self) -> int:
        return len(self.activity.speech) * SPEECH_FRAME_MS


def make_cue(start: float, end: float, text: str = "Words.") -> Cue:
    start_ms, end_ms = round(start * 1000), round(end * 1000)
    return Cue(start_ms, end_ms, ((Word(text, start_ms, end_ms),),))


def from_turns(path: Path) -> Iterator[Cue]:
    """A cue for each turn, until the next one starts. A long turn is cut into equal parts."""
    rows = [line.split() for line in path.read_text().splitlines()]
    turns, heard = sorted((float(row[3]), float(row[3]) + float(row[4])) for row in rows), 0.0
    for start, end in turns:
        if end - (start := max(start, heard)) > 0.2:
            edges = np.linspace(start, heard := end, int((end - start) // 6) + 2)
            yield from map(make_cue, edges, edges[1:])


def read_cues(path: Path, words: Path | None) -> list[Cue]:
    if (file := path.with_suffix(".vtt")).exists():
        return list(captioner.check(file).cues)
    if (file := path.with_suffix(".lines.json")).exists():
        return [make_cue(line["start"], line["end"], line["en"]) for line in json.loads(file.read_bytes())]
    if (file := path.with_suffix(".rttm")).exists():
        return list(from_turns(file))
    if (file := path.with_suffix(".words.json")).exists():
        timed = (make_cue(word["start"], word["end"], word["word"]) for word in json.loads(file.read_bytes()))
        return list(captioner.caption(Transcript("en", tuple(cue.words[0] for cue in timed))).cues)
    if words and (file := words / path.parent.name / f"{path.stem}.json").exists():
        return list(captioner.caption(file).cues)
    return []


def load(data: Path, words: Path | None, cache: Path | None, half: int) -> Iterator[Case]:
    transcriber = Transcriber(ModelOptions())
    sets = "video-clips talk-acted talk-real en-ami en-timit en-speeches en-librispeech-other"
    for folder in sets.split():
        paths = [path for path in (data / folder).iterdir() if path.suffix in (".mp4", ".flac", ".mp3")]
        for path in sorted(path for path in paths if "stereo" not in path.name)[half::2]:
            if not (cues := read_cues(path, words)):
                continue
            if cache and (saved := cache / f"{path.stem}.npy").exists():
                activity = Activity(*np.load(saved))
            else:
                with transcriber.open(path, TranscribeOptions(), JobContext()) as recording:
                    activity = recording.find_speech()
                if cache:
                    np.save(saved, [activity.speech, activity.level_db])
            yield Case(f"{folder}/{path.stem}", cues, activity)
    transcriber.close()


def join(cases: list[Case]) -> Case:
    cues, done_ms = [], 0
    for case in cases:
        cues += retime(case.cues, 1, done_ms)
        done_ms += case.duration_ms
    parts = [(case.activity.speech, case.activity.level_db) for case in cases]
    return Case("joined", cues, Activity(*np.concatenate(parts, axis=1)))


def retime(cues: list[Cue], rate: float, shift_ms: int) -> list[Cue]:
    times = (
        (round(cue.start_ms * rate) + shift_ms, round(cue.end_ms * rate) + shift_ms, cue) for cue in cues
    )
    return [replace(cue, start_ms=start, end_ms=end) for start, end, cue in times if start >= 0]


def loosen(cues: list[Cue], rng: random.Random) -> list[Cue]:
    """As a hurried subtitler times: up to 0.3 s early or 0.2 s late, and held for up to a second."""
    starts = sorted(max(cue.start_ms + rng.randint(-300, 200), 0) for cue in cues)
    return [
        replace(cue, start_ms=start, end_ms=min(cue.end_ms + rng.randint(0, 1000), following))
        for cue, start, following in zip(cues, starts, [*starts[1:], 1 << 40], strict=True)
    ]


def names_shift(found: list[Breach], shift_ms: int) -> bool:
    said = re.fullmatch(r"the cues are (\S+) s (early|late)", found[0].message)
    return bool(said) and abs(float(said[1]) * (1000 if said[2] == "late" else -1000) - shift_ms) <= 400


def try_case(case: Case, other: Case) -> Iterator[tuple[str, bool, list[Breach]]]:
    """Each trial's name, whether its fault was reported, and the report."""
    cues, rng = case.cues, random.Random(case.name)

    def run(name: str, spoiled: list[Cue], *rules: str) -> tuple[str, bool, list[Breach]]:
        found = check_sync(spoiled, case.activity)
        return name, any(breach.rule in rules if rules else breach.is_error for breach in found), found

    yield run("unchanged: false error", cues)
    for _ in range(3):
        yield run("timed loosely: false error", loosen(cues, rng))
    for shift_ms in SHIFTS_MS:
        for signed in (shift_ms, -shift_ms):
            if len(shifted := retime(cues, 1, signed)) > len(cues) / 2:
                yield (trial := run(f"shifted by {shift_ms / 1000:g} s", shifted))
                if trial[1]:
                    yield "of those found, size right to 0.4 s", names_shift(trial[2], signed), trial[2]
    for name, rate in (("25 against 23.976", FILM_TO_PAL), ("24 against 23.976", 1.001)):
        if (rate - 1) * cues[-1].start_ms > 900:
            yield from (run(f"drifting, {name}", retime(cues, each, 0)) for each in (rate, 1 / rate))
    if (middle := len(cues) // 2) >= 5:
        yield run("second half 3 s late", cues[:middle] + retime(cues[middle:], 1, 3000))
    if len(foreign := [cue for cue in other.cues if cue.end_ms < case.duration_ms]) >= 5:
        yield run("another recording's cues", foreign)
    long = [cue for cue in cues if cue.end_ms - cue.start_ms >= 2000]
    for gone in rng.sample(long, min(len(long), 10)):
        found = check_sync([cue for cue in cues if cue is not gone], case.activity)
        gaps = (breach for breach in found if breach.rule == "no-cue")
        is_caught = any(gap.start_ms < gone.end_ms and gap.end_ms > gone.start_ms for gap in gaps)
        yield "one cue of 2 s or more removed", is_caught, found
    yield run("a third of the cues removed: false error", [cue for cue in cues if rng.random() > 1 / 3])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", type=Path)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("-v", "--verbose", action="store_true")
    args = parser.parse_args()
    cases = list(load(args.data, args.words, args.cache, args.half == "held-out"))
    groups = {
        "Under 1 min": [case for case in cases if case.duration_ms < 60_000],
        "1 to 10 min": [case for case in cases if case.duration_ms >= 60_000],
        "All, end to end": [join(random.Random(seed).sample(cases, len(cases))) for seed in range(2)],
    }
    tried, hits, warnings = Counter(), Counter(), Counter()
    for group, members in groups.items():
        for case, other in zip(members, [*members[1:], join(members[-2::-1])], strict=True):
            for trial, is_hit, found in try_case(case, other):
                tried[trial, group] += 1
                hits[trial, group] += is_hit
                is_plain = trial.startswith("unchanged") and case.name != "joined"
                warnings.update(breach.rule for breach in found if is_plain)
                if args.verbose and (is_hit == ("false" in trial) or (is_plain and found)):
                    print(case.name, trial, [b.message for b in found if is_plain or b.is_error])
    print(f"| Copy | {' | '.join(groups)} |")
    for trial in dict.fromkeys(trial for trial, _ in tried):
        cells = (f"{hits[trial, group]} of {tried[trial, group]}" for group in groups)
        print(f"| {trial} | {' | '.join(cells)} |")
    count, minutes = sum(len(case.cues) for case in cases), sum(case.duration_ms for case in cases) / 60_000
    print(f"{len(cases)} recordings, {minutes:.0f} min, {count} cues. Unchanged, they get {dict(warnings)}.")


if __name__ == "__main__":
    main()
