"""Times a few retyped words by those that they replace, as a corrected script's are."""

from collections.abc import Sequence
from dataclasses import replace

from captioner.core.times import moved
from captioner.core.types import Span, Word
from captioner.script.anchors import Anchor, RecognizedText
from captioner.script.gaps import Gaps
from captioner.script.keys import phonetic_keys
from captioner.script.plan import keep_every_word, match_script
from captioner.script.text import ScriptWord
from captioner.text.languages import base_language


def time_retyped(
    typed: Sequence[Word], heard: Sequence[Word], anchors: Sequence[Anchor], room: Span, language: str
) -> list[Word]:
    """Every typed word, in order and within `room`. Only its times, and how they were found, change."""
    language, zero = base_language(language), room.start_ms
    heard = [moved(word, -zero) for word in heard]
    script = [
        ScriptWord(word.text, word.space_after, key, number, 1, False, 0, False)
        for number, (word, key) in enumerate(zip(typed, phonetic_keys(typed, language), strict=True))
    ]
    # Whoever types a word has heard it, so it is believed wherever it stands.
    gaps = Gaps(RecognizedText.of(heard, language), room.duration_ms, lambda span, lines: [span] * len(lines))
    entries = keep_every_word(match_script(script, anchors, gaps), room.duration_ms)
    timed = (entry.word for entry in entries if entry.source)
    return [
        replace(word, start_ms=own.start_ms + zero, end_ms=own.end_ms + zero, timed_by=own.timed_by)
        for word, own in zip(typed, timed, strict=True)
    ]
