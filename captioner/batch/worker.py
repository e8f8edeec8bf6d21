"""One file of a batch, here or on a cluster: the job, with its outcome and notices as a report."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from captioner.batch.plan import Task
from captioner.batch.source import Fingerprint, Source
from captioner.core.captions import Captions
from captioner.core.clip import MAX_CLIP_MS
from captioner.core.context import JobContext, get_logger
from captioner.core.digests import file_digest
from captioner.core.errors import CaptionerError, JobCancelledError
from captioner.core.job import ORIGINAL, Options, Output
from captioner.core.job_report import CHANGED, FileReport, describe
from captioner.formats import sources
from captioner.formats.low_confidence import words_to_check
from captioner.output import atomic, written
from captioner.output.checks import named_for
from captioner.pipeline.job import JobRunner

_log = get_logger(__name__)

_WORDS_PER_SECOND = 2.5
_WINDOWS_PER_THREAD = 4
_SAMPLED_FILES = 8


@dataclass(frozen=True, slots=True)
class Outcome:
    report: FileReport
    source: Fingerprint | None = None
    """The source just before it was read."""
    digests: Mapping[str, str | None] = field(default_factory=dict)
    """Of each output as it was written, by file name."""


def run_task(runner: JobRunner, task: Task, options: Options, job: JobContext) -> Outcome:
    try:
        with job.running():
            outcome = _run(runner, task, options, job)
    except JobCancelledError:
        raise
    except Exception as error:  # Whatever one file does, the rest go on.
        _log.debug("%s failed", task.source, exc_info=True)
        outcome = Outcome(FileReport(str(task.source), "failed", error=describe(error)))
    notices = outcome.report.notices + tuple(n.message for n in job.notices if not n.is_warning)
    warnings = tuple(notice.message for notice in job.notices if notice.is_warning)
    return replace(outcome, report=replace(outcome.report, notices=notices, warnings=warnings))


def needs_model(task: Task) -> bool:
    return bool(task.outputs) and not sources.is_named_as_words(task.source)


def files_at_once(tasks: Sequence[Task], threads: int) -> int:
    """Enough files to fill every core's batch of windows, and no more, since each holds temporary audio."""
    recordings = [task.source for task in tasks if needs_model(task)]
    if len(recordings) <= 2:
        return 2
    from captioner.media.probe import probe

    durations = []
    for recording in recordings[:: math.ceil(len(recordings) / _SAMPLED_FILES)]:
        with suppress(CaptionerError):
            if recording.is_file():
                durations.append(probe(recording).duration_ms)
    typical_ms = sorted(durations)[len(durations) // 2] if durations else 0
    return max(2, math.ceil(threads * _WINDOWS_PER_THREAD / max(1, typical_ms / MAX_CLIP_MS)))


def _run(runner: JobRunner, task: Task, options: Options, job: JobContext) -> Outcome:
    source = Source(task.source, str(task.source.parent))
    fingerprint = source.fingerprint and replace(source.fingerprint, digest=source.digest)
    for new, old in task.copies.items():
        if not new.exists():
            atomic.write(new, old.read_bytes(), replace=False)
    digests: dict[str, str | None] = {new.name: None for new in task.copies}
    report, paths = FileReport(str(task.source), "skipped"), list(task.copies)
    if task.outputs:
        outputs = [output for output in task.outputs if _is_due(task.expected(output), task)]
        _record_untouched(task.replaces)
        captions = runner.run(task.source, outputs, _for_outputs(options, outputs), job)
        language = captions.spoken.language
        digests |= {output.path.name: file_digest(output.path) for output in named_for(outputs, language)}
        report = _report(task.source, captions)
        paths += [output.path for output in named_for(task.outputs, language)]
    for path, digest in task.replaces.items():
        if task.reason == CHANGED and digest is not None and path not in paths:  # Its language is another.
            _log.warning("%s was made before the change, and is now out of date.", path)
    report = replace(report, outputs=tuple(map(str, paths)), reason=task.reason, notices=task.notices)
    return Outcome(report, fingerprint, digests)


def _for_outputs(options: Options, outputs: Sequence[Output]) -> Options:
    """A language whose files are all there is not translated again."""
    languages = [output.language for output in outputs if output.language]
    if len(languages) < len(outputs):
        return options
    translates = any(language != ORIGINAL for language in languages)
    return replace(options, translate=languages * translates, bilingual=options.bilingual and translates)


def _is_due(output: Output, task: Task) -> bool:
    """A worker that died, or another batch, may have written it since the plan."""
    return output.language_suffix or output.path in task.replaces or not os.path.isfile(output.path)  # noqa: PTH113


def _record_untouched(outputs: Mapping[Path, str | None]) -> None:
    """Tell the job which outputs are untouched. It knows only those that this user wrote, at this path.

    The job looks again as it writes, so a correction made in the meantime is kept too.
    """
    for path, digest in outputs.items():
        with suppress(OSError):
            stamp = written.stamp(path, "")
            if digest is not None or written.last_stamp(path) is None:
                written.remember(path, stamp if digest == file_digest(path) else "edited")


def _report(source: Path, captions: Captions) -> FileReport:
    transcript = captions.spoken
    errors = sum(breach.is_error for breach in captions.breaches)
    return FileReport(
        str(source),
        "done",
        language=transcript.language,
        duration_ms=transcript.media.duration_ms,
        cues=len(captions.cues),
        words=len(transcript.words),
        doubtful_words=len(words_to_check(transcript)),
        preset_errors=errors,
        preset_warnings=len(captions.breaches) - errors,
        findings=captions.findings,
        review_score=_review_score(captions),
    )


def _review_score(captions: Captions) -> float:
    """A share, so that a long clean film does not outrank a short bad clip. No words at all ranks first."""
    words, findings = captions.spoken.words, captions.findings
    if not words:
        return 100.0
    passages = sum(max(1, (f.end_ms - f.start_ms) / 1000 * _WORDS_PER_SECOND) for f in findings)
    breaches = sum(1 if breach.is_error else 0.2 for breach in captions.breaches)
    trouble = len(words_to_check(captions.spoken)) + passages + breaches
    return round(min(100.0, 100 * trouble / (len(words) + passages)), 2)
