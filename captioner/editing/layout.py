"""Cues that a preset makes for the document: at the start, for a span, and when the preset changes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from captioner.core.captions import Cue, Transcript
from captioner.core.job import Options
from captioner.core.speakers import places_by_speaker
from captioner.core.types import Word, middle_ms
from captioner.cues.timing import find_speech
from captioner.editing import styling
from captioner.editing.cutting import Cutter
from captioner.editing.document import Entry, Origin, Said, order
from captioner.editing.marks import bare
from captioner.pipeline.captions import make_captions

_AS_BROKEN = {"layout.refit": False, "timing.retime": False, "delivery.strict": False}


def lay_out(transcript: Transcript, options: Options, ids: Iterator[int], origin: Origin) -> list[Entry]:
    captions = make_captions(transcript, options)
    said = _find_said(captions.cues, captions.transcript.words)
    return [Entry(next(ids), cue, origin, own) for cue, own in zip(captions.cues, said, strict=True)]


def lay_out_again(
    entries: Sequence[Entry], frame: Transcript, options: Options, cutter: Cutter, ids: Iterator[int]
) -> list[Entry]:
    """Every entry under other rules, as far as its origin allows."""
    words = [word for entry in entries if entry.origin == "preset" for word in as_said(entry).words]
    fixed = [entry for entry in entries if entry.origin == "author"]
    fixed += _respell([entry for entry in entries if entry.origin == "user"], frame, options, ids)
    fixed.sort(key=order)
    made = lay_out(replace(frame, words=tuple(words)), options, ids, "preset") if words else []
    return sorted([*fixed, *clear_of(made, fixed, cutter, ids)], key=order)


def clear_of(
    made: Iterable[Entry], fixed: Sequence[Entry], cutter: Cutter, ids: Iterator[int]
) -> Iterator[Entry]:
    """New cues, cut and shortened so that they leave room for those that stay."""
    others = sorted((entry.cue for entry in fixed if not is_sign(entry.cue)), key=_speech_start)
    starts, pending = list(map(_speech_start, others)), list(made)[::-1]
    while pending:
        entry = pending.pop()
        cue, at = entry.cue, bisect_right(starts, _speech_start(entry.cue))
        later = [n for n, word in enumerate(cue.words) if at < len(starts) and word.start_ms > starts[at]]
        if later and later[0] and cue.end_ms - cue.start_ms > 1:
            cue, rest = cutter.split(cue, later[0])
            pending.append(Entry(next(ids), rest, entry.origin, said_in(rest, [entry])))
        start_ms = max(cue.start_ms, cutter.start_after(others[at - 1].end_ms) if at else 0)
        start_ms = start_ms if start_ms < cue.end_ms else cue.start_ms
        end_ms = min(cue.end_ms, cutter.end_before(others[at].start_ms)) if at < len(others) else cue.end_ms
        cue = styling.retimed(cue, start_ms, end_ms if end_ms > start_ms else cue.end_ms)
        yield entry if cue == entry.cue else replace(entry, cue=cue, said=said_in(cue, [entry]))


def is_sign(cue: Cue) -> bool:
    return bool(cue.source and cue.source.position)


def said_in(cue: Cue, entries: Iterable[Entry]) -> tuple[Said, ...]:
    """What these entries know of the words that have passed from them to this cue."""
    known = [said for entry in entries for said in entry.said]
    present = set(map(_key, cue.words)) if known else ()
    return tuple(said for said in known if (said.start_ms, said.text) in present)


def _key(word: Word) -> tuple[int, str]:
    return word.start_ms, word.text[len(word.mark) :].strip()


def _speech_start(cue: Cue) -> int:
    return find_speech(cue.lines)[0]


def as_said(entry: Entry) -> Cue:
    known = {(said.start_ms, said.text): said.words for said in entry.said}

    def spoken(word: Word) -> list[Word]:
        if (words := known.get(_key(word))) is None:
            return [bare(word) if word.speaker else replace(word, mark="") if word.mark else word]
        return [
            each if each.speaker == word.speaker else replace(each, speaker=word.speaker) for each in words
        ]

    lines = (tuple(each for word in line for each in spoken(word)) for line in entry.cue.lines)
    return Cue(entry.cue.start_ms, entry.cue.end_ms, tuple(filter(None, lines)))


def unspelled(entry: Entry) -> Entry:
    """With its marks, but without a preset's capitals, masks and cuts, which a word file must not keep."""
    if not entry.said or len(lines := as_said(entry).lines) != len(entry.cue.lines):
        return entry
    marks = (line[0].mark if line[0].speaker else "" for line in entry.cue.lines)
    marked = tuple(
        (replace(first, text=mark + first.text, mark=mark), *rest) if mark else (first, *rest)
        for mark, (first, *rest) in zip(marks, lines, strict=True)
    )
    return replace(entry, cue=replace(entry.cue, lines=marked))


def _respell(entries: list[Entry], frame: Transcript, options: Options, ids: Iterator[int]) -> list[Entry]:
    """With the preset's capitals, punctuation and masks, where those leave the breaks as they are."""
    if not (cues := tuple(cue for cue in map(as_said, entries) if cue.lines)):
        return entries
    words = tuple(word for cue in cues for word in cue.words)
    kept = replace(frame, words=words, cues=cues, cue_times="authored")
    options = replace(options, overrides={**options.overrides, **_AS_BROKEN})
    parts: dict[tuple[int, int], list[Entry]] = defaultdict(list)
    made = lay_out(kept, options, ids, "user")
    for entry in made:
        parts[entry.cue.start_ms, entry.cue.end_ms].append(entry)
    respelled = []
    for entry in entries:
        own = parts[entry.cue.start_ms, entry.cue.end_ms]
        respelled.append(replace(own[0], id=entry.id) if len(own) == 1 else entry)
    return respelled


def _find_said(cues: Sequence[Cue], spoken: Sequence[Word]) -> list[tuple[Said, ...]]:
    """Each spoken word goes to the word of the cues that shows it, or else to the one before."""
    shown = sorted((word for cue in cues for word in cue.words), key=lambda word: word.start_ms)
    owned: dict[tuple[int, str], list[Word]] = {_key(word): [] for word in shown}
    voices = {shown[own[0]].speaker: [shown[at] for at in own] for own in places_by_speaker(shown)}
    # Where cues overlap, the word before may be another cue's. A word that is only respelled keeps its start.
    by_start = {(word.start_ms, word.speaker): word for word in shown}
    for word in spoken if shown else ():
        key = _key(word)
        if key not in owned and (same := by_start.get((word.start_ms, word.speaker))):
            key = _key(same)
        elif key not in owned:
            near = voices.get(word.speaker, shown) if word.speaker else shown
            key = _key(near[max(bisect_right(near, middle_ms(word), key=lambda w: w.start_ms) - 1, 0)])
        owned[key].append(word)

    def differing(cue: Cue) -> Iterator[Said]:
        for word in cue.words:
            own = owned[key := _key(word)]
            if [(*_key(each), each.space_after) for each in own] != [(*key, word.space_after)]:
                yield Said(*key, tuple(own))

    return [tuple(differing(cue)) for cue in cues]
