from dataclasses import replace

import pytest

import captioner
from captioner import registry
from captioner.core.job import Options
from captioner.core.types import ESTIMATED
from captioner.editing.document import ConflictError, EditError
from captioner.editing.edits import Edits
from tests.editing.desk import Desk, speech, subtitles
from tests.editing.test_properties import ASS, VTT


def times(cue):
    return {word.text: (word.start_ms, word.end_ms) for word in cue.words}


def srt(*texts):
    return "".join(
        f"{n}\n00:00:{4 * n:02},000 --> 00:00:{4 * n + 3:02},000\n{t}\n\n" for n, t in enumerate(texts, 1)
    )


def bodies(text):
    return [block.split("\n", 2)[2] for block in text.strip().split("\n\n")]


@pytest.fixture
def said(tmp_path):
    return lambda text, *presets, **more: Desk(tmp_path, speech(text=text, **more), presets)


@pytest.fixture
def authored(tmp_path):
    def make(text, format="srt", language="en"):
        return Desk(tmp_path, subtitles(text, f"a.{format}", language), format=format)

    return make


def dialogue(tmp_path, *presets):
    transcript = speech(text="Is it late? Yes it is. Then we should hurry up.")
    words = [replace(w, start_ms=500 + 300 * n, end_ms=780 + 300 * n) for n, w in enumerate(transcript.words)]
    words = [replace(word, speaker="Bo" if 3 <= n < 6 else "Anna") for n, word in enumerate(words)]
    return Desk(tmp_path, replace(transcript, words=tuple(words)), presets)


def test_a_corrected_word_keeps_the_time_of_the_one_it_replaces(said):
    desk = said("The fairy left at dawn.")
    old = times(desk.cues[0])
    desk.edit("text", 0, text="The ferry left at dawn!")
    assert list(times(desk.cues[0]).values()) == list(old.values())


def test_words_that_are_joined_or_parted_share_their_time(said):
    desk = said("We saw a light house nearby today.")
    old = times(desk.cues[0])
    desk.edit("text", 0, text="We saw a lighthouse nearby today.")
    assert times(desk.cues[0])["lighthouse"] == (old["light"][0], old["house"][1])
    desk.edit("text", 0, text="We saw a lighthouse near by today.")
    new = times(desk.cues[0])
    assert (new["near"][0], new["by"][1]) == old["nearby"] and new["today."] == old["today."]


def test_an_added_word_moves_no_other_start_and_stays_in_its_cue(said):
    desk = said("The ferry left at dawn.")
    old = times(desk.cues[0])
    desk.edit("text", 0, text="The old ferry left at dawn. Really.")
    cue = desk.cues[0]
    assert all(times(cue)[text][0] == start for text, (start, _) in old.items())
    assert cue.words[1].timed_by == ESTIMATED and cue.words[-1].end_ms <= cue.end_ms


def test_typing_is_one_undo_step_and_wears_no_time_away(said):
    desk = said("The ferry left at dawn.")
    old = desk.cues[0]
    for text in (
        "The left at dawn.",
        "The f left at dawn.",
        "The f b left at dawn.",
        "The boat left at dawn.",
    ):
        desk.edit("text", 0, text=text, group="g")
    assert list(times(desk.cues[0]).values()) == list(times(old).values())
    assert desk.edit("undo")["state"]["undo"] is None and desk.cues == [old]


def test_a_retyped_word_is_no_longer_doubtful(tmp_path):
    transcript = speech(text="The fairy left.")
    words = tuple(replace(word, confidence=0.2 if word.text == "fairy" else 0.9) for word in transcript.words)
    desk = Desk(tmp_path, replace(transcript, words=words))
    assert [issue["message"] for issue in desk.page_issues.values()] == ["fairy"]
    desk.edit("text", 0, text="The ferry left.")
    assert not desk.page_issues


