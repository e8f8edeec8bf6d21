"""Finds the sentences of a script that were spoken but not recognised."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from captioner.core.activity import Recording, frames
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.roles import Inference
from captioner.core.types import FASTEST_LETTER_MS, Span, Token, Word
from captioner.script.text import ScriptWord, letter_count
from captioner.speech import spans
from captioner.speech.activity import SILENCE_DB
from captioner.speech.windows import Window, duration_ms, pack, read_clip
from captioner.text.words import join_words

log = logging.getLogger(__name__)

Sentence = Sequence[ScriptWord]

_SHORTEST_MS = 150
_SLOWEST = 4  # Times the fastest.
_SPEECH = 0.5
_BLUR_MS = 100  # VAD's speech runs on a little past a word.
# In nats. The wrong text for a sound scores around 0, and the right text about 1 a letter.
_LEAST_EVIDENCE, _EVIDENCE_A_LETTER = 3.0, 0.3
_MOST_BYTES = 400  # So that a text fits in the decoder, even at a token a byte.
_MOST_PASSES = 12  # A gap that needs more is not a mishearing.


class MissingLineFinder:
    """A LineFinder. A model that cannot write a sentence can still tell it from the wrong one."""

    def __init__(
        self,
        inference: Inference,
        recording: Recording,
        language: str,
        heard: Sequence[Word],
        *,
        singing: bool,
    ) -> None:
        self._inference = inference
        self._recording = recording
        self._language = language
        activity = recording.activity
        self._sound = spans.speech_mask(activity) | spans.sound_mask(activity)
        if singing:  # A loud mix can be too steady to count as sound.
            self._sound = activity.level_db > SILENCE_DB
        self._written = spans.mask_of(
            (Span(w.start_ms - _BLUR_MS, w.end_ms + _BLUR_MS) for w in heard), self._sound
        )

    def __call__(self, room: Span, sentences: Sequence[Sentence]) -> list[Span | None]:
        if hole := self._skipped_speech(room, _needs_ms(sentences)):
            return [hole] * len(sentences)
        found: list[Span | None] = [None] * len(sentences)
        windows = self._windows(room)
        done = passes = 0
        for window in windows:
            asked = [
                i for i in range(done, len(sentences)) if _needs_ms([sentences[i]]) <= duration_ms(window)
            ]
            passes += len(list(_batches([sentences[index] for index in asked])))
            if passes > _MOST_PASSES:
                break
            heard = self._spoken_in(window, [sentences[index] for index in asked]) if asked else []
            chosen = [index for index, is_heard in zip(asked, heard, strict=True) if is_heard]
            if chosen and _needs_ms([sentences[index] for index in chosen]) <= duration_ms(window):
                for index in chosen:
                    found[index] = Span(
                        max(window[0].start_ms, room.start_ms), min(window[-1].end_ms, room.end_ms)
                    )
                done = chosen[-1] + 1
        return found

    def _skipped_speech(self, room: Span, needed_ms: int) -> Span | None:
        """Speech of the right length for which the recogniser wrote nothing can only be these sentences."""
        inside = frames(room)
        written = self._written[inside]
        speech = np.flatnonzero((self._recording.activity.speech[inside] >= _SPEECH) & ~written)
        if not needed_ms <= len(speech) * SPEECH_FRAME_MS <= _SLOWEST * needed_ms:
            return None
        if written[speech[0] : speech[-1]].any():
            return None
        start_ms, end_ms = (
            (inside.start + int(frame)) * SPEECH_FRAME_MS for frame in (speech[0], speech[-1] + 1)
        )
        return Span(max(start_ms, room.start_ms), min(end_ms, room.end_ms))

    def _windows(self, room: Span) -> list[Window]:
        inner = Span(room.start_ms + SPEECH_FRAME_MS, max(room.end_ms - SPEECH_FRAME_MS, 0))
        return pack(spans.mask_of([inner], self._sound) & self._sound, self._recording.activity)

    def _spoken_in(self, window: Window, sentences: Sequence[Sentence]) -> list[bool]:
        verifier, call = self._inference.roles.script_verifier, self._inference.executor.call
        if verifier is None:
            return [False] * len(sentences)
        (encoding,), evidence = call(verifier.encode, [read_clip(self._recording.audio, window)]), []
        for texts in _batches(sentences):
            nats = call(verifier.evidence, encoding, texts, range(len(texts)), self._language)
            log.debug("Evidence in %s is %s for %s", window, [round(each, 1) for each in nats], texts)
            evidence += nats
        needed = (_LEAST_EVIDENCE + _EVIDENCE_A_LETTER * letter_count(own) for own in sentences)
        return [nats >= enough for nats, enough in zip(evidence, needed, strict=True)]


def _needs_ms(sentences: Sequence[Sentence]) -> int:
    return max(sum(map(letter_count, sentences)) * FASTEST_LETTER_MS, _SHORTEST_MS)


def _batches(sentences: Sequence[Sentence]) -> Iterator[list[str]]:
    batch: list[str] = []
    for sentence in sentences:
        text = join_words(Token(word.text, word.space_after) for word in sentence)
        text = text.encode()[:_MOST_BYTES].decode(errors="ignore")
        if len(" ".join([*batch, text]).encode()) > _MOST_BYTES:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch
