"""Measures --script on speech.

    python benchmarks/scripts.py DATA flawed default small tiny    # on-time words, by recogniser
    python benchmarks/scripts.py DATA flawed default --noise       # the same under music
    python benchmarks/scripts.py DATA subtitles default            # shifted, drifting and cut
    python benchmarks/scripts.py DATA languages small --languages ja zh th de
    python benchmarks/scripts.py DATA long default                 # 12 minutes against two hours
    python benchmarks/scripts.py DATA edits                        # an hour of words, no model

A model is a name or `default`, with an optional aligner and its model: tiny:whisper, default:auto:base.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby
from pathlib import Path

import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein
from speed import apart
from speed_cases import read_parts
from timed_speech import load, read_sound

from captioner import Captioner, ModelOptions, Options
from captioner.core.captions import Transcript
from captioner.core.clip import Samples
from captioner.core.timecode import format_clock
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Word
from captioner.text.sentences import find_sentence_ends
from captioner.text.words import split_words

EXTRA_LINE = "The committee will reconvene on Thursday to discuss the harbour budget."


@dataclass(frozen=True)
class Sentence:
    sound: Samples
    words: list[str]
    times_ms: np.ndarray
    """[words, 2], from the start of its sound."""


def errors_ms(words: Sequence[Word], texts: Sequence[str], starts_ms: Sequence[float]) -> np.ndarray:
    """For each reference word, how late it starts. A word that is absent is infinitely late."""
    errors = np.full(len(texts), np.inf)
    for block in Levenshtein.editops(texts, [word.text for word in words]).as_matching_blocks():
        found = [word.start_ms for word in words[block.b : block.b + block.size]]
        errors[block.a : block.a + block.size] = np.subtract(found, starts_ms[block.a : block.a + block.size])
    return errors


def model_options(setup: str, threads: int | None) -> ModelOptions:
    model, *aligner = setup.split(":")
    return ModelOptions(None if model == "default" else model, *aligner, threads=threads)


def open_models(setup: str, threads: int | None) -> Captioner:
    return Captioner(model_options(setup, threads))


def sentences_of(data: Path, condition: str) -> list[Sentence]:
    sentences = []
    for sample in load(data, condition=condition):
        ends = [i + 1 for i, is_end in enumerate(find_sentence_ends(sample.tokens, "en")[:-1]) if is_end]
        cuts = [
            0,
            *(int(sample.truth[i - 1, 1] + sample.truth[i, 0]) // 2 for i in ends),
            sample.clip.duration_ms,
        ]
        for n, (first, last) in enumerate(zip([0, *ends], [*ends, len(sample.tokens)], strict=True)):
            sound = sample.clip.samples[cuts[n] * SAMPLES_PER_MS : cuts[n + 1] * SAMPLES_PER_MS]
            words = [token.text for token in sample.tokens[first:last]]
            sentences.append(Sentence(sound, words, sample.truth[first:last] - cuts[n]))
    return sentences


def flawed_case(data: Path, folder: Path, noisy: bool) -> tuple[list[list[str]], list[np.ndarray | None]]:
    """Writes speech.wav. Returns the script's lines, and the times of those that are spoken.

    The recording has two 25 s stretches of music, lacks four sentences of the script, and has four that the
    script lacks. The script has one more line, beside the music.
    """
    music = read_sound(data / "nospeech" / "jazz_vibe_ace.ogg")
    sentences = sentences_of(data, "music" if noisy else "clean")
    sounds, lines, times = [], [], []
    for number, sentence in enumerate(sentences):
        if number in (17, 56):
            part = music[number // 2 * SAMPLE_RATE :][: 25 * SAMPLE_RATE]
            sounds.append(part * sentence.sound.std() / part.std())
        if number == 56:
            lines.append(EXTRA_LINE.split())
            times.append(None)
        is_spoken = number not in range(34, 38)
        if number not in range(64, 68):
            lines.append(sentence.words)
            times.append(sentence.times_ms + sum(map(len, sounds)) // SAMPLES_PER_MS if is_spoken else None)
        if is_spoken:
            sounds.append(sentence.sound)
    soundfile.write(folder / "speech.wav", np.concatenate(sounds).clip(-1, 1), SAMPLE_RATE)
    return lines, times


def as_subtitles(lines: list[list[str]], times: list[np.ndarray | None]) -> str:
    """For an edit that has the unspoken lines and no music, 7 s late and at 25 frames a second for 24."""
    cues, clock_ms = [], 7000.0
    for number, (words, own) in enumerate(zip(lines, times, strict=True), 1):
        length_ms = 2500 if own is None else own[-1, 1] - own[0, 0]
        start, end = (format_clock(round(ms * 24 / 25), ",") for ms in (clock_ms, clock_ms + length_ms))
        cues.append(f"{number}\n{start} --> {end}\n{' '.join(words)}\n")
        clock_ms += length_ms + 300
    return "\n".join(cues)


def measure_flawed(args: argparse.Namespace, folder: Path) -> None:
    lines, times = flawed_case(args.data, folder, args.noise)
    script = folder / "script"
    plain = "\n".join(map(" ".join, lines))
    script.write_text(as_subtitles(lines, times) if args.case == "subtitles" else plain, encoding="utf-8")
    texts = [word for words, own in zip(lines, times, strict=True) if own is not None for word in words]
    starts_ms = np.concatenate([own[:, 0] for own in times if own is not None])
    for setup in args.models:
        with open_models(setup, args.threads) as models:
            began = time.process_time()
            result = models.transcribe(folder / "speech.wav", Options(script=script))
        errors = np.abs(errors_ms(result.words, texts, starts_ms))
        print(
            f"{setup}: {np.mean(errors <= 200):.1%} of {len(texts)} words within 200 ms, "
            f"median error {np.median(errors):.0f} ms, {np.isinf(errors).sum()} absent, "
            f"{time.process_time() - began:.0f} CPU seconds, {result.models}"
        )
        print_findings(result)


def print_findings(result: Transcript) -> None:
    for finding in result.findings:
        print(f"  {finding.start_ms / 1000:.1f} s, line {finding.line}: {finding.message}")


def measure_languages(args: argparse.Namespace, folder: Path) -> None:
    """These recordings have no word times, so a word counts if it lies in its own sentence's recording."""
    for setup in args.models:
        with open_models(setup, args.threads) as models:
            for language in args.languages:
                parts = read_parts(args.data, f"multi-commonvoice/{language}_*")[:16]
                spoken = [part for number, part in enumerate(parts) if number != 5]
                lines = [" ".join(text.split()) for number, (_, text) in enumerate(parts) if number != 10]
                soundfile.write(
                    folder / "speech.wav", np.concatenate([sound for sound, _ in spoken]), SAMPLE_RATE
                )
                (folder / "script").write_text("\n".join(lines), encoding="utf-8")
                result = models.transcribe(folder / "speech.wav", Options(script=folder / "script"))
                texts, middles_ms, halves_ms, clock_ms = [], [], [], 0.0
                for sound, text in spoken:
                    half_ms = len(sound) / SAMPLES_PER_MS / 2
                    own = (
                        [] if sound is parts[10][0] else [token.text for token in split_words(text, language)]
                    )
                    texts += own
                    middles_ms += [clock_ms + half_ms] * len(own)
                    halves_ms += [half_ms] * len(own)
                    clock_ms += 2 * half_ms
                inside = np.abs(errors_ms(result.words, texts, middles_ms)) <= halves_ms
                print(f"{setup}, {language}: {inside.mean():.1%} of {len(texts)} words in their own sentence")
                print_findings(result)


