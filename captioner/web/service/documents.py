"""Captions in the shapes that Whisper's clients read. All hold the words as shown, after any text options."""

import math
import zlib
from collections.abc import Sequence
from itertools import count, product
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from starlette.responses import Response

from captioner.core.captions import Captions
from captioner.core.speakers import is_numbered, speakers_of
from captioner.core.types import Word, join_words
from captioner.formats.timeline import visible_cues
from captioner.output.writing import render
from captioner.pipeline.captions import for_format
from captioner.text.languages import UNDETERMINED, base_language, language_name
from captioner.text.sentences import split_sentences

Document = dict[str, Any]

SUBTITLES = {"srt": "text/plain", "vtt": "text/vtt", "ass": "text/x-ssa"}
"""With their media types."""

_LEAST_CONFIDENCE = 1e-4


def as_file(captions: Captions, format: str) -> Response:
    return Response(
        render(for_format(captions, format), format), media_type=SUBTITLES.get(format, "text/plain")
    )


def spoken_words(captions: Captions) -> list[Word]:
    """Where people talk at once, each sentence is kept whole."""
    return [word for sentence in _sentences(captions) for word in sentence]


def text(captions: Captions) -> str:
    return join_words(spoken_words(captions))


def whisper_name(language: str) -> str:
    return "unknown" if language == UNDETERMINED else language_name(base_language(language)).lower()


def words(captions: Captions) -> list[Document]:
    return list(map(_word, captions.as_shown().transcript.words))


def segments(captions: Captions, *, with_words: bool = False) -> list[Document]:
    """One for each cue, since clients make their subtitles from these."""
    found, is_spaced = list[Document](), None
    for number, cue in enumerate(visible_cues(captions.as_shown())):
        said = join_words(cue.words)
        is_spaced = cue.words[0].space_after if is_spaced is None else is_spaced
        data = said.encode()
        segment = {
            "id": number,
            "seek": 0,
            "start": cue.start_ms / 1000,
            "end": cue.end_ms / 1000,
            "text": " " * is_spaced + said,  # As Whisper's, so that clients can join them as they are.
            "tokens": [],
            "temperature": 0.0,
            "avg_logprob": _mean_log_confidence(cue.words),
            "compression_ratio": round(len(data) / len(zlib.compress(data)), 3),
            "no_speech_prob": 0.0,  # Invented text has been removed already.
        }
        if speaker := cue.words[0].speaker:
            segment["speaker"] = speaker
        if with_words:
            segment["words"] = list(map(_word, cue.words))
        found.append(segment)
        is_spaced = cue.words[-1].space_after
    return found


def turns(captions: Captions) -> list[Document]:
    """A segment for each sentence. Speakers who have no name are A, B and so on."""
    sentences = _sentences(captions)
    names = speakers_of(spoken_words(captions))
    letters = ("".join(each) for length in count(1) for each in product(ascii_uppercase, repeat=length))
    free = (letter for letter in letters if letter not in names)
    labels = {name: next(free) if is_numbered(name) or not name else name for name in (*names, "")}
    return [
        {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            "start": sentence[0].start_ms / 1000,
            "end": sentence[-1].end_ms / 1000,
            "speaker": labels[sentence[0].speaker],
            "text": join_words(sentence),
        }
        for number, sentence in enumerate(sentences)
    ]


def _sentences(captions: Captions) -> list[list[Word]]:
    shown = captions.as_shown().transcript
    return split_sentences(shown.words, shown.language)


def _word(word: Word) -> Document:
    found = {"word": word.text[len(word.mark) :], "start": word.start_ms / 1000, "end": word.end_ms / 1000}
    return found if word.confidence is None else found | {"probability": round(word.confidence, 3)}


def _mean_log_confidence(said: Sequence[Word]) -> float:
    logs = [math.log(max(w.confidence, _LEAST_CONFIDENCE)) for w in said if w.confidence is not None]
    return round(fmean(logs), 4) if logs else 0.0
