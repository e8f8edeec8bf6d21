"""Many files: plan, run the job for each, and report."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from captioner.batch.inputs import find_files
from captioner.batch.names import output_folders
from captioner.batch.plan import FolderPlan, Request, Task
from captioner.batch.recorder import Recorder
from captioner.batch.summary import read_summary, with_earlier_figures, write_summary
from captioner.batch.worker import Outcome, files_at_once, needs_model, run_task
from captioner.config.options import side_inputs, transcribe_options
from captioner.config.speakers import speaker_options
from captioner.config.translation import target_languages
from captioner.core.context import JobContext
from captioner.core.cores import usable_cores
from captioner.core.errors import OptionError, OutputError
from captioner.core.files import identity, is_stream
from captioner.core.job import Batch, Options, Output, StrPath, as_place
from captioner.core.job_report import BatchReport, FileReport
from captioner.core.progress import Progress, Step
from captioner.formats import sources
from captioner.output import atomic
from captioner.output.checks import check_outputs, known_formats, named_for
from captioner.pipeline.job import JobRunner

CHECK_STEP = "Checking files"
FILES_STEP = "Captioning files"


def run_batch(
    runner: JobRunner,
    job: JobContext,
    inputs: Iterable[StrPath],
    batch: Batch,
    options: Options,
    on_file: Callable[[FileReport], None] | None,
) -> BatchReport:
    paths = list(map(Path, inputs))
    others = side_inputs(options)
    files, reports = find_files(paths, batch.exclude)
    request = _request(files, len(files) + len(reports), batch, options)
    summary = None if batch.summary is None else as_place(batch.summary)
    earlier = read_summary(summary, [*others, *files], may_replace=batch.overwrite)
    plans = _plan(files, paths, request, job.report)
    announce = on_file or (lambda report: None)
    with closing(Recorder(request.language_key)) as recorder:
        if not batch.dry_run:
            _check_places(plans, batch)
            plans = [recorder.reserve(plan, request) for plan in plans]
        elif summary is not None and not is_stream(summary):
            summary = None
        tasks = [task for plan in plans for task, _ in plan.tasks]
        reports += [with_earlier_figures(report, earlier) for plan in plans for report in plan.settled]
        if batch.dry_run:
            reports, tasks = reports + list(map(_planned, tasks)), []
        for report in reports:
            announce(report)
        settled = len(reports)
        try:
            with closing(_run(runner, job, tasks, options, batch.ray)) as outcomes:
                for number, outcome in outcomes:
                    recorder.finish(number, outcome)
                    reports.append(outcome.report)
                    announce(outcome.report)
                    job.report(Step(FILES_STEP, len(reports) - settled, len(tasks), task="files"))
        except BaseException:
            if summary is not None and len(reports) > settled:
                with suppress(OutputError):  # So that the next run can report on these files too.
                    write_summary(summary, _ranked(reports))
            raise
    result = _ranked(reports)
    if summary is not None:
        write_summary(summary, result)
    return result


def _request(files: Sequence[Path], count: int, batch: Batch, options: Options) -> Request:
    """What would fail for every file fails here, once."""
    formats = known_formats(batch.formats)
    if not formats:
        raise OptionError("A batch needs at least one format.")
    if batch.folder is not None and os.path.isfile(batch.folder):  # noqa: PTH113 (never raises)
        raise OutputError(f"Cannot write into {batch.folder}: it is not a folder.")
    speaker_options(options)
    for name in ("script", "text", "media"):
        if count > 1 and getattr(options, name) is not None:
            raise OptionError(f"--{name} belongs to one input, so it cannot be used with several.")
    return Request(
        replace(batch, formats=formats),
        transcribe_options(options).language,
        options.audio_track,
        has_script=options.script is not None or options.text is not None,
        word_inputs={identity(file) for file in files if sources.is_named_as_words(file)},
        targets=target_languages(options),
    )


def _plan(
    files: Sequence[Path], inputs: Sequence[Path], request: Request, progress: Progress
) -> list[FolderPlan]:
    target = request.batch.folder
    folders = output_folders(files, inputs, None if target is None else Path(target))
    plans, done, total = [], 0, sum(len(folder.sources) for folder in folders)
    for folder in folders:
        progress(Step(CHECK_STEP, done, total, task="files"))
        if request.targets:
            folder.name_for_translation()
        plans.append(FolderPlan(folder, request))
        done += len(folder.sources)
    progress(Step(CHECK_STEP, total, total, task="files"))
    return plans


def _check_places(plans: Sequence[FolderPlan], batch: Batch) -> None:
    if batch.folder is not None and (folders := [plan.folder.path for plan in plans if plan.tasks]):
        for folder in (Path(batch.folder), *folders):
            atomic.make_folder(folder)
        atomic.check_writable(Path(batch.folder, ".captioner"), replace=True)
    if batch.summary is not None:
        # It may replace the captions of neither this run nor an earlier one.
        summary = Output(batch.summary, "json", overwrite=True)
        name = Path(str(summary.place)).name.casefold()
        outputs = [task.expected(o) for plan in plans for task, _ in plan.tasks for o in task.outputs]
        finished = [Path(path) for plan in plans for report in plan.settled for path in report.outputs]
        check_outputs([summary, *(o for o in outputs if o.path.name.casefold() == name)], finished)


def _planned(task: Task) -> FileReport:
    paths = (*task.copies, *(output.path for output in named_for(task.outputs, task.language or "LANGUAGE")))
    return FileReport(
        str(task.source), "planned", tuple(map(str, paths)), notices=task.notices, reason=task.reason
    )


def _run(
    runner: JobRunner, job: JobContext, tasks: Sequence[Task], options: Options, ray: str | None
) -> Generator[tuple[int, Outcome], None, None]:
    """Each outcome comes with its task's index."""
    if not tasks:
        return
    if ray is not None:
        from captioner.batch.cluster import run_on_cluster

        job.report(Step(FILES_STEP, 0, len(tasks), task="files"))
        yield from run_on_cluster(ray, tasks, options, runner.models)
        return
    if options.translate and any(map(needs_model, tasks)):
        runner.translating((), options, job).check_before_listening()
    if options.text is None and any(map(needs_model, tasks)):
        runner.transcriber().load(job)
    job.report(Step(FILES_STEP, 0, len(tasks), task="files"))
    pool = ThreadPoolExecutor(files_at_once(tasks, runner.models.threads or usable_cores()))
    try:
        numbers = {
            pool.submit(run_task, runner, task, options, job.for_file()): n for n, task in enumerate(tasks)
        }
        for future in as_completed(numbers):
            yield numbers[future], future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # The batch's end stops those that are running.


def _ranked(reports: Iterable[FileReport]) -> BatchReport:
    return BatchReport(
        tuple(sorted(reports, key=lambda r: (r.status != "failed", -r.review_score, r.source)))
    )
