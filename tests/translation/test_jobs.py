"""Names, tracks, word files and folders."""

import json
from dataclasses import replace
from importlib.metadata import EntryPoint
from pathlib import Path

import av
import pytest

import captioner
from captioner import Finding, ModelOptions, Options, Output, registry
from tests.cli.test_startup import HEAVY, imported
from tests.fakes import ROOT, recording
from tests.translation.making import Table, load, saved, spoken, srt, translated
from tests.translation.standin import GERMAN

RIVER = next(iter(GERMAN))
FRENCH = "La rivière traverse la vallée."


@pytest.fixture
def translate(run, server):
    server.translate = lambda text, instructions: FRENCH if "into French" in instructions else GERMAN[text]
    return lambda *args, **settings: run(*args, "--translator", server.url, **settings)


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir() if path.name[0] != ".")


def text_of(path):
    return Path(path).read_text(encoding="utf-8")


def test_one_language_takes_the_name_given_and_several_add_their_own(translate, transcribers):
    recording("film.mp4", RIVER)
    translate("film.mp4", "--translate", "German", "-o", "one.srt")
    output = translate("film.mp4", "--translate", "original,de", "--translate", "fr", "-o", "all.vtt").output
    translate("film.mp4", "--translate", "de", "-f", "srt", "-f", "json")
    assert "Wrote all.en.vtt, all.de.vtt, all.fr.vtt" in output and "(fr, from en)" in output
    assert RIVER in text_of("all.en.vtt") and FRENCH in text_of("all.fr.vtt")
    assert GERMAN[RIVER] in text_of("one.srt") == text_of("film.de.srt")
    assert load("film.json")["language"] == "en"


def test_the_language_in_a_subtitles_name_is_replaced(translate):
    Path("Dr.No.en.srt").write_text(srt(RIVER))
    Path("Dr.No.srt").write_text(srt(RIVER))
    translate("Dr.No.en.srt", "--translate", "de")
    translate("Dr.No.srt", "--translate", "fr")
    assert names() == ["Dr.No.de.srt", "Dr.No.en.srt", "Dr.No.fr.srt", "Dr.No.srt"]


def test_the_spoken_language_is_not_translated(translate, server, transcribers):
    output = translate(recording("a.mp4", RIVER), "--translate", "en").output
    assert "in English already" in output and RIVER in text_of("a.en.srt")
    translate(recording("b.mp4", RIVER), "--translate", "original,en")
    assert RIVER in text_of("b.en.srt") and not server.bodies


