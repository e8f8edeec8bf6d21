"""Lays translations over timed words, which the line breaker then makes into cues."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, starmap

from captioner.core.preset import Preset
from captioner.core.runs import cut_after
from captioner.core.types import Word
from captioner.text.words import join_words
from captioner.translation.sentences import Sentence, split_frame
from captioner.translation.sharing import Sharer, laid_over, size_of

_PAUSE_MS = 350


def lay_over_speech(sentences: Sequence[Sentence], words: Sequence[Word], preset: Preset) -> list[Word]:
    """A translation pauses where its speech does. A sentence without one keeps its own words."""
    sharer, laid = Sharer(preset), []
    for sentence in sentences:
        own = [words[place] for place in sentence.places]
        laid += _lay_over(sentence.text, own, sharer) if sentence.text else own
    return sorted(laid, key=lambda word: word.start_ms)


def _lay_over(text: str, spoken: Sequence[Word], sharer: Sharer) -> list[Word]:
    phrases, laid = cut_after(spoken, starmap(_ends_phrase, pairwise(spoken))), []
    before, _, after = split_frame(join_words(spoken))
    shares = sharer.share(before + text + after, list(map(size_of, phrases)))
    for phrase, share in zip(phrases, shares, strict=True):
        if share:
            *rest, last = laid_over(share, phrase)
            laid += [*rest, replace(last, ends_line=phrase[-1].ends_line)]
    return [*laid[:-1], replace(laid[-1], ends_line=spoken[-1].ends_line)]


def _ends_phrase(word: Word, after: Word) -> bool:
    return after.start_ms - word.end_ms >= _PAUSE_MS or word.ends_line or after.speaker != word.speaker
