from dataclasses import replace

from captioner.config.presets import load_preset
from captioner.core.captions import Captions
from captioner.cues.build import build_cues
from captioner.cues.check import check_cues
from captioner.formats import srt
from captioner.formats.reading import parse_transcript
from tests.cues.speaking import texts_of

SUBTITLES = b"""1
00:00:01,000 --> 00:00:06,000
<i>When the rain finally stopped, we walked down to the harbour.</i>

2
00:00:05,900 --> 00:00:06,200
An
odd break.
"""
TRANSCRIPT = parse_transcript(SUBTITLES, "film.srt", language="en")


def test_an_authors_cues_are_left_alone():
    assert build_cues(TRANSCRIPT, load_preset("en")) == TRANSCRIPT.cues


def test_a_line_limit_refits_only_the_cues_that_exceed_it_and_keeps_their_styling():
    preset = load_preset("en", overrides={"layout.max_chars": 20})
    cues = build_cues(TRANSCRIPT, preset)
    assert (len(cues), cues[0].start_ms, cues[1].end_ms, cues[2]) == (3, 1000, 6000, TRANSCRIPT.cues[1])
    assert [breach.rule for breach in check_cues(cues[:2], preset)] == []
    written = srt.write(Captions(TRANSCRIPT, cues, preset))
    assert written.count("<i>") == written.count("</i>") == 2


def test_a_delivery_preset_also_mends_the_times():
    preset = load_preset("en", ["netflix"])
    cues = build_cues(TRANSCRIPT, preset)
    assert texts_of(cues) == [
        "When the rain finally stopped,\nwe walked down to the harbour.",
        "An\nodd break.",
    ]
    assert check_cues(cues, preset) == ()


def test_a_sign_shown_beside_the_dialogue_is_not_moved():
    sign = parse_transcript(b"1\n00:00:01,000 --> 00:00:09,000\nHARBOUR\n", "sign.srt").cues
    transcript = replace(TRANSCRIPT, cues=sign + TRANSCRIPT.cues, models={"aligner": "ctc"})
    cues = build_cues(transcript, load_preset("en"))
    assert sign[0] in cues
    assert [cue.start_ms for cue in cues] == [1000, 1000, 5900]