@pytest.mark.parametrize(("container", "tags"), [("mkv", "ger eng fre"), ("mp4", "deu eng fra")])
def test_each_language_is_a_tagged_track(translate, container, tags):
    media = ("--media", ROOT / "examples" / "sample.mp4", "--mux", f"out.{container}")
    translate(saved(sentences=[RIVER]), "--translate", "de,original,fr", *media)
    with av.open(f"out.{container}") as result:
        tracks = result.streams.subtitles
        assert [track.language for track in tracks] == tags.split()
        assert [bool(track.disposition & track.disposition.default) for track in tracks] == [
            True,
            False,
            False,
        ]
        packets = [(packet.stream.index, bytes(packet)) for packet in result.demux(tracks)]
        for track, text in zip(tracks, (GERMAN[RIVER], RIVER, FRENCH), strict=True):
            assert any(index == track.index and text.encode() in data for index, data in packets)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("a.mp4 --translate de", "--translator"),
        ("words.json --translate de", "--translator"),
        ("words.json --translate en -l cs", "--media"),
        ("a.mp4 --translate Germn", "Did you mean German?"),
        ("a.mp4 --translate ,", "needs a language"),
        ("a.mp4 --translate original", "besides the original"),
        ("a.mp4 --bilingual", "--translate"),
        ("a.mp4 --translator-model small", "--translate de"),
        ("a.mp4 --translate en,original -o -", "--bilingual"),
        ("a.mp4 --translate en,original --burn b.mp4", "--bilingual"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_work(run, transcribers, args, message):
    recording("a.mp4"), saved()
    assert message in run(*args.split(), code=2 if "-model" in args else 1).output
    assert not transcribers and names() == ["a.mp4", "words.json"]


def test_the_word_file_keeps_translations_so_that_restyling_needs_no_model(translate, run):
    translate(saved(sentences=[RIVER]), "--translate", "de", "-o", "de.json", "-o", "first.srt")
    translate("de.json", "--translate", "fr", "-o", "both.json")
    german, french = load("both.json")["translations"]
    assert german == load("de.json")["translations"][0] and french["language"] == "fr"
    assert german["sentences"] == [{"start": 1.0, "end": 2.8, "source": RIVER, "text": GERMAN[RIVER]}]
    assert [(w["word"], w["timed_by"]) for w in german["words"]][-1] == ("Tal.", "estimated")
    modules = imported("-m", "captioner", "both.json", "--translate", "de", "-o", "again.srt")
    assert not modules & (HEAVY | {"httpx2", "fasttext"})
    assert text_of("again.srt") == text_of("first.srt")
    assert RIVER in run("both.json", "-o", "-").stdout
    assert "captioner.translation" not in imported("-m", "captioner", "words.json", "-o", "plain.srt")


def test_a_word_file_of_the_first_form_stays_readable(run):
    """Its sentences end where no release would end them, and it has only the needed keys."""
    words = [
        {"word": text, "start": at, "end": at + 0.9}
        for at, text in enumerate(["No.", "I", "see.", "Go", "on."])
    ]
    sentences = [{"source": "No. I", "text": "Nein, ich"}, {"source": "see. Go on.", "text": "sehe. Weiter."}]
    document = {"version": 1, "language": "en", "words": words}
    Path("a.json").write_text(
        json.dumps(document | {"translations": [{"language": "de", "sentences": sentences}]})
    )
    captions = captioner.caption("a.json", options=Options(translate="de"))
    assert [(w.text, w.start_ms) for w in captions.transcript.words][::2] == [("Nein,", 0), ("sehe.", 2000)]
    assert not captions.findings
    for broken in (7, [{"sentences": []}], [{"language": "de", "sentences": [{"source": "No.", "text": 1}]}]):
        Path("a.json").write_text(json.dumps(document | {"translations": broken}))
        assert "translation" in run("a.json", "-o", "-", code=1).output


def test_saved_translations_follow_their_words_through_corrections():
    before = translated(spoken()).spoken
    sentences = [text.replace("12", "20") for text in GERMAN if text != "That sounds dangerous."]
    edited = replace(spoken(["Good morning to you.", *sentences]), translations=before.translations)
    captions = captioner.caption(edited, options=Options(translate="de"))
    assert [finding.message for finding in captions.findings] == [
        'Not translated into German, since no translator is named: "Good morning to you."',
        'Changed since it was translated into German: "We lost 20 sheep last year."',
    ]
    kept = [text for text in GERMAN.values() if text != "Das klingt gefährlich."]
    assert captions.transcript.text == " ".join(["Good morning to you.", *kept])
    table = Table({"Good morning to you.": "Guten Morgen.", sentences[4]: "Wir haben 20 Schafe verloren."})
    assert not translated(captions.spoken, table).findings
    assert table.asked == list(table.table)


def test_another_translator_does_it_all_again():
    table = Table()
    table.name = "better"
    captions = translated(translated(spoken()).spoken, table)
    assert table.asked == list(GERMAN) and captions.spoken.translations[0].translator == "better"


def test_a_folder_gets_each_language_once(translate, server, transcribers):
    recording("season/a.mp4", RIVER), recording("season/b.mp4", RIVER)
    assert "a.de.srt" in translate("season", "--translate", "de", "--dry-run").output
    assert not server.paths
    Path("season/b.en.srt").write_text(srt("By someone else."))
    translate("season", "--translate", "de")
    translate("season", "--translate", "original,de,fr")
    assert names("season") == [
        f"{stem}.{end}" for stem in "ab" for end in ("de.srt", "en.srt", "fr.srt", "mp4")
    ]
    assert RIVER in text_of("season/a.en.srt") and "someone else" in text_of("season/b.en.srt")
    assert len(server.bodies) == 4
    assert "skipped 2 already finished" in translate("season", "--translate", "original,de,fr").output


def test_translations_of_many_subtitles_are_named_for_their_films(translate):
    Path("season").mkdir()
    inputs = [f"season/{name}.srt" for name in ("a.en", "b.eng", "c.en", "c.en-GB", "Dr.No")]
    for name in inputs:
        Path(name).write_text(srt(RIVER))
    translate(*inputs, "--translate", "de")
    translate(*inputs, "--translate", "de,fr")
    made = set(names("season")) - {Path(name).name for name in inputs}
    stems = ("a", "b", "c.en", "c.en-GB", "Dr.No")
    assert made == {f"{stem}.{language}.srt" for stem in stems for language in ("de", "fr")}
    assert "skipped 5 already finished" in translate(*inputs, "--translate", "de,fr").output
    Path(inputs[0]).write_text(srt(RIVER, RIVER))
    translate(*inputs, "--translate", "de")
    assert text_of("season/a.de.srt").count(GERMAN[RIVER]) == 2


def test_a_folder_lists_what_was_left_untranslated(tmp_path, transcribers):
    recording(tmp_path / "a.mp4", f"{RIVER} No. Something new is said.")
    report = captioner.caption_many(
        tmp_path, options=Options(translate="de"), models=ModelOptions(translator=Table())
    )
    assert [finding.kind for finding in report.files[0].findings] == ["untranslated"]
    assert report.files[0].language == "en" and report.files[0].review_score > 0


def test_an_output_may_name_its_language(tmp_path):
    outputs = Output(tmp_path / "a.srt", language="German"), Output(tmp_path / "b.srt", language="original")
    captioner.caption(
        spoken(), *outputs, options=Options(translate="de"), models=ModelOptions(translator=Table())
    )
    assert GERMAN[RIVER] in text_of(tmp_path / "a.srt") and RIVER in text_of(tmp_path / "b.srt")


def make_table(request):
    return Table({RIVER: f"Der Fluss von {request.model}."})


def test_a_translator_is_a_plug_in(run, monkeypatch):
    entry, others = EntryPoint("mine", "tests.translation.test_jobs:make_table", ""), registry._entries
    monkeypatch.setattr(registry, "_entries", lambda g: {"mine": entry} if g == "translators" else others(g))
    args = ["--translate", "de", "--translator", "mine", "--translator-model", "Anna", "-o", "-"]
    assert "Der Fluss von Anna." in run(saved(sentences=[RIVER]), *args).stdout


def test_only_the_foreign_passages_of_a_recording_in_the_target_language_are_translated():
    german = "Mein Großvater hat dieses Haus gebaut."
    mixed = spoken([RIVER, german, "I understand."])
    mixed = replace(mixed, findings=(Finding("foreign", 3000, 9000, "Transcribed as German."),))
    captions = translated(mixed, table := Table({german: "My grandfather built this house."}), "original,en")
    assert [(request.source, request.sentences) for request in table.requests] == [("de", (german,))]
    assert captions.transcript.text == f"{RIVER} My grandfather built this house. I understand."
    assert captions.transcript.words[:6] == mixed.words[:6]
    assert captioner.caption(captions, options=Options(translate="en")).cues == captions.cues
