"""What a converted Parakeet model needs to know about itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from captioner.core.clip import MAX_CLIP_MS

FRAME_MS = 80
MOST_FRAMES = MAX_CLIP_MS // FRAME_MS + 1

_FILE = "parakeet.json"


@dataclass(frozen=True, slots=True)
class Settings:
    mel_bands: int
    state_shape: list[int]
    blank: int
    durations: list[int]
    """How many frames each of the duration classes moves on."""
    most_tokens_a_frame: int
    pieces: list[str]
    """Each token's text, with a space where a word starts. Control tokens have none; bytes are escaped."""
    languages: list[str]

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / _FILE).read_bytes()))
