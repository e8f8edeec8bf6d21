"""The cues that are being edited, and their history."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from captioner.core.captions import Cue, Transcript
from captioner.core.errors import CaptionerError
from captioner.core.speakers import speakers_of
from captioner.core.types import Word

Origin = Literal["preset", "user", "author"]
"""Who decided a cue's breaks and times. Another preset breaks a preset's cues afresh, restyles only the text
of a user's, and leaves an author's as they are."""


class EditError(CaptionerError):
    """An edit is malformed, or cannot be made. Nothing has changed."""


class ConflictError(EditError):
    """Something else came first."""


@dataclass(frozen=True, slots=True)
class Said:
    """What a word of a cue stands for, where a preset has respelled it or dropped its neighbours."""

    start_ms: int
    text: str
    words: tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    cue: Cue
    origin: Origin
    said: tuple[Said, ...] = ()
    speakers: list[str] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "speakers", speakers_of(self.cue.words))


@dataclass(frozen=True, slots=True)
class Rules:
    """What the cues are held to and drawn with."""

    presets: tuple[str, ...] = ()
    overrides: dict[str, Any] = field(default_factory=dict)
    shot_changes_ms: tuple[int, ...] | None = None
    """None until they have been looked for."""


@dataclass(frozen=True, slots=True)
class Step:
    """The result of one edit. Replaying it needs no cue logic, so a later release gets the same cues."""

    label: str
    removed: tuple[int, ...] = ()
    added: tuple[Entry, ...] = ()
    """One that has the id of a present entry takes its place."""
    rules: Rules | None = None
    toggled: tuple[str, ...] = ()
    """Keys of the issues that become checked, or unchecked."""
    group: str = ""
    """Steps in a row on one cue that share a group are undone together."""


class Splice(NamedTuple):
    at: int
    removed: Entry | None
    added: Entry | None


class Change(NamedTuple):
    step: Step
    splices: list[Splice]


class _Done(NamedTuple):
    step: Step
    inverse: Step
    version: int


def order(entry: Entry) -> tuple[int, int]:
    return entry.cue.start_ms, entry.id


class Document:
    def __init__(self, frame: Transcript, entries: tuple[Entry, ...], rules: Rules) -> None:
        """`frame` has all that a transcript has besides its words and cues."""
        self.frame, self.rules = frame, rules
        self.entries = sorted(entries, key=order)
        self.by_id = {entry.id: entry for entry in entries}
        self.checked: set[str] = set()
        self.is_authored = any(entry.origin == "author" for entry in entries)
        self._next_id = max(self.by_id, default=0) + 1
        self._done: list[_Done] = []
        self._undone: list[_Done] = []
        self._versions = 0

    @property
    def version(self) -> int:
        """Equal whenever undo or redo has brought back the same cues."""
        return self._done[-1].version if self._done else 0

    @property
    def next_undo(self) -> Step | None:
        return self._done[-1].inverse if self._done else None

    @property
    def next_redo(self) -> Step | None:
        return self._undone[-1].step if self._undone else None

    def new_ids(self) -> Iterator[int]:
        while True:
            self._next_id += 1
            yield self._next_id - 1

    def index(self, entry: Entry) -> int:
        """Its place, or the place that it would have."""
        return bisect_left(self.entries, order(entry), key=order)

    def before_group(self, entry: Entry, group: str) -> Entry:
        """The entry as it was before the present run of edits in that group."""
        last = self._done[-1] if self._done else None
        if last and group and last.step.group == group and [e.id for e in last.step.added] == [entry.id]:
            return last.inverse.added[0]
        return entry

    def do(self, step: Step) -> Change:
        present = self.by_id[step.added[0].id] if step.group else None
        continues = present is not None and self.before_group(present, step.group) is not present
        version = self.version
        if step.added or step.removed:
            version = self._versions = self._versions + 1
        change, inverse = self._apply(step)
        self._done.append(_Done(step, self._done.pop().inverse if continues else inverse, version))
        self._undone.clear()
        return change

    def undo(self) -> Change:
        self._undone.append(done := self._done.pop())
        return self._apply(done.inverse)[0]

    def redo(self) -> Change:
        self._done.append(done := self._undone.pop())
        return self._apply(done.step)[0]

    def _apply(self, step: Step) -> tuple[Change, Step]:
        """The change, and the step that takes it back."""
        fresh = tuple(entry.id for entry in step.added if entry.id not in self.by_id)
        pairs: list[tuple[Entry | None, Entry | None]] = [(self.by_id[id], None) for id in step.removed]
        pairs += [(self.by_id.get(entry.id), entry) for entry in step.added]
        splices = []
        for old, new in pairs:
            if old and new and order(old) == order(new):
                self.entries[at := self.index(old)] = self.by_id[new.id] = new
                splices.append(Splice(at, old, new))
                continue
            if old:
                del self.entries[at := self.index(old)], self.by_id[old.id]
                splices.append(Splice(at, old, None))
            if new:
                self.entries.insert(at := self.index(new), new)
                self.by_id[new.id] = new
                splices.append(Splice(at, None, new))
        replaced = tuple(old for old, _ in pairs if old)
        inverse = Step(step.label, fresh, replaced, step.rules and self.rules, step.toggled)
        self._next_id = max(self._next_id, max(fresh, default=0) + 1)
        self.rules = step.rules or self.rules
        self.checked.symmetric_difference_update(step.toggled)
        return Change(step, splices), inverse
