"""A script in any usual form gives the spoken words, at their times, and nothing else."""

import subprocess
import sys
import zipfile

import pytest

from captioner.core.captions import Transcript
from captioner.core.errors import InputError
from captioner.script.docx import MAX_XML_BYTES, MAX_XML_NODES
from captioner.script.edits import carry_over
from captioner.script.reading import read_script
from captioner.script.text import words_of_text
from tests.script.documents import archive, document_xml, docx, paragraph, run, table
from tests.script.recognized import LINES, heard

SAID = LINES[:3]
NAMES = ["Anna", "Bob van Dijk", "Anna"]


@pytest.fixture
def read(tmp_path):
    def script(content, name="script.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_script(tmp_path / name, None, "en")

    return script


def assert_only_speech(script, lines=SAID):
    # The "um" leaves room for a label to be taken for speech.
    words = heard(lines[0], f"um, {lines[1]}", *lines[2:])
    result = carry_over(Transcript("en", tuple(words)), script)
    assert [(w.text, w.start_ms) for w in result.words] == [
        (w.text, w.start_ms) for w in words if w.text != "um,"
    ]
    assert result.findings == ()


def speakers(script):
    return [word.speaker for word in script.words("en") if word.ends_line and not word.is_note]


def filled(form):
    return "\n".join(
        form.format(text=text, name=name, NAME=name.upper(), s=4 * n + 4, n=n + 1)
        for n, (name, text) in enumerate(zip(NAMES, SAID, strict=True))
    )


@pytest.mark.parametrize(
    "form",
    [
        "0:{s:02} {text}",
        "0:{s:02}\n{text}",
        "0:{s:02}\n{s} seconds\n{text}",
        "0:{s:02}{s} seconds{text}",
        "1:{s:02}1 minute, {s} seconds{text}",
        "0:{s:02}{text}",
        "0:{s:02} - {text}",
        "(0:{s:02}) {text}",
        "[00:00:{s:02}] {text}",
        "00:00:{s:02}:12\t{text}",
        "[00:{s:02}.000 --> 00:{s:02}.900]  {text}",
        "0:00:{s:02}.000,0:00:{s:02}.900\n{text}\n",
        "{text} #00:00:{s:02}-1#",
        "{n}. {text}",
        "{n}\n{text}",
        "• {text}",
        "* {text}",
        "{text} 0:{s:02}",
        "{text}[{n}]",
        "[Music]{text}",
    ],
)
def test_times_and_numbers_are_left_out(read, form):
    assert_only_speech(read(filled(form)))


@pytest.mark.parametrize("form", ["0:{s:02} {text}", "{name}: {text}", "{NAME} - {text}"])
def test_a_transcript_pasted_as_one_line(read, form):
    assert_only_speech(read(filled(form).replace("\n", " ").replace("BOB VAN DIJK", "BOB")))


@pytest.mark.parametrize(
    "form",
    [
        "{name}: {text}",
        "{name}:{text}",
        "{name} : {text}",
        "{name}:\n{text}\n",
        ">> {NAME}: {text}",
        "{NAME}\t{text}",
        "{name}\t{text}",
        "{name}    {text}",
        "{name} - {text}",
        "{name} – {text}",
        "{name}—{text}",
        "{NAME}.- {text}",
        "{name} | {text}",
        "{name} → {text}",
        "{name} (guest) {text}",
        "{name} 00:{s:02} {text}",
        "{name}, 0:{s:02}: {text}",
        "{NAME};{text}",
        '{name},"{text}"',
        '"0:{s:02}"\t"{name}"\t"{text}"',
        "{name} (quietly) - {text}",
        "{NAME}. {text}",
        "{name}. {text}",
        "{NAME} {text}",
        "[{name}] {text}",
        "({name}) {text}",
        "<{name}> {text}",
        "{name}\n{text}\n",
        "          {NAME} (V.O.)\n     {text}\n",
        "{name}  0:{s:02}\n{text}\n",
        "{name} (00:{s:02}):\n{text}",
        "{name} [00:00:{s:02}] {text}",
        "[00:00:{s:02}] {name}: {text}",
        "[{name}] 10:30:{s:02}\n{text}",
        "0:{s:02} {name}\n{text}",
        "{n}\t00:00:{s:02}\t00:00:{s:02}\t{name}\t{text}",
        "**{name}:** {text}",
        "**{name}**: {text}",
        "**{name}** {text}",
        "## {name}\n{text}",
    ],
)
def test_names_are_left_out_and_kept_with_their_words(read, form):
    script = read(filled(form))
    assert_only_speech(script)
    assert [name.lower() for name in speakers(script)] == [name.lower() for name in NAMES]


@pytest.mark.parametrize(
    ("text", "language", "names"),
    [
        ("राम: नमस्ते दोस्त।\nसीता: आप कैसे हैं?", "hi", ["राम", "सीता"]),
        ("张三：你好。\n李四：早上好。", "zh", ["张三", "李四"]),
        ("田中\tおはよう。\n佐藤\tこんにちは。", "ja", ["田中", "佐藤"]),
        ("Анна — Привет.\nБорис — Добрый день.", "ru", ["Анна", "Борис"]),
        ("Q. Where were you?\nA. At home.", "en", ["Q", "A"]),
        ("MR. LEE. Sit down.\nMRS. LEE. No, thanks.", "en", ["MR. LEE", "MRS. LEE"]),
        ("Speaker 1 - Hello.\nJean-Luc O'Neil - Hi.", "en", ["Speaker 1", "Jean-Luc O'Neil"]),
        ("anna - hello\nbob - hi\nanna - bye", "en", ["anna", "bob", "anna"]),
        ("SPEAKER_00: Hello.\nSPEAKER_01: Hi.", "en", ["SPEAKER_00", "SPEAKER_01"]),
    ],
)
def test_names_of_any_shape(text, language, names):
    words = words_of_text(text, language)
    assert [word.speaker for word in words if word.ends_line] == names
    assert not any(word.may_be_prose for word in words)


@pytest.mark.parametrize(
    "lines",
    [
        ["Well - I never saw the station.", "Yes. We watched the hills.", "No. Nobody said a word."],
        ["Yes. The train left late.", "No. We watched the hills.", "Yes. Nobody said a word."],
        ["Step One: Boil the water.", "We watched it for a while.", "Step Two: Add the rice."],
        ["7:30 is when the train left.", "We watched the hills.", "9:15 is when we came in."],
        ["- Did the train leave?", "It left at *seven* sharp.", "- Then f**k it, and sh**t."],
        ["At 7:30 Tom left the station.", "By 9:15 Ann saw the hills.", "At 9:45 Tom came in."],
        ["NASA Director Lee spoke first.", "We watched the hills.", "1984. That was the year."],
    ],
)
def test_speech_that_looks_like_a_label_is_kept(read, lines):
    assert_only_speech(read("\n".join(lines)), [line.replace("*seven*", "seven") for line in lines])


def test_a_name_that_is_said_once_does_not_bring_its_label_in(read):
    script = read("\n".join(f"ANNA: {line}" for line in LINES))
    result = carry_over(Transcript("en", tuple(heard(LINES[0], f"Anna, {LINES[1]}", *LINES[2:]))), script)
    assert result.text == " ".join(LINES)


MARKDOWN = """\
---
title: A journey
---
# Part the First

**Anna:** The **morning** train left the _station_ a [little](https://example.com/a_(b)) after seven.[^1]
![A picture of it](train.png) <!-- check this -->

- We watched the *green* hills and the `river` ~~slowly~~ go&nbsp;by. *laughs*

> Nobody <b>said</b> a word until the [city][1] came into view\\.

---
[1]: https://example.com/city
"""


@pytest.mark.parametrize("name", ["script.md", "script.txt"])
def test_markdown(read, name):
    script = read(MARKDOWN, name)
    assert_only_speech(script)
    assert [word.line for word in script.words("en") if word.text in ("The", "We", "Nobody")] == [6, 9, 11]


def test_a_markdown_table(read):
    assert_only_speech(read("| Who | Says |\n|---|---|\n" + filled("| {name} | {text} |"), "script.md"))


def test_a_spreadsheet(read):
    script = read(filled("{n},00:00:{s:02},{name},{text}"), "script.csv")
    assert_only_speech(script)
    assert speakers(script) == NAMES


def test_a_heading_that_is_spoken_is_captioned_without_its_marks(read):
    assert_only_speech(read("\n".join(["## Chapter One ##", *SAID])), ["Chapter One", *SAID])


def test_a_word_document(read):
    xml = document_xml(
        paragraph("A Journey North", style="H1"),
        paragraph(
            run("Anna ", "<w:b/>"),
            "The morn",
            run("ing train ", "<w:i/>"),
            "left the sta",
            "<w:r><w:softHyphen/></w:r>",
            "tion",
        ),
        paragraph(
            f"<w:hyperlink w:anchor='a'>{run('a little')}</w:hyperlink>",
            "<w:del><w:r><w:delText> before</w:delText></w:r></w:del>",
            f"<w:ins>{run(' after')}</w:ins>",
            run(" six", "<w:strike/>"),
            " seven.",
            "<w:r><w:br/></w:r>",
            "Bob",
            "<w:r><w:tab/></w:r>",
            SAID[1],
        ),
        table(["0:12", "Anna", SAID[2]]),
    )
    script = read(docx(xml), "script")
    assert_only_speech(script)
    assert speakers(script) == ["Anna", "Anna", "Bob", "Anna"]


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
UNREADABLE = {
    "bytes": (lambda: docx(document_xml(" " * MAX_XML_BYTES)), "limit of 30 MB"),
    "tags": (lambda: docx(document_xml("<a/>" * MAX_XML_NODES)), "500,000 tags"),
    "entities": (lambda: docx(f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>{document_xml("&e9;")}'), "DTD"),
    "bzip2": (lambda: docx(document_xml(), zipfile.ZIP_BZIP2), "compress"),
    "deep": (lambda: docx(document_xml("<w:ins>" * 5000, "</w:ins>" * 5000)), "damaged"),
    "cut": (lambda: docx(document_xml(paragraph("Hello")))[:-40], "damaged"),
    "empty": (lambda: docx(document_xml()), "has no words"),
    "odt": (lambda: archive({"content.xml": "<a/>"}), "not a Word document"),
    "doc": (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "old or password-protected"),
    "pdf": (lambda: b"%PDF-1.7\n\xe2\xe3\0\0", "is a PDF"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_documents_that_cannot_be_read(read, case):
    make, message = UNREADABLE[case]
    with pytest.raises(InputError, match=message):
        read(make(), "script.docx")


def test_plain_text_loads_no_document_library(tmp_path):
    (tmp_path / "a.txt").write_text(filled("{name} - {text}"))
    code = (
        "import sys, pathlib; from captioner.script.reading import read_script; "
        "read_script(pathlib.Path('a.txt'), None, 'en'); "
        "sys.exit(bool({'mammoth', 'markdown_it'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
