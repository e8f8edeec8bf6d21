import subprocess
import sys

import pytest

from captioner.core.captions import Transcript
from captioner.core.errors import InputError
from captioner.core.timecode import format_clock
from captioner.core.types import ESTIMATED
from captioner.script import reading
from captioner.script.edits import carry_over
from captioner.text.words import join_words
from tests.fakes import word_file
from tests.script.recognized import LINES, heard

SRT = "1\n00:00:00,900 --> 00:00:04,400\n{}\n\n2\n00:00:04,600 --> 00:00:08,000\n{}\n"


@pytest.fixture
def carried(tmp_path):
    def carry(text, *lines, language="en", encoding="utf-8"):
        (tmp_path / "script").write_bytes(text.encode(encoding))
        saved = Transcript(language, tuple(heard(*lines, language=language)), models={"aligner": "ctc"})
        return carry_over(saved, reading.read_script(tmp_path / "script", None, language))

    return carry


def times(transcript):
    return [(word.text, word.start_ms, word.end_ms) for word in transcript.words]


def test_a_corrected_name_keeps_its_time(carried):
    result = carried(
        "Please ask Siobhán Nguyen about the tickets.", "please ask shi vaughn nuyen about the tickets"
    )
    assert times(result)[2:5] == [("Siobhán", 1600, 2200), ("Nguyen", 2200, 2500), ("about", 2500, 2800)]
    assert {word.timed_by for word in result.words} == {"ctc"}


def test_words_are_joined_divided_and_removed(carried):
    result = carried(
        "We can not go anywhere for 25 days.", "We cannot go, um, any where for twenty five days."
    )
    assert times(result) == [
        ("We", 1000, 1300),
        ("can", 1300, 1450),
        ("not", 1450, 1600),
        ("go", 1600, 1900),
        ("anywhere", 2200, 2800),
        ("for", 2800, 3100),
        ("25", 3100, 3700),
        ("days.", 3700, 4000),
    ]


def test_an_added_word_is_estimated_and_moves_no_other_start(carried):
    result = carried(LINES[1].replace("green", "soft green"), LINES[1])
    assert [word.text for word in result.words if word.timed_by == ESTIMATED] == ["soft"]
    assert [w.start_ms for w in result.words if w.text != "soft"] == [w.start_ms for w in heard(LINES[1])]


def test_chinese(carried):
    result = carried("我们明天去见章先生。", "我们明天去见张先生", language="zh")
    assert times(result)[6] == ("章", 2800, 3100)


def test_the_editors_cues_stand(carried):
    edited = SRT.format(LINES[0].replace("train", "tram\n"), "Something else entirely was said here.")
    result = carried(edited + "\n3\n00:00:08,100 --> 00:00:08,900\n[whistle]\n", *LINES[:2])
    assert [(cue.start_ms, cue.end_ms, len(cue.lines)) for cue in result.cues] == [
        (900, 4400, 2),
        (4600, 8000, 1),
        (8100, 8900, 1),
    ]
    assert times(result)[2] == ("tram", 1600, 1900)
    assert (result.cues[1].words[0].start_ms, result.cues[1].words[-1].end_ms) == (4600, 7600)


def test_cues_on_another_clock_take_their_words_times(carried):
    result = carried(SRT.format(*LINES[:2]).replace("00:00:0", "01:00:0"), *LINES[:2])
    assert [(cue.start_ms, cue.end_ms) for cue in result.cues] == [(1000, 4000), (4600, 7600)]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("cp1252", "\r\n\r\n")]
)
def test_a_script_as_people_save_it(carried, encoding, newline):
    lines = ["“We didn’t see the café,” she said.", *LINES]
    result = carried(newline.join(lines), "We didn't see the cafe, she said.", *LINES, encoding=encoding)
    assert join_words(result.words) == " ".join(lines)
    assert sum(word.ends_line for word in result.words) == len(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ".join(LINES[3:]), "does not match the saved words"),
        (" \n---\n", "has no words"),
        ("{\\rtf1\\ansi The morning train}", "Save it as plain text"),
        (f"{LINES[0]}\n{LINES[1]} \x1b[1m{LINES[2]}", r"line 2: .* U\+001B"),
        ("word " * 300, "limit for a script is 1,000"),
    ],
)
def test_scripts_that_cannot_be_used(carried, monkeypatch, text, message):
    monkeypatch.setattr(reading, "MAX_CHARACTERS", 1000)
    with pytest.raises(InputError, match=message):
        carried(text, *LINES[:3])


