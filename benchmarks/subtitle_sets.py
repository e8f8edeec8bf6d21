"""Reads the human-made subtitles that line breaks are fitted on and measured against."""

import re
from dataclasses import dataclass
from pathlib import Path

import pysubs2

from captioner.core.types import Word
from captioner.text.words import is_unspaced, split_words

FITTED_SETS = ("accessibility", "blender", "csfieldguide", "ownboy")
"""The sets whose licences allow statistics to be shipped. Any other is for measuring only."""
CHARACTERS_A_SECOND = 14


@dataclass(frozen=True)
class Reference:
    collection: str
    name: str
    language: str
    lines: tuple[str, ...]

    def join(self) -> str:
        """The text as one line. A line end stands for a space, except inside Chinese and Japanese."""
        parts = [self.lines[0]]
        for line in self.lines[1:]:
            tight = self.language in ("ja", "zh") and is_unspaced(parts[-1][-2:] + line[0])
            parts.append(line if tight else " " + line)
        return "".join(parts)

    def time_evenly(self) -> tuple[Word, ...]:
        """Words at an even pace, with no pause to give a break away."""
        words, offset = [], 0
        for token in split_words(self.join(), self.language):
            end = offset + len(token.text) + token.space_after
            start_ms, end_ms = (at * 1000 // CHARACTERS_A_SECOND for at in (offset, end))
            words.append(Word(token.text, start_ms, end_ms, token.space_after))
            offset = end
        return tuple(words)

    def strip_punctuation(self, lower: bool = True) -> "Reference":
        lines = (
            re.sub(r"[.,!?;:…\"“”«»()\[\]—–、。，！？]|(?<!\w)-|-(?!\w)", "", line) for line in self.lines
        )
        kept = tuple(" ".join((line.lower() if lower else line).split()) for line in lines if line.strip())
        return Reference(self.collection, self.name, self.language, kept)


def find_breaks(lines) -> set[int]:
    """For each line but the last, how many visible characters come before its end."""
    ends, total = [], 0
    for line in lines:
        total += len("".join(line.split()))
        ends.append(total)
    return set(ends[:-1])


def read_references(data: Path) -> list[Reference]:
    """Files are data/subs-SET/LANGUAGE_NAME.srt or .vtt."""
    references = []
    for path in sorted(data.glob("subs-*/*_*.*")):
        # pysubs2 lets the names and notes between WebVTT cues leak into the text.
        blocks = re.split(r"\n\s*\n", path.read_text(encoding="utf-8-sig"))
        cues = [block[block.rfind("\n", 0, block.index("-->")) + 1 :] for block in blocks if "-->" in block]
        events = pysubs2.SSAFile.from_string("\n\n".join(cues), format_=path.suffix[1:])
        lines = [" ".join(line.split()) for event in events for line in event.plaintext.splitlines()]
        collection, language = path.parent.name.removeprefix("subs-"), path.name.split("_")[0]
        references.append(Reference(collection, path.stem, language, tuple(filter(None, lines))))
    return references
