"""The main command, given folders or many files."""

import io
import logging
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

from captioner import registry
from captioner.api import Captioner
from captioner.cli.console import console
from captioner.cli.options import model_options
from captioner.cli.phrases import clock, counted, elapsed, printable
from captioner.cli.places import names_a_folder, target_named
from captioner.core.context import current_job
from captioner.core.job import Batch, Options
from captioner.core.job_report import CHANGED, FINISHED, BatchReport, FileReport
from captioner.core.progress import Step

_LISTED = 10
_LONG_MS = 120_000


def caption_batch(
    inputs: Sequence[str], flags: Mapping[str, Any], options: Options, formats: tuple[str, ...]
) -> None:
    if "-" in inputs or any(flags[name] for name in ("mux", "burn")):
        raise click.UsageError("Pipes, --mux and --burn take one input, and no folders.")
    summary = None if flags["summary"] is None else target_named(flags["summary"])
    batch = Batch(
        folder=_folder(flags["outputs"]),
        formats=formats,
        language_suffix=flags["language_suffix"],
        overwrite=flags["overwrite"],
        summary=summary,
        ray=flags["ray"],
        exclude=flags["exclude"],
        dry_run=flags["dry_run"],
    )
    started = time.monotonic()
    console.addFilter(_is_about_no_file)
    # Ray prints its own troubles on standard output, where they would spoil the results.
    chatter = redirect_stdout(sys.stderr if console.debug else io.StringIO()) if batch.ray else nullcontext()
    with chatter, Captioner(model_options(flags), _progress) as captioner:
        report = captioner.caption_many(inputs, batch, options, _Announcer())
    console.end_bars()
    if not console.quiet:
        lines = _plan(report) if batch.dry_run else _summary(report, time.monotonic() - started)
        click.echo(printable("\n".join(lines)), err=summary is not None and not isinstance(summary, Path))
    if report.having("failed"):
        raise click.exceptions.Exit(1)


def _folder(names: Sequence[str]) -> str | None:
    if not names:
        return None
    name = names[0]
    looks_like_file = name == "-" or Path(name).suffix[1:].lower() in registry.names("writers")
    if len(names) > 1 or (looks_like_file and not names_a_folder(name)):
        raise click.UsageError(
            "Here -o takes one folder. Choose its formats with --format, which may repeat."
        )
    return name


def _is_about_no_file(record: logging.LogRecord) -> bool:
    """A file's notices are shown with its name, when it is done."""
    job = current_job()
    return record.levelno < logging.INFO or job is None or not job.is_in_batch


def _progress(step: Step) -> None:
    if step.unit != "ms" or (step.total or 0) >= _LONG_MS:  # Short files' bars would only flicker.
        console.progress(step)


class _Announcer:
    """Names trouble as it happens. A notice that every file would repeat is shown once."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def __call__(self, file: FileReport) -> None:
        if file.status == "skipped":  # Its notices are those of the run that made it.
            return
        for notice in file.notices:
            if notice not in self._shown:
                self._shown.add(notice)
                console.notice(_about(file, notice))
        for warning in file.warnings:
            console.warn(_about(file, warning))
        if file.error is not None:
            console.error(_about(file, file.error))


def _about(file: FileReport, message: str) -> str:
    return message if file.source in message else f"{file.source}: {message}"


def _plan(report: BatchReport) -> list[str]:
    lines = []
    for file in sorted(report.files, key=lambda file: file.source):
        if file.status == "planned":
            lines.append(f"Caption {file.source} as {', '.join(file.outputs)}: {file.reason}")
        elif file.status == "skipped":
            lines.append(f"Skip {file.source}: {file.reason}")
    parts = [f"Would caption {counted(len(report.having('planned')), 'file')}", *_others(report, "skip")]
    return [*lines, "; ".join(parts) + ". Nothing was written."]


def _summary(report: BatchReport, seconds: float) -> list[str]:
    done = report.having("done")
    length = sum(file.duration_ms for file in done)
    heard = f" ({clock(length)})" if length else ""
    parts = [
        f"Captioned {counted(len(done), 'file')}{heard} in {elapsed(seconds)}",
        *_others(report, "skipped"),
    ]
    skipped = [f"{f.source}: {f.reason}" for f in report.having("skipped") if f.reason != FINISHED]
    redone = [f"{file.source}: {file.reason}" for file in done if file.reason == CHANGED]
    doubtful = [f"{file.source}: {_reasons(file)}" for file in report.files if file.review_score > 0]
    return [
        "; ".join(parts) + ".",
        *_listed("Skipped:", skipped),
        *_listed("Done again:", redone),
        *_listed("Failed:", [file.source for file in report.having("failed")]),  # Each error came earlier.
        *_listed("Review first:", doubtful),
    ]


def _others(report: BatchReport, skip: str) -> list[str]:
    skipped, failed = report.having("skipped"), report.having("failed")
    finished = sum(file.reason == FINISHED for file in skipped)
    counts = (
        (finished, f"{skip} {finished:,} already finished (--overwrite does them again)"),
        (len(skipped) - finished, f"{skip} {len(skipped) - finished:,} with no need of new captions"),
        (len(failed), f"{len(failed):,} failed"),
    )
    return [text for count, text in counts if count]


def _listed(heading: str, rows: Sequence[str]) -> list[str]:
    more = [f"and {len(rows) - _LISTED:,} more; --summary FILE lists them all"] * (len(rows) > _LISTED)
    return [heading, *(f"  {row}" for row in (*rows[:_LISTED], *more))] if rows else []


def _reasons(file: FileReport) -> str:
    reasons = [] if file.words else ["no speech found"]
    if file.findings:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in file.findings))
        reasons.append(f"{counted(len(file.findings), 'passage')} ({kinds})")
    if file.doubtful_words:
        reasons.append(f"{file.doubtful_words:,} of {counted(file.words, 'word')} doubtful")
    breaches = ((file.preset_errors, "preset error"), (file.preset_warnings, "preset warning"))
    return ", ".join(reasons + [counted(count, noun) for count, noun in breaches if count])
