"""`captioner check`: what a delivery desk would reject in subtitle files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from captioner.cli import options
from captioner.cli.console import console
from captioner.cli.phrases import counted, printable
from captioner.cli.places import names_a_folder, source_named

if TYPE_CHECKING:
    from captioner.core.captions import Breach, Captions
    from captioner.core.job_report import CheckedFile


@click.command("check", cls=options.GroupedCommand)
@click.argument(
    "files",
    metavar="FILE|FOLDER...",
    nargs=-1,
    required=True,
    type=options.PATH,
    callback=options.expand_wildcards,
)
@options.presets
@options.limits
@options.fps
@options.language
@options.encoding
@options.flag(
    "Recording",
    "--media",
    type=options.PATH,
    metavar="VIDEO|FOLDER",
    help="Also hold the cues to its speech, length, frames and shot changes. A folder's are matched by name.",
)
@options.flag(
    "Recording",
    "--audio-track",
    type=click.IntRange(min=1),
    metavar="N",
    help="Counted from 1. Chosen when absent.",
)
@options.flag("General", "--json", "as_json", is_flag=True, help="Print the report as JSON.")
@options.flag("General", "--strict", is_flag=True, help="Exit with 1 on warnings too.")
@options.verbosity
@click.pass_context
def command(ctx: click.Context, /, files: tuple[str, ...], as_json: bool, strict: bool, **flags: Any) -> None:
    """Report what a delivery desk would reject in subtitle files. "-" reads standard input.

    Errors give exit status 1: a line or cue over the limits, an overlap, a speed that nobody could read, an
    unclosed tag, a double space, and under netflix or bbc a bad break or a stray dash. With --media, so do a
    shift, a drift and a cue past the end. The rest, such as speech with no cue, are warnings.

    \b
      captioner check film.srt --preset netflix --media film.mp4
      captioner check subs/ --media season/
      captioner check film.vtt --language ja --json
    """
    from captioner.api import Captioner
    from captioner.core.job_report import CheckedFile

    job = options.job_options(flags)
    is_single = len(files) == 1 and not names_a_folder(files[0])
    if "-" in files and not is_single:
        raise click.UsageError("- cannot be checked together with files.")
    with Captioner(progress=console.progress) as captioner:
        if is_single and not (flags["media"] and names_a_folder(flags["media"])):
            checked = [CheckedFile(files[0], captioner.check(source_named(files[0]), job))]
        else:
            checked, is_single = captioner.check_many(files, job), False
    console.end_bars()
    if as_json:
        import json

        report = _report(checked[0]) if is_single else _report_all(checked)
        click.echo(json.dumps(report, ensure_ascii=False, indent=2))
    else:
        texts = [*map(_render_text, checked), *([] if is_single else [_render_summary(checked, strict)])]
        click.echo("\n\n".join(texts))
    if any(_fails(file, strict) for file in checked):
        ctx.exit(1)


def _fails(file: CheckedFile, strict: bool) -> bool:
    return file.captions is None or any(strict or breach.is_error for breach in file.captions.breaches)


def _render_text(file: CheckedFile) -> str:
    from captioner.core.timecode import format_clock
    from captioner.cues.check import summarize
    from captioner.text.languages import UNDETERMINED, language_name

    if (captions := file.captions) is None:
        return printable(f"{file.source}: not checked. {file.error}")
    lines = [
        f"{f'cue {breach.cue_number}' if breach.cue_number else 'gap'}  {format_clock(breach.start_ms)}  "
        f"{'error' if breach.is_error else 'warning'}  {breach.rule}: {breach.message}"
        for breach in captions.breaches
    ]
    count, language = len(captions.cues), captions.preset.language
    rules = "general" if language == UNDETERMINED else language_name(language)
    summary = (
        f"{file.source}: {count} cue{'s' * (count != 1)}, {rules} rules: {summarize(captions.breaches)}."
    )
    return "\n".join(map(printable, [*lines, summary]))


def _render_summary(files: list[CheckedFile], strict: bool) -> str:
    from captioner.cues.check import summarize

    read = [file for file in files if file.captions is not None]
    failed = sum(_fails(file, strict) for file in read)
    counts = f"{len(read) - failed} passed, {failed} failed"
    counts += f", {len(files) - len(read)} not checked" * (len(read) < len(files))
    breaches = [breach for file in files if file.captions for breach in file.captions.breaches]
    return f"{counted(len(files), 'file')}: {counts}; {summarize(breaches)}."


def _report(file: CheckedFile) -> dict[str, Any]:
    if (captions := file.captions) is None:
        return {"file": file.source, "error": file.error}
    errors = sum(breach.is_error for breach in captions.breaches)
    return {
        "file": file.source,
        "language": captions.preset.language,
        "cues": len(captions.cues),
        "errors": errors,
        "warnings": len(captions.breaches) - errors,
        "breaches": [_report_breach(breach, captions) for breach in captions.breaches],
    }


def _report_breach(breach: Breach, captions: Captions) -> dict[str, Any]:
    cue = captions.cues[breach.cue_number - 1] if breach.cue_number else None
    return {
        "cue": breach.cue_number or None,
        "start": breach.start_ms / 1000,
        "end": (cue.end_ms if cue else breach.end_ms or 0) / 1000,
        "line": cue.source.line if cue and cue.source else None,
        "severity": "error" if breach.is_error else "warning",
        "rule": breach.rule,
        "message": breach.message,
        "text": cue.text if cue else "",
    }


def _report_all(files: list[CheckedFile]) -> dict[str, Any]:
    reports = list(map(_report, files))
    totals = {key: sum(report.get(key, 0) for report in reports) for key in ("cues", "errors", "warnings")}
    return totals | {"not_checked": sum("error" in report for report in reports), "files": reports}
