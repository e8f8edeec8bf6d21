"""The entry point: chooses the command, and turns every way of failing into a message and an exit code."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

import click

from captioner.cli import caption
from captioner.cli.console import console
from captioner.cli.options import COMMANDS, GroupedCommand

_GRACE_S = 3
_OBJECTS_A_COLLECTION = 20_000  # At Python's usual 700, collecting takes a tenth of the start-up.
_BROKEN_PIPE = 141  # As a shell reports death by SIGPIPE.


class _Main(GroupedCommand):
    """The captioning command, unless the first argument names another."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        extra.setdefault("help_option_names", ["-h", "--help"])
        first = next((arg for arg in args if arg not in ("--debug", "--quiet", "-q")), None)
        if first not in COMMANDS:
            return super().make_context(info_name, args, parent, **extra)
        args.remove(first)
        command: click.Command = import_module(f"captioner.cli.{first}").command
        return command.make_context(f"{info_name} {first}", args, parent, **extra)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting():
            return super().invoke(ctx) if ctx.command is self else ctx.command.invoke(ctx)

    def main(self, *args: Any, **extra: Any) -> Any:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads spin on the models' cores.
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        console.open()
        try:
            # On Windows click would expand wildcards and variables in every argument, even in --text.
            return super().main(*args, windows_expand_args=False, **extra)
        finally:
            console.close()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Other commands, each with its own --help"):
            formatter.write_dl(list(COMMANDS.items()))
        super().format_options(ctx, formatter)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        with _stopping_on_signals():
            yield
    except (click.ClickException, click.exceptions.Exit, click.Abort):
        raise
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit fails again.
        sys.exit(_BROKEN_PIPE)
    except Exception as error:
        if console.debug:
            raise
        from captioner.core.job_report import describe

        console.end_bars()
        console.error(describe(error))
        sys.exit(1)


def _end_by_signal(number: int) -> NoReturn:
    with suppress(OSError):  # After a hang-up there is no terminal.
        console.end_bars()
        console.line("Interrupted.")
    # Long enough for a download or conversion to clear up, but not for a large model to end its call.
    deadline = time.monotonic() + _GRACE_S
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join(max(0, deadline - time.monotonic()))
    if os.name == "posix":  # Dying of the signal stops a shell's loop too.
        signal.raise_signal(number)
    os._exit(128 + number)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays ignored.
    before = {n: handler for n in numbers if (handler := signal.getsignal(n)) != signal.SIG_IGN}
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        for each in before:
            signal.signal(each, signal.SIG_DFL)  # A second signal ends the process at once.
        received.append(number)
        raise KeyboardInterrupt  # Unwinds the job, so that drafts and temporary files are removed.

    for number in before:
        signal.signal(number, stop)
    try:
        yield
    finally:
        if received:  # Native code may have turned the interruption into any other error.
            _end_by_signal(received[0])
        for number, handler in before.items():
            signal.signal(number, handler)


atexit.register(gc.freeze)  # Spares a last collection among everything that was loaded.

main = _Main(
    "captioner",
    callback=caption.command.callback,
    params=caption.command.params,
    help=caption.command.help,
    no_args_is_help=True,
)
