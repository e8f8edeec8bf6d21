import pytest

from captioner.text.chinese import convert_script


@pytest.mark.parametrize(
    ("text", "script", "expected"),
    [
        ("内存不够", "traditional", "內存不夠"),
        ("來台灣，后面没人", "traditional", "來台灣，後面沒人"),
        ("他說。東京の電車", "simplified", "他说。東京の電車"),
        ("佢哋喺边度", "hong-kong", "佢哋喺邊度"),
    ],
)
def test_only_the_characters_of_the_other_script_change(text, script, expected):
    assert convert_script(text, script) == expected
