"""Translates sentences from their sound, into English.

A sentence on its own is too little for Whisper to go on. So it is heard among its neighbours, and the
decoder's attention tells which words are its own. It is heard in three overlapping windows, and the
translation that agrees best with the others is kept. That outvotes a window that skips or invents.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz import fuzz

from captioner.core.clip import MAX_CLIP_MS, Recognition
from captioner.core.protocols import Audio, SpeechTranslator
from captioner.core.roles import Executor
from captioner.core.runs import cut_after
from captioner.core.types import Span, Token, join_words
from captioner.speech.windows import read_clip
from captioner.text.languages import UNDETERMINED, base_language, language_name
from captioner.text.sentences import find_sentence_ends, has_sentence_mark
from captioner.text.words import fold_letters
from captioner.translation.checks import TranslationChecker, tidy
from captioner.translation.sentences import Outcome, Sentence

_VIEWS = 3
_WINDOW_MS = 24_000
_MARGIN_MS = 300
"""Of sound on each side of a sentence."""
_WHOLE_SHARE = 0.75
"""An English sentence with this much of itself in one sentence's time goes there whole."""


class Listener:
    def __init__(
        self, model: SpeechTranslator, audio: Audio, executor: Executor, glossary: Sequence[str]
    ) -> None:
        self.name, self._model, self._audio, self._executor = model.name, model, audio, executor
        self._glossary = glossary
        self._terms = [entry.rpartition("=")[2].strip() for entry in glossary]

    def translate(
        self, sentences: Sequence[Sentence], wanted: Sequence[int], languages: tuple[str, str]
    ) -> Iterator[Outcome]:
        language, checker = base_language(languages[0]), TranslationChecker(*languages, self._glossary)
        if not self._model.covers(language):
            fault = (
                "the language is not known"
                if language == UNDETERMINED
                else f"{self.name} does not know {language_name(language)}"
            )
            yield from (Outcome(number, "", fault) for number in wanted)
            return
        spans = _with_margins(sentences, self._audio.duration_ms)
        found: dict[int, list[tuple[str, float]]] = {number: [] for number in wanted}
        windows = [window for window in _plan_windows(spans) if any(number in found for number in window)]
        left = Counter(number for window in windows for number in window)

        def hear(window: Sequence[int]) -> list[tuple[str, float]]:
            pieces, own = _join([spans[number] for number in window])
            result = self._model.translate(read_clip(self._audio, pieces), language, self._terms)
            return [(text, result.confidence) for text in _divide(result, own)]

        def best(number: int) -> Outcome:
            source = sentences[number].source
            texts = [(tidy(text, source), confidence) for text, confidence in found[number]]
            faults = [checker.find_fault(source, text) for text, _ in texts]
            good = [each for each, fault in zip(texts, faults, strict=True) if not fault]
            return Outcome(number, _consensus(good), "" if good else faults[-1] or "")

        yield from (Outcome(n, "", "it lies outside the recording") for n in wanted if not left[n])
        for window, heard in zip(windows, self._executor.call_each(hear, windows), strict=True):
            for number, each in zip(window, heard, strict=True):
                left[number] -= 1
                if number in found:
                    found[number].append(each)
                if number in found and not left[number]:
                    if not best(number).text:
                        found[number] += self._executor.call(hear, [number])
                    yield best(number)


def _with_margins(sentences: Sequence[Sentence], end_ms: int) -> list[Span]:
    """Two sentences share a short pause between them. A longer one is left out."""
    starts = [max(each.start_ms - _MARGIN_MS, 0) for each in sentences]
    ends = [min(each.end_ms + _MARGIN_MS, end_ms) for each in sentences]
    for at, (before, after) in enumerate(pairwise(sentences)):
        if 0 <= after.start_ms - before.end_ms < 2 * _MARGIN_MS:
            ends[at] = starts[at + 1] = min((before.end_ms + after.start_ms) // 2, end_ms)
    return [Span(start, min(end, start + MAX_CLIP_MS)) for start, end in zip(starts, ends, strict=True)]


def _plan_windows(spans: Sequence[Span]) -> list[tuple[int, ...]]:
    """Each view cuts the sentences into windows at other places."""
    windows = set()
    for view in range(_VIEWS):
        window: list[int] = []
        room_ms = _WINDOW_MS * (view + 1) // _VIEWS
        for number, span in enumerate(spans):
            if span.duration_ms <= 0:
                continue
            if window and span.duration_ms > room_ms:
                windows.add(tuple(window))
                window, room_ms = [], _WINDOW_MS
            window.append(number)
            room_ms -= span.duration_ms
        windows.add(tuple(window))
    return sorted(windows - {()})


def _join(spans: Sequence[Span]) -> tuple[tuple[Span, ...], list[Span]]:
    """The pieces of the recording that make a clip, and where each span lies in that clip."""
    pieces: list[Span] = []
    own = []
    for span in spans:
        if pieces and pieces[-1].start_ms <= span.start_ms <= pieces[-1].end_ms:
            pieces[-1] = Span(pieces[-1].start_ms, max(pieces[-1].end_ms, span.end_ms))
        else:
            pieces.append(span)
        offset_ms = sum(piece.duration_ms for piece in pieces[:-1]) - pieces[-1].start_ms
        own.append(Span(span.start_ms + offset_ms, span.end_ms + offset_ms))
    return tuple(pieces), own


def _divide(result: Recognition, spans: Sequence[Span]) -> list[str]:
    """The translation of each span. It is cut between sentences where it can be, and else between clauses."""
    tokens = [token for token, _ in result.timed or ()]
    starts, owners = [span.start_ms for span in spans], list[int]()
    for _, time in result.timed or ():
        at_ms = (time.start_ms + time.end_ms) // 2 if time else starts[owners[-1] if owners else 0]
        owner = max(bisect_right(starts, at_ms) - 1, 0)
        # After an interjection, the sentence that it broke into goes on.
        owners.append(next((n for n in range(owner, -1, -1) if spans[n].end_ms > at_ms), owner))
    shares: list[list[Token]] = [[] for _ in spans]
    for sentence in cut_after(range(len(tokens)), find_sentence_ends(tokens, "en")):
        clauses = cut_after(sentence, [not tokens[at].text[-1].isalnum() for at in sentence])
        for run in [sentence] if _main_owner(sentence, owners)[1] >= _WHOLE_SHARE else clauses:
            shares[_main_owner(run, owners)[0]] += tokens[run.start : run.stop]
    return [_as_sentence(join_words(share)) for share in shares]


def _main_owner(run: range, owners: Sequence[int]) -> tuple[int, float]:
    owner, count = Counter(owners[run.start : run.stop]).most_common(1)[0]
    return owner, count / len(run)


def _as_sentence(text: str) -> str:
    """A clause that another window ran into its neighbour must be able to stand alone."""
    text = text.lstrip("-–— ").rstrip(",;: ")
    return text and text[0].upper() + text[1:] + "." * (not has_sentence_mark(text))


def _consensus(candidates: Sequence[tuple[str, float]]) -> str:
    """Minimum Bayes risk: the text that is most like all of them, each weighted by its confidence."""

    def support(text: str) -> float:
        return sum(
            weight * fuzz.ratio(fold_letters(text), fold_letters(other)) for other, weight in candidates
        )

    return max((text for text, _ in candidates), key=support, default="")
