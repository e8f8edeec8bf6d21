import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fakes import recording, word_file

HEAVY = {"numpy", "av", "onnx", "onnxruntime", "ctranslate2", "tokenizers", "huggingface_hub", "rich", "ray"}


def imported(*args):
    result = subprocess.run([sys.executable, "-X", "importtime", *args], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_loads_no_part_of_the_pipeline():
    modules = imported("-m", "captioner", "--help")
    assert "click" in modules
    assert not modules & (HEAVY | {"captioner.pipeline", "captioner.core.captions", "importlib.metadata"})


@pytest.mark.parametrize(
    "args",
    [
        "w.json --karaoke -o b.ass -o b.vtt -o b.srt",
        "w.json --script a.srt -o b.vtt",
        "check a.srt",
        "presets",
        "models",
        "finished/",
    ],
)
def test_text_commands_load_no_numpy_and_no_runtime(run, args):
    run(word_file("w.json"), "-o", "a.srt")
    recording("finished/a.mp4").with_suffix(".srt").touch()
    assert not imported("-m", "captioner", *args.split()) & HEAVY


def test_the_api_is_light_and_every_name_resolves():
    assert not imported("-c", "from captioner import *") & HEAVY


def test_onnx_runtime_is_told_not_to_report_before_it_can_load():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    code = "import os, captioner; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1\n"


def test_help_opens_with_examples_and_groups_the_options(run):
    text = run("--help").stdout
    marks = ["captioner video.mp4 -o out.srt", "align ", "Output:", "Words:", "Style:", "Models:", "General:"]
    assert sorted(marks, key=text.index) == marks
    for command in ("align", "check", "presets", "models"):
        assert f"captioner {command}" in run(command, "-h").stdout.splitlines()[0]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ali", "plain,align"),
        ("vid", "file,vid"),
        ("a.mp4 --kar", "plain,--karaoke"),
        ("a.mp4 --model tur", "plain,turbo"),
        ("a.mp4 --preset net", "plain,netflix"),
        ("a.mp4 -f vt", "plain,vtt"),
        ("align a.wav --aligner ct", "plain,ctc"),
        ("models dow", "plain,download"),
    ],
)
def test_shell_completion(run, typed, offered):
    env = {"_CAPTIONER_COMPLETE": "bash_complete", "COMP_CWORD": str(len(typed.split()))}
    assert run(env=env | {"COMP_WORDS": f"captioner {typed}"}).stdout.split() == [offered]


def test_a_file_with_a_commands_name_is_reached_by_its_path(run):
    Path(word_file("check"))
    assert "Hello" in run(f".{os.sep}check", "-o", "-").stdout
