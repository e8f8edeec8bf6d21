"""Chooses the sound to transcribe: what VAD accepts, and other sound in which a small model finds words."""

from functools import partial

from captioner.core.activity import Recording
from captioner.core.context import get_logger
from captioner.core.progress import Step
from captioner.core.protocols import Audio
from captioner.core.roles import Inference, Roles
from captioner.speech import spans
from captioner.speech.windows import Window, pack, read_clip

log = get_logger(__name__)

_SCREENED_MS = 15_000
_LEAST_EVIDENCE = 8.0  # In nats. Music and noise stay below it.


def plan_windows(inference: Inference, recording: Recording, *, singing: bool) -> list[Window]:
    activity = recording.activity
    speech, sound = spans.speech_mask(activity), spans.sound_mask(activity)
    other = spans.other_sound_mask(spans.with_margins(speech, sound), sound)
    if not singing:
        other = spans.mask_of(
            (piece for w in _with_words(inference, recording, other) for piece in w), speech
        )
    return pack(spans.with_margins(speech | other, sound), activity)


def holds_words(roles: Roles, audio: Audio, window: Window) -> bool:
    if (screener := roles.speech_screener) is None:
        return False
    evidence = screener.evidence_of_words(screener.encode([read_clip(audio, window)])[0])
    log.debug("Evidence of words is %.1f in %s", evidence, window)
    return evidence >= _LEAST_EVIDENCE


def _with_words(inference: Inference, recording: Recording, sound: spans.Mask) -> list[Window]:
    windows, executor = pack(sound, recording.activity, _SCREENED_MS), inference.executor
    hits = [False]
    for hit in executor.call_each(partial(holds_words, inference.roles, recording.audio), windows):
        label = f"Listening to other sound in {recording.name}"
        inference.progress(Step(label, len(hits), len(windows), task="screen"))
        hits.append(hit)
    hits.append(False)
    # The small model misses some hard singing, so what lies between two hits is kept too.
    return [window for i, window in enumerate(windows) if hits[i + 1] or (hits[i] and hits[i + 2])]