def run_command(*arguments: object) -> str:
    began = time.perf_counter()
    command = [sys.executable, "-m", "captioner", *map(str, arguments)]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    peak_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - began:.2f} s, {cpu_seconds:.2f} CPU seconds, {peak_gb:.2f} GB"


def write_long_case(data: Path, folder: Path, minutes: int) -> int:
    """Read speech, over and over. Returns the number of words, of which the chapter skips a quarter."""
    parts = cycle(read_parts(data, "en-ljspeech-chapter/*") + read_parts(data, "en-librispeech-other/*"))
    texts = []
    with soundfile.SoundFile(folder / "speech.wav", "w", SAMPLE_RATE, 1, "PCM_16") as file:
        while file.frames < minutes * 60 * SAMPLE_RATE:
            sound, text = next(parts)
            file.write(sound.clip(-1, 1))
            texts.append(text)
        print(f"{file.frames / SAMPLE_RATE / 60:.1f} minutes: ", end="", flush=True)
    (folder / "script").write_text("\n".join(texts), encoding="utf-8")
    return sum(len(text.split()) for text in texts)


def measure_long(args: argparse.Namespace, folder: Path) -> None:
    for minutes in args.minutes:
        count = apart(write_long_case, args.data, folder, minutes)
        for setup in args.models:
            chosen = model_options(setup, args.threads)
            values = {
                name: getattr(chosen, name) for name in ("model", "aligner", "aligner_model", "threads")
            }
            choices = [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value]
            output = folder / "words.json"
            cost = run_command(folder / "speech.wav", "--script", folder / "script", "-o", output, *choices)
            print(f"{setup}, {cost}, {len(json.loads(output.read_bytes())['words'])} of {count} words")


def edited_cues(words: list[dict], seed: int = 0) -> Iterator[str]:
    """One word in thirty is respelled, removed or doubled."""
    chance = random.Random(seed)
    for number, group in groupby(enumerate(words), key=lambda pair: pair[0] // 10):
        own = [word for _, word in group]
        edits = (
            chance.choices([w["word"], w["word"] + "h", "", "very " + w["word"]], [87, 1, 1, 1]) for w in own
        )
        start, end = (
            format_clock(round(1000 * seconds), ",") for seconds in (own[0]["start"], own[-1]["end"])
        )
        yield f"{number + 1}\n{start} --> {end}\n{' '.join(text for (text,) in edits if text)}\n"


def measure_edits(args: argparse.Namespace, folder: Path) -> None:
    """The text is that of the English recordings, at 150 words a minute."""
    paths = sorted(args.data.glob("en-*/*.txt"))
    texts = cycle(word for path in paths for word in path.read_text(encoding="utf-8").split())
    for hours in (1, 10):
        words = [{"word": next(texts), "start": n * 0.4, "end": n * 0.4 + 0.35} for n in range(9000 * hours)]
        (folder / "words.json").write_text(json.dumps({"version": 1, "language": "en", "words": words}))
        (folder / "edited.srt").write_text("\n".join(edited_cues(words)), encoding="utf-8")
        cost = run_command(
            folder / "words.json", "--script", folder / "edited.srt", "--karaoke", "-o", folder / "out.ass"
        )
        print(f"{len(words)} words: {cost}")


CASES = {
    "flawed": measure_flawed,
    "subtitles": measure_flawed,
    "languages": measure_languages,
    "long": measure_long,
    "edits": measure_edits,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("models", nargs="*", default=["default"])
    parser.add_argument("--noise", action="store_true")
    parser.add_argument("--languages", nargs="+", default=["de", "ja", "zh", "th", "ar"])
    parser.add_argument("--minutes", nargs="+", type=int, default=[12, 120])
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        CASES[args.case](args, Path(folder))


if __name__ == "__main__":
    main()
