"""Measures how well confidence singles out the wrong words, with no flags but the model and the language.

    python benchmarks/confidence.py DATA small turbo parakeet [--sets talk-acted fr pt ru]
    python benchmarks/confidence.py DATA small parakeet --fit   # prints WEIGHTS, from other recordings

A word is wrong if the shortest edit to the transcript replaces or removes any of it. A set is talk-acted,
ami, or a language's Common Voice and FLEURS sentences joined into one file; "de+music" has music 3 dB down.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from fit_word_times import minimize
from rapidfuzz.distance import Levenshtein
from timed_speech import read_sound
from wer import units

import captioner
from captioner.alignment.viterbi import Array
from captioner.core.captions import Transcript
from captioner.core.types import ESTIMATED, SAMPLE_RATE
from captioner.formats.low_confidence import words_to_check
from captioner.recognition import confidence, word_timing

REPORTED = ["talk-acted", "fr", "pt", "ru"]
FITTED = ["de+music", "it+music"]


def recordings(data: Path, name: str, scratch: Path) -> Iterator[tuple[Path, str, str]]:
    """Each one's file, language and transcript."""

    def text(path: Path) -> str:
        return path.with_suffix(".txt").read_text(encoding="utf-8")

    if name == "talk-acted":
        yield from ((path, path.name[:2], text(path)) for path in sorted(data.glob("talk-acted/*.flac")))
    elif name == "ami":
        yield from ((path, "en", text(path)) for path in sorted(data.glob("en-ami/*.flac")))
    else:
        language, _, music = name.partition("+")
        paths = [path for path in sorted(data.glob(f"multi-*/{language}_*")) if path.suffix != ".txt"]
        sound = np.concatenate([0.3 * part / np.abs(part).max() for part in map(read_sound, paths)])
        if music:
            backing = np.resize(read_sound(data / "nospeech" / "jazz_vibe_ace.ogg"), len(sound))
            sound += backing * sound.std() / backing.std() * 10 ** (-3 / 20)
        soundfile.write(scratch / "joined.wav", sound, SAMPLE_RATE)
        yield scratch / "joined.wav", language, " ".join(map(text, paths))


def wrong_words(transcript: Transcript, reference: str, language: str) -> Array:
    heard = [(unit, i) for i, word in enumerate(transcript.words) for unit in units(word.text, language)]
    wrong = np.zeros(len(transcript.words), bool)
    for edit in Levenshtein.editops([unit for unit, _ in heard], units(reference, language)):
        if edit.tag != "insert":
            wrong[heard[edit.src_pos][1]] = True
    return wrong


def judged(tool: captioner.Captioner, data: Path, name: str) -> Iterator[tuple[Transcript, Array]]:
    with tempfile.TemporaryDirectory() as scratch:
        for path, language, reference in recordings(data, name, Path(scratch)):
            transcript = tool.transcribe(path, captioner.Options(language=language))
            yield transcript, wrong_words(transcript, reference, language)


def summary(results: list[tuple[Transcript, Array]]) -> str:
    """Every wrong word is paired with every right one. A tie counts against."""
    wrong = np.concatenate([wrong for _, wrong in results])
    shares = np.array([word.confidence for transcript, _ in results for word in transcript.words])
    doubtful = {word for transcript, _ in results for word in words_to_check(transcript)}
    listed = np.array([word in doubtful for transcript, _ in results for word in transcript.words])
    pairs = (shares[wrong, None] < shares[~wrong]).mean()
    caught = (wrong & listed).sum()
    return (
        f"{len(wrong):6} {wrong.sum():6} {pairs:7.1%} {listed.sum():7} "
        f"{caught / max(wrong.sum(), 1):7.0%} {caught / max(listed.sum(), 1):13.0%}"
    )


def examples(tool: captioner.Captioner, data: Path, name: str) -> Iterator[tuple[Array, bool]]:
    """Each word's features, and whether it is right."""
    seen = {}

    def watched(words, result):
        spans = [(word.start_ms, word.end_ms) for word in words]
        seen.update(zip(spans, confidence.features(words, result), strict=True))
        return confidence.with_confidence(words, result)

    with patch.object(word_timing, "with_confidence", watched):
        for transcript, wrong in judged(tool, data, name):
            for word, is_wrong in zip(transcript.words, wrong, strict=True):
                if word.timed_by != ESTIMATED and (word.start_ms, word.end_ms) in seen:
                    yield seen[word.start_ms, word.end_ms], not is_wrong


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds talk-acted, multi-*, en-ami, nospeech")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--aligner", default="auto")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    found = []
    if not arguments.fit:
        print(f"{'':22} {'words':>6} {'wrong':>6} {'pairs':>7} {'listed':>7} {'caught':>7} listed: wrong")
    for model in arguments.models:
        with captioner.Captioner(captioner.ModelOptions(model, arguments.aligner)) as tool:
            for name in arguments.sets or (FITTED if arguments.fit else REPORTED):
                if arguments.fit:
                    found += examples(tool, arguments.data, name)
                else:
                    print(
                        f"{model:10} {name:11} {summary(list(judged(tool, arguments.data, name)))}",
                        flush=True,
                    )
    if arguments.fit:
        rows, right = (np.array(column) for column in zip(*found, strict=True))
        weights = minimize(lambda w: (1 / (1 + np.exp(-rows @ w)) - right) @ rows + w, rows.shape[1], 40)
        print(
            f"WEIGHTS = {tuple(weights.round(2).tolist())}, from {len(right)} words, {(~right).sum()} wrong"
        )


if __name__ == "__main__":
    main()
