"""Turns each kind of edit into a step. Nothing here changes the document."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from captioner.core.captions import Cue, Transcript
from captioner.cues.rewording import with_events_of
from captioner.cues.turns import Cast
from captioner.editing import layout, marks
from captioner.editing.cutting import find_gap
from captioner.editing.document import ConflictError, Document, EditError, Entry, Origin, Rules, Step, order
from captioner.editing.replacing import make_pattern, replace_in
from captioner.editing.requests import Request
from captioner.editing.retyping import has_same_breaks, retype, tidy_text
from captioner.editing.setting import Setting
from captioner.formats.names import tidy_name

_NEW_CUE_MS = 2000
_LONGEST_NAME = 100


class Outcome(NamedTuple):
    step: Step | None
    """None if nothing would change."""
    focus: int | None = None
    message: str | None = None


class Edits:
    def __init__(self, document: Document, setting: Setting) -> None:
        self._document, self._setting, self._cutter = document, setting, setting.cutter
        self._ids, self._language = document.new_ids(), document.frame.language

    def text(self, request: Request) -> Outcome:
        entry, group = self._entry(request), _group(request)
        if not (text := tidy_text(request.text("text"))):
            raise EditError("A cue needs some text. Delete the cue instead.")
        if text == entry.cue.text:
            return Outcome(None)
        # From where the typing began, so that a word that is half typed costs no time its place.
        new = self._retyped(self._document.before_group(entry, group), text)
        return Outcome(Step("Edit text", added=(new,), group=group), entry.id)

    def times(self, request: Request) -> Outcome:
        entry, group, snap = self._entry(request), _group(request), self._cutter.snap
        start_ms = snap(request.number("start")) if request.has("start") else entry.cue.start_ms
        end_ms = snap(request.number("end")) if request.has("end") else entry.cue.end_ms
        if (start_ms, end_ms) == (entry.cue.start_ms, entry.cue.end_ms):
            return Outcome(None)
        base = self._document.before_group(entry, group)
        cue = self._cutter.with_times(base.cue, start_ms, end_ms)
        return Outcome(Step("Move edge", added=(_successor(cue, [base]),), group=group), entry.id)

    def split(self, request: Request) -> Outcome:
        entry = self._entry(request)
        if request.has("offset"):
            cue, at = find_gap(entry.cue, request.number("offset"))
        else:
            cue, at = entry.cue, request.number("word")
        first, second = self._cutter.split(self._unmarked(replace(entry, cue=cue)), at)
        new = [_successor(first, [entry]), _successor(second, [entry], next(self._ids))]
        return self._step("Split cue", [entry], new, new[1].id)

    def merge(self, request: Request) -> Outcome:
        pair = self._pair(request)
        cue = self._cutter.merge(*map(self._unmarked, pair))
        return self._step("Merge cues", pair, [_successor(cue, pair)], pair[0].id)

    def line_break(self, request: Request) -> Outcome:
        entry = self._entry(request)
        cue = self._cutter.move_line_break(entry.cue, request.number("line", 0), request.direction())
        return Outcome(Step("Move line break", added=(_successor(cue, [entry]),)), entry.id)

    def cue_break(self, request: Request) -> Outcome:
        pair = self._pair(request)
        cues = self._cutter.move_cue_break(
            self._unmarked(pair[0]), self._unmarked(pair[1]), request.direction()
        )
        new = [_successor(cue, pair, entry.id) for cue, entry in zip(cues, pair, strict=False)]
        return self._step("Move cue break", pair, new, pair[0].id)

    def delete(self, request: Request) -> Outcome:
        entry = self._entry(request)
        near = self._beside(entry, 1) or self._beside(entry, -1)
        return self._step("Delete cue", [entry], self._with_heir([entry], []), near.id if near else None)

    def insert(self, request: Request) -> Outcome:
        if not (text := tidy_text(request.text("text"))):
            raise EditError("A cue needs some text.")
        start_ms, entries = self._cutter.snap(request.number("start")), self._document.entries
        at = self._document.index(Entry(0, Cue(start_ms + 1, 0, ()), "user"))
        free_ms = self._cutter.end_before(entries[at].cue.start_ms) if at < len(entries) else 0
        end_ms = min(start_ms + _NEW_CUE_MS, free_ms) if free_ms > start_ms else start_ms + _NEW_CUE_MS
        end_ms = self._cutter.snap(request.number("end", end_ms))
        speaker = entries[at - 1].cue.words[-1].speaker if at else ""
        cue = self._cutter.new_cue(text, start_ms, end_ms, self._language, speaker)
        entry = Entry(next(self._ids), cue, "author" if self._document.is_authored else "user")
        return self._step("Insert cue", [], [entry], entry.id)

    def speaker(self, request: Request) -> Outcome:
        entry, name = self._entry(request), _name(request, "name")
        lines = [request.number("line")] if request.has("line") else range(len(entry.cue.lines))
        if lines[-1] >= len(entry.cue.lines):
            raise EditError(f"This cue has no line {lines[-1] + 1}.")
        if marks.with_speaker(entry.cue, name, lines) == entry.cue:
            return Outcome(None)
        cue = marks.with_speaker(self._unmarked(entry), name, lines)
        return self._step("Change speaker", [entry], [replace(entry, cue=cue)], entry.id)

    def rename_speaker(self, request: Request) -> Outcome:
        old, new, entries = request.text("old"), _name(request, "new"), self._document.entries
        if not (theirs := [entry for entry in entries if old in entry.speakers]):
            raise EditError(f"No speaker is named {tidy_name(old)[:_LONGEST_NAME]}.")
        if not new:
            raise EditError("A speaker needs a name.")
        if new == old:
            return Outcome(None)
        renamed = [replace(entry, cue=marks.renamed(entry.cue, old, new)) for entry in theirs]
        cast = self._cast(entries)
        if new not in cast.names and cast.names:
            return Outcome(Step("Rename speaker", added=tuple(renamed)))
        return self._step("Rename speaker", theirs, renamed, None)  # Turns have changed, and so may marks.

    def replace(self, request: Request) -> Outcome:
        flags = {name: request.flag(name) for name in ("match_case", "whole_words")}
        pattern, new = make_pattern(request.text("find"), **flags), request.text("with")
        tidy_text(new)
        changed, emptied, total = [], [], 0
        for entry in [self._entry(request)] if request.has("cue") else self._document.entries:
            if pattern.search(old := entry.cue.text):
                text, count = replace_in(old, pattern, new)
                total += count
                if not (text := tidy_text(text)):
                    emptied.append(entry)
                elif text != old:
                    changed.append(self._retyped(entry, text))
        if not (changed or emptied):
            return Outcome(None, message="Nothing to replace.")
        step = Step("Replace", tuple(entry.id for entry in emptied), tuple(self._with_heir(emptied, changed)))
        return Outcome(step, message=f"Replaced {total:,}.")

    def under(self, rules: Rules) -> Outcome:
        """The switch to other rules. The setting is theirs already."""
        setting, old = self._setting, self._document.entries
        new = layout.lay_out_again(old, setting.frame, setting.options, self._cutter, self._ids)
        step = self._step("Switch preset", old, new, None, has_marks=lambda e: e.origin == "user").step
        message = None
        if self._document.is_authored:
            message = "The file's cues stay as they are, and are checked and drawn by the new preset."
        elif own := sum(entry.origin == "user" for entry in old):
            message = f"Cues whose breaks or times you set keep them: {own:,}."
        return Outcome(replace(step or Step("Switch preset"), rules=rules), message=message)

    def recognized(self, old: Sequence[Entry], heard: Transcript) -> Outcome:
        """These entries replaced by the words that were heard in their span."""
        if any(self._document.by_id.get(entry.id) != entry for entry in old):
            raise ConflictError("Those cues were edited in the meantime, so they stay as they are.")
        if not heard.words:
            return Outcome(None, message="No words were heard there, so nothing has changed.")
        words = marks.with_nearest_speakers(heard.words, [word for e in old for word in e.cue.words])
        origin: Origin = "author" if self._document.is_authored else "preset"
        setting, gone = self._setting, {entry.id for entry in old}
        new = layout.lay_out(replace(setting.frame, words=words), setting.options, self._ids, origin)
        others = [entry for entry in self._document.entries if entry.id not in gone]
        new = list(layout.clear_of(new, others, self._cutter, self._ids))
        if old and (source := old[0].cue.source) and origin == "author":
            source = replace(source, tags=(), syllables=(), identifier="", non_text_events=())
            new = [replace(entry, cue=replace(entry.cue, source=source)) for entry in new]
        is_same = [entry.cue.text.split() for entry in old] == [entry.cue.text.split() for entry in new]
        outcome = self._step("Recognise again", old, self._with_heir(old, new), new[0].id if new else None)
        return outcome._replace(message="The same words were heard." if is_same else "Recognised again.")

    def _entry(self, request: Request) -> Entry:
        if (entry := self._document.by_id.get(request.number("cue"))) is None:
            raise ConflictError("That cue is no longer there.")
        return entry

    def _beside(self, entry: Entry, by: int) -> Entry | None:
        at, entries = self._document.index(entry) + by, self._document.entries
        return entries[at] if 0 <= at < len(entries) else None

    def _pair(self, request: Request) -> tuple[Entry, Entry]:
        entry = self._entry(request)
        if (following := self._beside(entry, 1)) is None:
            raise EditError("No cue follows this one.")
        return entry, following

    def _retyped(self, entry: Entry, text: str) -> Entry:
        if text == entry.cue.text:
            return entry
        cue = retype(entry.cue, text, self._language)
        return _successor(cue, [entry], is_pinned=not has_same_breaks(entry.cue, cue))

    def _cast(self, entries: Iterable[Entry]) -> Cast:
        preset = self._setting.preset
        if self._document.is_authored:  # Whom to label was the author's choice.
            preset = replace(preset, speakers=replace(preset.speakers, label=""))
        return marks.cast_of(entries, preset)

    def _unmarked(self, entry: Entry) -> Cue:
        return marks.without_marks(entry.cue, self._cast(()).preset)

    def _with_heir(self, gone: Sequence[Entry], new: list[Entry]) -> list[Entry]:
        """The new entries, with the comments and drawings of those that go on one that stays."""
        if not (owners := [e.cue for e in gone if e.cue.source and e.cue.source.non_text_events]):
            return new
        taken = {entry.id for entry in (*gone, *new)}
        heirs = [e for e in (*new, *(e for e in self._document.entries if e.id not in taken)) if e.cue.source]
        if not heirs:
            raise EditError(
                "This is the last cue that can hold the file's comments and drawings, so it stays."
            )
        heir = min(heirs, key=lambda entry: abs(entry.cue.start_ms - owners[0].start_ms))
        return [
            *(e for e in new if e is not heir),
            replace(heir, cue=with_events_of(heir.cue, owners)),
        ]

    def _step(
        self,
        label: str,
        old: Sequence[Entry],
        new: Sequence[Entry],
        focus: int | None,
        has_marks: Callable[[Entry], bool] = bool,
    ) -> Outcome:
        """With speakers' dashes put on the new cues, and labels on those and on the cues after them."""
        document, made = self._document, {entry.id: entry for entry in new}
        removed = tuple(entry.id for entry in old if entry.id not in made)
        if any(entry.speakers for entry in (*old, *new)):
            changed = {*removed, *made}
            entries = sorted([*(e for e in document.entries if e.id not in changed), *new], key=order)
            cast = self._cast(entries)
            if cast.preset.speakers.label:
                followed = [*pairwise(document.entries), *pairwise(entries)]
                made |= {b.id: b for a, b in followed if a.id in changed and b.id not in changed}
            for at, entry in enumerate(entries):
                if entry.id in made and (cast.preset.speakers.label or has_marks(entry)):
                    previous = entries[at - 1].cue.lines[-1][-1].speaker if at else ""
                    if (cue := marks.with_marks(entry.cue, cast, previous)) != entry.cue:
                        made[entry.id] = replace(entry, cue=cue)
        added = tuple(entry for entry in made.values() if entry != document.by_id.get(entry.id))
        return Outcome(Step(label, removed, added) if removed or added else None, focus)


KINDS: dict[str, Callable[[Edits, Request], Outcome]] = {
    edit.__name__: edit
    for edit in (
        *(Edits.text, Edits.times, Edits.split, Edits.merge, Edits.line_break, Edits.cue_break),
        *(Edits.delete, Edits.insert, Edits.speaker, Edits.rename_speaker, Edits.replace),
    )
}


def _successor(cue: Cue, old: Sequence[Entry], id: int | None = None, *, is_pinned: bool = True) -> Entry:
    origin: Origin = "user" if is_pinned and old[0].origin == "preset" else old[0].origin
    return Entry(id or old[0].id, cue, origin, layout.said_in(cue, old))


def _group(request: Request) -> str:
    return (group := request.text("group", "")) and f"{request.text('type')} {group}"


def _name(request: Request, field: str) -> str:
    if len(name := tidy_name(request.text(field))) > _LONGEST_NAME:
        raise EditError(f"A speaker's name can have {_LONGEST_NAME} characters.")
    return name
