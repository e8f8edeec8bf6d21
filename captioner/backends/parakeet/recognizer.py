"""Parakeet as a Recognizer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from captioner.backends import store
from captioner.backends.cpu import weight_limit
from captioner.backends.parakeet import words
from captioner.backends.parakeet.engine import Emission, Engine
from captioner.backends.parakeet.hints import Hints
from captioner.backends.parakeet.languages import written_language
from captioner.backends.parakeet.settings import Settings
from captioner.backends.sessions import Array
from captioner.backends.whisper.loading import open_whisper
from captioner.backends.whisper.model import WhisperModel
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest

NAME = "parakeet"
PUBLISHED = store.Source(
    "nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", "cc-by-4.0"
)

_BUILDER_VERSION = 1
_FILES = ["config.json", "processor_config.json", "tokenizer.json", "README.md", "model*.safetensors"]
_IDENTIFIER = "base"
_SURE = 0.9


class ParakeetRecognizer:
    def __init__(self, name: str, folder: Path, request: ModelRequest) -> None:
        self.name = name
        self._request = request
        try:
            self._settings = Settings.load(folder)
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"The model in {folder} is damaged ({error}). Remove that folder.") from error
        # The int8 graphs are built for the CPU's kernels, whichever device the aligner is on.
        self._engine = Engine(folder, self._settings, replace(request, device="cpu"))

    def covers(self, language: str) -> bool:
        return language in self._settings.languages

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        """The language of the model's own transcript where that is clear, and Whisper's opinion elsewhere.

        The model is never told the language, so the transcript is the one that `recognize` then returns.
        """
        return [
            {language: 1.0} if (language := self._written_in(clip)) else self._whisper.identify([clip])[0]
            for clip in clips
        ]

    def recognize(self, utterances: Sequence[Utterance]) -> list[Recognition]:
        return [
            words.recognition(self._read(item.clip, item.vocabulary), self._settings.pieces, item.language)
            for item in utterances
        ]

    @cached_property
    def _whisper(self) -> WhisperModel:
        return open_whisper(replace(self._request, model=_IDENTIFIER))

    def _written_in(self, clip: Clip) -> str | None:
        emissions = self._read(clip)
        if words.confidence(emissions) < _SURE:
            return None
        return written_language("".join(words.spell(emissions, self._settings.pieces)))

    def _read(self, clip: Clip, vocabulary: tuple[str, ...] = ()) -> list[Emission]:
        if (self, vocabulary) not in clip.memo:
            hints = Hints(vocabulary, self._settings.pieces) if vocabulary else None
            clip.memo[self, vocabulary] = self._engine.decode(self._frames(clip), hints)
        emissions: list[Emission] = clip.memo[self, vocabulary]
        return emissions

    def _frames(self, clip: Clip) -> Array:
        if self not in clip.memo:
            clip.memo[self] = self._engine.encode(clip.samples)
        frames: Array = clip.memo[self]
        return frames


def load(request: ModelRequest) -> ParakeetRecognizer:
    name = request.model or NAME
    source = PUBLISHED if name.lower() in (NAME, PUBLISHED.location) else store.Source(name)
    name = NAME if source is PUBLISHED else name

    def convert(files: Path, target: Path) -> None:
        from captioner.backends.parakeet.convert import convert  # Slow to import, and needed once.

        convert(files, target, name=name, progress=request.progress)

    recipe = f"int8-{weight_limit()}-v{_BUILDER_VERSION}"
    return ParakeetRecognizer(
        name, store.converted(source, _FILES, recipe, convert, request.progress), request
    )
