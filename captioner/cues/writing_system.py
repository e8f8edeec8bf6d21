"""Puts a transcript into one Chinese script or Serbian alphabet. An author's letters change only if asked."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from captioner.core.captions import Cue, Transcript
from captioner.core.context import get_logger
from captioner.core.preset import Text
from captioner.core.speakers import for_each_speaker
from captioner.core.types import Word
from captioner.text import cjk_marks, serbian
from captioner.text.chinese import convert_script
from captioner.text.languages import base_language, language_name, script_subtag

logger = get_logger(__name__)

_SAMPLE_WORDS = 500
# The first word of a letter's Unicode name, by ISO 15924 code.
_ALPHABETS = {
    "Arab": "arabic",
    "Beng": "bengali",
    "Cyrl": "cyrillic",
    "Deva": "devanagari",
    "Grek": "greek",
    "Guru": "gurmukhi",
    "Hebr": "hebrew",
    "Latn": "latin",
    "Mong": "mongolian",
}


def unify_script(transcript: Transcript, rules: Text, *, for_cues: bool = False) -> Transcript:
    """The transcript in the script that the preset names. Under "auto" only a recogniser's words change.

    Those also get their language's punctuation. A stored word file keeps its own, except `for_cues`.
    """
    language = transcript.language
    if for_cues or _is_recognized(transcript):
        transcript = _mend_marks(transcript, rules)
    if base_language(language) in serbian.LANGUAGES:
        alphabet: str = rules.alphabet
        if alphabet == "auto" and _is_recognized(transcript):
            alphabet = _main_alphabet(transcript.words)
        return _respell(transcript, alphabet) if alphabet in ("cyrillic", "latin") else transcript
    script: str = rules.chinese_script
    if script == "auto" and _is_recognized(transcript):
        usual = "hong-kong" if base_language(language) == "yue" else "simplified"
        script = {"Hans": "simplified", "Hant": "traditional"}.get(script_subtag(language), usual)
    return transcript if script in ("auto", "keep") else _convert_chinese(transcript, script)


def _mend_marks(transcript: Transcript, rules: Text) -> Transcript:
    """Chinese or Japanese speech with its own punctuation. An author's text stays as it is."""
    language = base_language(transcript.language)
    if language not in cjk_marks.LANGUAGES or not rules.full_width_marks or _is_authored(transcript):
        return transcript
    # Another tool's words may be a script that it timed, whose author chose to write no marks.
    mend = partial(cjk_marks.punctuate, language=language, needs_pause="recognizer" not in transcript.models)
    return replace(transcript, words=tuple(for_each_speaker(transcript.words, mend)))


def warn_of_other_alphabet(transcript: Transcript) -> None:
    """For a tag such as hi-Latn, whose alphabet the text is not in and cannot be put into."""
    named = _ALPHABETS.get(script_subtag(transcript.language))
    if named and (found := _main_alphabet(transcript.words)) not in ("", named):
        logger.warning(
            "The language is %s, but this %s text is in %s letters, and stays so.",
            transcript.language,
            language_name(transcript.language),
            found.title(),
        )


def _is_recognized(transcript: Transcript) -> bool:
    """Straight from a recogniser, which may change script from one window to the next."""
    return "recognizer" in transcript.models and not (transcript.is_from_file or _is_authored(transcript))


def _is_authored(transcript: Transcript) -> bool:
    return bool(transcript.cues) or any(word.ends_line for word in transcript.words)


def _main_alphabet(words: Sequence[Word]) -> str:
    sample = words[:: len(words) // _SAMPLE_WORDS + 1]
    names = Counter(
        unicodedata.name(char, "?").split()[0] for w in sample for char in w.text if char.isalpha()
    )
    return names.most_common(1)[0][0].lower() if names else ""


def _convert_chinese(transcript: Transcript, script: str) -> Transcript:
    words = transcript.cue_words
    # A word may depend on its neighbours: 发 is 髮 in 头发 and 發 in 发现. A line may be in another language.
    text = "".join([word.text + " " * (word.space_after or word.ends_line) for word in words])
    converted = convert_script(text, script)
    if converted == text:
        return transcript
    unified, offset = [], 0
    for word in words:
        unified.append(replace(word, text=converted[offset : offset + len(word.text)]))
        offset += len(word.text) + (word.space_after or word.ends_line)
    return transcript.with_words(unified)


def _respell(transcript: Transcript, alphabet: str) -> Transcript:
    words = tuple(replace(w, text="".join(serbian.spell(w.text, alphabet))) for w in transcript.cue_words)
    cues = tuple(_with_moved_tags(cue, alphabet) for cue in transcript.cues)
    return replace(transcript, cues=cues).with_words(words)


def _with_moved_tags(cue: Cue, alphabet: str) -> Cue:
    """Tags count a word's characters, and њ is two in Latin letters."""
    if cue.source is None:
        return cue
    words = cue.words

    def moved(word: int, offset: int) -> int:
        return len("".join(serbian.spell(words[word].text, alphabet)[:offset]))

    tags = tuple(replace(tag, offset=moved(tag.word, tag.offset)) for tag in cue.source.tags)
    syllables = tuple(replace(s, offset=moved(s.word, s.offset)) for s in cue.source.syllables)
    return replace(cue, source=replace(cue.source, tags=tags, syllables=syllables))
