"""Finds and runs an ffmpeg program that can draw subtitles, which PyAV cannot."""

import logging
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from captioner.core.errors import OutputError
from captioner.media.source import temporary_space

log = logging.getLogger(__name__)

# Its input ends when this process does. It is sent a process id, and a second word once that has ended.
_WATCHDOG = "import os, sys; words = sys.stdin.read().split(); len(words) == 1 and os.kill(int(words[0]), 9)"


def find_ffmpeg(encoder: str) -> str:
    """The first program that has libass and this encoder: the system's, or that of the burn extra."""
    for program in _programs():
        if "ass" in _offers(program, "-filters") and encoder in _offers(program, "-encoders"):
            return program
    raise OutputError(
        f"Burning in needs an ffmpeg program with libass and {encoder}. "
        'Install ffmpeg, or captioner\'s "burn" extra, which brings one. --mux needs neither.'
    )


def run_ffmpeg(
    program: str, arguments: Sequence[str], folder: Path, report: Callable[[float], None] | None = None
) -> str:
    """Run it in `folder` and return its log. `report` gets the milliseconds written so far."""
    command = [program, "-nostdin", "-hide_banner", "-nostats", "-y", "-progress", "pipe:1", *arguments]
    log.debug("Running %s", command)
    with temporary_space():
        messages = tempfile.TemporaryFile()  # noqa: SIM115
    with messages:
        with (
            _watchdog() as watch,
            subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages
            ) as process,
        ):
            try:
                watch(process.pid)
                for line in process.stdout or ():
                    key, _, value = line.strip().partition(b"=")
                    if report and key == b"out_time_us" and value.isdigit():
                        report(int(value) / 1000)
            except BaseException:
                process.kill()
                raise
        messages.seek(0)
        text = messages.read().decode(errors="replace")
    # Older versions exit with 0 even though the disk filled up.
    failures = [line for line in text.splitlines() if line.startswith(("Error writing", "Error closing"))]
    if process.returncode or failures:
        log.debug("%s", text)
        reason = "; ".join(failures[:1] or text.strip().splitlines()[-3:])
        raise OutputError(f"ffmpeg failed: {reason or f'exit status {process.returncode}'}")
    return text


@contextmanager
def _watchdog() -> Iterator[Callable[[int], None]]:
    """Gives a function that names a process to be killed if this one dies inside the block.

    ffmpeg itself runs on when its pipes close, and only Linux can signal a parent's death.
    """
    if not sys.executable or getattr(sys, "frozen", False):  # There is no interpreter to run.
        yield lambda pid: None
        return
    command, quiet = [sys.executable, "-I", "-S", "-c", _WATCHDOG], subprocess.DEVNULL
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as watchdog:

        def send(word: object) -> None:
            assert watchdog.stdin is not None
            with suppress(OSError):  # Ctrl-C reaches the watchdog too.
                watchdog.stdin.write(f"{word}\n".encode())

        try:
            yield send
        finally:
            send("ended")
            watchdog.kill()  # A forked child of this process may hold the pipe open.


def _programs() -> Iterator[str]:
    if system := shutil.which("ffmpeg"):
        yield str(Path(system).absolute())
    with suppress(ImportError, RuntimeError):
        import imageio_ffmpeg

        yield imageio_ffmpeg.get_ffmpeg_exe()


@cache
def _offers(program: str, listing: str) -> frozenset[str]:
    try:
        result = subprocess.run(
            [program, listing], stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError:
        return frozenset()
    rows = (line.split() for line in result.stdout.decode(errors="replace").splitlines())
    return frozenset(row[1] for row in rows if len(row) > 1)
