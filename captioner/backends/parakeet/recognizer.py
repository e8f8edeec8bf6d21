"""Parakeet as a Recognizer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from captioner.backends import store
from captioner.backends.parakeet import words
from captioner.backends.parakeet.engine import Emission, Engine
from captioner.backends.parakeet.hints import Hints
from captioner.backends.parakeet.listener import CAREFUL, QUICK, Listener
from captioner.backends.parakeet.settings import Settings
from captioner.backends.sessions import Array
from captioner.core.clip import Clip, Recognition, Utterance
from captioner.core.errors import ModelError
from captioner.core.protocols import ModelRequest
from captioner.core.types import Span

NAME = "parakeet"
PUBLISHED = store.Source(
    "nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", "cc-by-4.0"
)

_RECIPE = "int8-{}-v1"
_FILES = ["config.json", "processor_config.json", "tokenizer.json", "README.md", "model*.safetensors"]


class ParakeetRecognizer:
    def __init__(self, name: str, folder: Path, request: ModelRequest) -> None:
        self.name = name
        try:
            self._settings = Settings.load(folder)
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"The model in {folder} is damaged ({error}). Remove that folder.") from error
        # The int8 graphs are built for the CPU's kernels, whichever device the aligner is on.
        self._engine = Engine(folder, self._settings, replace(request, device="cpu"))
        self.listener = Listener(self._settings, request)

    def covers(self, language: str) -> bool:
        return language in self._settings.languages

    def identify(self, clips: Sequence[Clip]) -> list[Mapping[str, float]]:
        return [self.listener.identify(clip, self._read(clip)) for clip in clips]

    def identify_passages(self, clip: Clip, passages: Sequence[Span]) -> list[Mapping[str, float]]:
        return self.listener.identify_passages(clip, self._read(clip), passages)

    def recognize(self, utterances: Sequence[Utterance]) -> list[Recognition]:
        return [self._recognize(item.clip, item.language, item.vocabulary) for item in utterances]

    def _recognize(self, clip: Clip, language: str, vocabulary: tuple[str, ...]) -> Recognition:
        emissions = self.listener.without_nonsense(clip, self._read(clip, vocabulary), language)
        return words.recognition(emissions, self._settings.pieces, language)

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
    name = NAME if source is PUBLISHED else source.name

    downloaded = False

    def convert(files: Path, target: Path) -> None:
        from captioner.backends.parakeet.convert import convert  # Slow to import, and needed once.

        nonlocal downloaded
        convert(files, target, name=name, progress=request.progress)
        downloaded = source.folder is None

    folder = store.converted_to_int8(source, _FILES, _RECIPE, convert, request.progress)
    recognizer = ParakeetRecognizer(name, folder, request)
    if downloaded:  # Few recordings need these, so the first that does may come when the network has gone.
        recognizer.listener.whisper(QUICK)
        recognizer.listener.whisper(CAREFUL)
    return recognizer
