"""Many files: plan, run the job for each, and report."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from captioner.core.cores import usable_cores
from captioner.core.errors import OptionError, OutputError
from captioner.core.job import Batch, Options, Output, Place, StrPath, as_place
from captioner.core.job_report import BatchReport, FileReport
from captioner.core.progress import Step
from captioner.core.types import Finding
from captioner.pipeline import atomic, job, sources
from captioner.pipeline.batch_plan import Plan, Task, plan_batch
from captioner.pipeline.batch_worker import Notices, files_at_once, run_task
from captioner.pipeline.outputs import check_outputs, known_formats

if TYPE_CHECKING:
    from captioner.pipeline.api import Captioner

FILES_STEP = "Captioning files"


def run_batch(
    captioner: Captioner,
    inputs: StrPath | Iterable[StrPath],
    batch: Batch,
    options: Options,
    on_file: Callable[[FileReport], None] | None,
) -> BatchReport:
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    plan = _prepare(paths, batch, options)
    summary = None if batch.summary is None else as_place(batch.summary)
    earlier = _read_summary(summary)
    reports = [_with_earlier_figures(report, earlier) for report in plan.settled]
    announce = on_file or (lambda report: None)
    for report in reports:
        announce(report)
    try:
        if plan.tasks:
            with closing(_run(captioner, plan.tasks, options, batch.ray)) as outcomes:
                for done, report in enumerate(outcomes, 1):
                    reports.append(report)
                    announce(report)
                    captioner.progress(Step(FILES_STEP, done, len(plan.tasks)))
    except BaseException:
        if summary is not None and len(reports) > len(plan.settled):
            with suppress(OutputError):  # So that the next run can report on these files too.
                _write_summary(summary, _ranked(reports))
        raise
    result = _ranked(reports)
    if summary is not None:
        _write_summary(summary, result)
    return result


def _prepare(paths: Sequence[Path], batch: Batch, options: Options) -> Plan:
    """What would fail for every file fails here, once."""
    formats = known_formats(batch.formats)
    if not formats:
        raise OptionError("A batch needs at least one format.")
    inputs = job.side_inputs(options)
    plan = plan_batch(paths, replace(batch, formats=formats), job.listen_options(options).language)
    if len(plan.tasks) + len(plan.settled) > 1:
        for name in ("script", "text", "media"):
            if getattr(options, name) is not None:
                raise OptionError(f"--{name} belongs to one input, so it cannot be used with several.")
    outputs = [output for task in plan.tasks for output in task.outputs]
    if batch.folder is not None and outputs:
        for folder in {Path(batch.folder), *(output.path.parent for output in outputs)}:
            atomic.make_folder(folder)
        atomic.check_writable(Path(batch.folder, ".captioner"), replace=True)
    if batch.summary is not None:
        # It may replace neither an input nor the captions of this run or an earlier one.
        inputs += [task.source for task in plan.tasks]
        inputs += [Path(name) for report in plan.settled for name in (report.source, *report.outputs)]
        summary = Output(batch.summary, "json")
        name = Path(str(summary.place)).name.casefold()
        check_outputs([summary, *(o for o in outputs if o.path.name.casefold() == name)], inputs)
    return plan


def _run(
    captioner: Captioner, tasks: Sequence[Task], options: Options, ray: str | None
) -> Generator[FileReport, None, None]:
    if ray is not None:
        from captioner.pipeline.cluster import run_on_cluster

        captioner.progress(Step(FILES_STEP, 0, len(tasks)))
        yield from run_on_cluster(ray, tasks, options, captioner.models)
        return
    if options.text is None and any(not sources.is_named_as_words(t.source) for t in tasks):
        captioner.load()
    captioner.progress(Step(FILES_STEP, 0, len(tasks)))
    pool = ThreadPoolExecutor(files_at_once(tasks, captioner.models.threads or usable_cores()))
    logging.getLogger("captioner").addHandler(notices := Notices())
    try:
        for future in as_completed([pool.submit(run_task, captioner, task, options) for task in tasks]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Closing the Captioner stops those that are running.
        logging.getLogger("captioner").removeHandler(notices)


def _ranked(reports: Iterable[FileReport]) -> BatchReport:
    return BatchReport(
        tuple(sorted(reports, key=lambda r: (r.status != "failed", -r.review_score, r.source)))
    )


def _write_summary(place: Place, report: BatchReport) -> None:
    counts = {status: len(report.having(status)) for status in ("done", "skipped", "failed")}
    text = json.dumps({"version": 1, **counts, **asdict(report)}, ensure_ascii=False, indent=1)
    # A name that is not UTF-8 comes out as JSON's own escapes.
    atomic.write(place, f"{text}\n".encode(errors="backslashreplace"))


def _read_summary(place: Place | None) -> dict[str, FileReport]:
    """What an earlier run found, by source. Any other file at that name is simply replaced."""
    if not isinstance(place, Path) or atomic.is_stream(place):
        return {}
    reports = {}
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        for entry in json.loads(place.read_bytes())["files"]:
            entry |= {key: tuple(entry[key]) for key in ("outputs", "notices", "warnings")}
            entry["findings"] = tuple(Finding(**finding) for finding in entry["findings"])
            reports[entry["source"]] = FileReport(**entry | {"review_score": float(entry["review_score"])})
    return reports


def _with_earlier_figures(report: FileReport, earlier: dict[str, FileReport]) -> FileReport:
    before = earlier.get(report.source)
    if report.status != "skipped" or before is None or before.status == "failed":
        return report
    return replace(before, status="skipped", outputs=report.outputs)
