import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captioner.text.words import find_offsets, join_words, split_graphemes, split_words


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "Hello, |world. |It's |3.5 |km"),
        ("en", "- Yes. |- No - |never"),
        ("en", "♪ la |la ♪ |♪ li ♪"),
        ("en", "costs |$ 5 |or |5 € |each"),
        ("fr", "« Bonjour ! » |dit-il : |50 % |de |10\u00a0000 ?"),
        ("zh", "我|用 |Final |Cut |Pro |剪|了|3.5|小|时。"),
        ("zh", "他|说：|“好！”|花|了|$5，|约|-3|度"),
        ("zh", "𠮷|野|家|３．５"),
        ("en", "He |said |你|好"),
        ("ja", "明日|は|東京|へ。|「コーヒー」|を"),
        ("en", "東京|へ"),
        ("ko", "3개월 |동안 |일했어요."),
        ("th", "สวัสดี|ครับ |เด็กๆ|ไป|โรงเรียน|2024|ปี"),
        ("km", "ខ្ញុំ|ស្រឡាញ់|អ្នក"),
        ("bo", "བཀྲ་|ཤིས་|བདེ་|ལེགས།"),
        ("hi", "नमस्ते |हिन्दी ।"),
    ],
)
def test_units(language, expected):
    tokens = split_words(expected.replace("|", ""), language)
    assert "|".join(token.text + " " * token.space_after for token in tokens).rstrip() == expected


def test_blank_text_has_no_words():
    assert split_words(" \n\t", "en") == []


PIECES = [*'ab3.,!-«»"$(  \n我了。「ゃーカ한', "เด็ก", "e\u0301", "👨‍👩‍👧", "𠮷", "葛\U000e0100", "हिं"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    st.sampled_from(["en", "zh", "ja", "ko", "th"]),
)
def test_joining_gives_the_text_back_and_clusters_stay_whole(text, language):
    tokens = split_words(text, language)
    joined = join_words(tokens)
    assert joined == " ".join(text.split())
    assert all(token.text and token.text == token.text.strip() for token in tokens)
    cuts = find_offsets(token.text + " " * token.space_after for token in tokens[:-1])
    assert cuts <= find_offsets(split_graphemes(joined))
