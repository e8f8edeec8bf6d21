"""Works out the language of a recording, and of each window in it."""

import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from captioner.core.activity import Activity
from captioner.core.clip import Clip
from captioner.core.errors import OptionError
from captioner.core.protocols import Audio
from captioner.pipeline.models import Models
from captioner.recognition import coverage
from captioner.recognition.language import elect, foreign_language, related, voters
from captioner.speech.windows import Window, duration_ms, read_clip
from captioner.text.languages import language_name

log = logging.getLogger(__name__)

Identified = tuple[Clip, Mapping[str, float]]


class Languages:
    """The vote starts at once. Its windows keep their encodings, so it costs next to nothing."""

    def __init__(
        self, models: Models, audio: Audio, activity: Activity, windows: Sequence[Window], given: str | None
    ) -> None:
        self._models = models
        self._audio = audio
        self._given = given
        self._lock = threading.Lock()
        self._detected: str | None = None
        chosen = [windows[index] for index in voters(len(windows))]
        # Singing and noise count for less than clear speech.
        self._weights = {
            window: duration_ms(window) / 4 + sum(coverage.speech_ms(piece, activity) for piece in window)
            for window in chosen
        }
        self._ahead: dict[Window, Future[Identified]] = {
            window: models.scheduler.submit(self._identify, window) for window in chosen
        }

    @property
    def home(self) -> str:
        detected = self._elected()
        return self._given or detected

    def prepare(self, window: Window) -> tuple[Clip, str]:
        """The window's clip, and the language to transcribe it in."""
        ahead = self._ahead.get(window) or self._models.scheduler.submit(self._identify, window)
        clip, shares = ahead.result()
        home = self.home
        self._ahead.pop(window, None)
        # A language that was given against the identifier's opinion of the whole file is simply obeyed.
        trusted = related(self._elected(), home)
        return clip, (trusted and foreign_language(shares, home, clip.duration_ms)) or home

    def _identify(self, window: Window) -> Identified:
        clip = read_clip(self._audio, window)
        identifier = self._models.identifier(required=self._given is None)
        return clip, identifier.identify([clip])[0] if identifier else {str(self._given): 1.0}

    def _elected(self) -> str:
        with self._lock:
            if self._detected is None:
                votes = [
                    (self._ahead[window].result()[1], weight) for window, weight in self._weights.items()
                ]
                detected = elect(votes)
                if self._given is None:
                    require_language(self._models, detected, "The speech is in")
                self._detected = detected
        return self._detected


def require_language(models: Models, language: str, opening: str) -> None:
    if not models.recognizer.covers(language):
        raise OptionError(
            f"{opening} {language_name(language)}, which {models.recognizer.name} does not know. "
            "Choose another --model, such as turbo, or correct the --language."
        )
