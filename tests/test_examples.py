import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.fakes import ROOT, process, word_file
from tests.speech import SAMPLE, SAMPLE_TEXT, speak_timed, write_wav

EXAMPLES = ROOT / "examples"


def example(name, *args, cwd):
    result = subprocess.run([sys.executable, EXAMPLES / name, *args], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_caption_video(tmp_path):
    out = example("caption_video.py", SAMPLE, cwd=tmp_path)
    assert "-->" in out and out.startswith((tmp_path / "sample.srt").read_text())
    assert "Dialogue:" in (tmp_path / "sample.ass").read_text()


def test_time_script(tmp_path):
    out = example("time_script.py", SAMPLE, SAMPLE_TEXT, cwd=tmp_path)
    assert [line.split()[2] for line in out.splitlines()] == SAMPLE_TEXT.read_text().split()


def test_caption_folder(tmp_path):
    assert example("caption_folder.py", EXAMPLES, "subs", cwd=tmp_path).startswith(f"done {SAMPLE}")
    assert sorted(path.name for path in (tmp_path / "subs").glob("[!.]*")) == ["sample.srt", "sample.vtt"]


@pytest.fixture(scope="module")
def with_plugin(tmp_path_factory):
    """The environment of a process that has the plug-in's wheel installed."""
    folder = tmp_path_factory.mktemp("plugin")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=EXAMPLES / "plugin", check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return os.environ | {"PYTHONPATH": str(folder / "site")}


def test_the_plugin_adds_a_format(tmp_path, with_plugin):
    words = word_file(tmp_path / "w.json")
    assert process(words, "-o", tmp_path / "a.sbv").returncode == 1
    assert process(words, "-o", tmp_path / "a.sbv", env=with_plugin).returncode == 0
    assert re.fullmatch(
        r"00:00:00\.500,00:00:02\.\d+\nHello there, world\.\n", (tmp_path / "a.sbv").read_text()
    )


def test_the_plugin_adds_an_aligner(tmp_path, with_plugin):
    text = "The morning train left the station."
    samples, (span,) = speak_timed(text)
    args = ("--text", text, "--aligner", "paced", "--language", "en", "-o", tmp_path / "w.json")
    result = process("align", write_wav(tmp_path / "a.wav", samples), *args, env=with_plugin)
    assert result.returncode == 0, result.stderr
    times = list(map(float, re.findall(r"\d+\.\d+", result.stdout.decode())))
    assert times[0] * 1000 == pytest.approx(span.start_ms, abs=200)
    assert times[-1] * 1000 == pytest.approx(span.end_ms, abs=300)
    assert '"paced"' in (tmp_path / "w.json").read_text()
