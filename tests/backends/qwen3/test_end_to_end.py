"""Through the command line, on graphs whose answers are known."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from captioner.backends.qwen3.classifier import Classifier
from captioner.backends.qwen3.vocabulary import Vocabulary
from tests.backends.qwen3 import exports
from tests.backends.qwen3.checkpoints import WORDS
from tests.speech import SAMPLE_RATE, music, silence, speak, write_wav

pytestmark = pytest.mark.usefixtures("folder_hub")

LEAD_S = 0.2


def recording(count, intro_s=0, pause_s=0.3):
    """One word said again and again. Returns the file, and when each starts and ends in seconds."""
    word = speak("Yellow.")[int(LEAD_S * SAMPLE_RATE) : -int(LEAD_S * SAMPLE_RATE)]
    intro = [music(intro_s)] if intro_s else []
    write_wav("talk.wav", *intro, silence(LEAD_S), *[word, silence(pause_s)] * count)
    length = len(word) / SAMPLE_RATE
    starts = intro_s + LEAD_S + np.arange(count) * (length + pause_s)
    return "talk.wav", np.column_stack([starts, starts + length])


def printed(result):
    rows = [re.fullmatch(r"\[(\S+) - (\S+)\] (.+)", line).groups() for line in result.stdout.splitlines()]
    return [word for *_, word in rows], np.array([row[:2] for row in rows], float)


def align(run, path, text, model, *more, language="en", **settings):
    flags = ["--aligner", "qwen3", "--aligner-model", model, "--language", language, "--threads", 1]
    return run("align", path, "--text", text, *flags, *more, **settings)


def saved_words():
    return json.loads(Path("words.json").read_bytes())["words"]


def is_close(times, truth):
    return times.shape == truth.shape and np.abs(times - truth).max() < 0.11


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return exports.write_aligner(tmp_path_factory.mktemp("aligner"))


@pytest.fixture(scope="module")
def recognizer(tmp_path_factory):
    return exports.write_recognizer(tmp_path_factory.mktemp("asr"))


@pytest.fixture
def passes(monkeypatch):
    """The units of each pass, and its length in seconds."""
    seen, logits = [], Classifier.logits

    def watched(self, batch):
        seen.extend((list(units), len(samples) / SAMPLE_RATE) for samples, units in batch if len(samples))
        return logits(self, batch)

    monkeypatch.setattr(Classifier, "logits", watched)
    return seen


def test_a_text_is_timed_by_the_default_aligner_alone(run, export, folder_hub):
    folder_hub.repos["Qwen/Qwen3-ForcedAligner-0.6B"] = export
    path, truth = recording(4)
    for _ in range(2):
        result = run("align", path, "--text", "The quick, brown fox!", "--aligner", "qwen3", "-l", "en")
        words, times = printed(result)
        assert words == ["The", "quick,", "brown", "fox!"]
        assert is_close(times, truth)
        assert set(folder_hub.asked) <= set(folder_hub.repos)
        folder_hub.repos.clear()
        folder_hub.asked.clear()


@pytest.mark.parametrize("preset", [(), ("--preset", "lyrics")], ids=["speech", "music kept in the clip"])
def test_the_first_word_is_not_stamped_over_an_intro(run, export, preset):
    path, truth = recording(4, intro_s=6)
    assert is_close(printed(align(run, path, "one two three four", export, *preset))[1], truth)


def test_ten_minutes_are_transcribed_and_timed_in_short_passes(run, export, recognizer, passes):
    path, truth = recording(200, pause_s=2.6)
    assert truth[-1, 1] > 590
    result = run("align", path, "--model", recognizer, "--aligner", "qwen3", "--aligner-model", export)
    words, times = printed(result)
    assert set(words) <= set(WORDS)
    assert is_close(times, truth)
    assert max(seconds for _, seconds in passes) <= 30


@pytest.mark.parametrize("flag", ["--text", "--script"])
def test_a_long_text_is_timed_whole_in_short_passes(run, export, recognizer, passes, flag):
    path, truth = recording(100, pause_s=2.6)
    assert truth[-1, 1] > 290
    flags = ["--model", recognizer, "--aligner", "qwen3", "--aligner-model", export, "-l", "en"]
    said = printed(run("align", path, *flags))[0]
    Path("script.txt").write_text(text := " ".join(said))
    passes.clear()
    words, times = printed(run("align", path, flag, text if flag == "--text" else "script.txt", *flags))
    assert words == said
    assert is_close(times, truth)
    assert max(seconds for _, seconds in passes) <= 30


def test_a_collapsed_tail_is_aligned_again(run, tmp_path, passes):
    path, truth = recording(24)
    model = exports.write_aligner(tmp_path / "model", exports.saturating(7.5))
    words, times = printed(align(run, path, " ".join(WORDS[:24]), model))
    assert words == WORDS[:24]
    assert is_close(times, truth)
    assert len(passes) == 3


def test_all_zero_output_loses_no_word(run, tmp_path):
    path, truth = recording(8)
    model = exports.write_aligner(tmp_path / "model", exports.all_zero)
    words, times = printed(align(run, path, " ".join(WORDS[:8]), model, "-o", "words.json"))
    assert words == WORDS[:8]
    assert (times[:, 1] > times[:, 0]).all()
    assert np.abs(times.mean(axis=1) - truth.mean(axis=1)).max() < 0.3
    assert {word["timed_by"] for word in saved_words()} == {"estimated"}


def test_classes_out_of_range_at_the_end_are_aligned_again(run, tmp_path):
    path, truth = recording(6)
    model = exports.write_aligner(tmp_path / "model", exports.out_of_range(8, 99))
    assert is_close(printed(align(run, path, " ".join(WORDS[:6]), model))[1], truth)


def test_classes_out_of_range_in_the_middle_move_no_other_word(run, tmp_path):
    path, truth = recording(6)
    model = exports.write_aligner(tmp_path / "model", exports.out_of_range(4, 5))
    times = printed(align(run, path, " ".join(WORDS[:6]), model))[1]
    assert is_close(np.delete(times, 2, axis=0), np.delete(truth, 2, axis=0))
    assert truth[1, 1] - 0.11 <= times[2, 0] < times[2, 1] <= truth[3, 0] + 0.11


@pytest.mark.parametrize(
    ("language", "text", "words", "units"),
    [
        ("zh", "我用iPhone，好。", "我 用 iPhone， 好。", "我 用 iPhone 好"),
        ("ja", "今日は天気です。", "今日 は 天気 です。", "今日 は 天気 です"),
        ("ko", "안녕하세요 저는 학생입니다.", "안녕하세요 저는 학생입니다.", "안녕 하세요 저는 학생 입니다"),
        ("th", "สวัสดีครับ", "สวัสดี ครับ", "สวัสดี ครับ"),
        ("lo", "ຂ້ອຍຮັກເຈົ້າ", "ຂ້ອຍ ຮັກ ເຈົ້າ", "ຂ້ອຍ ຮັກ ເຈົ້າ"),
        ("km", "ខ្ញុំស្រលាញ់អ្នក", "ខ្ញុំ ស្រលាញ់ អ្នក", "ខ្ញុំ ស្រលាញ់ អ្នក"),
        ("my", "မြန်မာစကား", "မြန်မာ စကား", "မြန်မာ စကား"),
        ("bo", "བཀྲ་ཤིས་བདེ་ལེགས།", "བཀྲ་ ཤིས་ བདེ་ ལེགས།", "བཀྲ ཤིས བདེ ལེགས"),
        ("hi", "नमस्ते दुनिया।", "नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("ar", "مَرْحَبًا بالعالم؟", "مَرْحَبًا بالعالم؟", "مَرْحَبًا بالعالم"),
    ],
)
def test_each_script_is_cut_into_units_that_keep_their_text(
    run, export, passes, language, text, words, units
):
    path, truth = recording(len(units.split()), pause_s=0.2 if language == "ko" else 0.3)
    if language == "ko":  # A word lasts from its first unit to its last.
        truth = np.column_stack([truth[[0, 2, 3], 0], truth[[1, 2, 4], 1]])
    result = align(run, path, text, export, language=language)
    assert printed(result)[0] == words.split()
    assert is_close(printed(result)[1], truth)
    assert [found for found, _ in passes] == [units.split()]
    assert result.stderr.count("was not trained on") == (language not in ("zh", "ja", "ko"))


def test_align_debug_prints_raw_beside_corrected_times(run, tmp_path):
    model = exports.write_aligner(tmp_path / "model", exports.out_of_range(3, 3))
    arguments = (run, recording(3)[0], "one two three", model)
    assert "raw" not in align(*arguments).stderr
    for result in (align(*arguments, env={"ALIGN_DEBUG": "1"}), align(*arguments, "--debug")):
        assert re.search(r"raw +(\d+) +72240 +corrected +\1 +\1 +two", result.stderr)


def test_the_vocabulary_is_never_echoed_as_speech(run, export, recognizer, monkeypatch):
    contexts, prompt = [], Vocabulary.transcription_prompt
    monkeypatch.setattr(
        Vocabulary, "transcription_prompt", lambda *args: contexts.append(args[2]) or prompt(*args)
    )
    flags = ["--model", recognizer, "--aligner", "qwen3", "--aligner-model", export]
    result = run("align", recording(3)[0], *flags, "--vocabulary", "Zanzibar, Pemba")
    assert "Zanzibar, Pemba" in contexts
    assert printed(result)[0] == WORDS[3:0:-1]


def test_a_language_that_the_aligner_lacks_is_detected_and_timed_by_whisper(run, tmp_path, folder_hub):
    folder_hub.repos["andrewleech/qwen3-asr-0.6b-onnx"] = exports.write_recognizer(tmp_path / "asr", "Polish")
    result = run("align", recording(3)[0], "--model", "0.6B", "--aligner-model", "tiny", "-o", "words.json")
    saved = json.loads(Path("words.json").read_bytes())
    assert (saved["language"], saved["models"]) == ("pl", {"recognizer": "qwen3-0.6b", "aligner": "whisper"})
    words, times = printed(result)
    assert words == WORDS[3:0:-1]
    assert all(earlier <= later for earlier, later in pairwise(times.ravel()))


def damaged(folder, kind):
    exports.write_aligner(
        folder,
        classes=3750 if kind == "head" else 5000,
        offset_name="mask" if kind == "input" else "audio_offset",
    )
    if kind == "rate":
        exports.write_encoder(folder, tokens_short=1)
    elif kind == "layout":
        (folder / "onnx").mkdir()
        shutil.move(folder / "decoder_init.int4.onnx", folder / "onnx" / "model_q4.onnx")
        (folder / "encoder.int4.onnx").unlink()
    elif kind == "truncated":
        (folder / "encoder.int4.onnx").write_bytes((folder / "encoder.int4.onnx").read_bytes()[:200])
    elif kind == "vocabulary":
        (folder / "merges.txt").unlink()
    return folder


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("head", "[1, tokens, 3750], but it must be tensor(float) [1, any, 5000]"),
        ("input", "takes input_ids, position_ids, audio_features, mask"),
        ("rate", "there must be 7 of them"),
        ("layout", "onnx/model_q4.onnx takes input_ids, position_ids"),
        ("truncated", "Cannot load"),
        ("vocabulary", "no readable vocab.json and merges.txt"),
    ],
)
def test_a_named_aligner_that_cannot_load_stops_with_the_cause(run, tmp_path, kind, message):
    result = align(run, recording(2)[0], "one two", damaged(tmp_path / "model", kind), code=1)
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("device", "package"), [("cuda", "onnxruntime-gpu"), ("directml", "onnxruntime-directml")]
)
def test_a_missing_provider_names_its_package_before_any_download(
    run, folder_hub, monkeypatch, device, package
):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    assert package in align(run, recording(2)[0], "one two", "8bit", "--device", device, code=1).stderr
    assert not folder_hub.asked