@pytest.mark.parametrize(
    ("language", "old", "new", "kept"),
    [
        ("zh", "渡船在黎明时分离开。", "渡轮在黎明离开。", "离"),
        ("ja", "船長は道を知っていた。", "船長は近道を知っていた。", "船長"),
        ("th", "เรากินขนมปังและรอ", "เรากินข้าวและรอ", "รอ"),
        ("ar", "غادرت العبارة عند الفجر.", "غادرت السفينة الكبيرة عند الفجر.", "الفجر."),
    ],
)
def test_other_scripts_are_corrected_alike(said, language, old, new, kept):
    desk = said(old, language=language)
    before = times(desk.cues[0])[kept]
    desk.edit("text", 0, text=new)
    assert desk.texts == [new] and times(desk.cues[0])[kept] == before


def test_a_breach_comes_and_goes_with_the_text(said):
    desk = said("The ferry left at dawn.")
    patch = desk.edit("text", 0, text="The ferry left at dawn on a cold and windy day.")
    assert "line 1 has 47 characters; the limit is 42" in [i["message"] for i in patch["issues"]["added"]]
    desk.edit("text", 0, text="The ferry left at dawn.")
    assert not [issue for issue in desk.page_issues.values() if issue["group"] == "error"]


def test_split_starts_at_the_word_and_merge_breaks_lines_again(said):
    desk = said("The ferry left at dawn, and nobody on the pier waved.")
    (whole,) = desk.cues
    desk.edit("split", 0, offset=len("The ferry left at dawn,"))
    first, second = desk.cues
    assert desk.texts == ["The ferry left at dawn,", "and nobody on the pier waved."]
    assert (first.start_ms, second.end_ms) == (whole.start_ms, whole.end_ms)
    assert first.end_ms < second.start_ms == second.words[0].start_ms
    desk.edit("merge", 0)
    assert desk.cues == [whole]


def test_breaks_move_by_a_word_with_its_styling(authored):
    desk = authored(srt("It was <i>very</i>", "late,\nand cold."))
    desk.edit("cue_break", 0, by=-1)
    assert bodies(desk.saved()) == ["It was", "<i>very</i> late,\nand cold."]
    desk.edit("line_break", 1, by=1)
    desk.edit("line_break", 0, by=-1)
    assert bodies(desk.saved()) == ["It\nwas", "<i>very</i> late, and\ncold."]


def test_unspaced_text_splits_where_the_caret_is(said):
    desk = said("𠮷田さんは、今日晴れ。", language="ja")
    desk.edit("split", 0, offset=8)
    assert desk.texts == ["𠮷田さんは、今日", "晴れ。"]


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
def test_typed_markup_stays_text(authored, format):
    desk = authored({"srt": srt("<i>One two</i>"), "vtt": VTT, "ass": ASS}[format], format)
    desk.edit("text", 0, text=(text := "One <b>two</b> {\\an8} \\N &amp;\n00:00:01,000 --> 00:00:02,000"))
    again = subtitles(desk.saved(), f"a.{format}").cues
    assert len(again) == len(desk.cues) and again[0].text == text


def test_editing_a_cue_mends_its_open_tag_and_double_space(authored):
    desk = authored(srt("<i>One  two"))
    assert len(desk.page_issues) == 2
    desk.edit("text", 0, text="One two.")
    assert not desk.page_issues and bodies(desk.saved()) == ["<i>One two.</i>"]


def test_joined_chinese_lines_get_no_space(authored):
    desk = authored(srt("渡船在黎明\n时分离开", "没有人挥手"), language="zh")
    desk.edit("line_break", 0, by=1)
    assert desk.texts[0] == "渡船在黎明时\n分离开"
    desk.edit("merge", 0)
    assert " " not in desk.texts[0]


def test_splitting_and_merging_again_piles_up_no_tags(authored):
    desk = authored(text := srt("<i>One two</i> three <b>four</b>"))
    for _ in range(4):
        desk.edit("split", 0, word=2)
        assert bodies(desk.saved()) == ["<i>One two</i>", "three <b>four</b>"]
        desk.edit("merge", 0)
    assert desk.saved() == text


