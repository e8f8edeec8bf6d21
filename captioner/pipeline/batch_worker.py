"""One file of a batch, here or on a cluster: the job, with its outcome and notices as a report."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from captioner.core.captions import Captions
from captioner.core.errors import CaptionerError
from captioner.core.job import Options
from captioner.core.job_report import FileReport, describe
from captioner.formats.doubts import find_doubtful
from captioner.pipeline import sources
from captioner.pipeline.batch_plan import Finished, Task
from captioner.pipeline.outputs import named_for

if TYPE_CHECKING:
    from captioner.pipeline.api import Captioner

_log = logging.getLogger(__name__)

_WORDS_PER_SECOND = 2.5
_WINDOW_MS = 30_000
_WINDOWS_PER_THREAD = 4
_SAMPLED_FILES = 8

_records: ContextVar[list[logging.LogRecord] | None] = ContextVar("records", default=None)


class Notices(logging.Handler):
    """While attached to the captioner logger, it puts each file's notices in that file's report."""

    def __init__(self) -> None:
        super().__init__()
        self._strays: SimpleQueue[logging.LogRecord] = SimpleQueue()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            records = _records.get()
            (self._strays.put if records is None else records.append)(record)

    def add_strays(self, report: FileReport) -> FileReport:
        """Add what the models' own threads have said. On a cluster, nobody else hears it."""
        records = []
        with suppress(Empty):
            while True:
                records.append(self._strays.get_nowait())
        return _with_records(report, records)

    @staticmethod
    def takes(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.INFO and _records.get() is not None


def run_task(captioner: Captioner, task: Task, options: Options) -> FileReport:
    records: list[logging.LogRecord] = []
    token = _records.set(records)
    try:
        report = _caption(captioner, task, options)
    except Exception as error:  # Whatever one file does, the rest go on.
        _log.debug("%s failed", task.source, exc_info=True)
        report = FileReport(str(task.source), "failed", error=describe(error))
    finally:
        _records.reset(token)
    return _with_records(report, records)


def _with_records(report: FileReport, records: Sequence[logging.LogRecord]) -> FileReport:
    return replace(
        report,
        notices=report.notices + tuple(r.getMessage() for r in records if r.levelno == logging.INFO),
        warnings=report.warnings + tuple(r.getMessage() for r in records if r.levelno > logging.INFO),
    )


def files_at_once(tasks: Sequence[Task], threads: int) -> int:
    """Enough files to fill every core's batch of windows, and no more, since each holds temporary audio."""
    recordings = [task.source for task in tasks if not sources.is_named_as_words(task.source)]
    if len(recordings) <= 2:
        return 2
    from captioner.media.probe import probe

    durations = []
    for recording in recordings[:: math.ceil(len(recordings) / _SAMPLED_FILES)]:
        with suppress(CaptionerError):
            if recording.is_file():
                durations.append(probe(recording).duration_ms)
    typical_ms = sorted(durations)[len(durations) // 2] if durations else 0
    return max(2, math.ceil(threads * _WINDOWS_PER_THREAD / max(1, typical_ms / _WINDOW_MS)))


def _caption(captioner: Captioner, task: Task, options: Options) -> FileReport:
    # A worker that died may have written some of them.
    missing = [output for output in task.outputs if output.language_suffix or not Finished().file(output)]
    captions = captioner.caption(task.source, *missing, options=options)
    transcript = captions.transcript
    errors = sum(breach.is_error for breach in captions.breaches)
    return FileReport(
        str(task.source),
        "done",
        tuple(str(output.place) for output in named_for(task.outputs, transcript.language)),
        language=transcript.language,
        duration_ms=transcript.media.duration_ms,
        cues=len(captions.cues),
        words=len(transcript.words),
        doubtful_words=len(find_doubtful(transcript)),
        preset_errors=errors,
        preset_warnings=len(captions.breaches) - errors,
        findings=transcript.findings,
        review_score=_review_score(captions),
    )


def _review_score(captions: Captions) -> float:
    """A share, so that a long clean film does not outrank a short bad clip. No words at all ranks first."""
    words, findings = captions.transcript.words, captions.transcript.findings
    if not words:
        return 100.0
    passages = sum(max(1, (f.end_ms - f.start_ms) / 1000 * _WORDS_PER_SECOND) for f in findings)
    breaches = sum(1 if breach.is_error else 0.2 for breach in captions.breaches)
    trouble = len(find_doubtful(captions.transcript)) + passages + breaches
    return round(min(100.0, 100 * trouble / (len(words) + passages)), 2)
