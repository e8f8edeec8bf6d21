"""Holds the cues to the recording's speech, as `captioner check --media` does.

That takes the whole file into account, so it runs apart from the edits, whenever they pause.
"""

import threading
from pathlib import Path

from captioner.core.context import JobContext, get_logger
from captioner.core.errors import CaptionerError, JobCancelledError
from captioner.editing.session import Session
from captioner.editing.view import Json
from captioner.pipeline.check import Checker
from captioner.pipeline.check_sync import check_sync
from captioner.pipeline.job import JobRunner

_log = get_logger(__name__)

_PAUSE_S = 0.7
_LAST_WAIT_S = 0.5


class SyncWatch:
    def __init__(self, session: Session, recording: Path, runner: JobRunner) -> None:
        self._session, self._recording, self._runner = session, recording, runner
        self._changed, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="sync check", daemon=True)
        session.listen(self._hear, session.revision)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._changed.set()
        self._thread.join(_LAST_WAIT_S)

    def _hear(self, event: str, content: Json) -> None:
        if event == "patch" and (content["splices"] or content["reload"]):
            self._changed.set()

    def _run(self) -> None:
        tracks = self._session.setting.frame.media.audio_tracks
        try:
            with (job := JobContext(cancel=[self._closed])).running():
                track = tracks[0] if len(tracks) == 1 else None
                activity = Checker(self._runner, job).find_speech(self._recording, track)
        except JobCancelledError:
            return
        except CaptionerError as error:
            _log.warning("The cues are not compared with the speech. %s", error)
            return
        while activity is not None and not self._closed.is_set():
            self._changed.clear()
            entries, setting, _ = self._session.snapshot()
            # VAD does not hear singing.
            breaches = [] if setting.preset.singing else check_sync([e.cue for e in entries], activity)
            with self._session.lock:
                if not self._changed.is_set():
                    self._session.show_sync(breaches)
            self._changed.wait()
            while self._changed.is_set() and not self._closed.is_set():
                self._changed.clear()
                self._closed.wait(_PAUSE_S)