def test_an_edge_leaves_measured_words_and_takes_estimated_ones_along(said, authored):
    desk = said("The ferry left.")
    old = desk.cues[0]
    desk.edit("times", 0, start=100, end=3000)
    assert (desk.cues[0].start_ms, desk.cues[0].end_ms, desk.cues[0].lines) == (100, 3000, old.lines)
    desk = authored(srt("The ferry left.", "Did it?"))
    desk.edit("times", 0, start=20_000, end=22_000)
    assert desk.texts == ["Did it?", "The ferry left."] and desk.cues[1].words[-1].end_ms == 22_000


def test_dashes_follow_the_speakers(tmp_path):
    desk = dialogue(tmp_path)
    assert desk.texts[0] == "-Is it late?\n-Yes it is."
    desk.edit("line_break", 0, by=1)
    assert desk.texts[0] == "-Is it late? Yes\n-it is." and desk.cues[0].words[3].speaker == "Anna"
    desk.edit("undo")
    desk.edit("split", 0, word=3)
    assert desk.texts[:2] == ["Is it late?", "Yes it is."]
    desk.edit("merge", 0)
    assert desk.texts[0] == "-Is it late?\n-Yes it is."
    desk.edit("rename_speaker", old="Bo", new="Anna")
    assert desk.texts[0] == "Is it late?\nYes it is."


def test_labels_follow_the_speakers(tmp_path):
    desk = dialogue(tmp_path, "sdh")
    desk.edit("rename_speaker", old="Bo", new="Bob")
    assert desk.texts == ["-[Anna] Is it late?\n-[Bob] Yes it is.", "[Anna] Then we should hurry up."]
    assert desk.edit("speaker", 0, name="Anna", line=1)["state"]["speakers"] == ["Anna"]
    assert desk.texts == ["[Anna] Is it late?\nYes it is.", "Then we should hurry up."]
    assert captioner.render(captioner.caption(desk.exported("json")), "srt").encode() == desk.exported("srt")


def test_words_that_are_heard_again_keep_their_speakers_unless_their_cue_was_edited(tmp_path):
    desk = dialogue(tmp_path)
    old, edits = desk.document.entries[:1], Edits(desk.document, desk.session.setting)
    words = speech(text="Is he late? Yes he is.").words
    words = (replace(w, start_ms=510 + 300 * n, end_ms=770 + 300 * n) for n, w in enumerate(words))
    heard = replace(desk.document.frame, words=tuple(words))
    desk.session.commit(edits.recognized(old, heard))
    assert desk.texts == ["-Is he late?\n-Yes he is.", "Then we should hurry up."]
    with pytest.raises(ConflictError):
        edits.recognized(old, heard)


def test_replace_is_literal_crosses_line_breaks_and_is_one_step(authored):
    desk = authored(text := srt("We met <i>Jon\nSmyth</i>, twice.", "JON SMYTH (a.k.a. $1)", "Jon Smythson"))
    patch = desk.edit("replace", find="jon smyth", whole_words=True, **{"with": r"John \1 Smith"})
    assert patch["message"] == "Replaced 2."
    assert bodies(desk.saved()) == [
        "We met <i>John\n\\1 Smith</i>, twice.",
        r"John \1 Smith (a.k.a. $1)",
        "Jon Smythson",
    ]
    assert desk.edit("replace", find="(a.k.a. .1)", **{"with": ""})["message"] == "Nothing to replace."
    desk.edit("undo")
    assert desk.saved() == text
    desk.edit("replace", find="Jon Smyth", match_case=True, **{"with": "Jo"})
    assert desk.texts[0] == "We met Jo,\ntwice."


def test_replace_finds_chinese_across_a_line_break(authored):
    desk = authored(srt("渡船在黎\n明时分离开"), language="zh")
    desk.edit("replace", find="黎明", **{"with": "黄昏"})
    assert desk.texts == ["渡船在黄昏\n时分离开"]


