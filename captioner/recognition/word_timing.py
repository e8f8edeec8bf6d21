"""Turns the text decoded from a window into timed words."""

from dataclasses import replace

from captioner.alignment.batching import ask_in_batch, batch_aligner, with_answer
from captioner.alignment.envelope import Envelope
from captioner.alignment.timing import RawTimes, time_words
from captioner.core.activity import Activity
from captioner.core.clip import Recognition
from captioner.core.roles import BatchAligner, ClipText, DecodedClip, Inference, Roles
from captioner.core.types import Token, Word
from captioner.recognition.confidence import with_confidence
from captioner.recognition.hallucinations import without_hallucinations
from captioner.recognition.language_id import EncodedWindow
from captioner.text.words import split_words

_FULL_WIDTH_MARKS = "。、，！？：；」』）"


async def timed_words(
    part: EncodedWindow, result: Recognition, language: str, inference: Inference, activity: Activity
) -> list[Word]:
    if not any(character.isalnum() for character in result.text):
        return []
    roles, executor = inference.roles, inference.executor

    def prepare() -> tuple[list[Token], RawTimes | None, BatchAligner | None]:
        tokens, own_times = _tokens_and_own_times(result, language, roles)
        return tokens, own_times, None if own_times else batch_aligner(roles, language)

    tokens, own_times, aligner = await executor.run(prepare)
    answer = await ask_in_batch(executor, aligner, ClipText(part.clip, tokens, language)) if aligner else None

    def finish() -> list[Word]:
        envelope = Envelope(part.clip.samples)
        aligners = roles.aligners(language, DecodedClip(part.encoding, result, envelope.loudness))
        words = time_words(part.clip, tokens, language, with_answer(aligners, answer), own_times, envelope)
        # This goes by the aligner's confidence alone, since a recogniser is sure of its hallucinations.
        kept = set(without_hallucinations(words, part.clip, part.encoding, language, activity, roles))
        return [new for old, new in zip(words, with_confidence(words, result), strict=True) if old in kept]

    return await executor.run(finish)


def _tokens_and_own_times(
    result: Recognition, language: str, roles: Roles
) -> tuple[list[Token], RawTimes | None]:
    tokens, own_times = split_words(result.text, language), None
    if result.timed is not None and roles.keeps_recognizer_times:
        tokens = [token for token, _ in result.timed]
        own_times = (roles.recognizer.name, [time for _, time in result.timed])
    if tokens[-1].text[-1] in _FULL_WIDTH_MARKS:  # No space follows them, even at a window's end.
        tokens[-1] = replace(tokens[-1], space_after=False)
    return tokens, own_times
