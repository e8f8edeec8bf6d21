"""What the tests of the plug-ins share."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from tests.fakes import ROOT

INTEGRATIONS = ROOT / "integrations"
CAPTIONER = str(Path(sys.executable).with_name("captioner"))
TINY = "--model tiny --aligner whisper --language en"
PATIENCE_S = 180

MORNING = "The morning train left the station a little after seven."
HILLS = "We watched the green hills and the river go by."
NOBODY = "Nobody said a word until the city came into view."


def host(name):
    """The program, or another version of it from $CAPTIONER_TEST_MPV and the like."""
    program = shutil.which(os.environ.get(f"CAPTIONER_TEST_{name.upper()}", name))
    if program is None or os.name != "posix":
        pytest.skip(f"needs {name}, on Linux or macOS")
    return program


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result


def stand_in(folder, vtt=None):
    """A program in captioner's place, which notes how it was run. It writes this text, or else never ends."""
    path = folder / "stand in"
    path.write_text(
        f"""#!{sys.executable} -I
import json, os, pathlib, sys, time
named = lambda flag: pathlib.Path(sys.argv[sys.argv.index(flag) + 1])
named("--progress").parent.mkdir(parents=True, exist_ok=True)
named("--progress").write_text('{{"task": "transcribe", "label": "Transcribing", "percent": 42}}\\n')
with open({str(folder / "calls")!r}, "a") as calls:
    print(json.dumps({{"pid": os.getpid(), "args": sys.argv[1:], "env": dict(os.environ)}}), file=calls)
if {vtt is None}:
    time.sleep({2 * PATIENCE_S})
named("--output").write_text({vtt!r}, encoding="utf-8")
""",
        encoding="utf-8",
    )
    path.chmod(0o755)
    return path


def calls(folder):
    """Each run of the stand-in so far."""
    path = folder / "calls"
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []


def has_ended(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False
