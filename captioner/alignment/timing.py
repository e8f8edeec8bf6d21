"""Times the words of one clip: asks the aligners, corrects the edges, and fills what is missing."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from captioner.alignment.edges import move_edges
from captioner.alignment.repair import fill_gaps, fit_pieces, piece_bounds, usable_times
from captioner.alignment.sound import sound_of
from captioner.core.clip import Clip, WordTime
from captioner.core.errors import ModelError
from captioner.core.protocols import Aligner
from captioner.core.types import ESTIMATED, Span, Token, Word
from captioner.text.spoken import spoken_forms

logger = logging.getLogger(__name__)

RawTimes = tuple[str, Sequence[WordTime | None]]
"""The name of a model, and its time for each word."""

_MAX_FAULTY_SHARE = 0.3
_MIN_CONFIDENCE = 0.2
_MAX_LETTER_MS = 1500  # Slower than a held note.


@dataclass(frozen=True, slots=True)
class _Opinion:
    name: str
    raw: Sequence[WordTime | None]
    usable: list[WordTime | None]
    faulty_share: float
    confidence: float

    @property
    def plausible(self) -> bool:
        return self.faulty_share <= _MAX_FAULTY_SHARE and self.confidence >= _MIN_CONFIDENCE


def time_words(
    clip: Clip,
    tokens: Sequence[Token],
    language: str,
    aligners: Iterable[Aligner],
    own_times: RawTimes | None = None,
) -> list[Word]:
    """Every token as a word on the recording's clock: in order, of positive length, and inside one piece.

    A recogniser's `own_times` are tried first. `aligners` is advanced only while the times are implausible;
    if all are, the best are kept. `language` is a bare code.
    """
    if not tokens:
        return []
    spoken = [forms[0] if forms else "" for forms in spoken_forms(tokens, language)]
    opinions = []
    for name, raw in _raw_times(clip, tokens, language, aligners, own_times) if any(spoken) else ():
        opinions.append(_judge(name, raw, spoken, clip.duration_ms))
        if opinions[-1].plausible:
            break
        logger.debug("Implausible times from %s at %d ms.", name, clip.pieces[0].start_ms)
    nothing: list[WordTime | None] = [None] * len(tokens)
    best = max(
        opinions,
        key=lambda opinion: (opinion.plausible, (1 - opinion.faulty_share) * (opinion.confidence + 0.1)),
        default=_Opinion(ESTIMATED, nothing, nothing, 1, 0),
    )
    spans = _correct(clip, tokens, spoken, best.usable, language)
    words = [
        Word(
            token.text,
            span.start_ms,
            span.end_ms,
            token.space_after,
            round(min(max(float(time.confidence), 0.0), 1.0), 3) if time else 0.0,
            best.name if time else ESTIMATED,
        )
        for token, span, time in zip(tokens, spans, best.usable, strict=True)
    ]
    if logger.isEnabledFor(logging.DEBUG):
        _log_corrections(clip, words, best.raw)
    return words


def _raw_times(
    clip: Clip,
    tokens: Sequence[Token],
    language: str,
    aligners: Iterable[Aligner],
    own_times: RawTimes | None,
) -> Iterator[RawTimes]:
    if own_times:
        yield own_times
    for aligner in aligners:
        if aligner.covers(language):
            yield aligner.name, aligner.align(clip, tokens, language)


def _judge(name: str, raw: Sequence[WordTime | None], spoken: Sequence[str], duration_ms: int) -> _Opinion:
    if len(raw) != len(spoken):
        raise ModelError(f"The aligner '{name}' gave {len(raw)} times for {len(spoken)} words.")
    usable = usable_times(raw, duration_ms)
    said = [(time, form) for time, form in zip(usable, spoken, strict=True) if form]
    sound = [
        time
        for time, form in said
        if time and 0 < time.end_ms - time.start_ms <= _MAX_LETTER_MS * (len(form) + 2)
    ]
    confidence = sum(time.confidence for time in sound) / max(len(sound), 1)
    return _Opinion(name, raw, usable, 1 - len(sound) / len(said), confidence)


def _correct(
    clip: Clip,
    tokens: Sequence[Token],
    spoken: Sequence[str],
    times: Sequence[WordTime | None],
    language: str,
) -> list[Span]:
    """A span on the recording's clock for every word."""
    sound, bounds = sound_of(clip), piece_bounds(clip)
    # A word stays with the one before it, unless that one ends a phrase.
    attached = [True, *(token.text[-1:].isalnum() for token in tokens[:-1])]
    moved = move_edges(sound, bounds, times, spoken, language)
    filled = fill_gaps(moved, [len(form) for form in spoken], attached, sound.sounding())
    return [
        Span(span.start_ms + shift, span.end_ms + shift)
        for index, span in fit_pieces(filled, bounds)
        for shift in [clip.pieces[index].start_ms - bounds[index]]
    ]


def _log_corrections(clip: Clip, words: Sequence[Word], raw: Sequence[WordTime | None]) -> None:
    for word, time in zip(words, raw, strict=True):
        span = time and clip.locate(time.start_ms, time.end_ms)
        before = f"{span.start_ms}-{span.end_ms}" if span else "none"
        after = f"{word.start_ms}-{word.end_ms}"
        logger.debug(
            "raw %s, corrected %s ms, %s %.2f: %s", before, after, word.timed_by, word.confidence, word.text
        )
