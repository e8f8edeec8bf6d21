"""Checks a word or two that stand alone between pauses.

A window leaves its pauses out, so such a word lies right against the next sentence. A recogniser often
skips it there, and the aligner then fills its sound with a word of that sentence. Heard apart, neither can
take the other's words.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.utils import default_process

from captioner.core.activity import Activity
from captioner.core.context import get_logger
from captioner.core.types import Span, WindowResult, Word, middle_ms
from captioner.recognition.coverage import speech_ms, untranscribed
from captioner.recognition.hallucinations import is_heard
from captioner.recognition.window import WindowTranscriber
from captioner.speech.windows import Window, read_clip
from captioner.text.sentences import ends_sentence

log = get_logger(__name__)

_LONGEST_PIECE_MS = 2200
_SYLLABLE_MS = 160
_WORD_MS = 320
_MOST_MOVED_WORDS = 5


class _Apart:
    """The words of pieces that are each decoded alone, and only once."""

    def __init__(self, transcriber: WindowTranscriber) -> None:
        self.transcriber, self._words = transcriber, dict[Span, list[Word]]()

    async def hear(self, pieces: Sequence[Span]) -> list[list[Word]]:
        """All at once, since at the end of a job the other workers would stand idle."""
        new = [piece for piece in pieces if piece not in self._words]
        results = await asyncio.gather(*(self.transcriber.transcribe((piece,)) for piece in new))
        self._words.update((piece, result.words) for piece, result in zip(new, results, strict=True))
        return [self._words[piece] for piece in pieces]


async def with_lone_words(
    transcriber: WindowTranscriber, window: Window, result: WindowResult
) -> WindowResult:
    """The result, with each short piece of the window holding its own words."""
    activity, findings = transcriber.recording.activity, list(result.findings)
    if len(window) == 1:
        return result
    words = [[w for w in result.words if p.start_ms <= middle_ms(w) < p.end_ms] for p in window]
    apart = _Apart(transcriber)

    def is_doubtful(index: int) -> bool:
        piece = window[index]
        is_listed = any(f.start_ms < piece.end_ms and piece.start_ms < f.end_ms for f in result.findings)
        is_short = piece.duration_ms <= _LONGEST_PIECE_MS
        return is_short and not is_listed and _is_suspect(window, words, index, activity)

    await apart.hear([piece for index, piece in enumerate(window) if is_doubtful(index)])
    for index, piece in enumerate(window):
        if not is_doubtful(index):
            continue
        log.debug("Decoding %s alone.", piece)
        await _hear_apart(apart, window, words, index)
        # VAD takes some short notes for speech, so it is believed only among words.
        if result.words and not words[index] and speech_ms(piece, activity) >= _WORD_MS:
            findings.append(untranscribed(piece))
    return WindowResult([word for each in words for word in each], findings)


def _sides(window: Window, index: int) -> list[int]:
    """-1 for the piece before, and 1 for the piece after. Slicing by a side starts at the near edge."""
    return [side for side in (-1, 1) if 0 <= index + side < len(window)]


def _is_suspect(window: Window, words: Sequence[list[Word]], index: int, activity: Activity) -> bool:
    own, before = words[index], words[index - 1] if index else []
    if any(_has_bare_edge(window[index + s], words[index + s], s, activity) for s in _sides(window, index)):
        return True
    if not own:
        return speech_ms(window[index], activity) >= _SYLLABLE_MS
    runs_in = bool(before) and not ends_sentence(before[-1].text)
    return runs_in or (index + 1 < len(window) and not ends_sentence(own[-1].text))


def _has_bare_edge(piece: Span, words: Sequence[Word], side: int, activity: Activity) -> bool:
    """Whether a neighbouring piece has speech without words, at the edge that faces the short one."""
    if not words:
        return speech_ms(piece, activity) >= _SYLLABLE_MS
    if side > 0:
        return speech_ms(Span(piece.start_ms, words[0].start_ms), activity) >= _SYLLABLE_MS
    # VAD hears a word for a moment after it has ended.
    return speech_ms(Span(words[-1].end_ms, piece.end_ms), activity) >= _WORD_MS


async def _hear_apart(apart: _Apart, window: Window, words: list[list[Word]], index: int) -> None:
    """Changes `words` only where the pieces, each decoded alone, show that words were moved or skipped."""
    transcriber, piece = apart.transcriber, window[index]
    inference, recording = transcriber.inference, transcriber.recording
    known, (alone,) = words[index], await apart.hear([piece])

    def disputed(alone: list[Word]) -> list[int]:
        """The sides at which the neighbour has to be heard too."""
        return [
            side
            for side in _sides(window, index)
            if _keys(known)[::-side][:1] != _keys(alone)[::-side][:1]
            or (
                not known
                and _has_bare_edge(window[index + side], words[index + side], side, recording.activity)
            )
        ]

    # With no context, a recogniser finds a word in any cough.
    if alone and _keys(alone) != _keys(known):
        clip, language = read_clip(recording.audio, (piece,)), await transcriber.languages.main_language()
        is_real, _ = await asyncio.gather(
            inference.executor.run(is_heard, alone, clip, language, inference.roles),
            apart.hear([window[index + side] for side in disputed(alone) if side in disputed([])]),
        )
        alone = alone if is_real else []
    kept, sides = known, disputed(alone)
    for side, again in zip(sides, await apart.hear([window[index + side] for side in sides]), strict=True):
        other = index + side
        own, heard = _keys(known)[::-side], _keys(alone)[::-side]
        old, new = _keys(words[other])[::side], _keys(again)[::side]
        gained, lost = _extra(new, old), _extra(old, new)
        if gained and (not own or own[0] == gained[-1]):
            kept = alone or kept[::-side][len(gained) :][::-side]
        elif lost and heard[:1] == lost[-1:]:
            kept = alone
        else:
            continue
        # The rest of the neighbour was read better in its context.
        edge, rest = again[::side][: len(gained) + 1], words[other][::side][len(lost) + 1 :]
        first, second = (part[::side] for part in (edge, rest)[::side])
        words[other] = (_spliced(first, second) if rest else None) or again
    words[index] = kept or alone


def _spliced(first: list[Word], second: list[Word]) -> list[Word] | None:
    """None if their times do not fit together."""
    if not (first and second and first[-1].start_ms < second[0].start_ms):
        return None
    return [*first[:-1], replace(first[-1], end_ms=min(first[-1].end_ms, second[0].start_ms)), *second]


def _keys(words: Sequence[Word]) -> list[str]:
    return [default_process(word.text) for word in words]


def _extra(longer: list[str], shorter: list[str]) -> list[str]:
    """The words that the first has before the two begin to agree."""
    if not shorter:
        return longer
    opening = shorter[:2]
    counts = (n for n in range(_MOST_MOVED_WORDS + 1) if longer[n : n + len(opening)] == opening)
    return longer[: next(counts, 0)]
