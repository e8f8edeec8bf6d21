"""Takes in a transcript whose words a caller has replaced."""

from dataclasses import replace
from itertools import islice
from numbers import Integral

from captioner.core.captions import Cue, Transcript
from captioner.core.errors import InputError
from captioner.core.types import Word


def with_edited_words(transcript: Transcript) -> Transcript:
    """A transcript whose `words` a caller may have replaced, checked, and with its cues in step with them."""
    words = tuple(transcript.words)
    for number, word in enumerate(words, 1):
        if not isinstance(word, Word) or not isinstance(word.text, str):
            raise InputError(
                f"Word {number} of the transcript is {word!r:.60}, which is not a Word with a text."
            )
        if (
            not all(isinstance(ms, Integral) for ms in (word.start_ms, word.end_ms))
            or word.end_ms < word.start_ms
        ):
            raise InputError(
                f"Word {number} ('{word.text:.40}') needs a start and a later end, in whole milliseconds."
            )
    cues, rest = transcript.cues, iter(words)
    words = tuple(word for word in words if word.text.strip())
    if sum(len(cue.words) for cue in cues) != len(transcript.words):
        return replace(transcript, words=words, cues=())
    refilled = []
    for cue in cues:
        lines = (tuple(word for word in islice(rest, len(line)) if word.text.strip()) for line in cue.lines)
        new = replace(cue, lines=tuple(filter(None, lines)))
        if new.lines:
            # The cue moves with its words. Its tags count words, so they cannot outlive one.
            first = new.words[0].start_ms - cue.words[0].start_ms
            last = new.words[-1].end_ms - cue.words[-1].end_ms
            source = cue.source if len(new.words) == len(cue.words) else None
            refilled.append(Cue(max(cue.start_ms + first, 0), cue.end_ms + last, new.lines, source))
    return replace(transcript, words=words, cues=tuple(refilled))
