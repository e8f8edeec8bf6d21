"""What the page is told of a document: all of it, or what a change has done to it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from captioner.core.captions import Breach, Cue
from captioner.core.speakers import shown_speakers
from captioner.core.types import Word
from captioner.cues.check import Precision, find_precision
from captioner.editing.breaches import affected_by, check_places
from captioner.editing.document import Change, Document, EditError, Entry
from captioner.editing.retyping import TYPED
from captioner.editing.setting import Setting
from captioner.formats.low_confidence import words_to_check
from captioner.formats.review.content import Issue, content_around, cue_content, finding_issues, word_issues

Json = dict[str, Any]

_FINDINGS, _SYNC = 0, -1


class View:
    """It must be told of every change, and is made anew when the rules change."""

    def __init__(self, document: Document, setting: Setting) -> None:
        self._document, self._setting = document, setting
        # Among subtitles' words, an estimated time singles out none.
        is_measured = not document.is_authored or document.frame.cue_times == "aligned"
        self._frame = replace(setting.frame, cues=() if is_measured else (Cue(0, 0, ()),))
        self.speakers = self._find_speakers()
        self._precision = self._find_precision([entry.cue for entry in document.entries])
        findings = enumerate(finding_issues(setting.blank))
        self._issues = {_FINDINGS: [self._issue(f"finding-{n}", None, issue) for n, issue in findings]}
        """By the id of their cue, or else as _FINDINGS or _SYNC."""
        self._issues |= self._check([e.cue for e in document.entries], set(range(len(document.entries))))

    def content(self) -> Json:
        entries = self._document.entries
        cues = list(map(self._cue, entries))
        return content_around(self._setting.captions(entries), cues, list(self.issues()))

    def issues(self) -> Iterator[Json]:
        return (issue for own in self._issues.values() for issue in own)

    def key_of(self, id: str) -> str:
        """What an issue is checked by. It counts as new once its message changes."""
        if (issue := next((issue for issue in self.issues() if issue["id"] == id), None)) is None:
            raise EditError("That entry is no longer in the list.")
        return _key(id, issue["message"])

    def follow(self, change: Change) -> Json | None:
        """The patch for the page. None if every cue looks different now."""
        document, was_named = self._document, bool(self.speakers)
        cues = [entry.cue for entry in document.entries]
        changed = [entry for splice in change.splices for entry in splice[1:] if entry]
        self.speakers, precision = self._find_speakers(), self._find_precision(cues)
        places = affected_by(document, changed) if precision == self._precision else set(range(len(cues)))
        self._precision = precision
        fresh: dict[int, list[Json]] = {e.id: [] for e in changed if e.id not in document.by_id}
        fresh |= self._check(cues, places)
        for owner, own in self._issues.items() if change.step.toggled else ():
            if any(issue["checked"] != self._is_checked(issue["id"], issue["message"]) for issue in own):
                fresh[owner] = [i | {"checked": self._is_checked(i["id"], i["message"])} for i in own]
        if changed:  # They are found again once the edits pause.
            ids = {entry.id for entry in changed}
            fresh[_SYNC] = [issue for issue in self._issues.get(_SYNC, ()) if issue["cue"] not in ids]
        issues = self._exchange(fresh)
        if was_named != bool(self.speakers):
            return None
        splices = [
            {"at": at, "remove": int(old is not None), "cues": [self._cue(new)] if new else []}
            for at, old, new in change.splices
        ]
        return {"splices": splices, "issues": issues}

    def take_sync(self, breaches: Iterable[Breach]) -> Json:
        """For the breaches of sync in the present cues: the issues that go and come."""
        issues = []
        for breach in breaches:
            entry = self._document.entries[breach.cue_number - 1] if breach.cue_number else None
            end_ms = entry.cue.end_ms if entry else breach.end_ms or breach.start_ms
            id = f"sync-{breach.rule}-{entry.id if entry else breach.start_ms}"
            issues.append(self._issue(id, entry.id if entry else None, _as_issue(breach, end_ms)))
        return self._exchange({_SYNC: issues})

    def _exchange(self, fresh: dict[int, list[Json]]) -> Json:
        removed, added = [], []
        for owner, own in fresh.items():
            old, new = ({issue["id"]: issue for issue in each} for each in (self._issues.pop(owner, []), own))
            removed += [id for id, issue in old.items() if issue != new.get(id)]
            added += [issue for id, issue in new.items() if issue != old.get(id)]
            if own:
                self._issues[owner] = own
        return {"removed": removed, "added": added}

    def _find_speakers(self) -> list[str]:
        names = dict.fromkeys([name for entry in self._document.entries for name in entry.speakers])
        return shown_speakers(Word("", 0, 0, speaker=name) for name in names)

    def _find_precision(self, cues: list[Cue]) -> Precision:
        return find_precision(cues, self._setting.preset.timing, self._setting.blank.fps)

    def _doubtful(self, cue: Cue) -> set[tuple[int, int]]:
        words = words_to_check(replace(self._frame, words=cue.words))
        return {(word.start_ms, word.end_ms) for word in words if word.confidence != TYPED}

    def _cue(self, entry: Entry) -> list[object]:
        cue = entry.cue
        return cue_content(entry.id, cue, self._setting.blank, self._doubtful(cue), bool(self.speakers))

    def _check(self, cues: list[Cue], places: set[int]) -> dict[int, list[Json]]:
        entries, found = self._document.entries, check_places(cues, places, self._setting, self._precision)
        return {entries[at].id: list(self._issues_of(entries[at], own)) for at, own in found.items()}

    def _issues_of(self, entry: Entry, breaches: Iterable[Breach]) -> Iterator[Json]:
        cue, seen = entry.cue, Counter[str]()
        for breach in breaches:
            seen[breach.rule] += 1
            issue = _as_issue(breach, cue.end_ms)
            yield self._issue(f"{entry.id}-{breach.rule}-{seen[breach.rule]}", entry.id, issue)
        for issue in word_issues((cue,), doubtful) if (doubtful := self._doubtful(cue)) else ():
            # By its time, so that a word stays checked in whichever cue it comes to be.
            yield self._issue(f"word-{issue.start}-{issue.end}/{entry.id}", entry.id, issue)

    def _issue(self, id: str, cue: int | None, issue: Issue) -> Json:
        return issue._asdict() | {"id": id, "cue": cue, "checked": self._is_checked(id, issue.message)}

    def _is_checked(self, id: str, message: str) -> bool:
        return _key(id, message) in self._document.checked


def _as_issue(breach: Breach, end_ms: int) -> Issue:
    """The page titles it, since a cue's number shifts."""
    return Issue(breach.start_ms, end_ms, "error" if breach.is_error else "warning", "", breach.message)


def _key(id: str, message: str) -> str:
    return f"{id.partition('/')[0]} {message}"
