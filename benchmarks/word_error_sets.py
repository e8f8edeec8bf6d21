"""The recordings that word errors are counted on, by kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from speed_cases import sentences, write_case

_FOLDERS = {
    "television": ("video-clips/en_*.mp4", "en"),
    "acted-cs": ("talk-acted/cs_*.flac", "cs"),
    "acted-nl": ("talk-acted/nl_*.flac", "nl"),
    "meetings": ("en-ami/*.flac", "en"),
    "speeches": ("en-speeches/*.mp3", "en"),
    "audiobooks": ("en-librispeech-other/*.flac", "en"),
    "timit": ("en-timit/*.flac", "en"),
}
_SENTENCES = {
    "european": ("commonvoice", ("de", "es", "fr", "it", "pt", "ru")),
    "asian": ("commonvoice", ("ar", "ja", "ko", "zh")),
    "fleurs": ("fleurs", ("de", "es", "fr", "pt")),
    "more-asian": ("commonvoice", ("hi", "th", "yue")),
}
KINDS = [*_FOLDERS, *_SENTENCES]
HELD_OUT = ["timit", "fleurs", "more-asian"]
"""Only for scoring: write no rule from their errors."""


@dataclass(frozen=True)
class Recording:
    path: Path
    text: str
    language: str


def recordings(kind: str, data: Path, folder: Path) -> Iterator[Recording]:
    """A language's sentences are laid end to end in one file, which is made in `folder`."""
    if kind in _SENTENCES:
        corpus, languages = _SENTENCES[kind]
        for language in languages:
            parts = sentences(data, f"multi-{'korean' if language == 'ko' else corpus}/{language}_*")
            case = write_case(f"{kind}-{language}", language, parts, folder)
            yield Recording(case.path, case.text, language)
        return
    pattern, language = _FOLDERS[kind]
    for path in sorted(data.glob(pattern)):
        yield Recording(path, path.with_suffix(".txt").read_text(encoding="utf-8"), language)
