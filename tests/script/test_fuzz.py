"""Damaged and odd scripts give captions or a clear error, in bounded time and memory."""

import random
import time
import tracemalloc

import pytest

from captioner.core.captions import Transcript
from captioner.core.errors import InputError
from captioner.formats.reading import MAX_BYTES
from captioner.script.edits import carry_over
from captioner.script.reading import Script, read_script
from tests.script.documents import document_xml, docx, paragraph, run, table
from tests.script.recognized import LINES, heard

SAVED = Transcript("en", tuple(heard(*LINES[:3])))
PIECES = [
    *"\n\t :-–—.,*_`#>|[]()<{（【：\\\u200f\xa0\xad\u0301\x1b♪٣²龍",
    *(
        "\n\n",
        "**",
        "~~",
        "---",
        "```",
        "](",
        "<!--",
        "<b>",
        "&#0;",
        "&#27;",
        "&#10;",
        "&#xD800;",
        "[^1]",
        "|---|",
    ),
    *("0:04", "99:99:99", "00:46:08,700", " --> ", "1. ", "4 seconds", "ANNA: ", "Bob - ", "\nAnna\n", "ไทย"),
]
SAMPLES = {
    "pasted.txt": "0:04 {}\n0:08\n8 seconds\n{}\n0:1212 seconds{}",
    "names.txt": "Anna - {}\nBOB\t{} [laughs]\nAnna (0:12): {}",
    "cells.csv": 'Time,Name,Text\n0:04,Anna,"{}"\n0:08,Bob,{}\n,,"{}"',
    "notes.md": "# Title\n\n**Anna:** {}\n\n1. *{}*\n\n| a | b |\n|---|---|\n| [c](http://d.e) | {} |",
    "cues.srt": "00:00:01,000 --> 00:00:04,000\nANNA: {}\n\n00:00:04,600 --> 00:00:07,600\n<i>{}</i>\n\n"
    "00:00:08,200 --> 00:00:11,200\n{}\n",
    "body.docx": document_xml(
        paragraph("Title", style="H1"), paragraph(run("Anna ", "<w:b/>"), "{}"), table(["Bob", "{}"], ["{}"])
    ),
}


def mutated(data, chance, pieces):
    for _ in range(chance.randint(1, 8)):
        at, source = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        new = chance.choice(
            [chance.choice(pieces), chance.choice(pieces), data[source : source + 40], data[:0]]
        )
        data = data[:at] + new + data[at + chance.choice([0, 0, 1, 12]) :]
    return data


def damaged(name, chance):
    text = SAMPLES[name].format(*LINES)
    if not name.endswith(".docx"):
        return mutated(text, chance, PIECES).encode()
    kind = chance.randrange(3)
    if kind == 0:
        return mutated(docx(text), chance, [b"\0", b"\xff\xff\xff\xff", b"PK\x03\x04"])
    if kind == 1:
        return docx(mutated(text, chance, PIECES))
    lines = (mutated(line, chance, PIECES).replace("&", "&amp;").replace("<", "&lt;") for line in LINES)
    return docx(SAMPLES[name].format(*lines))


@pytest.fixture
def memory_cap():
    carry_over(SAVED, Script("warm", LINES[0]))
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < MAX_BYTES + 30_000_000  # Reading a file reserves room for the largest.


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_scripts(tmp_path, memory_cap, name):
    chance, timed = random.Random(name), 0
    for _ in range(40):
        (tmp_path / name).write_bytes(data := damaged(name, chance))
        began = time.process_time()
        try:
            words = carry_over(SAVED, read_script(tmp_path / name, None, "en")).words
        except InputError:
            continue
        finally:
            assert time.process_time() - began < 2, data
        assert words and all(word.text.strip() and 0 <= word.start_ms <= word.end_ms for word in words), data
        timed += 1
    assert timed >= 5


@pytest.mark.parametrize(
    "unit",
    [
        " ",
        "\t",
        "[",
        "(",
        "*a ",
        "_a",
        "> ",
        "- ",
        "[a](",
        "<!--",
        "A",
        "A ",
        "A.",
        "A\t",
        "1:",
        "0:04 ",
        ". A: ",
        ". A ",
        "a|",
    ],
)
def test_one_thing_repeated_takes_bounded_time(tmp_path, unit):
    (tmp_path / "a.md").write_text(f"Anna{unit * 5000} said\n{unit * 5000} so")
    began = time.process_time()
    assert read_script(tmp_path / "a.md", None, "en").words("en")
    assert time.process_time() - began < 3


def test_a_zip_bomb_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("captioner.script.docx.MAX_XML_BYTES", 1_000_000)
    (tmp_path / "a.docx").write_bytes(docx(document_xml(" " * 40_000_000)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 1 MB"):
            read_script(tmp_path / "a.docx", None, "en")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
