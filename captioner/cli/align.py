"""captioner align: the time of each word."""

from typing import Any

import click

from captioner.cli import options
from captioner.cli.caption import overwrite
from captioner.cli.console import console
from captioner.cli.phrases import printable
from captioner.cli.places import named_outputs, source_named


@click.command(cls=options.GroupedCommand, no_args_is_help=True)
@click.argument("recording", type=options.PATH)
@options.flag(
    "Output",
    "-o",
    "--output",
    "outputs",
    type=options.PATH,
    multiple=True,
    help="Also save the words, as in words.json or words.TextGrid; - prints the JSON instead.",
)
@overwrite
@options.words
@options.speakers
@options.presets
@options.models
@options.verbosity
def command(recording: str, outputs: tuple[str, ...], **flags: Any) -> None:
    """Print the time of each word, in seconds. Without --text or --script, transcribe first.

    \b
    captioner align talk.wav --text "The quick brown fox"
    captioner align talk.wav --script talk.txt -o words.json
    """
    from captioner.api import Captioner
    from captioner.cli.summary import report_findings

    saved = named_outputs(outputs, (), "json", flags["overwrite"])
    with Captioner(options.model_options(flags), console.progress) as captioner:
        captions = captioner.caption(source_named(recording), *saved, options=options.job_options(flags))
    console.end_bars()
    words = captions.transcript.words
    if not words:
        console.notice("No speech was found.")
    elif not {"-", "/dev/stdout"} & set(outputs):
        rows = (f"[{w.start_ms / 1000:.2f} - {w.end_ms / 1000:.2f}] {w.text}\t{w.speaker}" for w in words)
        click.echo(printable("\n".join(row.rstrip("\t") for row in rows)))
    report_findings(captions.transcript.findings)
