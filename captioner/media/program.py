"""Finds and runs an ffmpeg program that can draw subtitles, which PyAV cannot."""

import logging
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from captioner.core.errors import OutputError
from captioner.media.source import temporary_space

log = logging.getLogger(__name__)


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
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages
        ) as process:
            try:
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
