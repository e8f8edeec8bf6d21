"""Listens for sentences of a script that the recogniser did not write."""

import logging
from collections.abc import Iterator, Sequence

from captioner.alignment.script.text import ScriptWord, letter_count
from captioner.core.protocols import SPEECH_FRAME_MS
from captioner.core.types import Span, Token
from captioner.pipeline.models import Models
from captioner.pipeline.recording import Recording
from captioner.recognition import coverage
from captioner.speech import spans
from captioner.speech.windows import Window, duration_ms, pack, read_clip
from captioner.text.words import join_words

log = logging.getLogger(__name__)

Sentence = Sequence[ScriptWord]

_QUICKEST_LETTER_MS = 35
_SHORTEST_MS = 150
_FEWEST_LETTERS = 10  # Fewer are too few to be told from other speech.
# In nats. The wrong text for a sound scores around 0, and the right text about 1 a letter.
_ENOUGH_EVIDENCE, _ENOUGH_A_LETTER = 8.0, 0.25
_MOST_BYTES = 400  # So that a text fits in the decoder, even at a token a byte.
_MOST_READINGS = 12  # A gap that needs more is not a mishearing.


class SecondOpinion:
    """A Judge. A model that cannot write a sentence can still tell it from the wrong one."""

    def __init__(self, models: Models, recording: Recording, language: str, *, singing: bool) -> None:
        self._models = models
        self._recording = recording
        self._language = language
        self._sound = spans.speech_mask(recording.activity) | spans.sound_mask(recording.activity)
        self._singing = singing

    def __call__(self, room: Span, sentences: Sequence[Sentence]) -> list[Span | None]:
        found: list[Span | None] = [None] * len(sentences)
        windows = self._windows(room)
        done = readings = 0
        for window in windows:
            asked = [
                i for i in range(done, len(sentences)) if _needs_ms([sentences[i]]) <= duration_ms(window)
            ]
            readings += len(list(_batches([sentences[index] for index in asked])))
            if readings > _MOST_READINGS:
                break
            heard = self._heard_in(window, [sentences[index] for index in asked]) if asked else []
            chosen = [index for index, is_heard in zip(asked, heard, strict=True) if is_heard]
            if chosen and _needs_ms([sentences[index] for index in chosen]) <= duration_ms(window):
                for index in chosen:
                    found[index] = Span(
                        max(window[0].start_ms, room.start_ms), min(window[-1].end_ms, room.end_ms)
                    )
                done = chosen[-1] + 1
        return found

    def _windows(self, room: Span) -> list[Window]:
        inner = Span(room.start_ms + SPEECH_FRAME_MS, max(room.end_ms - SPEECH_FRAME_MS, 0))
        return pack(spans.mask_of([inner], self._sound) & self._sound, self._recording.activity)

    def _heard_in(self, window: Window, sentences: Sequence[Sentence]) -> list[bool]:
        speech_ms = sum(coverage.speech_ms(piece, self._recording.activity) for piece in window)
        if len(sentences) == 1 and letter_count(sentences[0]) < _FEWEST_LETTERS and not self._singing:
            return [speech_ms >= _needs_ms(sentences)]
        witness = self._models.witness
        if witness is None:
            return [speech_ms >= _needs_ms(sentences)] * len(sentences)
        clip, evidence = read_clip(self._recording.audio, window), []
        for texts in _batches(sentences):
            nats = self._models.scheduler.run(
                witness.evidence, clip, texts, range(len(texts)), self._language
            )
            log.debug("Evidence in %s is %s for %s", window, [round(each, 1) for each in nats], texts)
            evidence += nats
        needed = (max(_ENOUGH_EVIDENCE, _ENOUGH_A_LETTER * letter_count(own)) for own in sentences)
        return [nats >= enough for nats, enough in zip(evidence, needed, strict=True)]


def _needs_ms(sentences: Sequence[Sentence]) -> int:
    return max(sum(map(letter_count, sentences)) * _QUICKEST_LETTER_MS, _SHORTEST_MS)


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
