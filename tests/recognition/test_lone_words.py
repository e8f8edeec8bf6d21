"""A short piece between two others, on a transcriber that hears each piece rightly when it is alone."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from captioner.core.activity import Activity, Recording, frames
from captioner.core.types import Span, WindowResult, Word
from captioner.recognition.lone_words import with_lone_words
from tests.fake_models import Silence

WINDOW = (Span(0, 2000), Span(5000, 6000), Span(9000, 11_000))


def said(text, start_ms):
    return [Word(word, start_ms + 400 * i, start_ms + 400 * i + 400) for i, word in enumerate(text.split())]


BEFORE, LONE, AFTER = said("It rained all day.", 200), said("Morning.", 5200), said("Don't ask me why.", 9200)


def checked(words, *, is_heard=True):
    speech = np.zeros(400, np.float32)
    for word in BEFORE + LONE + AFTER:
        speech[frames(word)] = 1

    async def transcribe(window):
        return WindowResult([BEFORE, LONE, AFTER][WINDOW.index(window[0])])

    async def answer(*arguments):
        return is_heard

    transcriber = SimpleNamespace(
        transcribe=transcribe,
        recording=Recording("a.wav", Silence(12_000), Activity(speech, speech)),
        languages=SimpleNamespace(main_language=answer),
        inference=SimpleNamespace(executor=SimpleNamespace(run=answer), roles=None),
    )
    return asyncio.run(with_lone_words(transcriber, WINDOW, WindowResult(words)))


@pytest.mark.parametrize(
    "words",
    [
        BEFORE + said("Don't", 5200) + AFTER[1:],
        BEFORE[:-1] + said("day.", 5200) + AFTER,
        BEFORE + said("Don't ask", 5100) + AFTER[2:],
        [*BEFORE, Word("Morning.", 9100, 9200), *AFTER],
        BEFORE + AFTER,
        BEFORE + AFTER[1:],
    ],
    ids=["takes the next", "takes the last", "takes two", "pushed on", "skipped", "both skipped"],
)
def test_each_word_goes_back_to_its_own_sound(words):
    assert checked(words) == WindowResult(BEFORE + LONE + AFTER)


def test_the_rest_of_a_neighbour_keeps_the_reading_from_its_context():
    words = BEFORE + said("Don't", 5200) + said("ask me, Wye.", 9600)
    assert [word.text for word in checked(words).words[4:]] == ["Morning.", "Don't", "ask", "me,", "Wye."]


def test_a_sound_with_no_evidence_of_a_word_is_listed_and_keeps_none():
    result = checked(BEFORE + said("Don't", 5200) + AFTER[1:], is_heard=False)
    assert result.words == BEFORE + AFTER
    assert [(finding.kind, finding.start_ms) for finding in result.findings] == [("untranscribed", 5000)]
