"""Drops phrases that neither VAD nor the sound supports."""

from collections.abc import Sequence

import numpy as np

from captioner.core.activity import Activity, frames
from captioner.core.clip import Clip
from captioner.core.context import get_logger
from captioner.core.roles import Encoding, Roles
from captioner.core.types import Span, Word
from captioner.recognition.coverage import phrases, speech_ms
from captioner.text.words import join_words

log = get_logger(__name__)

_SURE_SPEECH = 0.8
_SURE_SHARE = 0.4
_FAINT_TO_CLEAR = (0.1, 0.5)
_EVIDENCE = (12.0, 4.0)  # Text over music stays under the first, and a sung line is far above it.
# A whale's call or a squeak can half convince both VAD and the model of one word, but not of a sentence.
_SOME_SPEECH_MS = 480
_NEARBY_MS = 5000
_SURE_SHARE_ALONE = 0.6
_EVIDENCE_ALONE = 8.0
_LEAD_IN_MS = 500
_EVIDENCE_LEAD_IN = 8.0
_SCREENER_DISCOUNT = 0.4  # It is a weak model, and barely hears a murmured reply.


def without_hallucinations(
    words: list[Word], clip: Clip, encoding: Encoding, language: str, activity: Activity, roles: Roles
) -> list[Word]:
    """`encoding` is the recogniser's."""
    parts = phrases(words, language)
    around = Span(max(clip.pieces[0].start_ms - _NEARBY_MS, 0), clip.pieces[-1].end_ms + _NEARBY_MS)
    is_alone = speech_ms(around, activity, _SURE_SPEECH) < _SOME_SPEECH_MS
    asked = (evidence_needed(part, activity, is_alone=is_alone) for part in parts)
    needed = {index: nats for index, nats in enumerate(asked) if nats is not None}
    for index in needed:
        # Under noise VAD is slow to start, while stock phrases come after speech or far from it.
        is_lead_in = index + 1 < len(parts) and index + 1 not in needed
        if is_lead_in and parts[index + 1][0].start_ms - parts[index][-1].end_ms <= _LEAD_IN_MS:
            needed[index] = min(needed[index], _EVIDENCE_LEAD_IN)
    verifier = roles.verifier
    if verifier is None and needed and (verifier := roles.speech_screener):
        (encoding,) = verifier.encode([clip])
        if not is_alone:
            needed = {index: nats * _SCREENER_DISCOUNT for index, nats in needed.items()}
    if verifier is None or not needed:
        return words
    texts = [join_words(part) for part in parts]
    for index, nats in zip(needed, verifier.evidence(encoding, texts, list(needed), language), strict=True):
        log.debug("Evidence is %.1f, of %.1f needed, for: %s", nats, needed[index], texts[index])
        if nats < needed[index]:
            parts[index] = []
    return [word for part in parts for word in part]


def evidence_needed(phrase: Sequence[Word], activity: Activity, *, is_alone: bool = False) -> float | None:
    """In nats: more, the less VAD hears. None if the words lie on clear speech and fit in it.

    `is_alone` tells that there is hardly any clear speech in or near its clip.
    """
    speech = _speech_under(phrase, activity)
    sure = int(np.sum(speech >= _SURE_SPEECH))
    if sure >= (_SURE_SHARE_ALONE if is_alone else _SURE_SHARE) * len(speech) and sure >= 2 * len(phrase):
        return None
    nats = float(np.interp(speech.mean(), _FAINT_TO_CLEAR, _EVIDENCE))
    return max(nats, _EVIDENCE_ALONE) if is_alone else nats


def is_heard(words: Sequence[Word], clip: Clip, language: str, roles: Roles) -> bool:
    """Whether the sound supports a clip's whole text, whatever VAD says of it."""
    if (verifier := roles.verifier or roles.speech_screener) is None:
        return True
    (encoding,) = verifier.encode([clip])
    return verifier.evidence(encoding, [join_words(words)], [0], language)[0] >= _EVIDENCE[1]


def _speech_under(phrase: Sequence[Word], activity: Activity) -> np.ndarray:
    return np.concatenate([activity.speech[frames(word)] for word in phrase])