def test_a_preset_reflows_corrections_and_keeps_the_users_own_cues(said):
    desk = said(
        "The fairy left at dawn, and nobody waved. We ate bread and waited for the fog to lift.", repeats=2
    )
    desk.edit("text", 0, text=desk.texts[0].replace("fairy", "ferry"))
    desk.edit("times", len(desk.cues) - 1, end=desk.cues[-1].end_ms + 700)
    before = desk.cues
    assert desk.edit("preset", name="shorts-pop")["message"].endswith("keep them: 1.")
    assert desk.texts[0].startswith("THE FERRY") and all(len(cue.words) <= 4 for cue in desk.cues[:-1])
    own = desk.cues[-1]
    assert own.text == before[-1].text.upper().rstrip(".") and own.end_ms == before[-1].end_ms
    desk.edit("preset", name="general")
    assert desk.cues == before


def test_a_preset_only_checks_and_draws_an_authors_cues(authored):
    desk = authored(text := srt("A line that is longer than thirty-seven...", "Fine."))
    desk.edit("preset", name="bbc")
    assert desk.saved() == text
    assert "line 1 has 42 characters; the limit is 37" in [i["message"] for i in desk.page_issues.values()]


def test_a_looks_limits_and_capitals_stay_out_of_other_exports(said):
    desk = said("Nobody on the pier waved at the ferry. Why not?")
    desk.edit("times", 0, start=400)
    desk.edit("preset", name="shorts-pop")
    assert b"Nobody on the pier waved at the ferry. Why not?" in desk.exported("md")
    again = captioner.caption(desk.exported("stl"), options=Options(language="en"))
    assert [len(cue.words) for cue in again.cues] == [8, 2] and desk.exported("scc")


def test_a_look_gives_overlapping_cues_their_own_words_back(said):
    desk = said("Nobody on the pier waved at the ferry.")
    desk.edit("times", 0, start=400)
    desk.edit("insert", None, start=700, end=2500, text="Why not, then?")
    texts = desk.texts
    desk.edit("preset", name="shorts-pop")
    desk.edit("preset", name="general")
    assert desk.texts == texts


def test_typed_words_take_the_looks_capitals_in_an_export(said):
    desk = said("Nobody waved.")
    desk.edit("preset", name="shorts-pop")
    desk.edit("text", 0, text="NOBODY ever, WAVED")
    assert b"NOBODY EVER WAVED" in desk.exported("srt") and b'"ever,"' in desk.exported("json")


def test_a_later_job_counts_a_bad_break_that_was_set_here(said):
    desk = said("We waited for the last ferry.")
    desk.edit("text", 0, text="We waited for the\nlast ferry.")
    again = captioner.caption(desk.exported("json"), options=Options(presets=["netflix"]))
    assert again.cues[0].text == "We waited for the\nlast ferry."
    assert [breach.rule for breach in again.breaches if breach.is_error] == ["bad-break"]


def test_rows_that_are_broken_again_keep_their_dashes(tmp_path):
    desk = dialogue(tmp_path)
    desk.edit("text", 1, text="Then we should hurry up, or else miss it.")
    again = captioner.caption(desk.exported("stl"), options=Options(language="en")).cues
    assert again[0].text == desk.texts[0] and len(again[1].lines) == 2


def test_a_masked_word_stays_out_of_exports(tmp_path):
    desk = Desk(tmp_path, speech(text="What a darn day."), overrides={"text.mask": ["darn"]})
    desk.edit("split", 0, word=2)
    desk.edit("preset", name="youtube")
    assert not any(b"darn" in desk.exported(format) for format in ("srt", "md", "html", "textgrid"))


def test_an_ass_file_keeps_all_that_was_not_edited(authored):
    desk = authored(ASS, "ass")
    before = desk.saved().splitlines()
    assert before[-6:] == ASS.splitlines()[-6:]
    desk.edit("text", 0, text="The old ferry left early")
    desk.edit("text", 1, text="Pier five")
    desk.edit("delete", 2)
    changed = [line.split(",", 9)[9] for line in desk.saved().splitlines() if line not in before]
    assert changed == [
        r"{\k25}The {\k25}old {\k30}fer{\k40}ry {\k80}left {\k100}early",
        r"{\pos(100,50)\fad(200,200)}Pier five",
    ]
    assert len(desk.saved().splitlines()) == len(before) - 1


