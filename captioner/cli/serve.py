"""captioner serve: transcription for other programs, over HTTP."""

from __future__ import annotations

import gc
import logging
from collections import deque
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from captioner.cli import options
from captioner.cli.console import console
from captioner.cli.options import PATH, GroupedCommand, flag

_JOBS_PER_CORE = 4  # As in a folder of short files: enough to fill each core's batch.
_FEWEST_JOBS, _MOST_JOBS = 8, 32


@click.command(cls=GroupedCommand)
@flag(
    "Access", "--host", default="127.0.0.1", metavar="ADDRESS", help="Default: 127.0.0.1. Others need a key."
)
@flag("Access", "--port", type=click.IntRange(0, 65535), default=9000, metavar="N", help="Default: 9000.")
@flag(
    "Access",
    "--key",
    envvar="CAPTIONER_KEY",
    metavar="KEY",
    help="What clients must send. Default: $CAPTIONER_KEY.",
)
@flag("Access", "--key-file", type=PATH, metavar="FILE", help="Read the key from this file.")
@flag(
    "Access", "--open-bazarr", is_flag=True, help="Ask no key on Bazarr's routes, since it cannot send one."
)
@flag(
    "Access",
    "--allow-host",
    "host_names",
    multiple=True,
    metavar="NAME",
    help="A public name that leads here, as through a proxy. May repeat.",
)
@flag("Limits", "--max-upload", type=click.IntRange(min=1), default=1000, metavar="MB", help="Default: 1000.")
@flag(
    "Limits",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Requests to run at once. Default: 8 to 32.",
)
@flag(
    "Limits",
    "--queue",
    type=click.IntRange(min=0),
    default=32,
    metavar="N",
    help="How many more may wait. Default: 32.",
)
@flag(
    "Limits", "--low-memory", is_flag=True, help="Keep one copy of the model. A lone short request is slower."
)
@options.language
@options.vocabulary
@options.speaker_count
@options.voices
@options.speaker_model
@options.translator
@options.presets
@options.limits
@options.styles
@flag("Style", "-k", "--karaoke", is_flag=True, help="Light each word as it is spoken (ass, vtt).")
@options.models
@options.verbosity
def command(host: str, port: int, **flags: Any) -> None:
    """Keep the models loaded, and answer OpenAI's clients, Subtitle Edit and Bazarr.

    \b
    captioner serve --model small                 at http://127.0.0.1:9000
    captioner serve --host 0.0.0.0 --key-file key for other machines
    captioner serve --host 0.0.0.0 --open-bazarr  for Bazarr in a container
    """
    from captioner.web import require_extra

    require_extra("serve")
    from captioner.web.runner import listening, serve
    from captioner.web.service.app import access_for, make_app
    from captioner.web.service.engine import Engine
    from captioner.web.service.queue import Limits, Queue

    engine = Engine(
        options.model_options(flags), options.job_options(flags), keeps_one_copy=flags["low_memory"]
    )
    jobs = flags["jobs"] or min(max(engine.cores * _JOBS_PER_CORE, _FEWEST_JOBS), _MOST_JOBS)
    limits = Limits(jobs, flags["queue"], flags["max_upload"] * 1_000_000)
    with listening(host, port) as listener, closing(engine), closing(Queue(limits)) as queue:
        key = _key(flags["key"], flags["key_file"])
        access = access_for(listener, key, flags["host_names"], opens_bazarr=flags["open_bazarr"])
        console.addFilter(notices := _Notices())
        engine.load(console.progress)
        console.end_bars()
        notices.is_serving = True
        app = make_app(engine, queue, access)
        gc.freeze()  # Or a full collection would search all that is loaded, in the middle of a request.
        if flags["open_bazarr"] and listener.is_on_network:
            console.warn("Anyone who can reach this port can use Bazarr's routes, without a key.")
        console.notice(
            f"Serving {engine.model_name} at {listener.url} (for OpenAI's clients, add /v1). "
            f"Uploads may be up to {flags['max_upload']:,} MB. Ctrl-C stops it."
        )
        serve(app, listener)


def _key(given: str | None, file: str | None) -> str | None:
    from captioner.formats.reading import read_text

    key = given if file is None else read_text(Path(file))
    return key and key.strip()


class _Notices(logging.Filter):
    """Shows a choice that every job makes, such as the aligner, once. A request's come with its name."""

    def __init__(self) -> None:
        super().__init__()
        self.is_serving = False
        self._shown: deque[str] = deque(maxlen=100)

    def filter(self, record: logging.LogRecord) -> bool:
        from captioner.core.context import current_job

        is_of_job = record.levelno >= logging.INFO and current_job() is not None
        if not is_of_job and not hasattr(record, "is_notice"):
            return True
        if (is_of_job and self.is_serving) or record.getMessage() in self._shown:
            return False
        self._shown.append(record.getMessage())
        return True
