import pytest

from captioner.text.width import measure


@pytest.mark.parametrize(
    ("text", "counting", "width"),
    [
        ("cafe\u0301 !", "characters", 6),
        ("\u202bab\u202c", "characters", 2),
        ("ok 你好", "characters", 7),
        ("हिन्दी", "characters", 6),
        ("ที่นี่", "marks-free", 2),
        ("كَتَبَ", "marks-free", 3),
        ("用 Pro…", "full-width", 4),
        ("3개월 동안…", "korean", 5.5),
    ],
)
def test_counting(text, counting, width):
    assert measure(text, counting) == width
