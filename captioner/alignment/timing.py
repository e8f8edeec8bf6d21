"""Times the words of one clip: asks the aligners, corrects the edges, and fills what is missing."""

import logging
from collections.abc import Iterable, Sequence

from captioner.alignment.candidates import CandidateTiming, candidate_from
from captioner.alignment.cross_check import CrossChecked, reconciled
from captioner.alignment.edges import move_edges
from captioner.alignment.envelope import Envelope
from captioner.alignment.repair import fill_gaps, fit_pieces, piece_bounds
from captioner.core.clip import Clip, WordTime
from captioner.core.protocols import Aligner
from captioner.core.types import ESTIMATED, Token, Word
from captioner.text.spoken import spoken_forms

logger = logging.getLogger(__name__)

RawTimes = tuple[str, Sequence[WordTime | None]]
"""The name of a model, and its time for each word."""


def time_words(
    clip: Clip,
    tokens: Sequence[Token],
    language: str,
    aligners: Iterable[Aligner],
    own_times: RawTimes | None = None,
    envelope: Envelope | None = None,
) -> list[Word]:
    """Every token as a word on the recording's clock: in order, of positive length, and inside one piece.

    A recogniser's `own_times` are tried first. `aligners` is advanced only while the times are implausible,
    as a whole or for a passage; the best are kept. `language` is a bare code.
    """
    if not tokens:
        return []
    spoken = [forms[0] if forms else "" for forms in spoken_forms(tokens, language)]
    runs_on = [token.text[-1:].isalnum() for token in tokens]
    envelope, bounds = envelope or Envelope(clip.samples), piece_bounds(clip)
    timing = _best_candidate(clip, tokens, spoken, language, aligners, own_times, envelope)
    timing = timing.without_outliers(runs_on)
    moved = move_edges(envelope, bounds, timing.times, spoken, language)
    placed = fit_pieces(
        fill_gaps(moved, [len(form) for form in spoken], runs_on, envelope.sounding()), bounds
    )
    words = []
    for token, (piece, span), raw, name, trust in zip(
        tokens, placed, timing.times, timing.names, timing.trust, strict=True
    ):
        shift = clip.pieces[piece].start_ms - bounds[piece]
        confidence = round(min(max(float(raw.confidence), 0.0), 1.0) * trust, 3) if raw else 0.0
        start, end = span.start_ms + shift, span.end_ms + shift
        words.append(Word(token.text, start, end, token.space_after, confidence, name if raw else ESTIMATED))
        before = f"{raw.start_ms + shift}-{raw.end_ms + shift}" if raw else "none"
        logger.debug(
            "raw %s, corrected %d-%d ms, %s %.2f: %s",
            before,
            start,
            end,
            words[-1].timed_by,
            confidence,
            token.text,
        )
    return words


def _best_candidate(
    clip: Clip,
    tokens: Sequence[Token],
    spoken: Sequence[str],
    language: str,
    aligners: Iterable[Aligner],
    own_times: RawTimes | None,
    envelope: Envelope,
) -> CandidateTiming:
    def ask(aligner: Aligner) -> CandidateTiming:
        if isinstance(aligner, CrossChecked):
            return reconciled(ask(aligner.coarse), ask(aligner.fine), envelope)
        return candidate_from(aligner.name, aligner.align(clip, tokens, language), spoken, clip.duration_ms)

    name, raw = own_times or (ESTIMATED, [None] * len(tokens))
    best = candidate_from(name, raw, spoken, clip.duration_ms)
    if best.plausible or not any(spoken):
        return best
    for aligner in aligners:
        if not aligner.covers(language):
            continue
        new = ask(aligner)
        if best.plausible:
            best = best.patched_with(new)
        elif new.plausible or new.score() > best.score():
            best = new
        if best.plausible and not any(best.uncertain_runs()):
            break
        logger.debug(
            "The times from %s are doubtful in the clip at %d ms.", aligner.name, clip.pieces[0].start_ms
        )
    return best
