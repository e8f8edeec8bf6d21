"""Changes the text of timed words, and carries their times, speakers, lines and styling over."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from captioner.core.captions import Cue, Transcript
from captioner.core.preset import Preset
from captioner.core.runs import cut_by_sizes
from captioner.core.speakers import places_by_speaker
from captioner.core.times import spread
from captioner.core.types import Span, Token, Word
from captioner.cues.rewording import refill_cue, with_events_of
from captioner.text.words import split_words

_BREAK_MS = 2000
"""Words this far apart are not one number or one stutter."""


class Draft:
    """One speaker's words while an option changes them.

    `text` is the words as they came, with a line feed at each long pause. `texts` holds what each word has
    become, and an empty one drops the word.
    """

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.texts = [word.text for word in words]
        gaps = [
            "\n" if abs(after.start_ms - word.end_ms) >= _BREAK_MS else " " * word.space_after
            for word, after in pairwise(words)
        ]
        pieces = [text + gap for text, gap in zip(self.texts, [*gaps, ""], strict=True)]
        self.text = "".join(pieces)
        self.starts = list(accumulate(map(len, pieces), initial=0))
        self._joined: dict[int, int] = {}

    def word_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def pauses_after(self, index: int) -> bool:
        return self.text[self.starts[index + 1] - 1] == "\n"

    def rewrite(self, start: int, end: int, new: str) -> None:
        """Replace a part of `text`. Work from the last part to the first, so that the offsets hold."""
        first, last = self.word_at(start), self.word_at(end - 1)
        head = self.texts[first][: start - self.starts[first]]
        tail = self.texts[last][end - self.starts[last] :]
        self.texts[first : last + 1] = [head + new + tail] + [""] * (last - first)
        if last > first:
            self._joined[first] = self._joined.pop(last, last)

    def results(self, language: str) -> Iterator[list[Word]]:
        """For each word, those that take its place."""
        index = 0
        while index < len(self.words):
            stop = self._joined.get(index, index) + 1
            old, text = self.words[index:stop], self.texts[index]
            if stop - index == 1 and text == old[0].text:
                yield [old[0]]
            elif not text.strip():
                yield from ([] for _ in old)
            else:
                is_one_word = len(old) == 1 and text.count(" ") <= old[0].text.count(" ")
                yield from _retime(old, [Token(text)] if is_one_word else split_words(text, language))
            index = stop


Change = Callable[[Draft, Preset], None]


def revise(transcript: Transcript, change: Change, preset: Preset) -> Transcript:
    """The transcript after `change` has worked on each speaker's words."""
    words = transcript.cue_words
    places = places_by_speaker(words)
    results: list[list[Word]] = [[] for _ in words]
    for own in places:
        draft = Draft([words[index] for index in own])
        change(draft, preset)
        kept: list[Word] = []
        for index, new in zip(own, draft.results(transcript.language), strict=True):
            results[index], old = new, words[index]
            if new:
                kept = new
            elif kept and old.ends_line:
                kept[-1] = replace(kept[-1], ends_line=True, space_after=old.space_after)
    if not transcript.cues:
        revised = [word for new in results for word in new]
        if len(places) > 1:  # A word that became several may now reach past another speaker's.
            revised.sort(key=lambda word: word.start_ms)
        return replace(transcript, words=tuple(revised))
    by_cue = cut_by_sizes(results, (len(cue.words) for cue in transcript.cues))
    refilled = [refill_cue(cue, own) for cue, own in zip(transcript.cues, by_cue, strict=True)]
    cues = _drop_empty_cues(refilled)
    return replace(transcript, words=tuple(word for cue in cues for word in cue.words), cues=cues)


def _retime(old: Sequence[Word], tokens: list[Token]) -> list[list[Word]]:
    """As many tokens as words keep those words' times. Any other number shares their span."""
    tokens[-1] = replace(tokens[-1], space_after=old[-1].space_after)
    if len(tokens) == len(old):
        return [
            [replace(w, text=t.text, space_after=t.space_after)] for w, t in zip(old, tokens, strict=True)
        ]
    start_ms = old[0].start_ms
    end_ms = max(old[-1].end_ms, start_ms + len(tokens))
    confidence = min((word.confidence for word in old if word.confidence is not None), default=None)
    model = replace(old[0], confidence=confidence, ends_line=False)
    pieces = [replace(model, text=token.text, space_after=token.space_after) for token in tokens]
    new = spread(pieces, Span(start_ms, end_ms), [len(token.text) for token in tokens])
    new[-1] = replace(new[-1], ends_line=any(word.ends_line for word in old))
    return [new, *([] for _ in old[1:])]


def _drop_empty_cues(cues: Sequence[Cue]) -> tuple[Cue, ...]:
    """Their drawings and comments pass to a cue that stays."""
    kept = [cue for cue in cues if cue.lines]
    if kept:
        kept[0] = with_events_of(kept[0], (cue for cue in cues if not cue.lines))
    return tuple(kept)
