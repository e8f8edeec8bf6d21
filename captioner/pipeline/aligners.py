"""Chooses the aligners for a language, and says which and why."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from captioner import registry
from captioner.core.errors import CaptionerError, ModelError, OptionError
from captioner.core.options import ModelOptions
from captioner.core.protocols import Aligner, ModelRequest
from captioner.pipeline.loader import Loader, forget_refusal, unless_refused
from captioner.text.languages import language_name

log = logging.getLogger(__name__)

# What `auto` tries, best first. Knowing the languages here spares a download that could not help.
_AUTO: dict[str, Callable[[str], bool]] = {
    "qwen3": {"zh", "yue", "en", "fr", "de", "it", "ja", "ko", "pt", "ru", "es"}.__contains__,
    "ctc": {"en"}.__contains__,
    "whisper": lambda language: True,
}


class Aligners:
    def __init__(
        self, options: ModelOptions, request: ModelRequest, loader: Loader, whisper: Callable[[], str | None]
    ) -> None:
        """`whisper` names the Whisper model that is loaded for recognition, if there is one."""
        self._choice = options.aligner.lower() if isinstance(options.aligner, str) else options.aligner
        known = ["auto", *registry.names("aligners")]
        if isinstance(self._choice, str) and self._choice not in known:
            raise OptionError(f"Unknown aligner '{options.aligner}'. Choose from: {', '.join(known)}.")
        self._model = options.aligner_model
        self._request = request
        self._loader = loader
        self._whisper = whisper

    @property
    def is_auto(self) -> bool:
        return self._choice == "auto"

    def named(self) -> Aligner | None:
        """The aligner that the user asked for, if any."""
        if not isinstance(self._choice, str):
            return self._choice
        return None if self.is_auto else self.load(self._choice)

    def in_turn(self, language: str, *, singing: bool = False) -> Iterator[Aligner]:
        """The aligners to try. Each is loaded only when the one before it has been passed over."""
        if named := self.named():
            if named.covers(language):
                yield named
                return
            reasons = [f"{named.name} does not know {language_name(language)}"]
        else:
            reasons = []
        first = True
        for name, covers in _AUTO.items():
            if not covers(language) or (singing and name == "qwen3"):
                reasons.append(
                    f"{name} is not for {'singing' if covers(language) else language_name(language)}"
                )
                continue
            try:
                aligner = self._loader.once(
                    ("auto", name), partial(unless_refused, name, partial(self.load, name))
                )
            except CaptionerError as error:
                reasons.append(f"{name} is unavailable ({str(error).partition('. ')[0].rstrip('.')})")
                continue
            if first:
                why = "; ".join(reasons) or f"the best for {language_name(language)}"
                self._loader.once(
                    ("said", name, why), partial(log.info, "Timing words with %s: %s.", name, why)
                )
            first = False
            yield aligner
        if first:
            raise ModelError(f"No aligner can time the words: {'; '.join(reasons)}.")

    def load(self, name: str) -> Aligner:
        def load() -> Aligner:
            model = self._model if name == self._choice else None
            model = model or (self._whisper() if name == "whisper" else None)
            aligner: Aligner = registry.load("aligners", name)(replace(self._request, model=model))
            forget_refusal(name)
            return aligner

        return self._loader.once(("aligner", name), load)
