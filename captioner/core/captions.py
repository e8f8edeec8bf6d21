"""What a job knows about a recording's words, and the cues made from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, islice
from pathlib import Path
from typing import Literal

from captioner.core.preset import Preset
from captioner.core.types import Finding, MediaInfo, Word, join_words

Dialect = Literal["srt", "vtt", "ass", "lrc", "ttml", "stl"]
Effect = Literal["sweep", "switch", "word", "outline"]

DRAWN_EFFECT = "captioner look"
"""In ASS, the Effect of the events that a look adds to the cues, or draws them with."""


@dataclass(frozen=True, slots=True)
class TextStyle:
    """The styling that carries over from one format to another."""

    italic: bool = False
    bold: bool = False
    underline: bool = False
    strike: bool = False
    color: str | None = None
    """#RRGGBB."""
    ruby: str = ""
    """The reading that is printed above this run of text."""


@dataclass(frozen=True, slots=True)
class Tag:
    """A piece of an author's markup, placed before a character of one of the cue's words."""

    word: int
    offset: int
    raw: str
    """As the source wrote it, for writing the same format again."""
    style: TextStyle
    """The text's style from here on."""


@dataclass(frozen=True, slots=True)
class Syllable:
    """A place where the author's own karaoke lights more text."""

    word: int
    offset: int
    share: float
    """How much of the word's duration has passed by then, so that it follows a retimed word."""
    effect: Effect | None
    """None in formats that leave the effect to the player."""


@dataclass(frozen=True, slots=True)
class NonTextEvent:
    """A comment or drawing that has no words. It travels with a cue."""

    raw: str
    line: int
    start_ms: int = 0
    """From the cue's start, as is the end."""
    end_ms: int = 0

    @property
    def is_drawing(self) -> bool:
        return self.raw.startswith("Dialogue")

    @property
    def draws_a_cue(self) -> bool:
        """It is part of a look, and shows nothing that the cues do not hold."""
        return self.raw.split(",", 7)[6:7] == [DRAWN_EFFECT]

    @property
    def comment(self) -> str:
        """Its text on one line, without VTT's keyword or the fields of ASS."""
        return " ".join((self.raw[4:] if self.raw.startswith("NOTE") else self.raw.split(",", 7)[-1]).split())


@dataclass(frozen=True, slots=True)
class Position:
    """A point that a cue is pinned to, in percent of the frame from its top left corner."""

    x: float
    y: float
    anchor: int
    """The part of the text that is at the point, from 1 to 9 as on a numeric keypad."""


@dataclass(frozen=True, slots=True)
class CueSource:
    """What a subtitle file said about a cue besides its words and times."""

    dialect: Dialect
    line: int
    """Where the cue stands in the file, counted from 1."""
    tags: tuple[Tag, ...] = ()
    syllables: tuple[Syllable, ...] = ()
    identifier: str = ""
    settings: str = ""
    """What follows the times in SRT and VTT; in ASS, the fields besides the times and the text."""
    placement: int | None = None
    """Its place in the frame, from 1 to 9 as on a numeric keypad."""
    non_text_events: tuple[NonTextEvent, ...] = ()
    position: Position | None = None
    """Its exact place. `placement` is then the nearest, for formats that have only those."""
    has_double_space: bool = field(default=False, compare=False)
    """The file had two spaces between words, which the words themselves do not show."""

    @property
    def style_name(self) -> str:
        """Of a cue from ASS."""
        return self.settings.split(",")[1]


@dataclass(frozen=True, slots=True)
class FileHeader:
    """What a subtitle file's cues share: ASS styles, a VTT header, or LRC's title and artist."""

    dialect: Dialect
    text: str


@dataclass(frozen=True, slots=True)
class Cue:
    start_ms: int
    end_ms: int
    lines: tuple[tuple[Word, ...], ...]
    source: CueSource | None = None
    """It stays valid while the cue keeps its number of words, whatever their times."""

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for line in self.lines for word in line)

    @property
    def text(self) -> str:
        """Its lines, parted by line feeds."""
        return "\n".join(map(join_words, self.lines))

    @property
    def text_end(self) -> tuple[int, int]:
        """The word and offset of a tag that follows all of its text."""
        words = self.words
        return len(words) - 1, len(words[-1].text)

    def with_words(self, words: Iterable[Word]) -> "Cue":
        """With one word for each of its own. An iterator keeps the rest for the next cue."""
        supply = iter(words)
        return replace(self, lines=tuple(tuple(islice(supply, len(line))) for line in self.lines))

    def lines_between(self, first: int, stop: int) -> tuple[tuple[Word, ...], ...]:
        """`words[first:stop]`, with the line breaks among them."""
        rows = zip(accumulate(map(len, self.lines), initial=0), self.lines, strict=False)
        return tuple(filter(None, (line[max(first - at, 0) : max(stop - at, 0)] for at, line in rows)))


def slice_source(cue: Cue, first: int, last: int) -> CueSource | None:
    """The styling for a new cue made of `cue.words[first:last]`."""
    source = cue.source
    if source is None:
        return None
    # Tags outside the slice gather at its ends, so each part opens and closes what the whole did.
    end = len(cue.words[last - 1].text)
    tags = [replace(tag, word=0, offset=0) for tag in source.tags if tag.word < first]
    tags += [replace(tag, word=tag.word - first) for tag in source.tags if first <= tag.word < last]
    tags += [replace(tag, word=last - first - 1, offset=end) for tag in source.tags if tag.word >= last]
    syllables = [replace(s, word=s.word - first) for s in source.syllables if first <= s.word < last]
    source = replace(source, tags=tuple(tags), syllables=tuple(syllables))
    return replace(source, identifier="", non_text_events=()) if first else source


