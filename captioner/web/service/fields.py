"""Reads the settings that both protocols have. None is ever taken for a path, an address or a model."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from starlette.datastructures import ImmutableMultiDict

from captioner.core.errors import OptionError
from captioner.core.job import Options
from captioner.text.languages import UNDETERMINED, parse_language
from captioner.web.service.errors import Refusal

Fields = ImmutableMultiDict[str, str]

_TRUE, _FALSE = ("true", "1", "yes", "on"), ("false", "0", "no", "off")
_LONGEST_PROMPT = 2000  # Whisper reads only the end of a longer one.
_MOST_WORDS_IN_TERM = 4
_SHORTEST_RARE_WORD = 7
_LANGUAGE_ALIASES = {"gsw": "de"}  # Bazarr lists Swiss German, which Whisper writes as German.


def choice(fields: Fields, name: str, choices: Collection[str], default: str) -> str:
    value = fields.get(name, "").strip().lower() or default
    if value not in choices:
        raise Refusal(400, f"{name} must be one of {', '.join(choices)}, not '{value[:50]}'.", name)
    return value


def switch(fields: Fields, name: str, *, default: bool = False) -> bool:
    return choice(fields, name, _TRUE + _FALSE, str(default).lower()) in _TRUE


def with_language(options: Options, given: str) -> Options:
    """With none, the server's own holds."""
    given = given.strip()[:100]
    if given.lower() in ("", "auto", UNDETERMINED):
        return options
    try:
        return replace(options, language=parse_language(_LANGUAGE_ALIASES.get(given, given)))
    except OptionError as error:
        raise Refusal(400, str(error), "language") from None


def with_prompt(options: Options, prompt: str, keywords: Sequence[str] = ()) -> Options:
    """Options opens only the vocabulary that is a Path, and these are all strings."""
    terms = [*_terms(prompt[-_LONGEST_PROMPT:]), ",".join(keywords)[:_LONGEST_PROMPT]]
    return replace(options, vocabulary=(*options.vocabulary, *filter(None, terms)))


def with_speakers(options: Options, count: int | None = None) -> Options:
    is_set = options.speakers is not None and str(options.speakers).strip().lower() != "off"
    return replace(options, speakers=count or (options.speakers if is_set else "auto"))


def _terms(prompt: str) -> Iterator[str]:
    """The items of a list, or the names and long words of prose. A hint counts only if heard whole."""
    for piece in re.split(r"[,;，、；。！？\r\n]|[.:!?](?!\S)", prompt):
        words = piece.split()
        if len(words) <= _MOST_WORDS_IN_TERM:
            yield " ".join(words)
            continue
        for at, word in enumerate(word.strip("\"'“”‘’«»()[]") for word in words):
            inner = word if at else word[1:]  # Any word that opens a sentence has a capital.
            if len(word) >= _SHORTEST_RARE_WORD or (len(word) > 1 and inner != inner.lower()):
                yield word
