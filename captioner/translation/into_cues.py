"""Puts translations into cues that already exist. Each keeps its times, its turns and its styling."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from captioner.core.captions import Cue
from captioner.core.preset import Preset
from captioner.core.runs import cut_after
from captioner.core.types import Word
from captioner.cues.wrapping import LineWrapper
from captioner.text.words import join_words, split_dash
from captioner.translation.sentences import Sentence, split_frame, turn_starts
from captioner.translation.sharing import Sharer, laid_over, size_of
from captioner.translation.styling import Part, carry_styling


def put_into_cues(sentences: Sequence[Sentence], cues: Sequence[Cue], preset: Preset) -> list[Cue]:
    """A cue for each cue. A sentence that spans several is shared among them."""
    words = [word for cue in cues for word in cue.words]
    firsts = list(accumulate((len(cue.words) for cue in cues), initial=0))
    numbers = [number for number, cue in enumerate(cues) for _ in cue.words]
    starts = {first + at for first, cue in zip(firsts, cues, strict=False) for at in (0, *turn_starts(cue))}
    sharer, parts = Sharer(preset), [list[Part]() for _ in cues]
    for sentence in sentences:
        runs = _runs(sentence.places, starts)
        spoken = [words[run.start : run.stop] for run in runs]
        shown = _share(sentence.text, spoken, sharer) if sentence.text else spoken
        for run, new in zip(runs, shown, strict=True):
            number = numbers[run.start]
            parts[number].append(Part(run.start - firsts[number], run.stop - firsts[number], new))
    wrapper = LineWrapper(preset)
    return [_fill(cue, sorted(own), wrapper) for cue, own in zip(cues, parts, strict=True)]


def _runs(places: Sequence[int], starts: set[int]) -> list[range]:
    ends = (b != a + 1 or b in starts for a, b in pairwise(places))
    return [range(run[0], run[-1] + 1) for run in cut_after(places, ends)]


def _share(text: str, spoken: Sequence[Sequence[Word]], sharer: Sharer) -> list[list[Word]]:
    shares = sharer.share(text, list(map(size_of, spoken)))
    last, shown = next(filter(None, shares)), []
    for share, own in zip(shares, spoken, strict=True):
        last = share or last  # No cue may be empty, so a short translation stays on through the next.
        new = laid_over(last, own)
        dash = split_dash(own[0].mark)[0]
        before, _, after = split_frame(join_words(own)[len(own[0].mark) :])
        new[0] = replace(new[0], text=dash + before + new[0].text, mark=dash)
        new[-1] = replace(new[-1], text=new[-1].text + after)
        shown.append(new)
    return shown


def _fill(cue: Cue, parts: Sequence[Part], wrapper: LineWrapper) -> Cue:
    if all(tuple(part.words) == cue.words[part.first : part.stop] for part in parts):
        return cue
    words, starts = cue.words, turn_starts(cue)
    # A description of a sound keeps its line, as does each speaker.
    starts |= {at for at, word in enumerate(words, 1) if word.ends_line and word.text[-1] in "])）"}
    blocks: list[list[Word]] = []
    for part in parts:
        if not blocks or part.first in starts:
            blocks.append([])
        blocks[-1] += (replace(word, ends_line=False) for word in part.words)
    room = max(wrapper.max_lines, len(cue.lines)) - len(blocks) + 1
    lines = []
    for block in blocks:
        wrapped = wrapper.wrap(block, max(room, 1))
        room -= len(wrapped) - 1
        lines += [(*line[:-1], replace(line[-1], ends_line=True, space_after=True)) for line in wrapped]
    return Cue(cue.start_ms, cue.end_ms, tuple(lines), carry_styling(cue, parts, lines))
