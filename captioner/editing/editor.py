"""All that a page can ask of the editor: edits, saving, exports, and the work that takes long."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from captioner import registry
from captioner.core.context import JobContext, get_logger
from captioner.core.job import BURN, Options, Output
from captioner.core.options import ModelOptions
from captioner.core.progress import Progress, no_progress
from captioner.core.types import Span
from captioner.editing import files
from captioner.editing.document import ConflictError, EditError, Rules
from captioner.editing.edits import Edits
from captioner.editing.hearing import Hearing, find_span
from captioner.editing.opening import open_journal, rules_of
from captioner.editing.requests import Request
from captioner.editing.session import Listener, Session, preset_choices
from captioner.editing.sync import SyncWatch
from captioner.editing.tasks import Tasks, with_warnings
from captioner.editing.view import Json
from captioner.editing.workspace import Workspace
from captioner.formats.paths import display_name
from captioner.media.shots import find_shot_changes
from captioner.output.writing import render_bytes
from captioner.pipeline.job import JobRunner
from captioner.pipeline.playback import Playable, playable_versions
from captioner.text.languages import UNDETERMINED, parse_language

_log = get_logger(__name__)

_WITHOUT_SPEAKERS = ("srt", "stl", "itt")
_BURN_SUFFIXES = (".mp4", ".mkv", ".mov")


@contextmanager
def open_editor(
    workspace: Workspace, options: Options, models: ModelOptions, progress: Progress = no_progress
) -> Iterator["Editor"]:
    """The caller holds the workspace."""
    with ExitStack() as stack:
        stack.callback((runner := JobRunner(models)).close)
        with (job := JobContext(progress)).running():
            journal = open_journal(workspace, options, runner, job)
            name, asked = display_name(workspace.file.name), rules_of(options)
            session = Session(journal, options, name)
            editor = Editor(workspace, session, runner)
            stack.callback(editor.close)
            # The same command as last time leaves the preset that was chosen in the page since.
            if asked not in (Rules(), replace(journal.asked, shot_changes_ms=None)):
                editor.switch(job, replace(asked, shot_changes_ms=journal.document.rules.shot_changes_ms))
                journal.record("asked", asked)
        editor.notices = [notice.message for notice in job.notices]
        editor.start_task(Request({"kind": "playable"}))
        if session.document.is_authored and session.setting.frame.media.audio_tracks:
            stack.callback(SyncWatch(session, workspace.recording, runner).close)
        yield editor


class Editor:
    def __init__(self, workspace: Workspace, session: Session, runner: JobRunner) -> None:
        self.workspace, self.session = workspace, session
        self.tasks = Tasks(partial(session.tell, "task"))
        self.notices: list[str] = []
        """From opening the file. The first page shows them."""
        self.playables: list[Playable] = []
        """The last is the best so far."""
        self._hearing = Hearing(workspace.recording, runner)
        self._writing = threading.Lock()
        self._wanted = session.document.rules

    def close(self) -> None:
        self.tasks.close()
        self._hearing.close()

    def content(self) -> Json:
        notices, self.notices = self.notices, []
        return self.session.content() | {
            "title": display_name(self.workspace.recording.name),
            "source": self._source(),
            "tasks": self.tasks.states(),
            "presets": preset_choices(),
            "formats": registry.names("writers"),
            "canBurn": True,
            "canRecognize": bool(self.session.setting.frame.media.audio_tracks),
            "notices": notices,
        }

    def listen(self, listener: Listener, since: int) -> None:
        with self.session.lock:
            self.session.listen(listener, since)
            listener("source", {"source": self._source()})
            for state in self.tasks.states(with_recent=True):
                listener("task", state)

    def edit(self, request: Request) -> Json:
        session, tab = self.session, request.text("tab", "")
        if request.text("type", "") == "preset":
            self._wanted = rules = session.rules_for(request)
            if session.setting_for(rules).lacks_shots:
                with suppress(ConflictError):  # The task that is looking already will make this switch.
                    self.tasks.start("preset", self.switch)
                return session.unchanged(tab, "Finding the shot changes first.")
        return session.edit(request)

    def switch(self, job: JobContext, rules: Rules | None = None) -> str | None:
        """To these rules, or else to those that a page has asked for last."""
        rules = self._wanted = rules or self._wanted
        shots = rules.shot_changes_ms
        if self.session.setting_for(rules).lacks_shots:
            shots = find_shot_changes(self.workspace.recording, None, job.report)
        job.check()
        message: str | None = self.session.switch(replace(self._wanted, shot_changes_ms=shots))["message"]
        return message

    def save(self) -> Json:
        session, journal = self.session, self.session.journal
        with self._writing, (job := JobContext()).running():
            entries, setting, version = session.snapshot()
            content = files.render_as_opened(entries, setting, journal.opened)
            path, message = files.save(self.workspace, journal, content)
            if journal.opened.format in _WITHOUT_SPEAKERS and any(entry.speakers for entry in entries):
                message += " Its format has no place for speakers' names. To keep them, export JSON or VTT."
            with session.lock:
                journal.note("saved", str(path), files.stamp_of(path), version, path == self.workspace.file)
                session.tell("state", state := session.state())
        return {"message": with_warnings(message, job), "state": state}

    def export(self, request: Request) -> Json:
        format = request.choice("format", registry.names("writers"))
        with self._writing, (job := JobContext()).running():
            message = self._write(format, f".{format}", "", job)
        return {"message": with_warnings(message, job)}

    def download(self, request: Request) -> tuple[str, bytes]:
        """The file's name and content."""
        format = request.choice("format", registry.names("writers"))
        entries, setting, _ = self.session.snapshot()
        content = render_bytes(files.for_export(entries, setting, format), format)
        return f"{display_name(self.workspace.file.stem)}.{format}", content

    def start_task(self, request: Request) -> Json:
        kind = request.choice("kind", ("recognize", "burn", "playable"))
        if kind == "recognize":
            return self.tasks.start(kind, self._plan_recognition(request))
        if kind == "playable":
            return self.tasks.start(kind, partial(self._make_playable, request.flag("distrust")))
        suffix = self.workspace.recording.suffix.lower()
        return self.tasks.start(
            kind, partial(self._write, BURN, suffix if suffix in _BURN_SUFFIXES else ".mp4", "captioned")
        )

    def _source(self) -> str | None:
        return f"media?version={len(self.playables)}" if self.playables else None

    def _make_playable(self, distrust: bool, job: JobContext) -> None:
        media = self.session.setting.frame.media
        for version in playable_versions(self.workspace.recording, media, job.report, distrust=distrust):
            self.playables.append(version)
            self.session.tell("source", {"source": self._source()})

    def _write(self, format: str, suffix: str, label: str, job: JobContext) -> str:
        (entries, setting, _), journal = self.session.snapshot(), self.session.journal
        path = files.free_name(self.workspace, journal.exports, suffix, label)
        output = Output(path, format, replace=False, overwrite=path.exists())
        files.write(self.workspace, output, files.for_export(entries, setting, format), job.report)
        with self.session.lock:
            journal.note("exported", str(path), files.stamp_of(path))
        return f"Wrote {path}."

    def _plan_recognition(self, request: Request) -> Callable[[JobContext], str | None]:
        session, (entries, setting, _) = self.session, self.session.snapshot()
        media, language = setting.frame.media, setting.frame.language
        if not media.audio_tracks:
            raise EditError("The recording has no sound.")
        old, span = find_span(entries, Span(request.number("start"), request.number("end")), media)
        language = parse_language(request.text("language")) if request.has("language") else language
        options = replace(setting.options, language=None if language == UNDETERMINED else language)

        def work(job: JobContext) -> str | None:
            heard = self._hearing.recognize(span, options, media, job)
            job.check()
            with session.lock:
                outcome = Edits(session.document, session.setting).recognized(old, heard)
                session.commit(outcome)
            return outcome.message

        return work
