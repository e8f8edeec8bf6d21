"""Reads a script, which is plain text or subtitles. Nothing here loads a model or numpy."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from captioner.core.captions import Transcript
from captioner.core.errors import InputError
from captioner.formats.reading import parse_transcript, read_text, timed_format
from captioner.script.text import ScriptWord, words_of_cues, words_of_text
from captioner.text.words import join_words

MAX_CHARACTERS = 3_000_000
"""About fifty hours of English."""

LEAST_MATCH = 0.15
"""The share of a script, or of the speech if that is shorter, that the two must have in common."""


@dataclass(frozen=True, slots=True)
class Script:
    name: str
    text: str
    subtitles: Transcript | None = None
    is_exact: bool = False
    """Every word is kept, in the order given, and no other."""

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(
                f"{self.name} has {len(self.text):,} characters of text, and the limit for a script is "
                f"{MAX_CHARACTERS:,}. Divide it and the recording into parts."
            )
        if control := re.search(r"[\x00-\x08\x0e-\x1f]", self.text):
            line = "" if self.subtitles else f", line {self.text.count(chr(10), 0, control.start()) + 1}"
            raise InputError(
                f"{self.name}{line}: captions cannot hold the character U+{ord(control[0]):04X}."
            )
        if not any(map(str.isalnum, self.text)):
            raise InputError(f"{self.name} has no words.")

    def words(self, language: str, *, sung: bool = False) -> list[ScriptWord]:
        if self.subtitles:
            return words_of_cues(self.subtitles.cues, language)
        return words_of_text(self.text, language, sung=sung)


def exact_text(text: str) -> Script:
    return Script("The text", unicodedata.normalize("NFC", "\n".join(text.splitlines())), is_exact=True)


def read_script(path: Path, encoding: str | None, language: str | None) -> Script:
    text = read_text(path, encoding)
    if timed_format(text) is None:
        if text.startswith(("{\\rtf", "%PDF")):
            raise InputError(f"{path} is a formatted document. Save it as plain text.")
        return Script(str(path), text)
    timed = parse_transcript(text.encode(), str(path), "utf-8", language)
    return Script(str(path), join_words(timed.words), timed if timed.cues else None)
