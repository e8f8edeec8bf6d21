"""Seeded random transcripts, tidy and untidy, under every kind of preset."""

import random
from fractions import Fraction
from itertools import pairwise

import pytest

from captioner.config.presets import load_preset
from captioner.core.captions import Transcript
from captioner.core.timecode import caption_rate, frame_at, frame_start_ms
from captioner.core.types import MediaInfo, Word
from captioner.cues.build import build_cues
from captioner.cues.check import check_cues
from captioner.text.words import split_words

TEXTS = {
    "en": 'So, Dr. Lee said: "It costs $3.50 - or 20 % more..." (Laughter) - Why? We don\'t know a thing',
    "fr": "« Quoi ? » dit-il. C'est près de l'eau, à 10 km ; parce que oui !",
    "zh-Hans": "我用 Final Cut 剪了3.5小时。他说：“好，我们明天再来吧！”",
    "ja": "ちょっと待って、「コーヒー」を飲みましょう。Python は楽しいです",
    "ko": "3개월 동안 일했어요. 그런데 할 수 있는 것이 없었습니다",
    "th": "สวัสดีครับ เด็กๆไปโรงเรียนทุกวัน มนุษย์สามารถปรับตัวได้",
    "ar": "حصلت على علامة جيدة، في مادة اللغة. كَيْفَ حالك؟",
    "km": "ខ្ញុំស្រឡាញ់អ្នក។ សួស្តីពិភពលោក",
}
RATES = [None, Fraction(24000, 1001), Fraction(25), Fraction(30000, 1001), Fraction(60), Fraction(12)]


def make_transcript(rng, untidy):
    language = rng.choice(list(TEXTS))
    tokens, words, now = split_words(TEXTS[language], language), [], rng.choice([0, 30, 4000])
    for token in rng.choices(tokens, k=rng.randint(1, 90)):
        start, now = now, now + rng.choice([40, 150, 250, 400, 900])
        times = (start, now)
        if untidy and rng.random() < 0.4:
            times = rng.choice([(start, start), (start - 700, now + 700), (now, start), (0, 0)])
        words.append(Word(token.text, *times, token.space_after, ends_line=rng.random() < 0.1))
        now += rng.choice([0] * 12 + [90, 300, 700, 1600, 9000])
    shots = tuple(sorted(rng.randrange(now) for _ in range(now // 2500)))
    return Transcript(language, tuple(words), MediaInfo(now, fps=rng.choice(RATES), shot_changes_ms=shots))


def letters_of(words):
    return [char for word in words for char in word.text if char.isalnum()]


@pytest.mark.parametrize("presets", [[], ["netflix"], ["bbc"], ["youtube"], ["shorts"], ["lyrics"]], ids=str)
@pytest.mark.parametrize("untidy", [False, True])
def test_cues_are_whole_ordered_and_within_limits(presets, untidy):
    for seed in range(40):
        rng = random.Random(f"{seed} {presets}")
        transcript = make_transcript(rng, untidy)
        layout = rng.choice([{}, {}, {"max_lines": 1}, {"max_lines": 3, "max_chars": 18}, {"max_words": 2}])
        preset = load_preset(transcript.language, presets, {"layout": layout})
        fps = caption_rate(transcript.media.fps)
        cues = build_cues(transcript, preset)

        assert letters_of(word for cue in cues for word in cue.words) == letters_of(transcript.words), seed
        for known_fps in {fps, None}:
            assert [breach for breach in check_cues(cues, preset, known_fps) if breach.is_error] == [], seed
        assert all(0 <= cue.start_ms < cue.end_ms for cue in cues), seed
        if fps:
            times = [ms for cue in cues for ms in (cue.start_ms, cue.end_ms)]
            assert times == [frame_start_ms(frame_at(ms, fps), fps) for ms in times], seed
        for cue in cues:
            pauses = [after.start_ms - before.end_ms for before, after in pairwise(cue.words)]
            assert all(0 <= pause < preset.timing.max_pause_ms for pause in pauses), seed
            if not untidy:
                assert cue.start_ms - cue.words[0].start_ms < 600, seed
                assert cue.words[-1].end_ms - cue.end_ms < 350, seed
                assert not 0 < preset.timing.max_duration_ms < cue.end_ms - cue.start_ms, seed


def test_no_words_give_no_cues():
    assert build_cues(Transcript("en", (Word(" ", 0, 1),)), load_preset("en")) == ()


@pytest.mark.parametrize("max_chars", [1, 1000])
def test_extreme_limits_and_a_thousand_words_at_one_instant(max_chars):
    words = (Word("the", 0, 0),) * 1000
    preset = load_preset("en", ["lyrics"], {"layout": {"max_chars": max_chars, "max_lines": 10}})
    assert sum(len(cue.words) for cue in build_cues(Transcript("en", words), preset)) == 1000