def join_cues(cues: Sequence[Cue], start_ms: int, end_ms: int) -> Cue:
    """One cue with the lines of all, in the last one's place. An empty tag ends the styling of each."""
    tags: list[Tag] = []
    syllables: list[Syllable] = []
    events: list[NonTextEvent] = []
    count = 0
    for cue in cues:
        if cue.source:
            tags += [replace(tag, word=count + tag.word) for tag in cue.source.tags]
            syllables += [replace(each, word=count + each.word) for each in cue.source.syllables]
            events += cue.source.non_text_events
        count += len(cue.words)
        tags.append(Tag(count - 1, len(cue.words[-1].text), "", TextStyle()))
    source = cues[-1].source or CueSource("ttml", 0)
    source = replace(source, tags=tuple(tags), syllables=tuple(syllables), non_text_events=tuple(events))
    return Cue(start_ms, end_ms, tuple(line for cue in cues for line in cue.lines), source)


@dataclass(frozen=True, slots=True)
class TranslatedSentence:
    source: str
    """The sentence as it was when it was translated. This alone ties the translation to its words."""
    text: str
    """Empty if it has no translation."""
    start_ms: int
    end_ms: int


@dataclass(frozen=True, slots=True)
class Translation:
    language: str
    translator: str
    sentences: tuple[TranslatedSentence, ...]
    words: tuple[Word, ...] = ()
    """With their estimated times. Every job works them out again from `sentences`."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """Timed words in spoken order: the content of a word file."""

    language: str
    words: tuple[Word, ...]
    media: MediaInfo = field(default_factory=MediaInfo)
    models: dict[str, str] = field(default_factory=dict)
    """The models used, by role: "recognizer" and "aligner"."""
    findings: tuple[Finding, ...] = ()
    cues: tuple[Cue, ...] = ()
    """An author's own cues over the same words, when the text came from subtitles."""
    file_header: FileHeader | None = None
    """The author's styles for those cues. Without it, they take the preset's look."""
    cue_times: Literal["authored", "aligned"] = "authored"
    """Where those cues' times come from. Aligned cues just span their words, and need the timing rules."""
    is_from_file: bool = field(default=False, compare=False, repr=False)
    """Read from a word file, whose words someone may have corrected."""
    translations: tuple[Translation, ...] = ()

    @property
    def text(self) -> str:
        return join_words(self.words)

    @property
    def cue_words(self) -> Sequence[Word]:
        """The words as its cues hold them, or its own if it has no cues."""
        return [word for cue in self.cues for word in cue.words] or self.words

    def with_words(self, words: Iterable[Word]) -> "Transcript":
        """With one word for each of `cue_words`, in its cues too."""
        words = tuple(words)
        supply = iter(words)
        return replace(self, words=words, cues=tuple(cue.with_words(supply) for cue in self.cues))


@dataclass(frozen=True, slots=True)
class Breach:
    """A cue that breaks one of a preset's limits."""

    cue_number: int
    start_ms: int
    rule: str
    message: str
    is_error: bool
    """False for what the speech itself can force, such as reading speed."""
    end_ms: int | None = None
    """Of speech that has no cue. `cue_number` is then 0."""


@dataclass(frozen=True, slots=True)
class Captions:
    """Everything that a writer needs."""

    transcript: Transcript
    cues: tuple[Cue, ...]
    preset: Preset
    karaoke: bool = False
    fps: Fraction | None = None
    start_timecode: str | None = None
    """Writers add it, once. Cue and word times always start from zero."""
    breaches: tuple[Breach, ...] = ()
    media_path: Path | None = None
    """The recording, relative to the output's folder, for formats that link to it."""
    edited: Transcript | None = field(default=None, repr=False)
    """The transcript after the preset's text options, if it has any. The cues were cut from it."""
    as_built: "Captions | None" = field(default=None, compare=False, repr=False)
    """These captions before a caller replaced any field, which shows when the cues are out of date."""
    original: "Captions | None" = field(default=None, compare=False, repr=False)
    """Of a translation: the captions in the language that is spoken."""
    others: "tuple[Captions, ...]" = field(default=(), compare=False, repr=False)
    """The captions in each further language that the job asked for."""
    playable_path: Path | None = None
    """A copy that a page plays in place of the recording, relative to the output's folder."""
    playback_warning: str = ""
    """For a page's readers, if it needs such a copy and has none."""

    @property
    def spoken(self) -> Transcript:
        """What a word file keeps: the words that were said, with any translations."""
        return (self.original or self).transcript

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those of every language, once each."""
        return tuple(dict.fromkeys(f for each in (self, *self.others) for f in each.transcript.findings))

    def as_shown(self) -> "Captions":
        """With nothing left of the words that the text options changed."""
        if self.edited is None:
            return self
        texts = {name: getattr(self.edited, name) for name in ("words", "cues", "findings", "file_header")}
        transcript = replace(self.transcript, **texts, translations=())
        return replace(self, transcript=transcript, edited=None, as_built=None, original=None, others=())
