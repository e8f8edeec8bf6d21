"""Replaces and masks the words that a preset lists."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from captioner.core.captions import Cue, Tag, Transcript
from captioner.core.preset import Preset
from captioner.core.types import Word
from captioner.cues.text_options.draft import Draft, revise
from captioner.cues.text_options.removal import Remover, capitalize
from captioner.text.grammar import Lexicon
from captioner.text.sentences import has_sentence_mark
from captioner.text.terms import TermFinder
from captioner.text.words import split_graphemes, split_marks

_STYLE_LINE = re.compile(r"\s*(Style|Format)\s*:|.*(::cue|[{};]\s*$)")


def replace_words(draft: Draft, preset: Preset) -> None:
    """An entry with a capital holds for that spelling only, so that "Mark" leaves "mark" alone."""
    table = {old: new for old, new in preset.text.replace_words.items() if new.strip()}
    for start, end, terms in reversed(list(TermFinder(table, preset.language).find(draft.text))):
        found = " ".join(draft.text[start:end].split())
        if (term := _choose(terms, found)) is None:
            continue
        new, before = table[term].strip(), draft.text[max(start - 8, 0) : start].rstrip()
        if found.isupper() and not term.isupper() and len(found) > 1 and new.islower():
            new = new.upper()
        elif found[0].isupper() and (term.islower() or not before or has_sentence_mark(before)):
            first, space, rest = new.partition(" ")
            new = capitalize(first, preset.language) + space + rest
        draft.rewrite(start, end, new)


def delete_words(draft: Draft, preset: Preset) -> None:
    """The entries of the table whose replacement is empty."""
    listed = [old for old, new in preset.text.replace_words.items() if not new.strip()]
    remover = Remover(draft, Lexicon(preset.grammar.words, preset.language), preset.language)
    for start, end, terms in TermFinder(listed, preset.language).find(draft.text):
        first, stop, found = draft.word_at(start), draft.word_at(end - 1) + 1, draft.text[start:end]
        whole = draft.text[draft.starts[first] : draft.starts[stop]].strip()
        if split_marks(whole)[1] == split_marks(found)[1] and _choose(terms, " ".join(found.split())):
            remover.remove(first, stop)


def _choose(terms: tuple[str, ...], found: str) -> str | None:
    def fits(term: str) -> bool:
        capitals = [at for at, char in enumerate(term) if char.isupper()]
        return all(found[at : at + 1].isupper() for at in capitals)

    return max(filter(fits, terms), key=lambda term: (term == found, not term.islower()), default=None)


def mask_words(transcript: Transcript, preset: Preset) -> Transcript:
    """Also wherever else a file would show them: names, comments, readings and notes for review."""
    finder, rules = TermFinder(preset.text.mask, preset.language), preset.text

    def find_masks(text: str) -> list[tuple[int, int, str]]:
        """From the last to the first. A letter at a time, so that each word keeps its time."""
        masks = []
        for start, end, _ in finder.find(text):
            if len(rules.mask_with) > 1:
                masks.append((start, end, rules.mask_with))
                continue
            letters = split_graphemes(text[start:end])
            shown = min(rules.mask_shows, len(letters) - 1)
            for number, letter in enumerate(letters):
                if number >= shown and unicodedata.category(letter[0])[0] in "LNS":
                    masks.append((start, start + len(letter), rules.mask_with))
                start += len(letter)
        return masks[::-1]

    def mask_draft(draft: Draft, _: Preset) -> None:
        for mask in find_masks(draft.text):
            draft.rewrite(*mask)

    def mask_text(text: str) -> str:
        for start, end, new in find_masks(text) if text else ():
            text = text[:start] + new + text[end:]
        return text

    transcript = revise(transcript, mask_draft, preset)
    transcript = transcript.with_words(_mask_names(transcript, mask_text))
    header = transcript.file_header
    lines = header.text.split("\n") if header else []
    return replace(
        transcript,
        cues=tuple(_mask_notes(cue, mask_text) for cue in transcript.cues),
        findings=tuple(replace(found, message=mask_text(found.message)) for found in transcript.findings),
        file_header=header
        and replace(header, text="\n".join(x if _STYLE_LINE.match(x) else mask_text(x) for x in lines)),
    )


def _mask_names(transcript: Transcript, mask: Callable[[str], str]) -> tuple[Word, ...]:
    """Two names that look alike when masked must stay two speakers."""
    words, names = transcript.cue_words, dict[str, str]()
    for name in dict.fromkeys(word.speaker for word in words):
        names[name] = f"{mask(name)} {len(names) + 1}" if mask(name) in names.values() else mask(name)
    return tuple(w if names[w.speaker] == w.speaker else replace(w, speaker=names[w.speaker]) for w in words)


def _mask_notes(cue: Cue, mask: Callable[[str], str]) -> Cue:
    def mask_tag(tag: Tag) -> Tag:
        is_style = re.fullmatch(r"</?[bius]>|</?(font|c)\b[^>]*>|\{\\[^}]*\}", tag.raw, re.IGNORECASE)
        style = replace(tag.style, ruby=mask(tag.style.ruby))
        return replace(tag, raw=tag.raw if is_style else mask(tag.raw), style=style)

    if not (source := cue.source):
        return cue
    fields = source.settings.split(",")
    # Of an ASS event's fields, the second names a style and the third a speaker.
    fields[2:3] = map(mask, fields[2:3]) if source.dialect == "ass" else fields[2:3]
    events = tuple(replace(event, raw=mask(event.raw)) for event in source.non_text_events)
    source = replace(source, tags=tuple(map(mask_tag, source.tags)), non_text_events=events)
    return replace(cue, source=replace(source, identifier=mask(source.identifier), settings=",".join(fields)))