def test_carrying_over_loads_no_numpy(tmp_path):
    word_file(tmp_path / "words.json", "Hello there, Jon Smith.")
    (tmp_path / "fixed.txt").write_text("Hello there, John Smyth.")
    code = (
        "import sys, captioner; "
        "captioner.caption('words.json', 'out.srt', options=captioner.Options(script='fixed.txt')); "
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "John Smyth." in (tmp_path / "out.srt").read_text()


def kinds(transcript):
    return [(finding.kind, finding.message.partition(":")[0]) for finding in transcript.findings]


def as_srt(rows):
    return "\n".join(f"{format_clock(a, ',')} --> {format_clock(b, ',')}\n{text}\n" for (a, b), text in rows)


@pytest.mark.parametrize("text", ["\n".join(LINES[:2]), SRT.format(*LINES[:2])])
def test_speech_that_the_script_lacks_is_kept_and_reported(carried, text):
    result = carried(text, LINES[0], f"{LINES[1]} Thank you.")
    assert result.text == f"{LINES[0]} {LINES[1]} Thank you."
    assert kinds(result) == [("ad-lib", "Not in the script")]


def test_labels_and_stray_words_are_left_out_and_each_is_named_once(carried, caplog):
    caplog.set_level("INFO", "captioner")
    script = "\n".join(f"{name}: {line}" for name, line in zip(["TOM", "ANNA"] * 3, LINES, strict=True))
    result = carried(script, LINES[0].replace("left", "um left"), *LINES[1:])
    assert result.text == " ".join(LINES)
    assert caplog.messages == [
        'Left out labels, times and directions that are not spoken: "TOM:", "ANNA:".',
        'Left out a heard word that the script lacks: "um".',
    ]


def test_a_line_with_no_time_to_be_spoken_is_left_out_and_reported(carried):
    result = carried("\n".join(["A Journey North", *LINES[:3]]), 5000, LINES[0], LINES[2])
    assert result.text == f"{LINES[0]} {LINES[2]}"
    assert [(finding.kind, finding.line) for finding in result.findings] == [("unspoken", 1), ("unspoken", 3)]


@pytest.mark.parametrize("saved", [4000, "Ooh la pizzicato, zigzag buzz quiz up juju."])
def test_a_line_that_was_missed_or_garbled_is_timed_and_reported(carried, saved):
    result = carried("\n".join(LINES[:3]), LINES[0], saved, LINES[2])
    assert result.text == " ".join(LINES[:3])
    assert 4000 <= result.words[10].start_ms <= 5200
    assert kinds(result) == [("unspoken", "Not among the saved words, so the times are a guess")]


def test_exact_text_keeps_every_word_and_no_other():
    text = f"ANNA: {LINES[0]} [whistle]"
    result = carry_over(Transcript("en", tuple(heard(LINES[0], "Thank you."))), reading.exact_text(text))
    assert result.text == text


@pytest.mark.parametrize("form", [SRT, "{}\n{}"])
def test_a_translation_is_refused_though_its_names_match(carried, form):
    text = form.format("Angela Merkel met Barack Obama in Berlin.", "They talked about the weather all day.")
    said = "Angela Merkel traf Barack Obama in Berlin.", "Sie sprachen den ganzen Tag über Regen und Schnee."
    with pytest.raises(InputError, match="is in English, and the speech is in German"):
        carried(text, *said, language="de")


HOUR = 3_600_000


@pytest.mark.parametrize("shift_ms", [0, 60_000])
@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(
    "slips", [(HOUR, 0), (0, HOUR), (HOUR, HOUR), (-HOUR, 0), (0, -HOUR), (-HOUR, -HOUR)]
)
def test_a_cue_with_a_wild_time_stays_whole_on_its_words(carried, slips, place, shift_ms):
    lines = [LINES[0], "Not yet, Tom.", LINES[1], "Go on then."]
    spans = [(21_000, 24_000), (24_600, 25_500), (26_100, 29_100), (29_700, 30_600)]
    written = [tuple(ms + shift_ms for ms in span) for span in spans]
    written[place] = tuple(max(ms + slip, 0) for ms, slip in zip(written[place], slips, strict=True))
    result = carried(as_srt(zip(written, lines, strict=True)), 20_000, *lines)
    assert [cue.text for cue in result.cues] == lines
    assert [(cue.words[0].start_ms, cue.words[-1].end_ms) for cue in result.cues] == spans
    assert [(cue.start_ms, cue.end_ms) for cue in result.cues] == spans
    assert result.findings == ()


def test_a_long_sign_at_the_end_of_the_file_keeps_its_times(carried):
    rows = [((1000, 4000), LINES[0]), ((4600, 7600), LINES[1]), ((500, 40_000), "SOMEWHERE NORTH")]
    result = carried(as_srt(rows), *LINES[:2])
    assert sorted(((cue.start_ms, cue.end_ms), cue.text) for cue in result.cues) == sorted(rows)
