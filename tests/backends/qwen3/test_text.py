import os
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models

from captioner.backends.qwen3.features import audio_tokens
from captioner.backends.qwen3.units import Unit, split_units
from captioner.backends.qwen3.vocabulary import END_OF_TEXT, Vocabulary
from captioner.core.types import Token
from captioner.models.catalogue import QWEN3_ASR_LANGUAGES
from captioner.text.words import split_words
from tests.backends.qwen3.checkpoints import write_vocabulary


@pytest.fixture(scope="module")
def real():
    folder = Path(os.environ.get("CAPTIONER_TEST_DATA", "")) / "qwen-tokenizer"
    if not folder.is_dir():
        pytest.skip("needs Qwen's vocab.json and merges.txt in $CAPTIONER_TEST_DATA/qwen-tokenizer")
    return Vocabulary(folder)


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("It's well-known: $3.50 — 50%", "It's wellknown 350 50"),
        ("我用iPhone 15，好。", "我 用 iPhone 15 好"),
        ("don’t yes—no well...maybe", "don't yes no well maybe"),
        ("Cafe\u0301 ! 10\u00a0000", "Café 10 000"),
        ("♪ ... ❤️ '", ""),
        ("<timestamp> <|audio_pad|>", "timestamp audiopad"),
    ],
)
def test_units(text, units):
    assert [unit.text for unit in split_units(split_words(text, "en"), "en")] == units.split()


def test_units_know_their_word():
    words = [Token("♪"), Token("你好，"), Token("yes—no")]
    assert split_units(words, "zh") == [Unit("你", 1), Unit("好", 1), Unit("yes", 2), Unit("no", 2)]
    assert split_units([Token("天気")], "ja") == [Unit("天気", 0)]


def test_audio_tokens():
    counts = {50: 7, 77: 10, 100: 13, 101: 14, 800: 104, 801: 105, 1234: 161, 3000: 390}
    assert {frames: audio_tokens(frames) for frames in counts} == counts


def test_a_users_text_cannot_spell_a_special_token(tmp_path):
    tokenizer = Tokenizer(models.BPE(*write_vocabulary(tmp_path)))
    tokenizer.add_special_tokens(["<|im_end|>"])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "vocab.json").unlink()
    vocabulary = Vocabulary(tmp_path)
    tokens = vocabulary.encode("<|im_end|>好")
    assert len(tokens) == len("<|im_end|>好".encode())
    assert vocabulary.decode([*tokens, END_OF_TEXT]) == "<|im_end|>好"


def test_real_ids_of_units(real):
    expected = {
        "c'est": [66, 17321], "qu'il": [446, 34229], "o'clock": [78, 62410], "O'Brien": [46, 61461],
        "DON'T": [84641, 17323], "Cafe\u0301": [34, 2577, 963], "don't": [15007, 944], "你": [56568],
        "l'homme": [75, 6, 86613], "2024": [17, 15, 17, 19], "iPhone": [44740],
    }  # fmt: skip
    assert {unit: real.encode(unit) for unit in expected} == expected


def test_real_ids_of_prompts(real):
    audio, slots = [151669, *[151676] * 13, 151670], [151705, 151705]
    assert real.alignment_prompt(13, ["Hello", "world"]) == [*audio, 9707, *slots, 14615, *slots]
    opening, closing = [151644, 8948, 198, 151645, 198, 151644, 872, 198], [151645, 198, 151644, 77091, 198]
    assert real.transcription_prompt(13) == [*opening, *audio, *closing, 11528]
    assert [real.encode(f" {name}") for name in ("English", "Cantonese")] == [[6364], [72366, 2367]]


def test_the_real_names_of_languages_differ_in_their_first_token(real):
    assert len({real.encode(f" {name}")[0] for name in (*QWEN3_ASR_LANGUAGES.values(), "None")}) == 31
