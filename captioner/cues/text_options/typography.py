"""Sets finished cues in capitals, or without punctuation. The line breaker needed to see both."""

from collections.abc import Sequence
from dataclasses import replace

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.types import Word
from captioner.cues.rewording import refill_cue
from captioner.cues.text_options.draft import Draft
from captioner.text.sentences import Stop, find_stops
from captioner.text.typography import upper_case, without_punctuation


def spell_out_for_capitals(draft: Draft, preset: Preset) -> None:
    """ß becomes SS, so the line breaker must count two letters."""
    draft.texts[:] = [
        text if text.isascii() else "".join(c.upper().lower() if len(c.upper()) > 1 else c for c in text)
        for text in draft.texts
    ]


def set_type(cues: Sequence[Cue], preset: Preset) -> tuple[Cue, ...]:
    if not preset.style.punctuation:
        stops = iter(find_stops([word for cue in cues for word in cue.words], preset.language))
        bare = [[_unpunctuated(word, next(stops)) for word in cue.words] for cue in cues]
        # A cue of nothing but marks keeps them.
        cues = [refill_cue(cue, words) if any(words) else cue for cue, words in zip(cues, bare, strict=True)]
    if preset.style.uppercase:
        cues = [
            refill_cue(cue, [[_in_capitals(word, preset.language)] for word in cue.words]) for cue in cues
        ]
    return tuple(cues)


def _unpunctuated(word: Word, stop: Stop) -> list[Word]:
    spoken = word.text[len(word.mark) :]
    text = without_punctuation(spoken, is_ordinal=stop is Stop.BINDS and spoken[:-1].isdigit())
    if text == spoken or (word.mark and not text):
        return [word]
    # In unspaced text, a space takes the mark's place.
    is_parted = word.space_after or not spoken.endswith(text)
    return [replace(word, text=word.mark + text, space_after=is_parted)] if text else []


def _in_capitals(word: Word, language: str) -> Word:
    mark = upper_case(word.mark, language)
    return replace(word, text=mark + upper_case(word.text[len(word.mark) :], language), mark=mark)
