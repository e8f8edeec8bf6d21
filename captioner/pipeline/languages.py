"""Works out the language of a recording, and of each window in it."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from captioner.core.activity import Activity
from captioner.core.clip import Clip
from captioner.core.errors import OptionError
from captioner.core.protocols import Audio, PassageIdentifier
from captioner.core.types import Span
from captioner.pipeline.models import Models
from captioner.recognition.coverage import speech_ms
from captioner.recognition.language import elect, foreign_language, related, suspects, voters
from captioner.speech.windows import Window, duration_ms, joined, passages, read_clip
from captioner.text.languages import language_name

_CLEAR_VOTE = 0.7


@dataclass(frozen=True, slots=True)
class Part:
    """A window, or as much of it as is in one language."""

    window: Window
    clip: Clip
    language: str


@dataclass(frozen=True, slots=True)
class _Identified:
    clip: Clip
    passages: list[Window]
    shares: list[Mapping[str, float]]


class Languages:
    """The vote starts at once. Its windows keep their encodings, so it costs next to nothing."""

    def __init__(
        self, models: Models, audio: Audio, activity: Activity, windows: Sequence[Window], given: str | None
    ) -> None:
        self._models = models
        self._audio = audio
        self._activity = activity
        self._given = given
        self._lock = threading.Lock()
        self._detected: str | None = None
        self._ahead: dict[Window, Future[_Identified]] = {
            windows[index]: models.scheduler.submit(self._identify, windows[index])
            for index in voters(len(windows))
        }

    @property
    def home(self) -> str:
        return self._given or self._elected()

    def parts(self, window: Window) -> list[Part]:
        run = self._models.scheduler.run
        ahead = self._ahead.get(window)
        found = ahead.result() if ahead else run(self._identify, window)
        elected, home = self._elected(), self.home
        self._ahead.pop(window, None)
        whole = [Part(window, found.clip, home)]
        if not related(elected, home):  # A language given against the whole file's vote is simply obeyed.
            return whole
        labels = suspects(found.shares, home)
        if set(labels) == {home}:
            return whole
        parts = []
        for language, part in _grouped(labels, found.passages):
            clip = found.clip if part == window else read_clip(self._audio, part)
            parts.append(Part(part, clip, home if language == home else run(self._confirm, part, clip, home)))
        return whole if all(part.language == home for part in parts) else parts

    def _identify(self, window: Window) -> _Identified:
        clip = read_clip(self._audio, window)
        identifier = self._models.identifier(required=self._given is None)
        if not isinstance(identifier, PassageIdentifier):
            return _Identified(clip, [window], [self._shares(clip)])
        # Asked about a whole window, Whisper lets a few foreign seconds outweigh the rest.
        parts = passages(window, self._activity)
        spans = [Span(*edges) for edges in pairwise(accumulate(map(duration_ms, parts), initial=0))]
        return _Identified(clip, parts, identifier.identify_passages(clip, spans))

    def _shares(self, clip: Clip) -> Mapping[str, float]:
        identifier = self._models.identifier(required=self._given is None)
        return identifier.identify([clip])[0] if identifier else {str(self._given): 1.0}

    def _confirm(self, window: Window, clip: Clip, home: str) -> str:
        return foreign_language(self._shares(clip), home, clip.duration_ms, self._speech_ms(window)) or home

    def _speech_ms(self, window: Window) -> int:
        return sum(speech_ms(piece, self._activity) for piece in window)

    def _elected(self) -> str:
        with self._lock:
            self._detected = self._detected or self._count_votes()
        return self._detected

    def _count_votes(self) -> str:
        ballots = [
            (shares, duration_ms(passage), self._speech_ms(passage))
            for found in (vote.result() for vote in self._ahead.values())
            for passage, shares in zip(found.passages, found.shares, strict=True)
        ]
        # Singing and noise count for less than clear speech.
        detected, share = elect([(shares, length / 4 + speech) for shares, length, speech in ballots])
        spoken = sum(speech for *_, speech in ballots) > sum(length for _, length, _ in ballots) / 3
        clear = share >= _CLEAR_VOTE and not related(detected, self._given or "en")
        if clear or (spoken and self._given is None):
            require_language(self._models, detected, "The speech is in")
        # Music draws a vote for some rare language, which must not end the job.
        return detected if self._given or self._models.recognizer.covers(detected) else "en"


def _grouped(labels: Sequence[str], windows: Sequence[Window]) -> list[tuple[str, Window]]:
    groups = groupby(zip(labels, windows, strict=True), key=lambda pair: pair[0])
    return [(label, joined(window for _, window in group)) for label, group in groups]


def require_language(models: Models, language: str, opening: str) -> None:
    if not models.recognizer.covers(language):
        raise OptionError(
            f"{opening} {language_name(language)}, which {models.recognizer.name} does not know. "
            "Choose another --model, such as turbo, or correct the --language."
        )
