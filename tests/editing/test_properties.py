"""Random edits, from fixed seeds. CAPTIONER_EDIT_SEEDS=50 runs more of them."""

import json
import os
import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

import captioner
from captioner.core.job import Options
from captioner.editing.breaches import without_numbers
from captioner.editing.document import EditError
from captioner.editing.journal import Journal
from captioner.editing.retyping import tidy_text
from captioner.editing.view import View
from captioner.formats.markup import style_changes
from captioner.formats.reading import parse_transcript
from captioner.pipeline.captions import as_they_stand
from captioner.pipeline.check import Checker
from captioner.text.words import fold_letters, split_words
from tests.editing.desk import TEXTS, Desk, speech, subtitles

SEEDS = range(int(os.environ.get("CAPTIONER_EDIT_SEEDS", "1")))
STRUCTURAL = ("split", "merge", "line_break", "cue_break", "times", "speaker", "rename_speaker")

SRT = "".join(
    f"{n}\n00:00:{3 * n:02},000 --> 00:00:{3 * n + length:02},500\n{text}\n\n"
    for n, (length, text) in enumerate(
        [
            (2, "<i>The ferry left at dawn,\nand nobody waved.</i>"),
            (20, "{\\an8}A long sign"),
            (2, "- Was it <b>late</b>?\n- It  was."),
            (1, "I think the\ncaptain knew a way -"),
            (2, '- around the <font color="#ff0000">red</font> rocks.'),
            (3, "We ate <i>bread and waited for the fog to lift."),
            (0, "It cost far too many dollars to cross that water."),
        ],
        1,
    )
)
VTT = """WEBVTT

NOTE checked by ear

one
00:01.000 --> 00:04.000 line:10%
<v Anna>The <00:01.500>ferry <00:02.000>left <00:03.000>at dawn.

00:04.000 --> 00:08.000
<v Bo>Was it <c.loud>very late</c>?</v>
<v Anna>It <i>really</i> was.</v>

NOTE unclear

00:09.000 --> 00:12.000
<v Bo>We ate bread and waited
for the fog to lift.
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, Alignment
Style: Default,Arial,20,&H00FFFFFF,&H000000FF,2
Style: Sign,Arial,30,&H0000FFFF,&H000000FF,8

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.50,0:00:01.00,Default,,0,0,0,,checked by ear
Dialogue: 0,0:00:01.00,0:00:04.00,Default,Anna,0,0,0,,{\k50}The {\k30}fer{\k40}ry {\k80}left {\k100}early
Dialogue: 1,0:00:02.00,0:00:09.00,Sign,,0,0,0,,{\pos(100,50)\fad(200,200)}Pier number four
Dialogue: 0,0:00:04.10,0:00:07.00,Default,Bo,0,0,0,,Was it {\i1}very{\i0} late?\NIt was.
Dialogue: 0,0:00:05.00,0:00:06.00,Sign,,0,0,0,,{\p1}m 0 0 l 10 0 10 10{\p0}
Dialogue: 0,0:00:07.10,0:00:11.00,Default,Bo,0,0,0,,{\c&H00FF00&}We ate bread and waited for the fog.
"""


def filmed(transcript):
    shots = tuple(range(3000, transcript.media.duration_ms, 4100))
    return replace(transcript, media=replace(transcript.media, fps=Fraction(25), shot_changes_ms=shots))


CASES = {
    "en": lambda seed: (speech("en", 2, seed=seed), (), "json"),
    "netflix": lambda seed: (filmed(speech("en", 2, ("Anna", "Bo"), seed)), ("netflix",), "json"),
    "sdh": lambda seed: (speech("en", 2, ("Anna", "Bo", "Speaker 3"), seed), ("sdh",), "json"),
    "shorts": lambda seed: (speech("en", seed=seed), ("shorts-pop",), "json"),
    "zh": lambda seed: (speech("zh", 2, seed=seed), (), "json"),
    "ja": lambda seed: (filmed(speech("ja", 2, seed=seed)), ("netflix",), "json"),
    "th": lambda seed: (speech("th", 3, seed=seed), (), "json"),
    "ar": lambda seed: (speech("ar", 3, ("ليلى", "عمر"), seed), (), "json"),
    "srt": lambda seed: (subtitles(SRT), ("netflix",), "srt"),
    "vtt": lambda seed: (subtitles(VTT, "a.vtt"), (), "vtt"),
    "ass": lambda seed: (subtitles(ASS, "a.ass"), (), "ass"),
}


def retyped(rng, text, language):
    spare = [token.text for token in split_words(TEXTS[language], language)]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        new = rng.choice(["", " ", "\n", ",", rng.choice(spare), f" {rng.choice(spare)} "])
        text = text[:at] + new + text[at + rng.choice([0, 0, 1, 6]) :]
    return text


