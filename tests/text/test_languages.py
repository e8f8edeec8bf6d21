import pytest

from captioner.core.errors import OptionError
from captioner.text import languages


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        ("EN", "en"),
        (" french ", "fr"),
        ("Haitian Creole", "ht"),
        ("pt_br", "pt-BR"),
        ("es-419", "es-419"),
        ("zh-TW", "zh-Hant"),
        ("zh-hans-hk", "zh-Hans"),
        ("Chinese (Traditional)", "zh-Hant"),
        ("Cantonese", "yue"),
        ("Filipino", "tl"),
        ("ger", "de"),
        ("deu", "de"),
        ("nb-NO", "no-NO"),
    ],
)
def test_codes_and_names(typed, tag):
    assert languages.parse_language(typed) == tag


def test_every_whisper_language_is_known_by_its_own_code_and_survives_a_track_tag():
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    for code in _LANGUAGE_CODES:
        names = [code, languages.language_name(code), *(languages.three_letter_code(code, v) for v in "BT")]
        assert {languages.parse_language(name) for name in names} == {code}


def test_an_unknown_language_gets_a_suggestion():
    with pytest.raises(OptionError, match=r"Unknown language 'Frensh'. Did you mean French"):
        languages.parse_language("Frensh")
    assert languages.find_language("und") is None


def test_tags():
    assert [languages.three_letter_code("zh-Hant", variant) for variant in "BT"] == ["chi", "zho"]
    assert languages.base_language("pt-BR") == "pt"
    assert [languages.is_right_to_left(tag) for tag in ("ar-EG", "he", "en", "pa-Arab")] == [
        True,
        True,
        False,
        True,
    ]
