"""`captioner edit`: correct captions in the browser."""

import gc
from pathlib import Path
from typing import Any

import click

from captioner.cli import options
from captioner.cli.console import console
from captioner.cli.options import PATH, flag

_BROWSER_WAIT_S = 3


@click.command("edit", cls=options.GroupedCommand)
@click.argument("recording", metavar="VIDEO", type=PATH)
@click.argument("words", metavar="[WORDS|SUBTITLES]", type=PATH, required=False)
@flag("Editor", "--no-browser", is_flag=True, help="Only print the address.")
@flag(
    "Editor", "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@flag("Editor", "-k", "--karaoke", is_flag=True, help="Light each word as it is spoken (ass, vtt, lrc).")
@flag("Editor", "--start-timecode", metavar="TIME", help="Add this to exports, such as 01:00:00:00, or auto.")
@options.words
@options.speakers
@options.presets
@options.limits
@options.fps
@options.styles
@options.models
@options.verbosity
def command(recording: str, words: str | None, no_browser: bool, port: int, **flags: Any) -> None:
    """Correct captions in the browser, beside the video.

    Without a second file it opens VIDEO.json, .srt, .vtt or .ass, and captions the video first if there is
    none. Every edit is kept on disk, and the file itself changes only when you save.

    \b
      captioner edit talk.mp4
      captioner edit film.mkv film.en.srt --preset netflix
    """
    from captioner.web import require_extra

    require_extra("edit")
    from captioner.editing.workspace import AlreadyOpenError, Workspace
    from captioner.web.editor.running import prepared, running_address
    from captioner.web.editor.tickets import open_browser
    from captioner.web.runner import serve

    job, models = options.job_options(flags), options.model_options(flags)
    workspace = Workspace.find(Path(recording), None if words is None else Path(words))
    try:
        with prepared(workspace, job, models, port, console.progress) as (app, listener, address, _):
            console.end_bars()
            console.notice(f"Editing {workspace.file.name}. Press Ctrl-C to stop: your edits are kept.")
            click.echo(address)
            if not no_browser:
                open_browser(address)
            gc.freeze()  # A collection among a film's words would hold up an edit.
            serve(app, listener)
    except AlreadyOpenError:
        if (other := running_address(workspace)) is None:
            raise
        console.notice(f"{workspace.file.name} is open already, with the options that it was started with.")
        click.echo(other)
        if not no_browser:
            open_browser(other, wait_s=_BROWSER_WAIT_S)
