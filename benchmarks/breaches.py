"""Captions every recording in a folder under each preset, and counts what `captioner check` finds.

    python benchmarks/breaches.py DATA WORDS [--model tiny]

WORDS is a folder that keeps the word files, so a second run loads no model. The captions are written as SRT
and read back, so the check sees what a user's would.
"""

import argparse
import io
import re
from collections import Counter
from pathlib import Path

import captioner
from captioner.core.job import Options
from captioner.core.options import ModelOptions

MEDIA = {".flac", ".m4a", ".mkv", ".mov", ".mp3", ".mp4", ".ogg", ".ogv", ".opus", ".wav", ".webm"}
PRESETS = ("default", "netflix", "bbc", "youtube", "shorts", "lyrics")
RULES = (
    "length",
    "lines",
    "words",
    "gap",
    "overlap",
    "order",
    "speed",
    "short",
    "long",
    "long-word",
    "chain",
)


def transcribe_all(data: Path, folder: Path, models: ModelOptions) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    with captioner.Captioner(models) as loaded:
        for recording in sorted(path for path in data.rglob("*") if path.suffix.lower() in MEDIA):
            files.append(folder / f"{recording.parent.name}-{recording.stem}.json")
            if not files[-1].exists():
                named = re.match(r"([a-z]{2}|yue)_", recording.name)
                presets = ["lyrics" if "songs" in recording.parent.name else "netflix"]
                # Small Whisper models have no code for Cantonese.
                language = named[1].replace("yue", "zh") if named else "en"
                loaded.caption(recording, files[-1], options=Options(language=language, presets=presets))
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("words", type=Path)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--aligner", default="whisper")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    models = ModelOptions(arguments.model, arguments.aligner, threads=arguments.threads)
    files = transcribe_all(arguments.data, arguments.words, models)
    print(f"{len(files)} recordings\n\n| Preset | Cues | {' | '.join(RULES)} |\n{'|---' * (len(RULES) + 2)}|")
    for name in PRESETS:
        presets = [] if name == "default" else [name]
        cues, found = 0, Counter()
        for file in files:
            result = captioner.caption(file, options=Options(presets=presets))
            if result.cues:
                written = io.BytesIO(captioner.render(result, "srt").encode())
                checked = captioner.check(
                    written, Options(presets=presets, language=result.transcript.language)
                )
                cues += len(checked.cues)
                found.update(breach.rule for breach in checked.breaches)
        print(f"| {name} | {cues} | {' | '.join(str(found[rule]) for rule in RULES)} |")


if __name__ == "__main__":
    main()
