"""Opens a recording and finds the sound in it that may hold words."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from captioner.core.activity import Activity
from captioner.core.options import ListenOptions
from captioner.core.progress import Step
from captioner.core.protocols import Audio
from captioner.core.types import MediaInfo
from captioner.media.audio import MediaAudio, open_audio
from captioner.media.probe import declared_duration
from captioner.media.source import Source, local_file, open_container
from captioner.pipeline.models import Models
from captioner.speech import activity as measuring
from captioner.speech import spans
from captioner.speech.windows import Window, pack, read_clip

log = logging.getLogger(__name__)

_SCREENED_MS = 15_000
# In nats, from the small Whisper that screens. Music and noise stay below it.
_HINT_OF_WORDS = 8.0


@dataclass(frozen=True, slots=True)
class Recording:
    name: str
    audio: MediaAudio
    activity: Activity
    shots: Future[tuple[int, ...]] | None

    def info(self) -> MediaInfo:
        """Waits for the shot changes, which are found meanwhile."""
        return (
            replace(self.audio.info, shot_changes_ms=self.shots.result()) if self.shots else self.audio.info
        )


@contextmanager
def open_recording(
    models: Models, source: Source, options: ListenOptions, meanwhile: Callable[[], None] | None = None
) -> Iterator[Recording]:
    """`meanwhile` runs in a thread of its own, once the source is known to be media."""
    stop = threading.Event()
    with ExitStack() as stack:
        file = stack.enter_context(local_file(source))
        with open_container(file) as container:
            models.expect(declared_duration(container) or math.inf)
        if meanwhile:
            threading.Thread(target=meanwhile, name="captioner-load").start()
        audio = stack.enter_context(
            open_audio(
                file,
                track=options.audio_track,
                language=options.language,
                detector=models.detector,
                progress=models.report,
            )
        )
        background = stack.enter_context(ThreadPoolExecutor(1, "captioner-shots"))
        try:
            shots = None
            if options.find_shots:
                from captioner.media.shots import find_shot_changes

                shots = background.submit(find_shot_changes, file, stop)
            measure = partial(models.scheduler.run, measuring.measure, audio, models.detector)
            blocks, parts = measuring.blocks(audio.duration_ms), []
            for block, part in zip(blocks, models.scheduler.follow(measure, blocks), strict=True):
                parts.append(part)
                models.report(Step(f"Finding speech in {file.name}", block.end_ms, audio.duration_ms, "ms"))
            yield Recording(file.name, audio, measuring.join(parts), shots)
        finally:
            stop.set()


def plan_windows(models: Models, recording: Recording, *, singing: bool) -> list[Window]:
    """The windows to transcribe: detected speech, and other sound in which a second listener hears words."""
    activity = recording.activity
    speech, sound = spans.speech_mask(activity), spans.sound_mask(activity)
    doubtful = spans.doubtful_mask(spans.with_margins(speech, sound), sound)
    if not singing:
        doubtful = spans.mask_of(
            (piece for w in _with_words(models, recording, doubtful) for piece in w), speech
        )
    return pack(spans.with_margins(speech | doubtful, sound), activity)


def _with_words(models: Models, recording: Recording, doubtful: spans.Mask) -> list[Window]:
    windows = pack(doubtful, recording.activity, _SCREENED_MS)
    verdicts = []
    for verdict in models.scheduler.follow(partial(holds_words, models, recording.audio), windows):
        verdicts.append(verdict)
        models.report(Step(f"Listening to other sound in {recording.name}", len(verdicts), len(windows)))
    # The small model misses some hard singing, so what lies between two hits is kept too.
    padded = [False, *verdicts, False]
    return [window for i, window in enumerate(windows) if padded[i + 1] or (padded[i] and padded[i + 2])]


def holds_words(models: Models, audio: Audio, window: Window) -> bool:
    """A second opinion on sound that the speech detector does not vouch for."""
    screen = models.screen
    if screen is None:
        return False
    evidence = models.scheduler.run(lambda: screen.evidence_of_words(read_clip(audio, window)))
    log.debug("Evidence of words is %.1f in %s", evidence, window)
    return evidence >= _HINT_OF_WORDS