def test_a_vtt_file_keeps_its_notes_settings_and_voices(authored):
    desk = authored(VTT, "vtt")
    before = desk.saved()
    desk.edit("replace", find="ferry", **{"with": "boat"})
    desk.edit("rename_speaker", old="Anna", new="Ann")
    assert desk.saved() == before.replace("ferry", "boat").replace("Anna", "Ann")


def test_a_checked_entry_stays_so_until_it_changes(authored):
    desk = authored(srt("A line that is much longer than forty-two characters"))
    (id,) = desk.page_issues
    assert not desk.edit("check", issue=id)["state"]["unsaved"] and desk.page_issues[id]["checked"]
    desk.edit("text", 0, text="A line that is so much longer than forty-two characters")
    assert not desk.page_issues[id]["checked"]


def test_only_another_tabs_change_to_the_same_cue_is_a_conflict(authored):
    desk = authored(srt("One", "Two"))
    desk.edit("text", 0, text="Uno", tab="a", revision=0)
    desk.edit("text", 0, text="Eins", tab="a", revision=0)
    desk.edit("text", 1, text="Dos", tab="b", revision=0)
    for stale in (("text", 0, "b"), ("merge", 0, "a")):
        with pytest.raises(ConflictError):
            desk.edit(*stale[:2], text="Un", tab=stale[2], revision=0)
    assert desk.texts == ["Eins", "Dos"]


def test_an_edit_that_is_sent_twice_is_made_once(authored):
    desk = authored(srt("One two three"))
    for _ in range(2):
        desk.edit("line_break", 0, by=-1, tab="a", serial=1)
    assert desk.texts == ["One two\nthree"]


def test_every_format_exports_and_scc_gets_its_shorter_rows(tmp_path):
    desk = Desk(tmp_path, speech(speakers=("Anna", "Bo")), fps="29.97")
    desk.edit("text", 0, text=desk.texts[0].replace("ferry", "barge"))
    for format in registry.names("writers"):
        content = desk.exported(format)
        assert content if format in ("scc", "stl") else b"barge" in content, format
    assert "barge" in captioner.caption(desk.exported("stl"), options=Options(language="en")).cues[0].text


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"type": "paint"}, "'type' must be one of"),
        ({"type": "text", "cue": 1, "text": " \n"}, "needs some text"),
        ({"type": "text", "cue": 1, "text": "a\0b"}, "U.0000"),
        ({"type": "text", "cue": 1, "text": "a\ud800"}, "U.D800"),
        ({"type": "text", "cue": 1, "text": "a " * 1500}, "2,000 characters"),
        ({"type": "text", "cue": 1, "text": 5}, "'text' must be a text"),
        ({"type": "text", "cue": 9, "text": "a"}, "no longer there"),
        ({"type": "split", "cue": 1, "word": 2}, "between two of its words"),
        ({"type": "split", "cue": True, "word": 1}, "'cue' must be a number"),
        ({"type": "merge", "cue": 1}, "No cue follows"),
        ({"type": "times", "cue": 1, "end": 10}, "end after it starts"),
        ({"type": "times", "cue": 1, "end": float("nan")}, "'end' must be a number"),
        ({"type": "line_break", "cue": 1, "by": 2}, "1 or -1"),
        ({"type": "speaker", "cue": 1, "name": "A", "line": 1}, "no line 2"),
        ({"type": "rename_speaker", "old": "A", "new": "B"}, "No speaker is named A"),
        ({"type": "replace", "find": " ", "with": ""}, "text to find"),
        ({"type": "preset", "name": "presets/bbc.toml"}, "'name' must be one of"),
    ],
)
def test_a_bad_edit_says_why_and_changes_nothing(authored, edit, message):
    desk = authored(text := srt("One two"))
    with pytest.raises(EditError, match=message):
        desk.edit(**edit)
    assert desk.saved() == text and desk.session.revision == 0
