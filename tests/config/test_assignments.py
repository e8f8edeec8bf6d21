import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from captioner.cli.main import main
from captioner.config.assignments import parse_assignments
from captioner.config.presets import load_preset, preset_names, resolve_settings
from captioner.core.errors import OptionError


def _settings(*assignments, language="en"):
    return resolve_settings(language, (), parse_assignments(assignments))[1]


@pytest.mark.parametrize(
    ("assignment", "key", "value"),
    [
        ("style.outline=8", "style.outline", 8),
        ("Timing.Min-Duration = 1.25", "timing.min_duration", 1.25),
        ("singing=Yes", "singing", True),
        ("style.bold=off", "style.bold", False),
        ("style.font=Noto Sans", "style.font", "Noto Sans"),
        ('style.font="Noto Sans"', "style.font", "Noto Sans"),
        ("style.font=1942", "style.font", "1942"),
        ('style.font="A" #2', "style.font", '"A" #2'),
        ("style.color=Navy", "style.color", "#000080"),
        ("style.color=#0f0", "style.color", "#00FF00"),
        ("style.color=000000", "style.color", "#000000"),
        ("style.position=TOP", "style.position", "top"),
        ('text.never_last="=', "text.never_last", '"='),
        ("text.never_last=", "text.never_last", ""),
        ("text.replace.;=, ", "text.replace", {"...": "…", ";": ", "}),
        ("text.replace....=.", "text.replace", {"...": "."}),
        ('text.replace."="=:', "text.replace", {"...": "…", "=": ":"}),
        ('text.replace={ "--" = "—" }', "text.replace", {"--": "—"}),
    ],
)
def test_values_are_read_by_the_type_of_their_key(assignment, key, value):
    assert _settings(assignment)[key] == value


@pytest.mark.parametrize("name", preset_names())
def test_every_value_of_every_preset_can_be_set(name):
    assignments = []
    for key, value in resolve_settings(None, [name])[1].items():
        entries = {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        assignments += [f"{key}={{}}"] * isinstance(value, dict)
        assignments += [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in entries.items()]
    wanted = load_preset(None, [name])
    assert replace(load_preset(None, (), parse_assignments(assignments)), language=wanted.language) == wanted


def test_word_lists_add_up_and_a_language_can_be_singled_out():
    assert {"mr", "cmdr"} <= set(_settings("grammar.words.title=cmdr")["grammar.words"]["title"].split())
    both = "languages.ja.layout.max_chars=11", "layout.max_chars=30"
    assert [_settings(*both, language=tag)["layout.max_chars"] for tag in ("ja", "de")] == [11, 30]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("style.outline", "write a key and its value"),
        ("=3", "write a key and its value"),
        ("outline=8", "Did you mean 'style.outline'"),
        ("style.colour=red", "Did you mean 'style.color'"),
        ("style.size.x=3", "Did you mean 'style.size'"),
        ("style=3", "name one of its keys: font, size"),
        ("style.size=big", "a number from 1 to 50, not 'big'"),
        ("style.size=nan", "a number from 1 to 50"),
        ("style.bold=maybe", "true or false"),
        ("style.position=botom", "perhaps bottom"),
        ("style.color=yelow", "perhaps yellow"),
        ("grammar.words.nouns=x", "perhaps noun"),
        ("languages.klingon.style.size=3", "unknown language 'klingon'"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_right_form(assignment, message):
    with pytest.raises(OptionError, match=message):
        _settings(assignment)


def test_every_command_with_a_preset_takes_it(tmp_path):
    path = tmp_path / "a.srt"
    path.write_text("1\n00:00:01,000 --> 00:00:04,000\nGood morning, dear friends.\n")

    def run(*args):
        return CliRunner().invoke(main, [*map(str, args), "--set", "layout.max_chars=15"])

    assert "Good morning,\ndear friends." in run(path, "-o", "-", "--max-chars", "40").stdout
    assert "the limit is 15" in run("check", path).stdout
    assert "max_chars = 15" in run("presets").stdout
    refused = run("align", path, "--set", "layout.max_char=3")
    assert (refused.exit_code, "Did you mean" in refused.output) == (1, True)
