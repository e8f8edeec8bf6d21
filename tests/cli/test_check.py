import json

import pytest
from click.testing import CliRunner

from captioner.cli.main import main

LONG_LINE = "This line is a good deal longer than forty-two letters."


@pytest.fixture
def subtitles(tmp_path):
    path = tmp_path / "film.srt"
    path.write_text(
        f"1\n00:00:01,000 --> 00:00:01,500\nHi.\n\n2\n00:01:02,000 --> 00:01:06,000\n{LONG_LINE}\n"
    )
    return str(path)


def test_the_report_names_cue_and_time_and_errors_fail(subtitles):
    result = CliRunner().invoke(main, ["check", subtitles, "--preset", "netflix", "--language", "en"])
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "cue 1  00:00:01.000  warning  short: lasts 0.5 s; the minimum is 0.833",
        "cue 2  00:01:02.000  error  length: line 1 has 55 characters; the limit is 42",
        f"{subtitles}: 2 cues, English rules: 1 error (length 1), 1 warning (short 1).",
    ]


def test_warnings_fail_only_when_strict(subtitles):
    arguments = ["check", subtitles, "--max-chars", "60"]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert CliRunner().invoke(main, [*arguments, "--strict"]).exit_code == 1


def test_json(subtitles):
    report = json.loads(CliRunner().invoke(main, ["check", subtitles, "--json"]).stdout)
    assert (report["cues"], report["errors"], report["warnings"]) == (2, 1, 1)
    expected = {"cue": 2, "start": 62.0, "severity": "error", "rule": "length", "text": LONG_LINE}
    assert expected.items() <= report["breaches"][1].items()


@pytest.mark.parametrize("suffix", ["srt", "vtt", "ass", "ttml"])
@pytest.mark.parametrize("fps", ["23.976", "25", "59.94"])
def test_our_own_output_passes(tmp_path, suffix, fps):
    words = [
        {"word": word, "start": at * 0.37, "end": at * 0.37 + 0.37}
        for at, word in enumerate(LONG_LINE.split() * 9)
    ]
    source, output = tmp_path / "words.json", str(tmp_path / f"out.{suffix}")
    source.write_text(json.dumps({"version": 1, "language": "en", "words": words}))
    assert CliRunner().invoke(main, [str(source), "-o", output, "-p", "netflix", "--fps", fps]).exit_code == 0
    for known in (["--fps", fps], []):
        result = CliRunner().invoke(main, ["check", output, "-p", "netflix", "-l", "en", "--strict", *known])
        assert result.exit_code == 0, result.output
