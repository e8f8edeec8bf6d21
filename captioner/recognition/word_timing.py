"""Turns the text decoded from a window into timed words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from captioner.alignment.batching import ask_in_batch, batch_aligner, with_answer
from captioner.alignment.envelope import Envelope
from captioner.alignment.timing import RawTimes, time_words
from captioner.core.activity import Activity
from captioner.core.clip import Recognition
from captioner.core.roles import BatchAligner, ClipText, DecodedClip, Inference, Roles
from captioner.core.types import ESTIMATED, Span, Token, Word
from captioner.recognition.confidence import with_confidence
from captioner.recognition.coverage import phrases
from captioner.recognition.hallucinations import without_hallucinations
from captioner.recognition.window_language import EncodedWindow
from captioner.text.words import split_words

_FULL_WIDTH_MARKS = "。、，！？：；」』）"
_MOST_TORN_WORDS = 2
_OPENING_WORD_MS = 160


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
        verdicts = [word in kept for word in words]
        return _remaining(with_confidence(words, result), verdicts, part.clip.pieces, language)

    return await executor.run(finish)


def _remaining(words: list[Word], are_kept: list[bool], pieces: Sequence[Span], language: str) -> list[Word]:
    found: list[Word] = []
    end = 0
    for is_kept, run in groupby(are_kept):
        start, end = end, end + len(list(run))
        if is_kept:
            found += words[start:end]
        elif end < len(words):
            found += rejoined(phrases(words[start:end], language)[-1], words[end], pieces)
    return found


def rejoined(dropped: Sequence[Word], following: Word, pieces: Sequence[Span]) -> list[Word]:
    """A dropped phrase, if it only opens the sentence that follows, moved up against that sentence.

    Where the recogniser skips some sound, the aligner may put the next word or two in it, and nothing
    supports them there.
    """
    opens = dropped[0].text[0].isupper() and dropped[-1].text[-1].isalnum() and following.text[0].islower()
    piece_ms = max((piece.start_ms for piece in pieces if piece.start_ms <= following.start_ms), default=0)
    room_ms = following.start_ms - max(piece_ms, dropped[0].start_ms)
    each_ms = min(room_ms // len(dropped), _OPENING_WORD_MS)
    if not opens or len(dropped) > _MOST_TORN_WORDS or not each_ms:
        return []
    starts = range(following.start_ms - each_ms * len(dropped), following.start_ms, each_ms)
    return [
        replace(word, start_ms=start, end_ms=start + each_ms, timed_by=ESTIMATED)
        for word, start in zip(dropped, starts, strict=True)
    ]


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
