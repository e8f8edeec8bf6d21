"""Each reader takes a damaged file or refuses it with a message, within caps on time and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

KINDS = [
    "srt",
    "vtt",
    "ass",
    "lrc",
    "ttml",
    "itt",
    "json",
    "json-whisper",
    "json-vtt",
    "json-ass",
    "toml",
    "md",
]
KINDS += ["manifest", "summary"]
CASES = os.environ.get("CAPTIONER_FUZZ_CASES", "60")


@pytest.mark.skipif(os.name != "posix", reason="The caps are POSIX limits.")
@pytest.mark.parametrize("kind", KINDS)
def test_no_damage_is_unexpected(kind, tmp_path):
    command = [sys.executable, "-m", "tests.fuzzing", kind, str(tmp_path), CASES]
    result = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outcomes = json.loads(result.stdout)
    assert outcomes["faults"] == [], result.stderr
    assert outcomes["read"] > 0
    assert outcomes["refused"] > 0 or kind in ("md", "manifest")  # Those take any text.
