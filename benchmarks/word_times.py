"""Measures word times, given the right text.

    python benchmarks/word_times.py DATA ctc small       # TIMIT in each condition, and AMI
    python benchmarks/word_times.py DATA small --languages es ar ja

An aligner is ctc, parakeet or a Whisper model; small-plain is small without fitted heads. For TIMIT, every
constant is fitted again without the speakers that it is measured on. Nothing is ever fitted on the rest.
Japanese needs `pip install pykakasi`.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from fit_word_times import (
    HEAD_CONDITIONS,
    OwnTimes,
    Timed,
    WithHeads,
    fit_edges,
    fit_heads,
    head_examples,
    load_aligner,
    raw_times,
)
from timed_speech import CONDITIONS, Sample, load, read_sound

from captioner.alignment import edges
from captioner.alignment.timing import time_words
from captioner.alignment.viterbi import Array
from captioner.backends.whisper.aligner import WhisperAligner
from captioner.core.clip import MAX_CLIP_MS, Clip, Utterance
from captioner.core.types import SAMPLE_RATE, SAMPLES_PER_MS, Span, Token
from captioner.text.words import split_words

FOLDS = 2
SHARED_WORDS = 21  # Every TIMIT speaker starts with the same two sentences.


def fold(sample: Sample) -> int:
    """The files are in pairs: a woman and a man from one region."""
    return sample.speaker // 2 % FOLDS


def corrected(sample: Sample, times) -> Array:
    words = time_words(sample.clip, sample.tokens, sample.language, [], ("raw", times))
    return np.array([(word.start_ms, word.end_ms) for word in words])


def errors_of(sample: Sample, times, aligner) -> Array:
    """A recogniser is measured on the words that it heard, and an aligner on all."""
    errors = corrected(sample, times) - sample.truth
    if isinstance(aligner, OwnTimes):
        errors[[time is None for time in times]] = np.nan
    return errors


def summary(errors: Sequence[Array]) -> str:
    misses = np.abs(np.concatenate(errors))
    misses = misses[~np.isnan(misses[:, 0])]
    return f"{misses.mean():6.1f} {np.median(misses):6.1f} {(misses > 200).mean():8.1%} {len(misses):6}"


def held_out_times(aligner, conditions: dict[str, list[Sample]]) -> list[dict[str, list[Timed]]]:
    """For each fold, the raw times of every sample, from heads that were not fitted on that fold."""
    if getattr(aligner, "head_weights", None) is None:
        return [{name: raw_times(aligner, samples) for name, samples in conditions.items()}] * FOLDS
    samples = [sample for name in HEAD_CONDITIONS for sample in conditions.get(name, ())]
    examples = [(fold(sample), head_examples(aligner, sample)) for sample in samples]
    folds = []
    for held in range(FOLDS):
        weights = fit_heads(
            [example for part, example in examples if part != held], aligner.model.settings.heads
        )
        refitted = WithHeads(aligner.model, weights=weights)
        folds.append({name: raw_times(refitted, samples) for name, samples in conditions.items()})
    return folds


def measure_timit(name: str, aligner, data: Path, wanted: Sequence[str]) -> None:
    conditions = {condition: load(data, condition=condition) for condition in wanted}
    errors: dict[str, list[Array]] = {}
    for held, times in enumerate(held_out_times(aligner, conditions)):
        weights = fit_edges([pair for timed in times.values() for pair in timed if fold(pair[0]) != held])
        with patch.object(edges, "load_weights", return_value=weights):
            for condition, timed in times.items():
                seen = set()
                for sample, raw in (pair for pair in timed if fold(pair[0]) == held):
                    error = errors_of(sample, raw, aligner)
                    errors.setdefault(condition, []).append(error)
                    if condition == "clean":
                        own = error if sample.speaker in seen else error[SHARED_WORDS:]
                        errors.setdefault("clean, new sentences", []).append(own)
                        before = [
                            (each.start_ms, each.end_ms) if each else (np.nan,) * 2 for each in raw
                        ] - sample.truth
                        errors.setdefault("clean, no edge step", []).append(before)
                    seen.add(sample.speaker)
    for condition, found in errors.items():
        print(f"{name:12} {condition:24} {summary(found)}", flush=True)


def measure_ami(name: str, aligner, data: Path) -> None:
    samples = load(data, "en-ami")
    errors = [errors_of(sample, raw, aligner) for sample, raw in raw_times(aligner, samples)]
    print(f"{name:12} {'AMI':24} {summary(errors)}")


def measure_cost(name: str, aligner, sample: Sample) -> None:
    """What timing adds to recognition. Whisper is given the words that it wrote itself."""
    clip, tokens = sample.clip, sample.tokens
    if isinstance(aligner, WhisperAligner):
        decoded = aligner.prepare(clip)
        (recognition,) = aligner.model.decode([(Utterance(clip, "en"), decoded.encoding)])
        aligner = aligner.reusing(replace(decoded, recognition=recognition))
        tokens = split_words(recognition.text, "en")
    started = time.process_time()
    time_words(clip, tokens, "en", [aligner])
    cost = (time.process_time() - started) * 1000 / clip.duration_ms
    print(f"{name:12} CPU seconds for a second of speech: {cost:.4f}")


def joined_sentences(data: Path, language: str, clips: int = 3) -> list[Sample]:
    """Common Voice sentences, end to end. They have no word times."""
    samples: list[Sample] = []
    sound, tokens = np.zeros(0, np.float32), []
    for path in sorted((data / "multi-commonvoice").glob(f"{language}_*.mp3")):
        more = read_sound(path)
        if len(sound) + len(more) > MAX_CLIP_MS * SAMPLE_RATE // 1000:
            clip = Clip(sound, (Span(0, len(sound) // SAMPLES_PER_MS),))
            samples.append(Sample(0, clip, tokens, np.zeros((0, 2)), language))
            sound, tokens = sound[:0], []
        sound = np.concatenate([sound, 0.5 * more / np.abs(more).max()])
        tokens += split_words(path.with_suffix(".txt").read_text(encoding="utf-8"), language)
    return samples[:clips]


def compare_with_ctc(name: str, aligner, ctc, data: Path, language: str) -> None:
    """The English CTC model, given the text in Latin letters, is an independent if rough reference."""
    differences = []
    for sample, raw in raw_times(aligner, joined_sentences(data, language)):
        tokens = sample.tokens
        if language == "ja":
            from pykakasi import kakasi

            read = kakasi().convert
            tokens = [Token("".join(part["hepburn"] for part in read(token.text))) for token in tokens]
        differences.append(
            corrected(sample, raw) - corrected(sample, ctc.align(sample.clip, tokens, language))
        )
    print(f"{name:12} {language + ', against ctc':24} {summary(differences)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds en-timit, en-ami and nospeech")
    parser.add_argument("aligners", nargs="+")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--timit-only", action="store_true", help="leave out AMI and the cost")
    parser.add_argument("--languages", nargs="+", help="compare with ctc in these, instead")
    arguments = parser.parse_args()
    print(f"{'error in ms':37} {'mean':>6} {'median':>6} {'over 200':>8} {'words':>6}")
    ctc = load_aligner("ctc") if arguments.languages else None
    for name in arguments.aligners:
        aligner = load_aligner(name)
        for language in arguments.languages or ():
            compare_with_ctc(name, aligner, ctc, arguments.data, language)
        if not arguments.languages:
            measure_timit(name, aligner, arguments.data, arguments.conditions)
        if not arguments.languages and not arguments.timit_only:
            measure_ami(name, aligner, arguments.data)
            measure_cost(name, aligner, load(arguments.data)[0])


if __name__ == "__main__":
    main()
