"""Drops phrases that neither VAD nor the sound supports."""

from collections.abc import Sequence

import numpy as np

from captioner.core.activity import Activity, frames
from captioner.core.clip import Clip
from captioner.core.context import get_logger
from captioner.core.roles import Encoding, Roles
from captioner.core.types import Word
from captioner.recognition.coverage import phrases
from captioner.text.words import join_words

log = get_logger(__name__)

_SURE_SPEECH = 0.8
_SURE_SHARE = 0.4
_SURE_WORDS = 0.8
_FAINT_TO_CLEAR = (0.1, 0.5)
_EVIDENCE = (12.0, 4.0)  # Text over music stays under the first, and a sung line is far above it.


def without_hallucinations(
    words: list[Word], clip: Clip, encoding: Encoding, language: str, activity: Activity, roles: Roles
) -> list[Word]:
    """`encoding` is the recogniser's."""
    parts = phrases(words)
    needed = {
        i: nats for i, part in enumerate(parts) if (nats := evidence_needed(part, activity)) is not None
    }
    verifier = roles.verifier
    if verifier is None:  # The screener is the weaker model, so it judges only what nothing else supports.
        needed = {index: nats for index, nats in needed.items() if is_unsupported(parts[index], activity)}
        if needed and (verifier := roles.speech_screener):
            (encoding,) = verifier.encode([clip])
    if verifier is None or not needed:
        return words
    texts = [join_words(part) for part in parts]
    for index, nats in zip(needed, verifier.evidence(encoding, texts, list(needed), language), strict=True):
        log.debug("Evidence is %.1f, of %.1f needed, for: %s", nats, needed[index], texts[index])
        if nats < needed[index]:
            parts[index] = []
    return [word for part in parts for word in part]


def evidence_needed(phrase: Sequence[Word], activity: Activity) -> float | None:
    """In nats: more, the less VAD hears. None if the words lie on clear speech and fit in it."""
    speech = _speech_under(phrase, activity)
    sure = int(np.sum(speech >= _SURE_SPEECH))
    if sure >= _SURE_SHARE * len(speech) and sure >= 2 * len(phrase):
        return None
    return float(np.interp(speech.mean(), _FAINT_TO_CLEAR, _EVIDENCE))


def is_unsupported(phrase: Sequence[Word], activity: Activity) -> bool:
    """Whether VAD hears no speech under these words, and the model is unsure of them too."""
    confidence = sum(word.confidence or 0 for word in phrase) / len(phrase)
    return bool(_speech_under(phrase, activity).mean() < _FAINT_TO_CLEAR[0]) and confidence < _SURE_WORDS


def _speech_under(phrase: Sequence[Word], activity: Activity) -> np.ndarray:
    return np.concatenate([activity.speech[frames(word)] for word in phrase])
