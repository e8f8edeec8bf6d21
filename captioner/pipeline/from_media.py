"""From a recording to timed words."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path

from captioner.core.captions import Transcript
from captioner.core.options import ListenOptions, ModelOptions
from captioner.core.progress import Progress, Step, no_progress
from captioner.core.types import ESTIMATED, Finding, Word
from captioner.media.source import Source
from captioner.pipeline.checkpoint import Checkpoint
from captioner.pipeline.languages import Languages, require_language
from captioner.pipeline.models import Models
from captioner.pipeline.recording import Recording, open_recording, plan_windows
from captioner.pipeline.scheduler import Stopped
from captioner.pipeline.window import Heard, WindowListener
from captioner.speech.windows import Window, duration_ms
from captioner.text.languages import UNDETERMINED, base_language

log = logging.getLogger(__name__)

_FEWEST_WINDOWS_TO_SAVE = 3


class Transcriber:
    """Keeps the models loaded. Several threads may use it at once, and then share the cores."""

    def __init__(self, options: ModelOptions, progress: Progress = no_progress) -> None:
        self.models = Models(options, progress)

    def using(self, model: str) -> "Transcriber":
        """A view with another recogniser. It shares everything else, and closes with this one."""
        other = copy(self)
        other.models = self.models.using(model)
        return other

    def load(self) -> None:
        """Load the models that were named, so that a failure shows before the long work."""
        _ = self.models.recognizer
        self.models.aligners.named()

    def close(self) -> None:
        """Release the models. Jobs in other threads end with Stopped."""
        self.models.close()

    def transcribe(
        self, source: Source, options: ListenOptions, checkpoint: Path | None = None
    ) -> Transcript:
        """`checkpoint` is a file that lets an interrupted job resume. The caller removes it afterwards."""
        with open_recording(self.models, source, options, self._load_ahead) as recording:
            return self.listen(recording, options, checkpoint)

    def listen(
        self, recording: Recording, options: ListenOptions, checkpoint: Path | None = None
    ) -> Transcript:
        windows = plan_windows(self.models, recording, singing=options.singing)
        self.load()
        if options.language:
            require_language(self.models, base_language(options.language), "The language is")
        language, heard = (
            self._hear(recording, windows, options, checkpoint) if windows else (UNDETERMINED, [])
        )
        words = [word for part in heard for word in part.words]
        return self.describe(
            recording,
            options.language or (language if words else UNDETERMINED),
            words,
            [finding for part in heard for finding in part.findings],
            recognizer=self.models.recognizer.name,
        )

    @staticmethod
    def describe(
        recording: Recording, language: str, words: Sequence[Word], findings: Iterable[Finding], **models: str
    ) -> Transcript:
        timers = Counter(word.timed_by for word in words if word.timed_by != ESTIMATED)
        if timers:
            models["aligner"] = timers.most_common(1)[0][0]
        ordered = sorted([*recording.audio.findings, *findings], key=lambda finding: finding.start_ms)
        return Transcript(language, tuple(words), recording.info(), models, tuple(ordered))

    def _load_ahead(self) -> None:
        with suppress(Exception, Stopped):  # The job meets the same error when it needs the model.
            self.load()

    def _hear(
        self, recording: Recording, windows: list[Window], options: ListenOptions, checkpoint: Path | None
    ) -> tuple[str, list[Heard]]:
        models, audio, activity = self.models, recording.audio, recording.activity
        label, total_ms = f"Transcribing {recording.name}", sum(map(duration_ms, windows))
        chosen = models.options
        aligner = chosen.aligner if isinstance(chosen.aligner, str) else chosen.aligner.name
        saved = Checkpoint(
            checkpoint if len(windows) >= _FEWEST_WINDOWS_TO_SAVE else None,
            activity.level_db.tobytes(),  # The sound itself, so that a pipe or a renamed file resumes too.
            repr(
                (
                    options,
                    chosen.model if isinstance(chosen.model, str) else None,
                    models.recognizer.name,
                    aligner,
                    chosen.aligner_model,
                    chosen.device,
                )
            ).encode(),
        )
        heard = list(saved.done)
        if heard:
            log.info("Resuming %s from %d%%.", recording.name, 100 * len(heard) // len(windows))
        done_ms = sum(map(duration_ms, windows[: len(heard)]))
        models.report(Step(label, min(done_ms, total_ms - 1), total_ms, "ms"))
        given = base_language(options.language) if options.language else None
        languages = Languages(models, audio, activity, windows, given)
        listener = WindowListener(models, audio, activity, languages, options.vocabulary, options.singing)
        rest = windows[len(heard) :]
        for window, part in zip(rest, models.scheduler.follow(listener.hear, rest), strict=True):
            saved.add(part)
            heard.append(part)
            done_ms += duration_ms(window)
            models.report(Step(label, done_ms, total_ms, "ms"))
        return languages.home, heard
