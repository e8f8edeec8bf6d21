from dataclasses import replace

import pytest
from click.testing import CliRunner

from captioner.cli.main import main
from captioner.config.presets import load_preset, preset_names


def test_the_list_names_every_preset():
    listed = CliRunner().invoke(main, ["presets"]).stdout
    assert {line.split()[0] for line in listed.splitlines() if line.startswith("  ")} == set(preset_names())


@pytest.mark.parametrize(("name", "language"), [("netflix", "ja"), ("shorts", "fr")])
def test_what_is_shown_loads_as_the_same_preset(tmp_path, name, language):
    path = tmp_path / "copy.toml"
    shown = CliRunner().invoke(main, ["presets", "show", name, "--language", language, "--words"]).stdout
    path.write_text(shown, encoding="utf-8")
    assert replace(load_preset(None, [path]), language=language) == load_preset(language, [name])


def test_an_unknown_preset():
    result = CliRunner().invoke(main, ["presets", "netflx"])
    assert result.exit_code == 1
    assert "Unknown preset 'netflx'" in result.output
