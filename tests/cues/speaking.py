"""Timed words from a line of text."""

from captioner.config.presets import load_preset
from captioner.core.captions import Transcript
from captioner.core.types import MediaInfo, Word
from captioner.cues.build import build_cues
from captioner.text.words import join_words, split_words


def speak(text, language="en", ms_a_letter=70):
    """An even pace, with "|800|" for a pause of 800 ms and a newline for the end of an author's line."""
    words, now = [], 0
    for index, part in enumerate(text.split("|")):
        if index % 2:
            now += int(part)
            continue
        for line in part.splitlines(keepends=True):
            tokens = split_words(line, language)
            for token in tokens:
                start, now = now, now + ms_a_letter * (len(token.text) + token.space_after)
                ends_line = token is tokens[-1] and line.endswith("\n")
                words.append(Word(token.text, start, now, token.space_after, ends_line=ends_line))
    return tuple(words)


def cues_of(words, language="en", presets=(), media=MediaInfo(), **layout):  # noqa: B008
    words = speak(words, language) if isinstance(words, str) else tuple(words)
    preset = load_preset(language, presets, {"layout": layout})
    return build_cues(Transcript(language, words, media), preset)


def texts_of(cues):
    return ["\n".join(map(join_words, cue.lines)) for cue in cues]


def lines_of(cues):
    return [join_words(line) for cue in cues for line in cue.lines]
