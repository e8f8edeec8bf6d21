"""Where the speaker changes, and the dashes and labels that show it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.speakers import opens_with_name, shown_speakers, speaker_colors
from captioner.core.types import Word, join_words
from captioner.text.sentences import ends_sentence
from captioner.text.width import measure
from captioner.text.words import leads_next_word, split_dash

_LONGEST_NAME = 12
"""Words."""


def fill_speakers(words: Sequence[Word], language: str) -> Sequence[Word]:
    """Give words without a speaker to whoever says the rest of their sentence."""
    if len({bool(word.speaker) for word in words}) < 2:
        return words
    runs = [list(run) for _, run in groupby(words, lambda word: bool(word.speaker))]
    filled: list[Word] = []
    for index, run in enumerate(runs):
        name = ""
        if not run[0].speaker:
            if filled and not ends_sentence(filled[-1].text, run[0].text, language):
                name = filled[-1].speaker
            elif index + 1 < len(runs) and not ends_sentence(run[-1].text, runs[index + 1][0].text, language):
                name = runs[index + 1][0].speaker
        filled += [replace(word, speaker=name) for word in run] if name else run
    return filled


class Cast:
    """A transcript's speakers, and how the preset tells them apart."""

    def __init__(self, words: Sequence[Word], preset: Preset) -> None:
        self.preset = preset
        self.names = shown_speakers(words)
        self.colors = speaker_colors(words, preset.speakers.colors)
        self.dash_width = measure(preset.speakers.dash, preset.layout.counting)

    def make_label(self, name: str, room: float) -> str:
        """With the name cut short if the label would be wider than `room`."""
        pattern, counting = self.preset.speakers.label, self.preset.layout.counting
        if not (pattern and name and self.names):
            return ""
        name = " ".join(name.split())
        for shown in (name, *(name[:end].rstrip() + "…" for end in range(min(len(name), 200) - 1, 0, -1))):
            label = shown.join(part.replace("{NAME}", shown.upper()) for part in pattern.split("{name}"))
            if measure(label, counting) <= room:
                return label
        return ""


class Turns:
    """The turns in some words, which stand in the order in which they are shown.

    An author's dashes are taken off, for the preset's rule to put back, if `may_strip` and either the
    speakers are known or the preset has a house style. `previous` is who spoke before these words.
    """

    def __init__(self, words: Sequence[Word], cast: Cast, *, may_strip: bool, previous: str = "") -> None:
        self._cast = cast
        strips = may_strip and (len(cast.names) > 1 or cast.preset.text.house_style)
        self.words: list[Word] = []
        self.starts: set[int] = set()
        """The words that start a turn, besides the first."""
        for index, word in enumerate(words):
            dash = "" if word.text[0].isalnum() else _find_dash(words, index)
            if self.words and (dash or (cast.names and word.speaker != self.words[-1].speaker)):
                self.starts.add(len(self.words))
            if dash and not strips:
                self.words.append(replace(word, mark=dash))
            elif dash != word.text:
                self.words.append(replace(word, text=word.text[len(dash) :]) if dash else word)
        self.labels = self._make_labels(previous) if cast.preset.speakers.label else {}
        """By the word that each stands before."""

    def find_dashes(self, line_starts: Sequence[int]) -> list[int]:
        """Of the words that start one cue's lines, those that get a dash."""
        inner = [at for at in line_starts[1:] if at in self.starts]
        opening = [self.words[at] for at in (line_starts[0], *inner)]
        colors = {self._cast.colors.get(word.speaker) for word in opening} - {None}
        if not inner or len(colors) == len(opening) or any(word.mark for word in opening):
            return []
        return [line_starts[0], *inner] if self._cast.preset.speakers.dash_first else inner

    def make_lines(self, spans: Sequence[tuple[int, int]]) -> tuple[tuple[Word, ...], ...]:
        """One cue's lines, with their marks."""
        dashed = self.find_dashes([first for first, _ in spans]) if self.starts else []
        lines = []
        for first, stop in spans:
            word = self.words[first]
            if added := self._cast.preset.speakers.dash * (first in dashed) + self.labels.get(first, ""):
                mark = word.mark + added
                word = replace(word, text=mark + word.text[len(word.mark) :], mark=mark)
            lines.append((word, *self.words[first + 1 : stop]))
        return tuple(lines)

    def _make_labels(self, previous: str) -> dict[int, str]:
        layout, labels = self._cast.preset.layout, {}
        for at in sorted({0, *self.starts}) if self.words else ():
            word = self.words[at]
            if word.speaker != previous and not opens_with_name(
                join_words(self.words[at : at + _LONGEST_NAME]), word.speaker
            ):
                room = layout.max_chars - measure(word.text, layout.counting)
                labels[at] = self._cast.make_label(word.speaker, room)
            previous = word.speaker
        return labels


def with_turns_marked(cue: Cue, cast: Cast, previous: str) -> Cue:
    """The same lines, with the dashes and labels that they need. `previous` is who spoke last."""
    turns = Turns(cue.words, cast, may_strip=False, previous=previous)
    spans = list(pairwise(accumulate(map(len, cue.lines), initial=0)))
    return with_marked_lines(cue, turns.make_lines(spans))


def with_marked_lines(cue: Cue, lines: Iterable[Sequence[Word]]) -> Cue:
    """The cue with marks added to its words, and its tags still on the same letters."""
    marked = replace(cue, lines=tuple(map(tuple, lines)))
    pairs = enumerate(zip(cue.words, marked.words, strict=True))
    grown: Mapping[int, int] = {at: len(new.text) - len(old.text) for at, (old, new) in pairs}
    if cue.source is None or not any(grown.values()):
        return marked
    # A tag that opens the word takes in its mark. Karaoke does not.
    tags = [replace(t, offset=t.offset and t.offset + grown.get(t.word, 0)) for t in cue.source.tags]
    syllables = [replace(s, offset=s.offset + grown.get(s.word, 0)) for s in cue.source.syllables]
    return replace(marked, source=replace(cue.source, tags=tuple(tags), syllables=tuple(syllables)))


def _find_dash(words: Sequence[Word], index: int) -> str:
    """The author's dash, if one opens a turn at this word."""
    text = words[index].text
    if not (dash := split_dash(text)[0]):
        return ""
    before = words[index - 1] if index else None
    if dash == text:
        if index + 1 == len(words):
            return ""
        opens = not before or before.ends_line or leads_next_word(text, before.text, words[index + 1].text)
    else:
        # Some tools time "well" and "-known" apart, and "-ish" may be a word.
        opens = not before or dash[-1].isspace() or before.ends_line or before.speaker != words[index].speaker
        opens = opens or bool(before and before.space_after and not before.text[-1].isalnum())
    return dash if opens else ""
