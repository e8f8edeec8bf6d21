"""One open document, which any number of tabs and threads edit."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from captioner.config.presets import list_presets
from captioner.core.captions import Breach
from captioner.core.job import Options
from captioner.editing.document import Change, ConflictError, Entry, Rules, Step
from captioner.editing.edits import KINDS, Edits, Outcome
from captioner.editing.journal import Journal
from captioner.editing.requests import Request
from captioner.editing.setting import Setting
from captioner.editing.view import Json, View

Listener = Callable[[str, Json], None]
"""Given an event's name and content. It is called under the session's lock, so it must not wait."""

_KEPT_PATCHES = 200
_TASK = "a task"


class Session:
    def __init__(self, journal: Journal, options: Options, name: str) -> None:
        self.journal, self.document, self.lock = journal, journal.document, threading.RLock()
        self._options, self._name = options, name
        self.setting = Setting(self.document.frame, self.document.rules, options)
        self.view = View(self.document, self.setting)
        self.revision = 0
        self._patches: deque[Json] = deque(maxlen=_KEPT_PATCHES)
        self._listeners: list[Listener] = []
        self._serials: dict[str, int] = {}
        self._changed_by: dict[int, dict[str, int]] = {}
        """For each cue, the revision at which each tab last changed it."""

    def content(self) -> Json:
        with self.lock:
            return self.view.content() | {"revision": self.revision, "state": self.state()}

    def state(self) -> Json:
        document = self.document
        return {
            "preset": " + ".join(Path(name).stem for name in document.rules.presets) or None,
            "undo": document.next_undo and document.next_undo.label,
            "redo": document.next_redo and document.next_redo.label,
            "unsaved": self.journal.is_unsaved,
            "file": self._name,
            "speakers": self.view.speakers,
        }

    def snapshot(self) -> tuple[list[Entry], Setting, int]:
        """The entries, their setting and their version, for work that must not hold up the editing."""
        with self.lock:
            return list(self.document.entries), self.setting, self.document.version

    def edit(self, request: Request) -> Json:
        """Makes the edit, and returns its patch once it is on disk."""
        kind, tab = (
            request.choice("type", [*KINDS, "check", "preset", "undo", "redo"]),
            request.text("tab", ""),
        )
        with self.lock:
            serial = request.number("serial") if request.has("serial") else None
            if serial is not None and serial <= self._serials.get(tab, -1):  # Sent again, to be safe.
                return self.unchanged(tab)
            self._refuse_conflict(request, kind, tab)
            if kind in ("undo", "redo"):
                patch = self._travel(kind, tab)
            elif kind == "check":
                key = self.view.key_of(request.text("issue"))
                is_new = request.flag("checked", True) != (key in self.document.checked)
                patch = self.commit(Outcome(Step("Check entry", toggled=(key,)) if is_new else None), tab)
            elif kind == "preset":
                patch = self.switch(self.rules_for(request), tab)
            else:
                patch = self.commit(KINDS[kind](Edits(self.document, self.setting), request), tab)
            if serial is not None:
                self._serials[tab] = serial
            return patch

    def rules_for(self, request: Request) -> Rules:
        return replace(self.document.rules, presets=(request.choice("name", preset_choices()),))

    def setting_for(self, rules: Rules) -> Setting:
        return Setting(self.document.frame, rules, self._options)

    def switch(self, rules: Rules, tab: str = _TASK) -> Json:
        with self.lock:
            if rules == self.document.rules:
                return self.unchanged(tab)
            return self.commit(Edits(self.document, self.setting_for(rules)).under(rules), tab)

    def commit(self, outcome: Outcome, tab: str = _TASK) -> Json:
        with self.lock:
            if outcome.step is None:
                return self.unchanged(tab, outcome.message)
            change = self.journal.record("do", outcome.step)
            assert change
            return self._publish(change, tab, outcome.focus, outcome.message)

    def show_sync(self, breaches: Iterable[Breach]) -> None:
        with self.lock:
            if any((issues := self.view.take_sync(breaches)).values()):
                self.revision += 1
                self._send(self.unchanged(_TASK) | {"issues": issues})

    def unchanged(self, tab: str, message: str | None = None) -> Json:
        empty: Json = {"splices": [], "issues": {"removed": [], "added": []}, "focus": None, "reload": False}
        return empty | {"revision": self.revision, "tab": tab, "state": self.state(), "message": message}

    def tell(self, event: str, content: Json) -> None:
        with self.lock:
            for listener in self._listeners:
                listener(event, content)

    def listen(self, listener: Listener, since: int) -> None:
        """It first hears what it has missed since that revision."""
        with self.lock:
            missed = [patch for patch in self._patches if patch["revision"] > since]
            if len(missed) != self.revision - since:
                missed = [self.unchanged(_TASK) | {"reload": True}]
            for patch in missed:
                listener("patch", patch)
            listener("state", self.state())
            self._listeners = [*self._listeners, listener]

    def forget(self, listener: Listener) -> None:
        with self.lock:
            self._listeners = [each for each in self._listeners if each is not listener]

    def _refuse_conflict(self, request: Request, kind: str, tab: str) -> None:
        if not (request.has("cue") and request.has("revision")):
            return
        ids, entries = [request.number("cue")], self.document.entries
        if kind in ("merge", "cue_break") and (entry := self.document.by_id.get(ids[0])):
            ids += [each.id for each in entries[self.document.index(entry) + 1 :][:1]]
        for id in ids:
            changes = self._changed_by.get(id, {})
            if any(at > request.number("revision") for other, at in changes.items() if other != tab):
                raise ConflictError("That cue has just been changed in another tab, or by a task.")

    def _travel(self, kind: str, tab: str) -> Json:
        step = self.document.next_undo if kind == "undo" else self.document.next_redo
        if step is None:
            return self.unchanged(tab, f"Nothing to {kind}.")
        if step.rules:
            self.setting_for(step.rules)  # Raises if a preset's file has gone since.
        change = self.journal.record(kind)
        assert change
        focus = None if change.step.rules else next((entry.id for entry in change.step.added), None)
        return self._publish(change, tab, focus, None)

    def _publish(self, change: Change, tab: str, focus: int | None, message: str | None) -> Json:
        self.revision += 1
        for entry in change.step.added:
            self._changed_by.setdefault(entry.id, {})[tab] = self.revision
        if change.step.rules:
            self.setting = self.setting_for(self.document.rules)
            self.view, parts = View(self.document, self.setting), None
        else:
            parts = self.view.follow(change)
        return self._send(self.unchanged(tab, message) | (parts or {"reload": True}) | {"focus": focus})

    def _send(self, patch: Json) -> Json:
        self._patches.append(patch)
        self.tell("patch", patch)
        return patch


def preset_choices() -> list[str]:
    """The built-in presets that are not a language's."""
    return [layer.path.stem for layer in list_presets() if layer.language is None]
