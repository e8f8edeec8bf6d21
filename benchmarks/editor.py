"""Times each kind of edit in a long file, from the request to the parsed patch, over HTTP and with the fsync.

    python benchmarks/editor.py WORDS.json [--hours 2 20] [--preset netflix]

The words are repeated to fill the hours, and given to four speakers in turn unless they have their own.
"""

import argparse
import gc
import http.client
import json
import os
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import count
from pathlib import Path

from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.core.types import MediaInfo
from captioner.editing import layout
from captioner.editing.document import Document, Rules
from captioner.editing.editor import Editor
from captioner.editing.journal import Journal, Opened
from captioner.editing.session import Session
from captioner.editing.workspace import Workspace
from captioner.formats.reading import read_transcript
from captioner.pipeline.job import JobRunner
from captioner.web.editor.app import make_app
from captioner.web.runner import listening, serving


def lengthened(transcript, hours):
    period, end_ms, words, turn = transcript.words[-1].end_ms + 1000, int(hours * 3_600_000), [], 0
    for shift in range(0, end_ms, period):
        for word in (word for word in transcript.words if word.end_ms + shift < end_ms):
            speaker = word.speaker or f"Speaker {turn // 2 % 4 + 1}"
            words.append(
                replace(word, start_ms=word.start_ms + shift, end_ms=word.end_ms + shift, speaker=speaker)
            )
            turn += word.text[-1] in ".?!。"
    media = MediaInfo(end_ms, 1920, 1080, Fraction(25), shot_changes_ms=tuple(range(0, end_ms, 6000)))
    return replace(transcript, words=tuple(words), media=media, findings=(), cues=())


def single_edits(rng, document):
    """Edits of one place, anywhere in the file."""

    def pick():
        return rng.choice(
            [entry for entry in rng.sample(document.entries[:-1], 50) if len(entry.cue.words) > 3]
        )

    entry = pick()
    words = entry.cue.text.split(" ")
    yield "type a letter", {"type": "text", "cue": entry.id, "text": entry.cue.text + "s", "group": "g"}
    yield (
        "type a new word",
        {"type": "text", "cue": entry.id, "text": " ".join([words[0], "so", *words[1:]]), "group": "g"},
    )
    yield "split", {"type": "split", "cue": pick().id, "word": 2}
    yield "merge", {"type": "merge", "cue": pick().id}
    yield "line break", {"type": "line_break", "cue": pick().id, "by": -1}
    yield "cue break", {"type": "cue_break", "cue": pick().id, "by": -1}
    yield "edge", {"type": "times", "cue": (entry := pick()).id, "end": entry.cue.end_ms + 200}
    yield "insert", {"type": "insert", "start": pick().cue.end_ms, "text": "A new cue"}
    yield "reassign", {"type": "speaker", "cue": pick().id, "name": "Guest"}
    yield "delete", {"type": "delete", "cue": pick().id}
    yield "undo", {"type": "undo"}
    yield "redo", {"type": "redo"}


def wide_edits(document):
    counts = Counter(w.text for entry in document.entries for w in entry.cue.words if w.text.isalpha())
    common = counts.most_common(1)[0][0]
    middling = min(counts, key=lambda word: abs(counts[word] - counts.total() / 400))
    for word in (middling, common):
        edit = {"type": "replace", "find": word, "with": "Zed", "whole_words": True, "match_case": True}
        yield f"replace {counts[word]:,} words", edit
    name = document.entries[0].speakers[0]
    share = sum(name in entry.speakers for entry in document.entries)
    yield f"rename, in {share:,} cues", {"type": "rename_speaker", "old": name, "new": "Anna"}
    yield "switch preset", {"type": "preset", "name": "bbc"}


class Timer:
    def __init__(self, port):
        self.connection, self.times = http.client.HTTPConnection("127.0.0.1", port), defaultdict(list)

    def ask(self, label, route, body=None):
        wall, cpu = time.perf_counter(), time.process_time()
        self.connection.request(
            "POST" if body is not None else "GET", f"/token/{route}", body and json.dumps(body)
        )
        answer = json.loads(self.connection.getresponse().read())
        self.times[label].append((time.perf_counter() - wall, time.process_time() - cpu))
        if "error" in answer:
            raise SystemExit(f"{label}: {answer['error']}")
        return answer


def measure(transcript, presets, rounds, folder):
    options = Options(presets=presets)
    entries = layout.lay_out(transcript, options, count(1), "preset")
    rules = Rules(tuple(presets), {}, transcript.media.shot_changes_ms)
    document = Document(replace(transcript, words=()), tuple(entries), rules)
    journal = Journal.create(folder / "journal", document, Opened("", "json", True))
    workspace = Workspace(folder / "journal", folder / "words.json")
    editor = Editor(workspace, Session(journal, options, "words.json"), JobRunner(ModelOptions()))
    print(f"{len(transcript.words):,} words, {len(entries):,} cues")
    gc.freeze()
    with listening() as listener, serving(make_app(editor, "token"), listener):
        timer, rng = Timer(listener.port), random.Random(0)
        issues = timer.ask("load the page", "document")["issues"]
        for _ in range(rounds):
            for label, edit in single_edits(rng, document):
                timer.ask(label, "edits", edit)
            issues = [issue for issue in editor.session.view.issues() if not issue["checked"]]
            timer.ask("check", "edits", {"type": "check", "issue": issues[-1]["id"]})
        for label, edit in wide_edits(document):
            timer.ask(label, "edits", edit)
        timer.ask("save", "save", {"now": True})
    wall, cpu = time.perf_counter(), time.process_time()
    Session(Journal.replay(journal.path), options, "words.json")
    timer.times["start again"].append((time.perf_counter() - wall, time.process_time() - cpu))
    print(f"{'ms':28}{'median':>8}{'worst':>8}{'CPU median':>12}{'CPU worst':>11}")
    for label, pairs in timer.times.items():
        walls, cpus = ([1000 * seconds for seconds in column] for column in zip(*pairs, strict=True))
        print(
            f"{label:28}{statistics.median(walls):8.0f}{max(walls):8.0f}{statistics.median(cpus):12.0f}{max(cpus):11.0f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", type=Path)
    parser.add_argument("--hours", type=float, nargs="+", default=[2, 20])
    parser.add_argument("--preset", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    for hours in arguments.hours:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CAPTIONER_STATE"] = folder
            print(f"\n{hours:g} hours: ", end="")
            transcript = lengthened(read_transcript(arguments.words), hours)
            measure(transcript, arguments.preset, arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