def random_edit(rng, desk):
    language, at = desk.document.frame.language, rng.randrange(len(desk.cues))
    cue, group, by = desk.cues[at], rng.choice(["", "a", "b"]), rng.choice([1, -1])
    start = max(cue.start_ms + rng.choice([0, -70, 300, -4000]), 0)
    edits = [
        *[("text", at, {"text": retyped(rng, cue.text, language), "group": group})] * 4,
        *[("split", at, {"offset": rng.randrange(len(cue.text))})] * 2,
        ("merge", at, {}),
        *[("line_break", at, {"by": by}), ("cue_break", at, {"by": by})] * 2,
        *[
            (
                "times",
                at,
                {"start": start, "end": max(cue.end_ms + rng.choice([-300, 40, 9000]), 0), "group": group},
            )
        ]
        * 2,
        ("insert", None, {"start": cue.end_ms + 100, "text": retyped(rng, cue.text, language)}),
        ("speaker", at, {"name": rng.choice(["Anna", "Bo", "Cy", ""]), "line": rng.choice([None, 0])}),
        ("rename_speaker", None, {"old": cue.words[0].speaker, "new": rng.choice(["Anna", "Di"])}),
        ("replace", None, {"find": cue.text[2:7], "with": rng.choice(["x", "x y z", cue.words[0].text])}),
        ("check", None, {"issue": rng.choice([*desk.page_issues, ""]), "checked": rng.random() < 0.8}),
        *[("delete", at, {})] * (len(desk.cues) > 3),
        ("preset", None, {"name": rng.choice(["general", "netflix", "bbc", "sdh", "shorts-pop"])}),
        ("undo", None, {}),
        ("redo", None, {}),
    ]
    return rng.choice(edits)


def letters(cues):
    return Counter(fold_letters("".join(w.text[len(w.mark) :] for cue in cues for w in cue.words)))


def full_check(desk):
    """By `captioner check`, for a recording in which nothing can be heard."""
    setting = desk.session.setting
    checker = Checker(None, None)
    checker.find_speech = lambda path, track: None
    transcript = setting.captions(desk.document.entries).transcript
    checked = checker.judge(
        as_they_stand(transcript, setting.options), SimpleNamespace(media="a", audio_track=1)
    )
    return sorted(
        (b.cue_number, "error" if b.is_error else "warning", without_numbers(b).message)
        for b in checked.breaches
    )


def shown_breaches(desk):
    numbers = {cue[0]: number for number, cue in enumerate(desk.page_cues, 1)}
    issues = (i for i in desk.page_issues.values() if i["group"] in ("error", "warning"))
    return sorted((numbers[i["cue"]], i["group"], i["message"]) for i in issues)


def state(document):
    return list(document.entries), document.rules, set(document.checked)


def check_cue(cue):
    words = cue.words
    assert cue.start_ms < cue.end_ms and all(cue.lines)
    assert all(w.text.strip() and w.text.startswith(w.mark) and 0 <= w.start_ms < w.end_ms for w in words)
    for each in (*cue.source.tags, *cue.source.syllables) if cue.source else ():
        assert 0 <= each.offset <= len(words[each.word].text)


def comments(cues):
    events = ((cue, event) for cue in cues if cue.source for event in cue.source.non_text_events)
    return sorted((event.raw, cue.start_ms + event.start_ms) for cue, event in events)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", CASES)
def test_any_edits(tmp_path, case, seed):
    rng, desk = random.Random(f"{case} {seed}"), Desk(tmp_path, *CASES[case](seed))
    first, notes, made = state(desk.document), comments(desk.cues), Counter()
    for _ in range(40):
        kind, at, fields = random_edit(rng, desk)
        before, cues, revision = state(desk.document), desk.cues, desk.session.revision
        id = None if at is None else desk.document.entries[at].id
        try:
            desk.edit(kind, at, **fields)
        except EditError:
            assert state(desk.document) == before
            continue
        made[kind] += desk.session.revision - revision
        assert shown_breaches(desk) == full_check(desk), (kind, fields)
        assert comments(desk.cues) == notes
        for cue in desk.cues:
            check_cue(cue)
        if kind in STRUCTURAL:
            assert letters(desk.cues) == letters(cues), (kind, fields)
        if kind == "text":
            assert desk.document.by_id[id].cue.text.split() == tidy_text(fields["text"]).split()
        if kind not in ("undo", "redo") and not fields.get("group") and desk.session.revision > revision:
            after = state(desk.document)
            desk.edit("undo")
            assert state(desk.document) == before
            desk.edit("redo")
            assert state(desk.document) == after
    assert made.total() > 15
    afresh = json.loads(json.dumps(View(desk.document, desk.session.setting).content()))
    assert desk.page_cues == afresh["cues"]
    assert desk.page_issues == {issue["id"]: issue for issue in afresh["issues"]}
    check_saved(desk)
    replayed = Journal.replay(desk.path).document
    assert state(replayed) == state(desk.document) and replayed.frame == desk.document.frame
    for document in (replayed, desk.document):
        while document.next_undo:
            document.undo()
        assert state(document) == first


def seen(cues, step_ms=1):
    return [
        (cue.start_ms // step_ms, cue.end_ms // step_ms, cue.text, [line[0].speaker for line in cue.lines])
        for cue in cues
    ]


def check_saved(desk):
    """A saved file gives what the page showed, but a word file leaves it to the preset to respell words."""
    again = captioner.caption(desk.exported("json"), options=Options())
    for entry, saved, shown in zip(desk.document.entries, seen(again.cues), seen(desk.cues), strict=True):
        assert (saved[:2], saved[3]) == (shown[:2], shown[3])
        assert saved[2] == shown[2] or entry.said
    assert letters(again.cues) == letters(desk.cues)
    assert [list(style_changes(cue)) for cue in again.cues] == [list(style_changes(cue)) for cue in desk.cues]
    if desk.format != "json":
        again = parse_transcript(desk.saved().encode(), f"a.{desk.format}", language="en")
        assert letters(again.cues) == letters(
            replace(c, lines=(tuple(replace(w, mark="") for w in c.words),)) for c in desk.cues
        )
        assert [raw for raw, _ in comments(again.cues)] == [raw for raw, _ in comments(desk.cues)]
