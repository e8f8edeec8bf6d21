"""`captioner check`: a subtitle file's breaches of a preset."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from captioner.cli import options
from captioner.cli.phrases import printable
from captioner.cli.places import source_named

if TYPE_CHECKING:
    from captioner.core.captions import Captions


@click.command("check", cls=options.GroupedCommand)
@click.argument("file", type=options.PATH)
@options.presets
@options.limits
@options.fps
@options.language
@options.encoding
@options.flag(
    "Layout",
    "--media",
    type=options.PATH,
    metavar="VIDEO",
    help="Take the length, frame rate and shot changes from it.",
)
@options.flag("General", "--json", "as_json", is_flag=True, help="Print the report as JSON.")
@options.flag("General", "--strict", is_flag=True, help="Exit with 1 on warnings too.")
@options.verbosity
@click.pass_context
def command(ctx: click.Context, /, file: str, as_json: bool, strict: bool, **flags: Any) -> None:
    """Report where a subtitle file breaks a preset's limits. "-" reads standard input.

    Errors (line length, line and word count, order, overlap, gap, a cue past the recording's end) give exit
    status 1. Reading speed, duration, chaining, shot changes and marks at a line's edge give warnings.

    \b
      captioner check film.srt --preset netflix --media film.mp4
      captioner check film.vtt --language ja --json
    """
    from captioner.api import check

    captions = check(source_named(file), options.job_options(flags))
    click.echo(_render_json(file, captions) if as_json else _render_text(file, captions))
    if any(strict or breach.is_error for breach in captions.breaches):
        ctx.exit(1)


def _render_text(file: str, captions: Captions) -> str:
    from captioner.core.timecode import format_clock
    from captioner.cues.check import summarize
    from captioner.text.languages import UNDETERMINED, language_name

    lines = [
        f"cue {breach.cue_number}  {format_clock(breach.start_ms)}  "
        f"{'error' if breach.is_error else 'warning'}  {breach.rule}: {breach.message}"
        for breach in captions.breaches
    ]
    count, language = len(captions.cues), captions.preset.language
    rules = "general" if language == UNDETERMINED else language_name(language)
    summary = f"{file}: {count} cue{'s' * (count != 1)}, {rules} rules: {summarize(captions.breaches)}."
    return "\n".join(map(printable, [*lines, summary]))


def _render_json(file: str, captions: Captions) -> str:
    import json

    breaches = []
    for breach in captions.breaches:
        cue = captions.cues[breach.cue_number - 1]
        breaches.append(
            {
                "cue": breach.cue_number,
                "start": cue.start_ms / 1000,
                "end": cue.end_ms / 1000,
                "line": cue.source.line if cue.source else None,
                "severity": "error" if breach.is_error else "warning",
                "rule": breach.rule,
                "message": breach.message,
                "text": cue.text,
            }
        )
    errors = sum(breach.is_error for breach in captions.breaches)
    report = {
        "file": file,
        "language": captions.preset.language,
        "cues": len(captions.cues),
        "errors": errors,
        "warnings": len(breaches) - errors,
        "breaches": breaches,
    }
    return json.dumps(report, ensure_ascii=False, indent=2)
