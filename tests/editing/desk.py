"""A document to edit with no recording, and a page that knows it only by its patches."""

import json
import random
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from captioner.core.captions import Transcript
from captioner.core.job import Options
from captioner.core.types import MediaInfo, Word
from captioner.editing import files, layout
from captioner.editing.document import Document, Entry, Rules
from captioner.editing.journal import Journal, Opened
from captioner.editing.requests import Request
from captioner.editing.session import Session
from captioner.formats.reading import parse_transcript
from captioner.output.writing import render_bytes
from captioner.text.words import split_words

TEXTS = {
    "en": "The ferry left at dawn, and nobody on the pier waved. Was it late? It cost 25 dollars to cross... "
    "Um, I think the captain knew a way around the rocks. We ate bread and waited for the fog to lift.",
    "zh": "渡船在黎明时分离开，码头上没有人挥手。它晚点了吗？我想船长知道怎么绕过礁石。"
    "我们吃着面包，等雾散去。",
    "ja": "フェリーは夜明けに出発し、桟橋では誰も手を振らなかった。遅れましたか？"
    "船長は岩を避ける道を知っていた。",
    "th": "เรือข้ามฟากออกตอนรุ่งสาง และไม่มีใครโบกมือที่ท่าเรือ ฉันคิดว่ากัปตันรู้ทางอ้อมโขดหิน เรากินขนมปังและรอให้หมอกจาง",
    "ar": "غادرت العبارة عند الفجر، ولم يلوح أحد على الرصيف. هل تأخرت؟ أظن أن القبطان يعرف طريقا حول الصخور.",
}


def speech(language="en", repeats=1, speakers=(), seed=0, text=None):
    rng, words, at, speaker = random.Random(seed), [], 500, speakers[0] if speakers else ""
    for token in split_words(text or TEXTS[language], language) * repeats:
        length = 120 + 40 * len(token.text)
        confidence = 0.3 if rng.random() < 0.05 else 0.9
        words.append(Word(token.text, at, at + length, token.space_after, confidence, "ctc", speaker=speaker))
        at += length + 20
        if token.text[-1] in ".?。？؟":
            at += rng.choice([50, 200, 900, 2500])
            speaker = rng.choice(speakers) if speakers else ""
    return Transcript(language, tuple(words), MediaInfo(at + 1000), is_from_file=True)


def subtitles(text, name="a.srt", language="en"):
    return parse_transcript(text.encode(), name, language=language)


class Desk:
    def __init__(self, folder, transcript, presets=(), format="json", **options):
        self.options, self.format = Options(presets=presets, **options), format
        if transcript.cues:
            entries = [Entry(id, cue, "author") for id, cue in enumerate(transcript.cues, 1)]
        else:
            entries = layout.lay_out(transcript, self.options, count(1), "preset")
        rules = Rules(tuple(presets), dict(self.options.overrides), transcript.media.shot_changes_ms)
        self.document = Document(replace(transcript, words=(), cues=()), tuple(entries), rules)
        self.path = Path(tempfile.mkdtemp(dir=folder), "journal")
        journal = Journal.create(self.path, self.document, Opened("", format, True))
        self.session = Session(journal, self.options, "a")
        self._load()

    @property
    def cues(self):
        return [entry.cue for entry in self.document.entries]

    @property
    def texts(self):
        return [cue.text for cue in self.cues]

    def edit(self, type, at=None, **fields):
        """`at` is the cue's index."""
        cue = {} if at is None else {"cue": self.document.entries[at].id}
        patch = _through_json(self.session.edit(Request({"type": type} | cue | fields)))
        if patch["reload"]:
            self._load()
        for splice in patch["splices"]:
            self.page_cues[splice["at"] : splice["at"] + splice["remove"]] = splice["cues"]
        for id in patch["issues"]["removed"]:
            del self.page_issues[id]
        self.page_issues |= {issue["id"]: issue for issue in patch["issues"]["added"]}
        return patch

    def saved(self):
        content = files.render_as_opened(
            self.document.entries, self.session.setting, self.session.journal.opened
        )
        return content.decode()

    def exported(self, format):
        return render_bytes(files.for_export(self.document.entries, self.session.setting, format), format)

    def _load(self):
        content = _through_json(self.session.content())
        self.page_cues, self.page_issues = content["cues"], {i["id"]: i for i in content["issues"]}


def _through_json(value):
    return json.loads(json.dumps(value))
